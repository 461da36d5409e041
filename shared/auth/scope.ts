import { refuse } from "../base/errors.ts";
import { quote } from "../base/words.ts";
import type { Boundary } from "../contract/model.ts";
import type { Binding, Context } from "../contract/schema.ts";
import type { Caller } from "./caller.ts";

declare const verified: unique symbol;

/** Whose rows a statement may touch. It is plain JSON, so a proposal can keep it. */
export interface Scope {
  readonly [verified]: true;
  readonly tenant: string;
  /** The value of the context's principal binding, for resources with a principal scope. */
  readonly principal: string;
  /** Postgres settings for row security, as name and value. */
  readonly settings: [string, string][];
}

/** A Worker's variables, from which `ENVIRONMENT` and `STATIC_DEV` bindings are read. */
export type Variables = Readonly<Record<string, unknown>>;

/** Only `ambit dev` sets variables with this prefix. */
export const STATIC_DEV_PREFIX = "AMBIT_DEV_";

/** The only maker of a `Scope`. It refuses a caller who lacks a value that the context binds. */
export function scopeOf(caller: Caller, boundary: Boundary, variables: Variables): Scope {
  const { context, spec } = boundary;
  const values = bindAll(caller, context, variables);
  const required = (name: string): string => values.get(name) ?? refuseUnbound(context, name);

  // The bound tenant picks the rows and the token's picks the budget, so they must be one.
  const tenant = required(context.tenantBinding);
  if (tenant !== caller.tenant || (spec.organization ?? tenant) !== tenant) {
    refuse(
      "NOT_ALLOWED",
      `This data is not served to the tenant ${quote(caller.tenant)}.`,
      "Use a token for the tenant that the contract names.",
    );
  }

  const bindsPrincipal = context.bindings.some(({ name }) => name === context.principalBinding);
  const scope: Omit<Scope, typeof verified> = {
    tenant,
    principal: bindsPrincipal ? required(context.principalBinding) : caller.principal.subject,
    settings: context.rowSecurity.map(({ setting, binding }) => [setting, required(binding)]),
  };
  return scope as Scope;
}

function bindAll(caller: Caller, context: Context, variables: Variables): Map<string, string> {
  const values = new Map<string, string>();
  for (const binding of context.bindings) {
    const value = exactText(boundValue(binding, caller, variables));
    if (value !== undefined) values.set(binding.name, value);
    else if (binding.required) refuseUnbound(context, binding.name);
  }
  return values;
}

function boundValue({ from, key }: Binding, caller: Caller, variables: Variables): unknown {
  switch (from) {
    case "http_claim":
      return claimAt(caller.claims, key);
    case "cloud_session":
      return caller.issuedByAmbit ? claimAt(caller.claims, key) : undefined;
    case "environment":
      return variables[key];
    case "static_dev":
      return variables[STATIC_DEV_PREFIX + key];
    case "reviewed_organization":
      return key;
    case "session":
      return undefined;
  }
}

/** A claim by its whole name, which may be a URL, or else by a dotted path into nested claims. */
export function claimAt(claims: Record<string, unknown>, name: string): unknown {
  if (Object.hasOwn(claims, name)) return claims[name];
  let value: unknown = claims;
  for (const step of name.split(".")) {
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, step))
      return undefined;
    value = Reflect.get(value, step);
  }
  return value;
}

/** An id as text. A number that JSON may have rounded is no id. */
export function exactText(value: unknown): string | undefined {
  if (Number.isSafeInteger(value)) return String(value);
  return typeof value === "string" && value !== "" ? value : undefined;
}

function refuseUnbound(context: Context, name: string): never {
  const binding = context.bindings.find((candidate) => candidate.name === name);
  const isClaim = binding?.from === "http_claim" || binding?.from === "cloud_session";
  return refuse(
    "NOT_ALLOWED",
    `The contract binds ${name} to ${quote(binding?.key)}, which this call does not have.`,
    isClaim ? "Use a token with that claim." : "Ask the operator to set that variable.",
  );
}
