import { plural } from "../shared/base/words.ts";
import type { Answer } from "../shared/tools/answer.ts";
import { print, printTable, safeText } from "./output.ts";

/** An answer as a table, with everything that qualifies it underneath. */
export function printAnswer(answer: Answer): void {
  const { columns, rows, more, cursor, withheld, as_of, notes = [], view_url } = answer;
  const head = columns.map(({ name, unit }) => (unit ? `${name} (${unit})` : name));
  printTable(head, rows);
  const remarks = [
    ...notes,
    withheld?.groups ? `${plural(withheld.groups, "group")} withheld.` : undefined,
    as_of && `As of ${as_of}.`,
    more && `There are more rows.${cursor ? " --json prints the cursor for the next ones." : ""}`,
    view_url && `The withheld values are at ${view_url}`,
  ];
  for (const remark of remarks) if (remark) print(safeText(remark));
}
