import { safeToKeep } from "../../shared/audit/unmet.ts";
import { authenticate } from "../../shared/auth/authenticate.ts";
import { type Denial, isDenial } from "../../shared/auth/token.ts";
import { attempt, Refused, refusal, refuse } from "../../shared/base/errors.ts";
import { quote } from "../../shared/base/words.ts";
import { strangerRefusal } from "../../shared/members/roles.ts";
import { scopeDenial } from "../../shared/tools/access.ts";
import { VERIFY_TOOL } from "../../shared/tools/probes.ts";
import { tenantRules } from "./authority.ts";
import { type AgentRequest, meterFor } from "./call.ts";
import { audienceDenial, challenge } from "./discovery.ts";
import type { Env } from "./env.ts";
import type { Background } from "./ledger-copy.ts";
import { calledTools, messageOf, type RequestContext, repeatsAnId } from "./request.ts";
import { withCurrentRoles } from "./roles.ts";
import { sendInTurn } from "./sending.ts";
import { exchange, serverFor } from "./server.ts";
import type { Tool } from "./tools/tool.ts";
import { findTool, type Toolbox, toolboxFor } from "./tools/toolbox.ts";
import { trustOf } from "./trust.ts";
import { verifyTool } from "./verify/tool.ts";

const MIN_DATA_KEY_LENGTH = 32;

/** One request to `/mcp`: who is calling, under which contract, and may they. Then the protocol. */
export async function serveEndpoint(c: RequestContext): Promise<Response> {
  const { env } = c;
  const background: Background = (work) => c.executionCtx.waitUntil(work);
  const credential = c.req.header("authorization")?.match(/^Bearer +(\S+)$/i)?.[1];
  if (!credential) return challenge(c);

  const verified = await authenticate(credential, trustOf(env, background));
  if (isDenial(verified)) return challenge(c, verified);
  const misdirected = audienceDenial(c, verified);
  if (misdirected) return challenge(c, misdirected);

  checkDataKey(env);
  const { requestId } = c.var;
  const rules = await tenantRules(env, background, {
    tenant: verified.tenant,
    credential,
    requestId,
  });
  const isVerifying = verified.credential.kind === "verification";
  const withRoles = await attempt(() =>
    isVerifying ? verified : withCurrentRoles(verified, rules.authority, env, background),
  );
  const caller = withRoles.ok ? withRoles.value : { ...verified, roles: [] };
  const tools = isVerifying
    ? [verifyTool]
    : toolsAt(
        rules.authority && toolboxFor(rules.authority.model, caller.roles),
        c.req.param("workflow"),
      );
  const body = await c.req.text();
  const message = messageOf(body);
  const request: AgentRequest = {
    env,
    requestId,
    credential,
    caller,
    unread: withRoles.ok ? undefined : withRoles,
    rules,
    tools,
    body,
    background,
  };

  const denial = await denialOf(request, calledTools(message));
  if (denial) return challenge(c, denial);
  if (c.req.method === "POST" && message === undefined) {
    return c.json({ jsonrpc: "2.0", id: null, error: { code: -32700, message: "Not JSON" } }, 400);
  }
  if (repeatsAnId(message)) {
    const error = { code: -32600, message: "Each request in a batch needs an id of its own." };
    return c.json({ jsonrpc: "2.0", id: null, error }, 400);
  }
  const respond = (): Promise<Response> => exchange(serverFor(request), c.req.raw, message);
  // A batch's calls would wait for each other's turns.
  return Array.isArray(message) ? respond() : sendInTurn(respond, background);
}

/** Under a guessable key, anyone could forge a cursor or test a guess at an audited literal. */
function checkDataKey({ AMBIT_DATA_KEY: key = "" }: Env): void {
  if (key.length >= MIN_DATA_KEY_LENGTH) return;
  const message = `AMBIT_DATA_KEY is missing, or shorter than ${MIN_DATA_KEY_LENGTH} characters.`;
  refuse("UNAVAILABLE", message, "Ask the operator to run `ambit deploy`.");
}

function toolsAt(toolbox: Toolbox | undefined, workflow: string | undefined): Tool[] {
  if (workflow === undefined) return toolbox?.all ?? [];
  return (
    toolbox?.byWorkflow.get(workflow) ??
    refuse("NOT_FOUND", `No workflow is named ${quote(workflow)}.`, "Connect to /mcp.")
  );
}

/** A missing scope or claim is an HTTP matter, so that a client can ask for a better token. */
async function denialOf(request: AgentRequest, called: string[]): Promise<Denial | undefined> {
  const { caller, env, tools, rules, unread } = request;
  // A tool's own refusal reaches the model and the audit trail, as an HTTP error would not.
  if (unread && called.length > 0) return undefined;
  if (unread) throw new Refused(unread);
  const isVerifying = caller.credential.kind === "verification";
  if (isVerifying && called.every((name) => name === VERIFY_TOOL)) return undefined;
  const stranger =
    !isVerifying && rules.authority && strangerRefusal(caller, rules.authority.model);
  const general: Denial | undefined = stranger
    ? { status: 403, reason: `${stranger.message} ${stranger.next}` }
    : scopeDenial(caller, []);
  const ofToken = (tool: Tool | undefined): Denial | undefined => {
    const denial = tool?.denial(caller, env);
    return denial?.isOfRole ? undefined : denial;
  };
  for (const name of called) {
    const denial = general ?? ofToken(findTool(tools, name));
    if (!denial) continue;
    const unmet = general ? undefined : safeToKeep({ kind: "tool", name });
    await meterFor(request, { tool: name, unmet }).finish(
      refusal("NOT_ALLOWED", denial.reason, ""),
    );
    return denial;
  }
  return general ?? (tools.every(ofToken) ? ofToken(tools[0]) : undefined);
}
