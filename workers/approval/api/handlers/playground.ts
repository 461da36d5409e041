import type { playgroundOperations } from "../../../../shared/client/operations/playground.ts";
import type { Handlers } from "../handler.ts";

export const playgroundHandlers: Handlers<typeof playgroundOperations> = {};
