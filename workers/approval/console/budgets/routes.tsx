import { Hono } from "hono";
import { attempt } from "../../../../shared/base/errors.ts";
import { perform } from "../../api/perform.ts";
import { tenantPath } from "../../base/paths.ts";
import type { AppContext, AppEnv } from "../../http/request.ts";
import { requirePerson } from "../../http/session.ts";
import { countOf, type Fields, formOf, queryOf, type Retry, render } from "../request.ts";
import { BudgetsPage } from "./budgets-page.tsx";
import { FIGURES, RANGES, TenantPage } from "./tenant-page.tsx";

export const budgetRoutes = new Hono<AppEnv>()
  .get("/budgets", requirePerson, async (c) => {
    const budgets = await perform("listBudgets", {}, c.var);
    return c.html(<BudgetsPage person={c.var.person} {...budgets} />);
  })
  .get("/budgets/tenant", requirePerson, (c) => showTenant(c, {}))
  .post("/budgets/tenant", requirePerson, async (c) => {
    const { tenant } = queryOf(c);
    const sent = await formOf(c);
    const done = await attempt(() => {
      const override = {
        tenant: figuresOf(sent, "tenant"),
        principal: figuresOf(sent, "principal"),
      };
      return perform("setBudget", { tenant, override }, c.var);
    });
    if (done.ok) return c.redirect(tenantPath(done.value.tenant), 303);
    return showTenant(c, { sent, refusal: done });
  });

/** Null, for a blank, restores the contract's figure. */
function figuresOf(sent: Fields, level: keyof typeof FIGURES): Record<string, number | null> {
  return Object.fromEntries(
    FIGURES[level].map(({ unit }) => [unit, countOf(sent[`${level}.${unit}`]) ?? null]),
  );
}

async function showTenant(c: AppContext, retry: Retry): Promise<Response> {
  const query = queryOf(c);
  const { days } = RANGES.find((range) => range.days === query.days) ?? RANGES[0];
  const budget = await perform("getBudget", { tenant: query.tenant, days }, c.var);
  const page = <TenantPage person={c.var.person} budget={budget} days={days} {...retry} />;
  return render(c, page, retry.refusal);
}
