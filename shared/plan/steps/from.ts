import { refuse } from "../../base/errors.ts";
import { quote } from "../../base/words.ts";
import { nameAmong } from "../fields.ts";
import { resolveCondition } from "./formula.ts";
import { checkJoins, conjuncts, keyNames, linkVia, splitLinks } from "./joins.ts";
import { unsupported } from "./nodes.ts";
import type { Formula, Step, StepTable } from "./schema.ts";
import { addTable, mergedPlaces, type Names, placeOf } from "./tables.ts";
import { keepsOwnRows, type Node, type Table } from "./tree.ts";

/** Adds a step's tables to `names`, each with its join, and returns its WHERE. */
export function resolveFrom({ from = [], where }: Step, names: Names): Node[] {
  for (const [index, wanted] of from.entries()) {
    if (index === 0 && (wanted.join || wanted.on || wanted.via || wanted.using)) {
      refuse("INVALID_ARGUMENTS", "The first table is joined to nothing.", "Give only its name.");
    }
    const table = addTable(wanted, names);
    const conditions = [...usingConditions(wanted, table, names), ...conjuncts(wanted.on)];
    const [links, rest] = splitLinks(conditions, names);
    if (wanted.via) links.push(linkVia(wanted.via, table, names));
    if (table.join === "inner" || table.join === "left") table.joinedBy = links;
    table.on = [...links, ...rest.map((condition) => resolveCondition(condition, { names }))];
  }
  const [links, rest] = splitLinks(conjuncts(where), names);
  const conditions = [...links, ...rest.map((each) => resolveCondition(each, { names }))];
  checkJoins(names.tables, conditions);
  return conditions;
}

function usingConditions({ using = [] }: StepTable, table: Table, names: Names): Formula[] {
  const earlier = { ...names, tables: names.tables.slice(0, -1), outer: undefined };
  return using.map((column) => {
    const left = placeOf(column, earlier) ?? placeOf(column, earlier, keyNames);
    const isListed = placeOf(column, earlier) && nameAmong(table.names, column);
    if (column.includes(".") || (keepsOwnRows(table) && !isListed)) {
      unsupported(`USING ${quote(column)} here`, "Use ON.");
    }
    // An unlisted column gets no further unless it is a link's, and then the words are the same.
    const owners = left ? mergedPlaces(column, left, earlier).map((place) => place.table) : [];
    const fieldOf = (owner?: Table): Formula => ({ field: `${owner?.name}.${column}` });
    const before =
      owners.length > 1
        ? { fn: "coalesce", of: owners.map(fieldOf) }
        : fieldOf(owners[0] ?? earlier.tables[0]);
    table.merged.push(nameAmong(keyNames(table), column) ?? column);
    return { fn: "eq", of: [before, fieldOf(table)] };
  });
}
