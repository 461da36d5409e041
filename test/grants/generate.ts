import type { Kind, Server } from "../plan/oracle/columns.ts";
import { DERIVED } from "../plan/oracle/derived.ts";
import { childrenOf, shapeOf } from "../plan/oracle/evaluate.ts";
import type { Random } from "../plan/oracle/random.ts";
import { columnsOn, contractText, randomCell, SHAPES } from "../plan/oracle/world.ts";

/* Random grants on the oracle's world, and random callers. */

export interface Comparison {
  path: string[];
  column: string;
  op: "=" | "<>" | "<" | ">=" | "IN" | "IS NULL" | "IS NOT NULL";
  to?: { fixed: (string | number)[] } | { binding: string } | "PRINCIPAL";
}

export type Condition = Comparison | { has: string[]; where: Comparison[] } | { canSee: string };

/** Without `fields` it is for ALL, and without `roles` for ANYONE. */
export interface Grant {
  fields?: string[];
  roles?: string[];
  where: Condition[];
}

export type Grants = Record<string, Grant[]>;

export interface Caller {
  roles: string[];
  claims: Record<string, unknown>;
}

const ROLES = ["red", "green", "blue", "grey"];
const BINDINGS = ["word", "words", "size", "sizes"];
const TESTED =
  /^(id|n|\w+_id|name|label|city|weight|quantity|points|words|phase|channel|tier|amount|credit|due)$/;

/** Each resource has the metric `total`, the sum of this column. */
export const TOTALS: Record<string, string> = {
  ...{ kinds: "weight", places: "kind_id", accounts: "credit", orders: "amount", items: "price" },
  ...{ marks: "points", notes: "words", replies: "words", parts: "stock", folders: "amount" },
};

export function randomGrants(random: Random, server: Server): Grants {
  const { chance, pick, some } = random;

  function upFrom(table: string, links: number): { path: string[]; end: string } {
    const [link, { to = "" } = {}] = pick(Object.entries(shapeOf(table).links)) ?? [];
    if (!link || links === 0) return { path: [], end: table };
    const { path, end } = upFrom(to, links - 1);
    return { path: [link, ...path], end };
  }

  function comparison(table: string): Comparison {
    const { path, end } = upFrom(table, pick([0, 0, 0, 1, 1, 2]));
    if (chance(0.2)) return { path, column: "author", op: "=", to: "PRINCIPAL" };
    const { column, kind } = pick(columnsOn(server, end).filter((c) => TESTED.test(c.column)));
    return { path, column, ...test(column, kind) };
  }

  function test(column: string, kind: Kind): Pick<Comparison, "op" | "to"> {
    if (chance(0.15)) return { op: pick(["IS NULL", "IS NOT NULL", "IS NOT NULL"]) };
    const isOrdered = kind !== "text" && kind !== "enum";
    const op = pick<Comparison["op"]>(
      isOrdered ? ["=", "<>", "<>", "<", ">=", ">=", "IN"] : ["=", "<>", "IN", "IN"],
    );
    const binding = { text: "word", integer: "size" }[kind as string];
    if (binding && chance(0.5) && (isOrdered || op !== "<>"))
      return { op, to: { binding: op === "IN" ? `${binding}s` : binding } };
    const fixed = some(op === "IN" ? 3 : 1, op === "IN" ? 6 : 1, () =>
      randomCell(random, kind, column),
    );
    // A code with no label is no value to test for.
    const isUnlabelled = /phase|channel/.test(column) && /7|cedar|dash/.test(`${fixed}`);
    return isUnlabelled ? test(column, kind) : { op, to: { fixed: [...new Set(fixed)] } };
  }

  function condition(table: string): Condition {
    const parents = Object.entries(shapeOf(table).links).filter(([, { to }]) => to !== table);
    if (parents.length > 0 && chance(0.25)) return { canSee: pick(parents)[0] };
    const { path, end } = upFrom(table, pick([0, 0, 1]));
    const child = pick(childrenOf(end));
    if (!child || chance(0.6)) return comparison(table);
    return {
      has: [...path, child.name],
      where: some(1, pick([1, 2]), () => comparison(child.table)),
    };
  }

  /** The first grant of most resources has every field, or few questions would be answered. */
  function grant(table: string, isWide: boolean): Grant {
    const share = pick([0.5, 0.9, 0.9]);
    const names = [...Object.keys(shapeOf(table).columns), "total"].filter(() => chance(share));
    return {
      fields: isWide || names.length === 0 || chance(0.15) ? undefined : names,
      roles: chance(isWide ? 0.7 : 0.3) ? undefined : [...new Set(some(1, 3, () => pick(ROLES)))],
      where: Array.from({ length: pick(isWide ? [1, 1, 1, 0] : [0, 1, 1, 1, 2]) }, () =>
        condition(table),
      ),
    };
  }

  /** Between them these have every field, and neither has all. */
  function halves(table: string): Grant[] {
    const [first, second, ...rest] = Object.keys(shapeOf(table).columns);
    const own = [`${first}`, ...rest.filter(() => chance(0.5))];
    const others = [`${second}`, "total", ...rest.filter((n) => !own.includes(n) || chance(0.5))];
    return [own, others].map((fields) => ({ fields, where: some(0, 1, () => condition(table)) }));
  }

  const tables = Object.keys(SHAPES).map((table) => {
    const first = chance(0.15) ? halves(table) : [grant(table, chance(0.9))];
    return [table, [...first, ...some(1, 3, () => grant(table, false))]];
  });
  return Object.fromEntries(tables);
}

export function randomCaller(random: Random): Caller {
  const { chance, pick, some, int } = random;
  const word = () => (chance(0.2) ? pick(["ASH", "elm ", "2"]) : randomCell(random, "text", ""));
  const size = () => (chance(0.1) ? "many" : pick([Number, String])(int(0, 6)));
  const claims = Object.entries({
    word: chance(0.1) ? [word()] : word(),
    words: chance(0.1) ? word() : some(0, 8, word),
    size: size(),
    sizes: some(0, 8, size),
  });
  return {
    roles: [...ROLES, "unheard_of"].filter(() => chance(0.55)),
    claims: Object.fromEntries(claims.filter(() => chance(0.9))),
  };
}

export function grantLines(grants: Grant[]) {
  return grants.map(({ fields, roles, where }) => {
    const conditions = where.length > 0 ? ` WHERE ${spelled(where)}` : "";
    return `GRANT ${fields?.join(", ") ?? "ALL"} TO ${roles?.join(", ") ?? "ANYONE"}${conditions}`;
  });
}

export function contractWith(grants: Grants) {
  const rules = Object.entries(grants).map(([table, own]) => [
    table,
    [`METRIC total = SUM ${TOTALS[table]}`, ...grantLines(own)],
  ]);
  const bindings = BINDINGS.map((name) => `BIND ${name} FROM HTTP_CLAIM ${name}\n`);
  return contractText(Object.fromEntries(rules)).replace(/^END$/m, `${bindings.join("")}END`);
}

/** The fields that a derived field or a metric is made from. */
export function inputsOf(table: string, field: string) {
  const formula = field === "total" ? TOTALS[table] : DERIVED[table]?.[field]?.[0];
  const words = formula?.match(/[a-z_.]+/g);
  return words?.filter((word) => word.includes(".") || shapeOf(table).columns[word]);
}

function spelled(conditions: Condition[]): string {
  const each = conditions.map((condition) => {
    if ("canSee" in condition) return `CAN SEE ${condition.canSee}`;
    if ("has" in condition) return `HAS ${condition.has.join(".")} (${spelled(condition.where)})`;
    const { path, column, op, to = "" } = condition;
    const start = `${[...path, column].join(".")} ${op}`;
    if (typeof to === "string") return `${start} ${to}`.trim();
    if ("binding" in to) return `${start} BINDING ${to.binding}`;
    const values = to.fixed.map((value) => (/^-?[\d.]+$/.test(`${value}`) ? value : `'${value}'`));
    return op === "IN" ? `${start} (${values.join(", ")})` : `${start} ${values}`;
  });
  return each.join(" AND ");
}
