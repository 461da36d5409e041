import { type SQL, sql } from "drizzle-orm";
import { present } from "../../base/assert.ts";

/**
 * How an engine spells one operation of a step, so that it means what it does in Postgres. In a
 * template, `{0}` is the first argument and `{*}` is all of them. An engine that has no such
 * spelling leaves the operation out, or returns undefined.
 */
export type Operation = string | ((args: SQL[], word: string) => SQL | undefined);
export type Operations = Partial<Record<string, Operation>>;

export function fillTemplate(template: string, args: SQL[]): SQL {
  const parts = template.split(/\{([\d*])\}/).map((part, index) => {
    if (index % 2 === 0) return sql.raw(part);
    return part === "*" ? sql.join(args, sql`, `) : present(args[Number(part)], "an argument");
  });
  return sql.join(parts);
}

/** Operations that are a function of the same name. */
export function functions(names: string): Operations {
  return Object.fromEntries(names.split(" ").map((name) => [name, `${name}({*})`]));
}

export function joinedBy(separator: string): Operation {
  return (args) => sql`(${sql.join(args, sql.raw(` ${separator} `))})`;
}

export const STANDARD_OPERATIONS: Operations = {
  ...functions("coalesce nullif abs round floor ceil sign sqrt ln exp power"),
  ...functions("lower upper ltrim rtrim lpad rpad replace concat_ws"),
  and: joinedBy("and"),
  or: joinedBy("or"),
  not: "(not {0})",
  eq: "({0} = {1})",
  neq: "({0} <> {1})",
  lt: "({0} < {1})",
  lte: "({0} <= {1})",
  gt: "({0} > {1})",
  gte: "({0} >= {1})",
  in: ([subject, ...values]) => sql`(${subject} in (${sql.join(values, sql`, `)}))`,
  case(args) {
    const parts = args.map((arg, index) => {
      if (index % 2 === 1) return sql`then ${arg}`;
      return index === args.length - 1 ? sql`else ${arg}` : sql`when ${arg}`;
    });
    return sql`(case ${sql.join(parts, sql` `)} end)`;
  },
  add: "({0} + {1})",
  subtract: "({0} - {1})",
  multiply: "({0} * {1})",
  divide_float: "({0} / nullif({1}, 0))",
  negate: "(- {0})",
  mod: "mod({0}, nullif({1}, 0))",
  as_same: "{0}",
  as_integer: "round({0})",
  as_bit: "(case {0} when true then 1 when false then 0 end)",
  as_date: "cast({0} as date)",
  length: "char_length({0})",
  btrim: "trim({0})",
  union: "{0} union {1}",
  union_all: "{0} union all {1}",
  intersect: "{0} intersect {1}",
  except: "{0} except {1}",
  inner_join: "inner join",
  left_join: "left join",
  right_join: "right join",
};
