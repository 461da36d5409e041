import type { proposalOperations } from "../../../../shared/client/operations/proposal.ts";
import type { Handlers } from "../handler.ts";

export const proposalHandlers: Handlers<typeof proposalOperations> = {};
