import type { Operations } from "../operation.ts";

export const proposalOperations = {} satisfies Operations;
