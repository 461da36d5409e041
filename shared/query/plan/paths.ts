import { present } from "../../base/assert.ts";
import { refuse, refuseUnmet } from "../../base/errors.ts";
import { choices, quote } from "../../base/words.ts";
import type { FieldUsed } from "../../contract/coverage.ts";
import { type Link, type Resource, scopeLinks } from "../../contract/model.ts";
import type { FieldUse } from "../../contract/schema.ts";
import { PLAN_LIMITS } from "../../plan/limits.ts";
import { calendarOf } from "../fields/calendar.ts";
import {
  EVERY_USE,
  isProtected,
  nameAmong,
  partsOf,
  type Row,
  readableNames,
  refuseReach,
} from "../fields/field.ts";
import { keyOf } from "../fields/json-key.ts";
import { anyOf, isNull, negated } from "../operators/logic.ts";
import { column, field, linked, table } from "../tree/build.ts";
import type { Expr, Now, Rights, Table } from "../tree/tree.ts";
import { refuseNarrow } from "./protected.ts";

interface Join {
  link: Link;
  from: Row;
  to: Row;
}

/** The names that a plan can use on one resource's rows. Following a path adds its joins. */
export class Paths {
  readonly root: Row;
  /** The plan's own `derive`. */
  readonly derived = new Map<string, Expr>();
  private readonly joins: Join[] = [];

  constructor(
    readonly resource: Resource,
    private readonly now: Now,
    /** Every table of the whole plan so far. */
    private readonly all: Row[] = [],
  ) {
    this.root = this.addRow(resource);
  }

  /** A field that the caller named. */
  readonly find = (name: string): Expr => {
    const derived = this.derived.get(name);
    if (derived) return derived;
    if (isProtected(this.resource)) return this.allowed(name);
    const { value, rights, keys } = this.walk(name, readableNames, true);
    if (keys === undefined) return field(value, rights);
    const { zone } = calendarOf(this.resource.boundary.spec);
    return keyOf(field(value, rights), keys, name, zone);
  };

  /** A field that the contract named in `used`: a metric, a band or an `ALLOW GROUP`. It need not be readable. */
  granted(name: string, used: FieldUsed): { value: Expr; rights: Rights } {
    const everyName = ({ table, spec, whole }: Resource): string[] =>
      [...table.columns, ...(whole?.spec ?? spec).derived].map((each) => each.name);
    const { value, rights } = this.walk(name, everyName);
    const { alias } = this.root;
    const linked = rights.cells?.filter((cell) => cell.alias !== alias);
    const cells = linked && [{ alias, ...used }, ...linked];
    return { value: { ...value, name }, rights: { ...rights, uses: EVERY_USE, cells } };
  }

  /** The children that a link leads from, under a new alias. */
  children(link: Link): Paths {
    return new Paths(link.from, this.now, this.all);
  }

  /** The link behind a `REVERSE` name. */
  childLink(wanted: string): Link {
    const { children, name } = this.resource;
    const link = children.get(nameAmong(children.keys(), wanted) ?? wanted);
    if (link && isProtected(link.from)) refuseReach(link.from);
    if (link) return link;
    const names = [...children].flatMap(([each, { from }]) => (isProtected(from) ? [] : [each]));
    refuseUnmet(
      { kind: "relationship", name: wanted, resource: name },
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

  /** The resource, joined by `first`, and the tables that the paths so far have reached. */
  tables(first: Partial<Table> = {}): Table[] {
    const scan = ({ alias, resource }: Row, more: Partial<Table>): Table =>
      table(alias, { kind: "scan", resource }, more);
    const reached = this.joins.map(({ link, from, to }) => {
      // A row that is scoped through its owner always has one, though a grant may hide that.
      const isOwner =
        from === this.root &&
        !first.join &&
        scopeLinks(from.resource).some(({ spec }) => spec === link.spec) &&
        !link.to.spec.grants?.some(({ where }) => where.length > 0);
      return scan(to, {
        join: isOwner ? "inner" : "left",
        on: [linked(link, from.alias, to.alias)],
      });
    });
    return [scan(this.root, first), ...reached];
  }

  /** `UNMATCHED EXCLUDE`: a row that has the link must have its match. */
  matched(): Expr[] {
    const isAbsent = ({ alias, resource }: Row): Expr =>
      isNull(column(alias, resource, present(resource.spec.primaryKey[0], "a primary key")));
    return this.joins
      .filter(({ link }) => link.spec.unmatched === "exclude")
      .map(({ from, to }) =>
        anyOf([...(from === this.root ? [] : [isAbsent(from)]), negated(isAbsent(to))]),
      );
  }

  /** The `ALLOW GROUP` paths and `ALLOW MEASURE` columns are all the fields of a protected resource. */
  private allowed(name: string): Expr {
    const { groups = [], measures = [] } = this.resource.spec.protection ?? {};
    const uses: FieldUse[] = [];
    if (groups.includes(name)) uses.push("filter", "group", "sort");
    if (measures.includes(name)) uses.push("measure");
    if (uses.length > 0) {
      const { value, rights } = this.granted(name, { name });
      return field(value, { ...rights, uses }, true);
    }
    // A field that is visible elsewhere is forbidden here. Any other is unknown, which this refuses.
    this.walk(name, readableNames);
    refuseNarrow(this.resource, `the field ${name}`);
  }

  private walk(
    path: string,
    namesOf: (resource: Resource) => string[],
    takesKeys = false,
  ): { value: Expr; rights: Rights; keys?: string } {
    let row = this.root;
    let rest = path;
    for (let links = 0; ; links++) {
      const { resource } = row;
      // A column's own name may hold a dot, so the whole of the rest is tried first.
      const name = nameAmong(namesOf(resource), rest);
      if (name !== undefined) {
        const { value, rights } = partsOf(row, name, this.now);
        return { value, rights: { ...rights, name: path } };
      }
      const [step = "", ...further] = rest.split(".");
      const link = resource.links.get(nameAmong(resource.links.keys(), step) ?? step);
      // Models often write `payments.amount` for `amount`, as they would in SQL.
      const isOwnName = !link && rest === path && step === resource.name;
      const holder = takesKeys && !link && !isOwnName && nameAmong(namesOf(resource), step);
      const parts = holder && partsOf(row, holder, this.now);
      if (parts && parts.value.type === "json") return { ...parts, keys: further.join(".") };
      if (further.length === 0 || !(link || isOwnName)) this.refuseUnknown(path, row, rest);
      if (link && links >= PLAN_LIMITS.pathLinks) {
        refuse(
          "TOO_LARGE",
          `${quote(path)} follows more than ${PLAN_LIMITS.pathLinks} links.`,
          "Start the plan from a resource that is nearer to that field.",
        );
      }
      if (link) row = this.join(row, link);
      else links--;
      rest = further.join(".");
    }
  }

  private join(from: Row, link: Link): Row {
    const joined = this.joins.find((join) => join.from === from && join.link === link);
    if (joined) return joined.to;
    if (isProtected(link.to)) refuseReach(link.to);
    const to = this.addRow(link.to);
    this.joins.push({ link, from, to });
    return to;
  }

  private addRow(resource: Resource): Row {
    if (this.all.length >= PLAN_LIMITS.tables) {
      refuse(
        "TOO_LARGE",
        `The plan reads more than ${PLAN_LIMITS.tables} tables.`,
        "Use fewer paths, has filters and over measures.",
      );
    }
    const row = { alias: `t${this.all.length}`, resource };
    this.all.push(row);
    return row;
  }

  /** A kept-out column gets the very same words as one that does not exist. */
  private refuseUnknown(path: string, row: Row, rest: string): never {
    const { resource } = row;
    const prefix = path.slice(0, path.length - rest.length);
    const { groups = [], measures = [] } = resource.spec.protection ?? {};
    const paths = [...resource.links]
      .filter(([, { to }]) => !isProtected(to))
      .flatMap(([link, { to }]) => readableNames(to).map((name) => `${link}.${name}`));
    const own = row === this.root ? [...this.derived.keys()] : [];
    const names = isProtected(resource)
      ? [...groups, ...measures]
      : [...own, ...readableNames(resource), ...paths].map((name) => prefix + name);
    const [step = ""] = rest.split(".");
    const hint = resource.children.has(step)
      ? `${step} are children: use has, has_no or a measure with over. `
      : resource.spec.metrics.some(({ name }) => name === rest)
        ? `It is a metric: use it in measures as {"metric": ${quote(rest)}}. `
        : "";
    refuseUnmet(
      { kind: "field", name: rest, resource: resource.name },
      "UNKNOWN_FIELD",
      `${this.resource.name} has no field ${quote(path)}.`,
      `${hint}Its fields include ${choices(names, path) || "none"}.`,
    );
  }
}
