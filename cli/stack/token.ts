import { DEMO } from "../../examples/billing/demo.ts";
import { PROPOSE_SCOPE, READ_SCOPE } from "../../shared/auth/caller.ts";
import { signAgentToken } from "../../shared/auth/sign.ts";
import { LocalPeople } from "./people.ts";
import type { RunningStack } from "./running.ts";

/** Long, because it is pasted into a client by hand and only this stack accepts it. */
const LIFETIME_SECONDS = 7 * 24 * 60 * 60;

export interface LocalAgent {
  tenant: string;
  principal: string;
  scopes?: string[];
  roles?: string[];
  claims?: Record<string, unknown>;
}

export function localToken({ stack, secrets }: RunningStack, agent: LocalAgent): Promise<string> {
  return signAgentToken(secrets.signing_keys, {
    ...agent,
    scopes: agent.scopes ?? [READ_SCOPE, PROPOSE_SCOPE],
    issuer: stack.console_url,
    audience: stack.mcp_url,
    lifetimeSeconds: LIFETIME_SECONDS,
  });
}

/** A token for an agent whose proposals the local reviewer can sign in and decide. */
export async function admitAgent(running: RunningStack, agent: LocalAgent): Promise<string> {
  await new LocalPeople(running).admitReviewer(agent.tenant);
  // Someone trying the demo makes up a principal, which its table of staff would refuse.
  const isGuest = running.stack.has_demo_staff && !DEMO.narrowed.includes(agent.principal);
  const roles = isGuest && !agent.roles?.length ? [DEMO.fullRole] : agent.roles;
  return localToken(running, { ...agent, roles });
}
