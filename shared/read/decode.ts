import { refuse } from "../base/errors.ts";
import { fitsWireType } from "../contract/lock.ts";
import type { Query } from "../plan/query.ts";
import { columnsRead, textTests } from "../plan/uses.ts";
import type { Row } from "../release/row.ts";
import type { ResultSet } from "../source/source.ts";
import { decodeValue } from "../source/values.ts";

/* Reads the result of `compileSelect`, which says how its columns are named. */

/** A value of another type than the lock's could be decoded, compared or summed wrongly. */
export function checkTypes(result: ResultSet, query: Query): void {
  for (const [index, { table, column }] of columnsRead(query).entries()) {
    const probe = result.columns.find(({ name }) => name === `p${index}`);
    if (fitsWireType(column, probe?.wireType)) continue;
    const { fields, name } = table.resource;
    const what = fields.has(column.name) ? `${column.name} of ${name}` : `A column of ${name}`;
    refuse(
      "DRIFT",
      `${what} has another type than when the contract was activated.`,
      "Leave it out, or ask an operator to run `ambit contract rescan` and activate the result.",
      { source_queried: true },
    );
  }
}

export function decodeRows({ columns, rows }: ResultSet, query: Query): Row[] {
  const placeOf = (name: string): number => columns.findIndex((column) => column.name === name);
  const layout = query.terms.map((term, index) => ({
    facts: term.role !== "calculation" && term.value.kind === "column" ? term.value.column : term,
    value: placeOf(`c${index}`),
    rank: placeOf(`r${index}`),
  }));
  const extras = columns.flatMap(({ name }, place) => (name.startsWith("x") ? [place] : []));
  const tests = textTests(query).map((test, index) => ({ test, place: placeOf(`h${index}`) }));
  return rows.map((cells) => ({
    values: layout.map(({ facts, value }) => decodeValue(cells[value] ?? null, facts)),
    ranks: layout.map(({ rank }) => (rank < 0 ? undefined : Number(cells[rank]))),
    extras: extras.map((place) => cells[place] ?? null),
    verdicts: tests.some(({ place }) => place >= 0)
      ? new Map(tests.map(({ test, place }) => [test, cells[place] === "1"]))
      : undefined,
  }));
}
