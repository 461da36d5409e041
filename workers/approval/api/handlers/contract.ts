import type { contractOperations } from "../../../../shared/client/operations/contract.ts";
import type { Handlers } from "../handler.ts";

export const contractHandlers: Handlers<typeof contractOperations> = {};
