import { refuse } from "../base/errors.ts";
import { choices, quote } from "../base/words.ts";
import type { Link, Resource } from "../contract/model.ts";
import { derivedOperand } from "./derive.ts";
import { PLAN_LIMITS } from "./limits.ts";
import { EVERY_USE, fieldOperand, type Operand } from "./operand.ts";
import { isProtected, protectedOperand, refuseReach } from "./protected.ts";
import type { Branch, Rows, TableRef } from "./query.ts";

/** The name that `wanted` stands for: itself, or the only one that differs from it by case. */
export function nameAmong(names: Iterable<string>, wanted: string): string | undefined {
  const alike = [...names].filter((name) => name.toLowerCase() === wanted.toLowerCase());
  if (alike.includes(wanted)) return wanted;
  return alike.length === 1 ? alike[0] : undefined;
}

/** The names that a plan can use on one resource's rows. Following a path adds its joins. */
export class Fields {
  readonly rows: Rows;
  /** The plan's own `derive`. */
  readonly derived = new Map<string, Operand>();

  constructor(
    readonly resource: Resource,
    /** Every table of the whole plan so far. */
    private readonly tables: TableRef[] = [],
    /** These rows are the children of a tenant's own row. */
    private readonly underScopedRow = false,
  ) {
    this.rows = { root: this.addTable(resource), joins: [] };
  }

  /** A field that the caller named. */
  readonly find = (name: string): Operand => {
    const derived = this.derived.get(name);
    if (derived) return derived;
    if (isProtected(this.resource)) return protectedOperand(this, name);
    return this.readable(name);
  };

  /** A field by the rules of an unprotected resource. */
  readable(name: string): Operand {
    return this.walk(name, readableNames);
  }

  /** A field that the contract named, in a metric, a band or a grant. It need not be readable. */
  granted(name: string): Operand {
    const everyName = ({ table, spec }: Resource): string[] =>
      [...table.columns, ...spec.derived].map((each) => each.name);
    return { ...this.walk(name, everyName), uses: EVERY_USE };
  }

  /** The children behind a `REVERSE` name, under a new alias. */
  children(wanted: string): { branch: Branch; fields: Fields } {
    const link = this.childLink(wanted);
    const fields = new Fields(link.from, this.tables, this.isUnderScopedRow(this.rows.root));
    return { branch: { link, parent: this.rows.root, rows: fields.rows }, fields };
  }

  childLink(wanted: string): Link {
    const { children, name } = this.resource;
    const link = children.get(nameAmong(children.keys(), wanted) ?? wanted);
    if (link && isProtected(link.from)) refuseReach(link.from);
    if (link) return link;
    const names = [...children].flatMap(([each, { from }]) => (isProtected(from) ? [] : [each]));
    refuse(
      "UNKNOWN_FIELD",
      `${name} has no reverse relationship ${quote(wanted)}.`,
      names.length > 0
        ? `Use one of ${choices(names, wanted)}.`
        : "It has none: start the plan from the child instead.",
    );
  }

  /** Whether a plan could mean one of the resource's own fields by this name. */
  hasOwn(name: string): boolean {
    return this.derived.has(name) || readableNames(this.resource).includes(name);
  }

  private walk(path: string, namesOf: (resource: Resource) => string[]): Operand {
    let table = this.rows.root;
    let rest = path;
    for (let links = 0; ; links++) {
      const { resource } = table;
      // A column's own name may hold a dot, so the whole of the rest is tried first.
      const name = nameAmong(namesOf(resource), rest);
      if (name !== undefined) {
        return { ...(derivedOperand(table, name) ?? fieldOperand(table, name)), name: path };
      }
      const [step = "", ...further] = rest.split(".");
      const link = resource.links.get(nameAmong(resource.links.keys(), step) ?? step);
      // Models often write `payments.amount` for `amount`, as they would in SQL.
      const isOwnName = !link && rest === path && step === resource.name;
      if (further.length === 0 || !(link || isOwnName)) this.refuseUnknown(path, table, rest);
      if (link && links >= PLAN_LIMITS.pathLinks) {
        refuse(
          "TOO_LARGE",
          `${quote(path)} follows more than ${PLAN_LIMITS.pathLinks} links.`,
          "Start the plan from a resource that is nearer to that field.",
        );
      }
      if (link) table = this.join(table, link);
      else links--;
      rest = further.join(".");
    }
  }

  private join(from: TableRef, link: Link): TableRef {
    const joined = this.rows.joins.find((join) => join.from === from && join.link === link);
    if (joined) return joined.to;
    if (isProtected(link.to)) refuseReach(link.to);
    if (link.to.spec.tenant.mode === "by_reference" && !this.isUnderScopedRow(from)) {
      refuse(
        "NOT_ALLOWED",
        `${link.to.name} can be reached only from a tenant's own rows, and ${from.resource.name} is shared.`,
        "Start the plan from a resource that belongs to the tenant.",
      );
    }
    const to = this.addTable(link.to);
    this.rows.joins.push({ link, from, to });
    return to;
  }

  private isUnderScopedRow(table: TableRef): boolean {
    if (table.resource.spec.tenant.mode !== "shared") return true;
    const join = this.rows.joins.find(({ to }) => to === table);
    return join ? this.isUnderScopedRow(join.from) : this.underScopedRow;
  }

  private addTable(resource: Resource): TableRef {
    if (this.tables.length >= PLAN_LIMITS.tables) {
      refuse(
        "TOO_LARGE",
        `The plan reads more than ${PLAN_LIMITS.tables} tables.`,
        "Use fewer paths, has filters and over measures.",
      );
    }
    const table = { alias: `t${this.tables.length}`, resource };
    this.tables.push(table);
    return table;
  }

  /** A kept-out column gets the very same words as one that does not exist. */
  private refuseUnknown(path: string, table: TableRef, rest: string): never {
    const { resource } = table;
    const prefix = path.slice(0, path.length - rest.length);
    const { groups = [], measures = [] } = resource.spec.protection ?? {};
    const paths = [...resource.links]
      .filter(([, { to }]) => !isProtected(to))
      .flatMap(([link, { to }]) => readableNames(to).map((name) => `${link}.${name}`));
    const own = table === this.rows.root ? [...this.derived.keys()] : [];
    const names = isProtected(resource)
      ? [...groups, ...measures]
      : [...own, ...readableNames(resource), ...paths].map((name) => prefix + name);
    const [step = ""] = rest.split(".");
    const hint = resource.children.has(step)
      ? `${step} are children: use has, has_no or a measure with over. `
      : resource.spec.metrics.some(({ name }) => name === rest)
        ? `It is a metric: use it in measures as {"metric": ${quote(rest)}}. `
        : "";
    refuse(
      "UNKNOWN_FIELD",
      `${this.resource.name} has no field ${quote(path)}.`,
      `${hint}Its fields include ${choices(names, path) || "none"}.`,
    );
  }
}

function readableNames({ fields, spec }: Resource): string[] {
  return [...fields.keys(), ...spec.derived.map(({ name }) => name)];
}
