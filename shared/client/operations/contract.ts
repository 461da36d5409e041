import type { Operations } from "../operation.ts";

export const contractOperations = {} satisfies Operations;
