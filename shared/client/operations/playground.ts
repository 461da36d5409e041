import type { Operations } from "../operation.ts";

export const playgroundOperations = {} satisfies Operations;
