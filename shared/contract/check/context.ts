import { quote } from "../../base/words.ts";
import type { Binding, Context } from "../schema.ts";
import { type At, byName, type Checker } from "./checker.ts";

export const TARGETS = ["edge", "canonical"] as const;
export type Target = (typeof TARGETS)[number];

/** A custom setting has a dot. One without would be the server's own, such as `role`. */
const CUSTOM_SETTING = /^[A-Za-z_]\w*(\.[A-Za-z_]\w*)+$/;

export function checkContexts(checker: Checker, target: Target): void {
  const { contract } = checker;
  const { contexts, boundaries, capabilities } = contract;
  if (contexts.length + boundaries.length + capabilities.length === 0) {
    const remedy = "Begin with CREATE AGENT CONTEXT name, and bind tenant_id in it.";
    checker.report("EMPTY_CONTRACT", [contract], "The file defines no contract.", remedy);
  }
  checker.unique(contexts, "context", ({ name }) => name);
  for (const context of contexts) checkContext(checker, context, target);
  checkOneTenant(checker);
}

function checkContext(checker: Checker, context: Context, target: Target): void {
  const { name, tenantBinding, principalBinding, rowSecurity } = context;
  const bindings = byName(context.bindings);
  checker.unique(context.bindings, "binding", (binding) => binding.name);
  if (!bindings.has(tenantBinding)) {
    const message = `The context ${name} does not bind its tenant, ${tenantBinding}.`;
    const remedy = `Add: BIND ${tenantBinding} FROM HTTP_CLAIM claim, or name another TENANT BINDING.`;
    checker.report("UNKNOWN_NAME", [context, "tenantBinding"], message, remedy);
  }
  // With no binding of the default name, the principal is the token's subject.
  if (principalBinding !== "principal") {
    checker.find(bindings, "binding", principalBinding, [context, "principalBinding"]);
  }
  for (const binding of context.bindings) {
    if (binding.from !== "session" || target !== "edge") continue;
    const message = "A Worker has no session to bind from.";
    const remedy = "Bind it FROM HTTP_CLAIM, or FROM ENVIRONMENT for a deployment with one tenant.";
    checker.report("SESSION_BINDING", [binding], message, remedy);
  }
  checker.unique(rowSecurity, "setting", ({ setting }) => setting.toLowerCase());
  for (const entry of rowSecurity) {
    checker.find(bindings, "binding", entry.binding, [entry]);
    if (CUSTOM_SETTING.test(entry.setting)) continue;
    const message = `${quote(entry.setting)} is not a custom setting.`;
    checker.report("INVALID_NAME", [entry], message, "Give it a prefix, as in 'app.tenant_id'.");
  }
}

/** Budgets and approvals belong to one tenant, so a token cannot mean two. */
function checkOneTenant(checker: Checker): void {
  const { contexts, boundaries, capabilities } = checker.contract;
  const [first, ...others] = contexts.flatMap(
    ({ bindings, tenantBinding }) => bindings.find(({ name }) => name === tenantBinding) ?? [],
  );
  if (!first) return;
  for (const binding of others.filter((other) => origin(other) !== origin(first))) {
    const message = `This tenant comes from ${origin(binding)}, and another from ${origin(first)}.`;
    const remedy = "Bind the tenant in the same way in every context.";
    checker.report("TENANT_MISMATCH", [binding], message, remedy);
  }
  if (first.from !== "reviewed_organization") return;
  for (const owner of [...boundaries, ...capabilities.map(({ on }) => on)]) {
    const organization = "organization" in owner ? owner.organization : undefined;
    if (organization === undefined || organization === first.key) continue;
    const at: At = [owner, "organization"];
    const message = `The context fixes the tenant ${quote(first.key)}, not ${quote(organization)}.`;
    checker.report("TENANT_MISMATCH", at, message, "Name the same organization in both.");
  }
}

function origin({ from, key }: Binding): string {
  return `${from.toUpperCase()} ${key}`;
}
