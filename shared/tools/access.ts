import { type Caller, PROPOSE_SCOPE, READ_SCOPE } from "../auth/caller.ts";
import { scopeOf, type Variables } from "../auth/scope.ts";
import type { Denial } from "../auth/token.ts";
import { Refused } from "../base/errors.ts";
import type { Boundary, Capability } from "../contract/model.ts";

/** Why this caller may not use a boundary, if there is a reason. */
export function boundaryDenial(
  caller: Caller,
  boundary: Boundary,
  variables: Variables,
  moreScopes: (string | undefined)[] = [],
): Denial | undefined {
  const denial = scopeDenial(caller, [boundary.spec.requireScope, ...moreScopes]);
  if (denial) return denial;
  try {
    scopeOf(caller, boundary, variables);
    return roleDenial(caller.roles, boundary.spec.requireRoles);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    return { status: 403, reason: `${error.refusal.message} ${error.refusal.next}` };
  }
}

export function capabilityDenial(
  caller: Caller,
  { spec, resource }: Capability,
  variables: Variables,
): Denial | undefined {
  const proposes = spec.body.kind === "proposal" ? PROPOSE_SCOPE : undefined;
  return (
    boundaryDenial(caller, resource.boundary, variables, [proposes, spec.requireScope]) ??
    roleDenial(caller.roles, spec.requireRoles)
  );
}

/** `REQUIRE ROLE` needs any one of its roles. */
export function roleDenial(held: string[], required: string[] | undefined): Denial | undefined {
  if (!required || required.some((role) => held.includes(role))) return undefined;
  return { status: 403, reason: `This needs the role ${required.join(" or ")}.`, isOfRole: true };
}

/** Every tool needs `ambit.read`, whatever else it needs. */
export function scopeDenial(caller: Caller, needed: (string | undefined)[]): Denial | undefined {
  const scopes = [...new Set([READ_SCOPE, ...needed.filter((scope) => scope !== undefined)])];
  const missing = scopes.filter((scope) => !caller.scopes.includes(scope));
  if (missing.length === 0) return undefined;
  return { status: 403, reason: `The token lacks the scope ${missing.join(", ")}.`, scopes };
}

/** The boundaries that this caller may use. The others cannot be told from ones that don't exist. */
export function openBoundaries(caller: Caller, all: Boundary[], variables: Variables): Boundary[] {
  return all.filter((boundary) => !boundaryDenial(caller, boundary, variables));
}

/** A caller may explore if any boundary is open to them. */
export function explorerDenial(
  caller: Caller,
  all: Boundary[],
  variables: Variables,
): Denial | undefined {
  const denials = all.map((boundary) => boundaryDenial(caller, boundary, variables));
  return denials.includes(undefined) ? undefined : denials[0];
}
