import { refuse } from "../base/errors.ts";
import type { Drift } from "../contract/lock.ts";
import type { TableUse } from "../plan/query.ts";

/** Stops a call that depends on something which has changed. It names nothing: that may be kept out. */
export function refuseDrifted(drift: Drift[], uses: TableUse[]): void {
  const isUsed = ({ source, schema, table, column }: Drift): boolean =>
    uses.some(
      (use) =>
        use.source === source &&
        use.schema === schema &&
        use.table === table &&
        (column === undefined || use.columns.includes(column)),
    );
  if (!drift.some(isUsed)) return;
  refuse(
    "DRIFT",
    "A table or column that this needs has changed since the contract was activated.",
    "Ask the operator to review the change and activate the contract again.",
  );
}

/** Some changes, such as a new trigger, leave reads as safe as they were. */
export function refuseDriftedRead(drift: Drift[], uses: TableUse[]): void {
  refuseDrifted(
    drift.filter(({ writesOnly }) => !writesOnly),
    uses,
  );
}
