import { isNumeric, isTime } from "../../shared/base/value.ts";
import type { Column } from "../../shared/contract/lock.ts";
import { shownTypeOf } from "../../shared/query/tree/types.ts";
import { type Draft, likelyScope } from "./draft.ts";
import { marksDeletion, printedNames, referentOf } from "./names.ts";
import { isCategory } from "./sensitive.ts";
import { type Drafted, isCode, readableOf } from "./tables.ts";

export interface Aggregated {
  groups: Column[];
  measures: Column[];
  /** Labels of the shared tables that it links to. */
  paths: string[];
}

/** What a protected table may be grouped by and measured on. */
export function aggregated(each: Drafted, draft: Draft, ready: Set<Drafted>): Aggregated {
  const isId = (from: Drafted, { name }: Column): boolean =>
    [...from.key, ...from.links.flatMap(({ columns }) => columns)].includes(name) ||
    referentOf(name) !== undefined;
  // A dot would be read as a path.
  const isGroupable = ({ name }: Column): boolean => !name.includes(".");
  const isLabel = (column: Column): boolean =>
    column.type !== "array" &&
    column.type !== "json" &&
    (isCategory(column) ||
      isCode(each, column) ||
      column.native === "tinyint(1)" ||
      each.table.allowedValues.has(column.name));
  const own = readableOf(each).filter(
    (column) =>
      (isCode(each, column) || !isId(each, column)) &&
      isGroupable(column) &&
      !marksDeletion(column.name),
  );
  const groups = own.filter((column) => isTime(column.type) || isLabel(column));
  const measures = own.filter(
    (c) => isNumeric(shownTypeOf(c)) && !groups.includes(c) && !/version$/i.test(c.name),
  );
  const paths = each.links
    .filter(({ to }) => ready.has(to) && likelyScope(to, draft)?.mode === "shared")
    .flatMap(({ name, to }) =>
      printedNames(
        readableOf(to).filter((c) => shownTypeOf(c) === "text" && isGroupable(c) && !isId(to, c)),
      ).map((c) => `${name}.${c}`),
    );
  return { groups, measures, paths };
}
