import type { DiagnosticCode } from "../../../shared/contract/diagnostic.ts";

/** What is wrong, its code, text on the line that is blamed, and the edits that make it so. */
export type Fault = [what: string, code: DiagnosticCode, blamed: string, ...edits: string[]];

/* Lines of the sample that many edits start from. */
export const RAISE = "  PATCH status = 'held'";
export const CANCEL = "  PATCH status = 'canceled'";
