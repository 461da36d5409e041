import type { Column } from "../../shared/contract/lock.ts";
import { isPrintable, printComment, printLine, printName } from "../../shared/contract/print.ts";
import { claimName, snakeCase, stemOf } from "./names.ts";
import { type Drafted, isCode, readableOf } from "./tables.ts";

/* What a draft says of a resource's fields: its title, labels and JSON keys. */

const MAX_DESCRIPTION_LENGTH = 500;

/** What a person calls a row, the likeliest first. `invoices.invoice_number` counts as `number`. */
const TITLES = "name title display_name label subject number no code reference sku slug domain";

export function titleLines(each: Drafted): string[] {
  const own = stemOf(each.table.name);
  const plainName = ({ name }: Column): string => {
    const [, owner = "", rest = ""] = snakeCase(name).match(/^(.+)_([^_]+)$/) ?? [];
    return owner && `_${own}`.endsWith(`_${stemOf(owner)}`) ? rest : snakeCase(name);
  };
  const candidates = readableOf(each).filter(
    (column) =>
      column.textKind === "string" || (column.type === "integer" && plainName(column) === "number"),
  );
  // The `code` of an event is its kind.
  const isTelling = (column: Column): boolean =>
    plainName(column) !== "code" || each.table.uniqueKeys.flat().includes(column.name);
  const [title] = TITLES.split(" ").flatMap((word) =>
    candidates.filter((column) => plainName(column) === word && isTelling(column)),
  );
  return title ? [`TITLE ${printName(title.name)}`] : [];
}

export function fieldLines(each: Drafted, column: Column): string[] {
  const { name, members, textKind } = column;
  const comment = each.table.columnComments.get(name)?.trim();
  const allowed = textKind === "string" ? each.table.allowedValues.get(name) : undefined;
  const options = [
    comment && `DESCRIPTION ${description(comment)}`,
    allowed?.every(isPrintable) && `VALUES (${[...new Set(allowed)].map(printLine).join(", ")})`,
  ].filter(Boolean);
  const field = `FIELD ${printName(name)}`;
  const suggested = suggestedValues(each, column);
  // A column has one FIELD line.
  const opening = options.length > 0 ? "Add to the line above:" : field;
  return [
    ...(options.length > 0 ? [`${field} ${options.join(" ")}`] : []),
    ...(suggested ? [printComment(`${opening} ${suggested}`)] : []),
    // The lock holds an enum's members, so a copy in VALUES would only go stale.
    ...(members ? [printComment(`${name} is one of: ${members.join(", ")}`)] : []),
  ];
}

function suggestedValues(each: Drafted, column: Column): string | undefined {
  const seen = each.suggestions.get(column.name)?.values;
  if (!isCode(each, column)) {
    return seen && `VALUES (${seen.map(printLine).join(", ")}) -- sampled: there may be more`;
  }
  const labels = (seen ?? ["0", "1"]).map((code) => `${code} AS 'label ${code}'`);
  return `VALUES (${labels.join(", ")}) -- looks like a code: label ${seen ? "these sampled values" : "its values"}`;
}

/** `taken` holds the names of the resource's columns, relationships and reverses. */
export function jsonKeyLines({ suggestions }: Drafted, taken: Set<string>): string[] {
  return [...suggestions].flatMap(([column, { keys = [] }]) =>
    keys.map(({ path, type }) => {
      const wanted = [path.slice(-1), path, [column, ...path]].map((parts) => parts.join("_"));
      const name = claimName(taken, ...wanted.slice(path.length > 1 ? 1 : 0).map(snakeCase));
      const returning = type === "text" ? "" : ` RETURNING ${type}`;
      const value = `JSON_VALUE(${printName(column)}, '$.${path.join(".")}'${returning})`;
      return printComment(`DERIVE ${name} = ${value}`);
    }),
  );
}

export function description(comment: string): string {
  return printLine(comment.trim().replace(/\s+/g, " ").slice(0, MAX_DESCRIPTION_LENGTH));
}
