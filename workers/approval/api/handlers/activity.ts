import type { activityOperations } from "../../../../shared/client/operations/activity.ts";
import type { Handlers } from "../handler.ts";

export const activityHandlers: Handlers<typeof activityOperations> = {};
