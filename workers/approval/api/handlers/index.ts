import type { operations } from "../../../../shared/client/operations/index.ts";
import type { Handlers } from "../handler.ts";
import { activityHandlers } from "./activity.ts";
import { budgetHandlers } from "./budget.ts";
import { connectionHandlers } from "./connections.ts";
import { contractHandlers } from "./contract.ts";
import { keyHandlers } from "./keys.ts";
import { peopleHandlers } from "./people.ts";
import { playgroundHandlers } from "./playground.ts";
import { proposalHandlers } from "./proposal.ts";

export const handlers: Handlers<typeof operations> = {
  ...contractHandlers,
  ...proposalHandlers,
  ...activityHandlers,
  ...budgetHandlers,
  ...peopleHandlers,
  ...keyHandlers,
  ...connectionHandlers,
  ...playgroundHandlers,
};
