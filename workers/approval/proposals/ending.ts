import type { Receipt } from "../../../shared/tools/proposal.ts";

/** How one attempt to apply a proposal ended. */
export type Ending =
  | { state: "applied"; receipt: Receipt }
  /** Nothing was written, and trying again would not help. */
  | { state: "conflict" | "failed"; reason: string }
  /** Nothing was written, and trying again may help. */
  | { state: "postponed"; reason: string }
  /** It may have been written. `isBlind`: and Ambit has no way left to find out. */
  | { state: "unknown"; reason: string; isBlind?: true };
