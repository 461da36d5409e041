import type { Node } from "libpg-query";
import { refuse } from "../../base/errors.ts";
import { PLAN_LIMITS } from "../../plan/limits.ts";
import type { Formula, Step } from "../../plan/steps.ts";
import { as } from "./syntax.ts";

/** A GROUP BY, with each ROLLUP and CUBE written out as the sets that it stands for. */
export function groupsOf(
  clause: Node[],
  keyOf: (node: Node) => Formula,
): Pick<Step, "group_by" | "grouping_sets"> {
  const keys: Formula[] = [];
  const placesOf = (node: Node): number[] => {
    const row = as("RowExpr", node);
    if (row?.row_format === "COERCE_IMPLICIT_CAST") return (row.args ?? []).flatMap(placesOf);
    const key = keyOf(node);
    const place = keys.findIndex((each) => JSON.stringify(each) === JSON.stringify(key));
    return [place + 1 || keys.push(key)];
  };
  const setsOf = (node: Node): number[][] => {
    const { kind, content = [] } = as("GroupingSet", node) ?? {};
    if (!kind) return [placesOf(node)];
    if (kind === "GROUPING_SET_SETS") return limited(content.flatMap(setsOf));
    const parts = content.map(placesOf);
    if (kind === "GROUPING_SET_CUBE") return product(parts.map((part) => [part, []]));
    return [...parts.map((_, dropped) => parts.slice(0, parts.length - dropped).flat()), []];
  };
  const sets = product(clause.map(setsOf));
  const isPlain = sets.length === 1 && keys.length > 0;
  return { group_by: keys, grouping_sets: isPlain ? undefined : sets };
}

/** Every way to take one set from each list. */
function product(lists: number[][][]): number[][] {
  return lists.reduce(
    (sets, list) => limited(sets.flatMap((set) => list.map((other) => [...set, ...other]))),
    [[]],
  );
}

function limited(sets: number[][]): number[][] {
  if (sets.length <= PLAN_LIMITS.groupingSets) return sets;
  const message = `GROUP BY makes more than ${PLAN_LIMITS.groupingSets} grouping sets.`;
  refuse("TOO_LARGE", message, "Use ROLLUP, or list the GROUPING SETS that you need.");
}
