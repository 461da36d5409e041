import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { OAuthClientProvider } from "@modelcontextprotocol/sdk/client/auth.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { onTestFinished } from "vitest";

/** What an MCP host keeps for one connection, with a callback on loopback. */
export async function startHost(mcpUrl: string) {
  const server = createServer((_, response) => response.end("Done")).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const redirectUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`;
  const kept = new Map();
  const authProvider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata: { client_name: "Desk Assistant", redirect_uris: [redirectUrl] },
    clientInformation: () => kept.get("client"),
    saveClientInformation: (client) => void kept.set("client", client),
    tokens: () => kept.get("tokens"),
    saveTokens: (tokens) => void kept.set("tokens", tokens),
    codeVerifier: () => kept.get("verifier"),
    saveCodeVerifier: (verifier) => void kept.set("verifier", verifier),
    redirectToAuthorization: (url) => void kept.set("url", url.href),
  };
  const transport = () => new StreamableHTTPClientTransport(new URL(mcpUrl), { authProvider });
  return { kept, transport };
}
