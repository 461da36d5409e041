import type { Column, Table } from "../../contract/lock.ts";
import type { StatementOptions } from "../source.ts";

/* What the two catalog readers share. */

export const CATALOG_READ: StatementOptions = { timeoutMs: 20_000 };

/** What a column's type alone says of it. */
export type ColumnType = Pick<Column, "type"> & Partial<Column>;

export function integerType(bits: number, signed: boolean): ColumnType {
  const count = 2n ** BigInt(bits);
  const least = signed ? -count / 2n : 0n;
  return { type: "integer", range: [String(least), String(least + count - 1n)] };
}

/** The numbers in a type's spelling: `[12, 2]` for `numeric(12,2)`. */
export function typeArguments(native: string): number[] {
  const inParentheses = native.match(/\(([-\d,]+)\)/)?.[1];
  return inParentheses?.split(",").map(Number) ?? [];
}

/** The catalog of a view or a foreign table does not show what lies under it. */
export function hiddenDeleteEffects(kind: Table["kind"]): string[] {
  return kind === "view" || kind === "foreign" ? ["whatever acts on the tables beneath it"] : [];
}
