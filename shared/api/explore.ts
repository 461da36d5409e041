import * as z from "zod";
import { Refusal, Refused, refuse } from "../base/errors.ts";
import { Answer } from "../tools/answer.ts";

const PROTOCOL = "2026-07-28";
const TIMEOUT_MS = 60_000;

const Reply = z.union([
  z.object({ result: z.object({ structuredContent: z.union([Answer, Refusal]) }) }),
  z.object({ error: z.object({ data: Refusal }) }),
  z.object({ error_description: z.string() }),
]);

/** Runs a plan as an agent would. The 2026 protocol needs no handshake, so it is one request. */
export async function explore(mcpUrl: string, token: string, plan: unknown): Promise<Answer> {
  const name = "explore_data";
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": PROTOCOL,
    "io.modelcontextprotocol/clientInfo": { name: "ambit", version: "1" },
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const params = { name, arguments: plan, _meta };
  const sent = await fetch(mcpUrl, {
    method: "POST",
    signal: AbortSignal.timeout(TIMEOUT_MS),
    headers: {
      authorization: `Bearer ${token}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      "mcp-protocol-version": PROTOCOL,
      "mcp-method": "tools/call",
      "mcp-name": name,
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
  })
    .then((response) => response.json())
    .catch(() => undefined);

  const reply =
    Reply.safeParse(sent).data ??
    refuse("UNAVAILABLE", `${mcpUrl} did not answer as Ambit.`, "Check that it is running.");
  if ("error_description" in reply) {
    refuse("NOT_ALLOWED", reply.error_description, "Check the tenant and the contract's context.");
  }
  const result = "error" in reply ? reply.error.data : reply.result.structuredContent;
  if (!result.ok) throw new Refused(result);
  return result;
}
