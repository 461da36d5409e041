import { bindingInWords } from "../prose.ts";
import {
  type Allowance,
  type Binding,
  type BoundarySpec,
  type Budget,
  type Context,
  type Limits,
  limitsOf,
  type Workflow,
} from "../schema.ts";
import { requiredRolesRule } from "./access.ts";
import { limitsRule, scopeRule } from "./capability.ts";
import {
  both,
  ceiling,
  compare,
  ELSEWHERE,
  fixed,
  grants,
  members,
  pairs,
  permission,
  prose,
  type Rules,
  via,
} from "./rules.ts";

/* The rules of the four small blocks. Resources and capabilities have files of their own. */

export const contextRule = members<Context>({
  name: ELSEWHERE,
  bindings: (before, after) =>
    pairs(before, after, ({ name }) => name).flatMap(([old, current]) =>
      compare(fixed<Binding | undefined>("A binding", bindingInWords), old, current),
    ),
  tenantBinding: fixed("The tenant's binding"),
  principalBinding: fixed("The principal's binding"),
  // A policy may show more rows with a setting, or without it.
  rowSecurity: fixed(
    "Row security",
    (settings) =>
      settings.map(({ setting, binding }) => `${setting} from ${binding}`).join(", ") || "none",
  ),
});

export const boundaryRule = members<BoundarySpec>({
  name: ELSEWHERE,
  description: prose("The description"),
  context: fixed("The context"),
  source: fixed("The source"),
  timeZone: fixed("The time zone"),
  weekStarts: fixed("The first day of the week"),
  fiscalYearStarts: fixed("The first month of the fiscal year"),
  organization: fixed("The single organization"),
  perTenant: fixed("What each tenant has of its own"),
  requireScope: scopeRule,
  requireRoles: requiredRolesRule,
  terms: prose("The glossary"),
  notes: prose("The text of the notes"),
  allowSql: permission("questions in SQL"),
  explorable: permission("agents to explore it freely"),
  limits: limitsRule,
  resources: ELSEWHERE,
});

export const workflowRule = members<Workflow>({
  name: ELSEWHERE,
  context: fixed("The context"),
  capabilities: grants((capability) => `${capability} at its endpoint`),
  // Its effect shows on each capability's roles.
  approvalRole: prose("The role"),
});

function allowanceRules(owner: string): Rules<Allowance> {
  return {
    queries: ceiling(`${owner} number of queries a day`),
    cells: ceiling(`${owner} number of cells a day`),
    proposals: ceiling(`${owner} number of proposals a day`),
    ratePerMinute: ceiling(`${owner} number of calls a minute`),
    databaseSeconds: ceiling(`${owner} number of seconds of the database's time a day`),
    inFlight: ceiling(`${owner} number of queries in flight`),
  };
}

export const figuresRule = members<Limits>({
  principal: members(allowanceRules("A principal's")),
  tenant: members({
    ...allowanceRules("A tenant's"),
    differencing: ceiling("A tenant's number of protected questions a day"),
  }),
});

/** Tiers are not here: `diffContracts` compares each one's effective limits as a block of its own. */
export const budgetRule = both<Budget>(
  via((budget) => limitsOf(budget), figuresRule),
  via(({ tierClaim }) => tierClaim, fixed("The claim that names a tier")),
);
