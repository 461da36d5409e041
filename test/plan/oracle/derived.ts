import Big from "big.js";
import { addDays } from "./time.ts";

/*
 * The world's derived fields, each as the contract says it and as it is worked out here. A world's
 * rows hold the results, in columns that the interpreters and plain Postgres read, and Ambit does not.
 */

type Cell = string | number | null;
type Row = Record<string, Cell>;
type Derivation = [formula: string, compute: (row: Row, account?: Row) => Cell];

export const DERIVED: Record<string, Record<string, Derivation>> = {
  accounts: {
    standing: [
      "CASE WHEN credit > 0 THEN 1 ELSE 0 END",
      ({ credit }) => Number(Number(credit) > 0),
    ],
    renews: ["opened + 30", ({ opened }) => (opened ? addDays(`${opened}`, 30) : null)],
  },
  parts: {
    following: [
      "CAST(digits AS integer) + 1",
      ({ digits }) => (digits ? Number(digits) + 1 : null),
    ],
    quarter: ["round(mass / 4, 4)", ({ mass }) => (mass ? new Big(mass).div(4).toFixed(4) : null)],
    route: [
      "CASE WHEN phase IN ('ash', '7') THEN channel ELSE coalesce(account.name, 'elm') END",
      ({ phase, channel = null }, account) =>
        phase === "ash" || phase === "7" ? channel : (account?.name ?? "elm"),
    ],
  },
};
