import type { Node } from "libpg-query";
import { refuse } from "../../base/errors.ts";
import { unsupported } from "../tree/build.ts";

/* Helpers for Postgres's parse tree, in which a node is an object with its kind as its one key. */

type Kinds<Each> = Each extends unknown ? keyof Each : never;
type Body<Each, Name extends string> = Each extends Record<Name, infer Fields> ? Fields : never;

export function as<Name extends Kinds<Node>>(
  kind: Name,
  node: Node | undefined,
): Body<Node, Name> | undefined {
  return Object(node)[kind];
}

export function names(nodes: Node[] = []): string[] {
  return nodes.map((node) => as("String", node)?.sval ?? "*");
}

/** The name of a function or a type. */
export function builtInName(nodes: Node[] | undefined): string {
  return names(nodes)
    .join(".")
    .replace(/^pg_catalog\./, "");
}

/** The parser leaves out a field whose value is zero. */
export function integerOf(node: Node | undefined): number | undefined {
  const constant = as("A_Const", node);
  return constant?.ival && (constant.ival.ival ?? 0);
}

export function textOf(node: Node | undefined): string | undefined {
  const constant = as("A_Const", node);
  return constant?.sval && (constant.sval.sval ?? "");
}

const CONSTRUCTS = new Map(
  Object.entries({
    RowExpr: ["A row of values", "Compare the values one by one, or use EXISTS."],
    NamedArgExpr: ["A named argument", "Give the arguments in order."],
    ParamRef: ["A parameter", "Write the value in its place."],
    CollateClause: ["COLLATE", "Leave it out, or use lower()."],
    GroupingSet: ["ROLLUP, CUBE or GROUPING SETS", "Join separate groupings with UNION ALL."],
    RangeFunction: [
      "That function in FROM",
      "Use generate_series, unnest or jsonb_array_elements.",
    ],
    RangeTableSample: ["TABLESAMPLE", "Use LIMIT."],
    JoinExpr: ["A join in brackets", "Join one table at a time, or make it a subquery."],
  }),
);

export function refuseNode(node: Node | undefined): never {
  const [kind = "That"] = Object.keys(node ?? {});
  const [construct = `The construct ${kind}`, next = "Write it with plain SELECT expressions."] =
    CONSTRUCTS.get(kind) ?? [];
  return unsupported(construct, next);
}

export function refuseStatement(): never {
  refuse(
    "NOT_ALLOWED",
    "Only one SELECT that changes and locks nothing can be sent.",
    "Send one SELECT. To change data, use a tool that proposes the change.",
  );
}
