import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { trustedIssuers } from "../../shared/auth/issuers.ts";
import {
  generateSigningKeys,
  parseSigningKeys,
  publicKeysOf,
  signAgentToken,
} from "../../shared/auth/sign.ts";
import { isDenial, isRevoked, verifyToken } from "../../shared/auth/token.ts";

const mcpUrl = "https://agents.example/mcp";
const consoleUrl = "https://console.example";
const issuer = "https://login.example";
const signingKeys = await generateSigningKeys();

afterEach(() => vi.useRealTimers());

async function makeKey(alg: string, kid: string) {
  const { privateKey, publicKey } = await generateKeyPair(alg);
  const jwk = { ...(await exportJWK(publicKey)), kid };
  const sign = (claims = {}) =>
    new SignJWT(claimsWith(claims)).setProtectedHeader({ alg, kid }).sign(privateKey);
  return { jwk, sign };
}

function claimsWith(changes: object) {
  const exp = Math.floor(Date.now() / 1000) + 3600;
  return { iss: issuer, aud: mcpUrl, exp, sub: "u1", tenant_id: "7", ...changes };
}

function verify(token: string, settings: object, ownKeys = signingKeys) {
  const outside = JSON.stringify([{ issuer, ...settings }]);
  const issuers = trustedIssuers({ mcpUrl, consoleUrl, ownKeys: publicKeysOf(ownKeys), outside });
  return verifyToken(token, issuers);
}

const [rsa, curve] = [await makeKey("RS256", "r"), await makeKey("ES256", "e")];
const jwks = { keys: [rsa.jwk, curve.jwk] };
const nowSeconds = () => Math.floor(Date.now() / 1000);

describe("an outside issuer's token", () => {
  test.each([
    ["the endpoint as its audience", {}],
    ["the endpoint among its audiences", { aud: ["https://other.example", mcpUrl] }],
    ["a number as its tenant", { tenant_id: 7 }],
  ])("passes with %s", async (_, claims) => {
    expect(await verify(await rsa.sign(claims), { jwks })).toMatchObject({
      tenant: "7",
      principal: { id: `${issuer} u1` },
      issuedByAmbit: false,
    });
  });

  test("has roles only from the claim that its issuer's entry names", async () => {
    const token = await rsa.sign({ roles: ["b", "a", "b", 7], ambit_roles: ["admin"] });
    expect(await verify(token, { jwks })).toMatchObject({ roles: [] });
    expect(await verify(token, { jwks, roles_claim: "roles" })).toMatchObject({
      roles: ["a", "b"],
    });
  });

  test.each([
    ["another audience", { aud: `${mcpUrl}2` }, 401],
    ["an audience beside the endpoint", { aud: `${mcpUrl}2/shop.desk` }, 401],
    ["no audience", { aud: undefined }, 401],
    ["another issuer", { iss: `${issuer}/` }, 401],
    ["Ambit's name as its issuer", { iss: consoleUrl }, 401],
    ["a past expiry", { exp: nowSeconds() - 60 }, 401],
    ["no expiry", { exp: undefined }, 401],
    ["a start in the future", { nbf: nowSeconds() + 3000 }, 401],
    ["no tenant", { tenant_id: undefined }, 403],
    ["two tenants", { tenant_id: ["7", "8"] }, 403],
    ["a tenant that JSON may have rounded", { tenant_id: 2 ** 53 }, 403],
    ["a NUL in its subject", { sub: "u\u00001" }, 403],
  ])("is turned away with %s", async (_, claims, status) => {
    expect(await verify(await curve.sign(claims), { jwks })).toMatchObject({ status });
  });

  test("is turned away with an algorithm that its issuer is not set to use", async () => {
    const publicKeyAsSecret = new TextEncoder().encode(JSON.stringify(rsa.jwk));
    const hmac = new SignJWT(claimsWith({})).setProtectedHeader({ alg: "HS256", kid: "r" });
    for (const token of [
      new UnsecuredJWT(claimsWith({})).encode(),
      await hmac.sign(publicKeyAsSecret),
      await curve.sign(),
      "not.a.token",
    ]) {
      expect(await verify(token, { jwks, algorithms: ["RS256"] })).toMatchObject({ status: 401 });
    }
  });

  test("is read by its issuer's claim names, and only for its issuer's tenants", async () => {
    const names = { tenant_claim: "org.id", scope_claim: "scp", owner_claim: "oid" };
    const settings = { jwks, ...names, tenants: ["acme"] };
    const claims = { org: { id: "acme" }, scp: ["ambit.read"], oid: "o1", owner: "admin" };
    expect(await verify(await rsa.sign(claims), settings)).toMatchObject({
      tenant: "acme",
      scopes: ["ambit.read"],
      principal: { owner: `${issuer} o1` },
    });
    const other = await rsa.sign({ org: { id: "ACME" } });
    expect(await verify(other, settings)).toMatchObject({ status: 403 });
  });

  test("follows its issuer's key rotation, and is not called bad while the keys are down", async () => {
    let published: object | undefined;
    const server = createServer((_, response) => {
      response.writeHead(published ? 200 : 503).end(JSON.stringify(published));
    }).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const settings = { jwks_url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/` };

    await expect(verify(await rsa.sign(), settings)).rejects.toThrow("[UNAVAILABLE]");
    published = { keys: [rsa.jwk] };
    expect(await verify(await rsa.sign(), settings)).toHaveProperty("tenant");

    published = { keys: [curve.jwk] };
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 31_000 });
    expect(await verify(await curve.sign(), settings)).toHaveProperty("tenant");
    expect(await verify(await rsa.sign(), settings)).toMatchObject({ status: 401 });
  });

  test("that has passed once still expires, and still needs its issuer's trust", async () => {
    const token = await rsa.sign({ exp: nowSeconds() + 10 });
    expect(await verify(token, { jwks })).toHaveProperty("tenant");
    expect(await verify(token, { jwks, tenants: ["8"] })).toMatchObject({ status: 403 });
    expect(await verify(token, { jwks })).toHaveProperty("tenant");

    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 16_000 });
    expect(await verify(token, { jwks })).toEqual({
      status: 401,
      reason: "The token has expired.",
    });
  });

  test("is not checked against keys that come in the clear", () => {
    const settings = { jwks_url: "http://login.example/keys" };
    expect(() => verify("", settings)).toThrow(/AMBIT_ISSUERS is not valid.*https/s);
  });
});

test("clients are sent to Ambit's own server first, unless another is preferred", () => {
  const firstWith = (...entries: object[]) => {
    const outside = JSON.stringify(entries.map((entry) => ({ issuer, jwks, ...entry })));
    return trustedIssuers({ mcpUrl, consoleUrl, ownKeys: signingKeys, outside })[0]?.issuer;
  };
  expect(firstWith({})).toBe(consoleUrl);
  expect(firstWith({ preferred: true })).toBe(issuer);
  expect(() => firstWith({}, { tenants: ["7"] })).toThrow("List each issuer once");
});

describe("Ambit's own token", () => {
  const own = (changes = {}) =>
    signAgentToken(signingKeys, {
      issuer: consoleUrl,
      audience: mcpUrl,
      tenant: "7",
      principal: "dana",
      scopes: ["ambit.read"],
      lifetimeSeconds: 60,
      ...changes,
    });

  test("outlives a rotation, until its key is retired", async () => {
    const fresh = await generateSigningKeys();
    const both = JSON.stringify({ keys: [fresh, signingKeys].flatMap(parseSigningKeys) });
    expect(await verify(await own(), { jwks }, both)).toMatchObject({ issuedByAmbit: true });
    expect(await verify(await own(), { jwks }, fresh)).toMatchObject({ status: 401 });
  });

  test("cannot have its tenant or scopes set by a further claim", async () => {
    const token = await own({ claims: { tenant_id: "8", scope: "ambit.propose", sub: "lee" } });
    expect(await verify(token, { jwks })).toMatchObject({
      tenant: "7",
      scopes: ["ambit.read"],
      principal: { subject: "dana", owner: "dana" },
    });
  });

  test("is void once its owner or its grant is", async () => {
    const caller = await verify(await own({ owner: "usr_1", claims: { sid: "con_1" } }), { jwks });
    if (isDenial(caller)) throw new Error(caller.reason);
    const none = { owners: [], grants: [], withdrawals: [] };
    expect(isRevoked(caller, { ...none, owners: ["usr_2"], grants: ["con_2"] })).toBe(false);
    expect(isRevoked(caller, { ...none, owners: ["usr_1"] })).toBe(true);
    expect(isRevoked(caller, { ...none, grants: ["con_1"] })).toBe(true);
  });
});
