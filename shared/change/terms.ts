import type { ValueType } from "../base/value.ts";

/** How much of a column's stored value a proposal may show. */
export type Visibility = "readable" | "withheld" | "unlisted" | "kept_out";

export interface ColumnTerms {
  name: string;
  type: ValueType;
  label?: string;
  unit?: string;
  visibility: Visibility;
  /** Its new value follows from the old one, so it shows as much as that does. */
  derived: boolean;
  /** A sum of it means something, as a sum of keys does not. */
  amount: boolean;
}

/** What the contract said when a proposal was made, so that the ledger alone can tell its story. */
export interface Terms {
  action: string;
  description?: string;
  source: string;
  schema: string;
  table: string;
  columns: ColumnTerms[];
  /** An approver holds every one of these. */
  roles: string[];
  quorum: number;
  allowSelf: boolean;
  applyRole?: string;
  writeback: "sql" | "handler" | "none";
  executor?: string;
  reversible: boolean;
}
