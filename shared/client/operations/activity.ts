import type { Operations } from "../operation.ts";

export const activityOperations = {} satisfies Operations;
