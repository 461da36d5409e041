import { present } from "../../base/assert.ts";
import { refuse } from "../../base/errors.ts";
import { requireUse } from "../operand.ts";
import { resolveBlock } from "./block.ts";
import { groupKey } from "./formula.ts";
import { call, literal, refuseType } from "./nodes.ts";
import type { Step } from "./schema.ts";
import type { Reading } from "./tables.ts";
import { type Block, isResource, type Node } from "./tree.ts";
import { unified, widest } from "./types.ts";

/** UNION, INTERSECT or EXCEPT of two steps. */
export function resolveCombined(step: Step, reading: Reading): Block {
  const { as: _, combine, from = [], ...rest } = step;
  const how = present(combine, "a way to combine");
  const sides = from.map((table) =>
    resolveBlock({ from: [table], select: [{ all: "*" }] }, { reading, tables: [], borrowed: [] }),
  );
  const [left, right] = sides;
  const isAlike = left && right && sides.length === 2 && left.names.length === right.names.length;
  if (!isAlike || Object.values(rest).some((value) => value !== undefined)) {
    refuse(
      "INVALID_ARGUMENTS",
      `${how} takes two steps with the same number of columns.`,
      "Select the same columns on both sides. Filter and sort in a later step.",
    );
  }

  const columns = left.names.map((_, index) => unified(sides.map((side) => outputOf(side, index))));
  const terms = columns.map((values): Node => {
    const odd = values.find(({ type }) => type === "opaque" || type === "enum");
    if (odd) refuseType(odd, `does not fit ${how}`);
    if (how !== "union_all") values.forEach(groupKey);
    for (const value of values) {
      if (how === "intersect" || how === "except") requireUse(value, "filter");
      // The rows come in the order of their values, as groups do.
      if (!value.uses.includes("group")) requireUse(value, "sort");
    }
    const isRepeated = how === "union_all" && values.some((value) => value.isRepeated);
    // Like any choice between values, it is refused for those that are withheld.
    return call("coalesce", widest(values), values, { isRepeated });
  });
  return {
    ...left,
    tables: [],
    terms,
    order: terms.map((_, by) => ({ by, descending: false })),
    combined: {
      how,
      sides: sides.map((side, place) => ({
        ...side,
        terms: columns.flatMap((values) => values[place] ?? []),
        order: [],
      })),
    },
    isSummary: true,
    addTerm: undefined,
    isUniqueBy: (known) => how !== "union_all" && known.length === terms.length,
  };
}

/** A NULL or a text that was selected as it is takes its type from the other side. */
function outputOf({ tables, terms }: Block, index: number): Node {
  const { source } = present(tables[0], "a table on each side");
  const inner = isResource(source) ? undefined : source.terms[index];
  const isUntyped = inner?.kind === "literal" && inner.type === "text";
  return isUntyped
    ? literal("unknown", inner.value)
    : present(terms[index], "a term for each output");
}
