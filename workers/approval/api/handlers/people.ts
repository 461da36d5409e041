import type { peopleOperations } from "../../../../shared/client/operations/people.ts";
import type { Handlers } from "../handler.ts";

export const peopleHandlers: Handlers<typeof peopleOperations> = {};
