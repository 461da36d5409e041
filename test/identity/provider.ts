import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair, type JWTPayload, SignJWT } from "jose";
import Provider from "oidc-provider";

export const CLIENT_SECRET = "a secret: with+odd/characters";

/** A real OpenID provider on loopback. Its development form signs in any name in `accounts`. */
export async function startProvider(consoleUrl: string) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const { privateKey } = await generateKeyPair("RS256", { extractable: true });
  const accounts = new Map<string, object>();

  const client = {
    client_secret: CLIENT_SECRET,
    redirect_uris: [`${consoleUrl}/sign-in/callback`],
  };
  const provider = new Provider(issuer, {
    clients: [
      { client_id: "ambit", token_endpoint_auth_method: "client_secret_post", ...client },
      { client_id: "basic", token_endpoint_auth_method: "client_secret_basic", ...client },
    ],
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: ["cookie key"] },
    claims: { email: ["email", "email_verified"], profile: ["name", "org", "roles"] },
    pkce: { required: () => true },
    ttl: { AccessToken: 60, Grant: 60, IdToken: 60, Interaction: 60, Session: 60 },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts.get(sub) }) }),
  });
  server.on("request", provider.callback());

  /** Fills in the provider's forms as `subject`, and returns where it sends the browser back to. */
  async function signIn(start: string, subject: string) {
    const cookies = new Map<string, string>();
    let url = start;
    let body: URLSearchParams | undefined;
    while (url.startsWith(issuer)) {
      const headers = { cookie: [...cookies.values()].join("; ") };
      const method = body ? "POST" : "GET";
      const response = await fetch(url, { method, headers, body, redirect: "manual" });
      for (const line of response.headers.getSetCookie()) {
        cookies.set(line.slice(0, line.indexOf("=")), line.slice(0, line.indexOf(";")));
      }
      const page = await response.text();
      const location = response.headers.get("location");
      const prompt = page.match(/name="prompt" value="(\w+)"/)?.[1];
      if (!location && !prompt) throw new Error(`The provider stopped: ${page}`);
      body = prompt ? new URLSearchParams({ prompt, login: subject, password: "any" }) : undefined;
      url = new URL(location ?? url, issuer).href;
    }
    return url;
  }

  /** An access token under the provider's published key. */
  function sign(claims: JWTPayload) {
    const token = new SignJWT(claims).setProtectedHeader({ alg: "RS256" });
    return token.setIssuer(issuer).setExpirationTime("5m").sign(privateKey);
  }

  function close() {
    server.closeAllConnections();
    server.close();
  }

  return { issuer, accounts, signIn, sign, close };
}
