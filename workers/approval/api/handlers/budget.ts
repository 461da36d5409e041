import type { budgetOperations } from "../../../../shared/client/operations/budget.ts";
import type { Handlers } from "../handler.ts";

export const budgetHandlers: Handlers<typeof budgetOperations> = {};
