import { refuse } from "../base/errors.ts";
import type { Drift } from "../contract/lock.ts";
import type { Boundary } from "../contract/model.ts";
import type { TableUse } from "../query/tree/query.ts";

/** Stops a call that depends on something which has changed. It names only a column that `isShown`. */
export function refuseDrifted(
  drift: Drift[],
  uses: TableUse[],
  isShown: (found: Drift, column: string) => boolean,
): void {
  const isUsed = ({ source, schema, table, column }: Drift): boolean =>
    uses.some(
      (use) =>
        use.source === source &&
        use.schema === schema &&
        use.table === table &&
        (column === undefined || use.columns.includes(column)),
    );
  const used = drift.filter(isUsed);
  if (used.length === 0) return;
  // How it changed is for the operator: the spelling of a type can list the values of an enum.
  const named = used.find((found) => found.column !== undefined && isShown(found, found.column));
  const what = named ? `The column ${named.column}` : "A table or column that this needs";
  refuse(
    "DRIFT",
    `${what} has changed in the database since the contract was activated.`,
    "Ask the operator to run `ambit contract rescan`, review the change and activate the contract again.",
  );
}

/** Some changes, such as a new trigger, leave reads as safe as they were. */
export function refuseDriftedRead(drift: Drift[], uses: TableUse[], boundary: Boundary): void {
  refuseDrifted(
    drift.filter(({ writesOnly }) => !writesOnly),
    uses,
    (found, column) => isShownIn(boundary, found, column),
  );
}

/** Whether a resource of the boundary has this column of the drifted table as a field. */
export function isShownIn({ resources }: Boundary, found: Drift, column: string): boolean {
  return [...resources.values()].some(
    ({ table, fields }) =>
      table.schema === found.schema && table.name === found.table && fields.has(column),
  );
}
