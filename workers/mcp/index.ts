import { app } from "./app.ts";

export { TenantBudget } from "./budget/tenant-budget.ts";

export default app;
