import { Hono } from "hono";
import { CONFIRMATION_HEADER, type OperationName } from "../../../shared/api/client.ts";
import { openApiDocument } from "../../../shared/api/openapi.ts";
import { operations } from "../../../shared/api/operations/index.ts";
import type { Operation } from "../../../shared/api/operations/operation.ts";
import { hashKey, isServiceKey } from "../../../shared/auth/keys.ts";
import { refusal, refuse } from "../../../shared/base/errors.ts";
import { parseExactJson } from "../../../shared/base/json.ts";
import { consoleUrl } from "../base/paths.ts";
import type { AppContext, AppEnv } from "../http/request.ts";
import { askConfirmation, type Intent, spendConfirmation } from "../people/confirmations.ts";
import { checkServiceKey } from "../people/keys.ts";
import { type Call, findSession, requireRolesRead } from "../people/sessions.ts";
import { withTypedTenants } from "./input.ts";
import { admit, perform } from "./perform.ts";

/** `/api/v1`. It reads no cookie, so no other site can call it in a person's name. */
export const apiRoutes = new Hono<AppEnv>();

apiRoutes.get("/openapi.json", (c) => c.json(openApiDocument(c.env.AMBIT_CONSOLE_URL)));

for (const name of namesInRoutingOrder()) {
  const { method, path } = operations[name];
  apiRoutes.on(method, path, (c) => serve(c, name));
}

/** Fixed paths come first, so that `/keys/pipeline` is never read as `/keys/:id`. */
function namesInRoutingOrder(): OperationName[] {
  const parameters = (name: OperationName): number => operations[name].path.split(":").length;
  return (Object.keys(operations) as OperationName[]).sort((a, b) => parameters(a) - parameters(b));
}

async function serve(c: AppContext, name: OperationName): Promise<Response> {
  const call = await authenticate(c);
  if (!call) {
    const message = "This call needs a live session or a service key. An agent's token is neither.";
    const answer = refusal("NOT_ALLOWED", message, "Run `ambit login URL`.");
    return c.json(answer, 401, { "WWW-Authenticate": "Bearer" });
  }

  const operation: Operation = operations[name];
  const sent = operation.method === "GET" ? queryOf(c, operation) : await bodyOf(c);
  const input = { ...sent, ...c.req.param() };
  if (operation.confirm && call.session?.kind === "terminal") {
    const admitted = admit(operation, await withTypedTenants(input, call), call);
    const intent = { session: call.session, operation: name, input: admitted };
    const waiting = await awaitConfirmation(c, operation, intent);
    if (waiting) return waiting;
  }
  return Response.json(await perform(name, input, call));
}

async function authenticate(c: AppContext): Promise<Call | undefined> {
  const { services } = c.var;
  const secret = c.req.header("authorization")?.match(/^Bearer +(\S+)$/i)?.[1];
  if (!secret) return undefined;
  if (isServiceKey(secret)) return checkServiceKey(services, hashKey(secret));
  const session = await findSession(services, secret, c.req.method);
  if (!session || session.kind === "browser") return undefined;
  requireRolesRead(session.person);
  return { services, person: session.person, session };
}

/** The answer that tells a terminal to wait, or nothing once its person has confirmed. */
async function awaitConfirmation(
  c: AppContext,
  { redact }: Operation,
  intent: Intent,
): Promise<Response | undefined> {
  const { services } = c.var;
  const offered = c.req.header(CONFIRMATION_HEADER);
  if (offered && (await spendConfirmation(services, offered, intent))) return undefined;

  const id = offered || (await askConfirmation(services, intent, redact?.(intent.input)));
  const url = consoleUrl(c.env, `/confirm/${id}`);
  const answer = refusal("NOT_ALLOWED", "This needs a confirmation in the browser.", `Open ${url}`);
  return c.json({ ...answer, confirmation: { id, url } }, 428);
}

/** A parameter is text where its schema takes that text, and otherwise JSON. */
function queryOf(c: AppContext, { input }: Operation): Record<string, unknown> {
  const entries = Object.entries(c.req.query()).map(([name, text]) => {
    const isText = !Object.hasOwn(input.shape, name) || input.shape[name].safeParse(text).success;
    return [name, isText ? text : (parseExactJson(text) ?? text)];
  });
  return Object.fromEntries(entries);
}

async function bodyOf(c: AppContext): Promise<object> {
  const body = parseExactJson((await c.req.text()) || "{}");
  if (typeof body === "object" && body !== null && !Array.isArray(body)) return body;
  return refuse("INVALID_ARGUMENTS", "The body is not a JSON object.", "Send one.");
}
