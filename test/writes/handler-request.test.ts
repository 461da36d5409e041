import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import {
  type HandlerRequest,
  signHandlerRequest,
  verifyHandlerRequest,
} from "../../shared/change/handler-request.ts";

const SECRET = "0123456789abcdef0123456789abcdef";
const NOW = new Date("2026-03-01T00:00:00Z");
const CHANGE: HandlerRequest = {
  format: 1,
  proposal_id: "pr_1",
  digest: "sha256:0",
  capability: "orders.cancel",
  action: "cancel",
  operation: "update",
  tenant: "äcme",
  principal: "agent",
  schema: "public",
  table: "orders",
  changes: [],
  depends_on: [],
  remarks: {},
  approved_by: [],
};
const signed = signHandlerRequest(CHANGE, SECRET, NOW);

function verify(parts: Partial<typeof signed>, secrets: string | string[] = SECRET, now = NOW) {
  const request = new Request("https://app.example", { method: "POST", ...signed, ...parts });
  return verifyHandlerRequest(request, secrets, now);
}

test("the signature is the documented one", () => {
  const mac = createHmac("sha256", SECRET).update(`pr_1.1772323200.${signed.body}`);
  expect(signed.headers["webhook-signature"]).toBe(`v1,${mac.digest("base64")}`);
});

test("a signed request is accepted under any of the secrets, in either spelling", async () => {
  expect(await verify({}, [SECRET.toUpperCase(), SECRET])).toEqual(CHANGE);
  expect(await verify({}, `whsec_${btoa(SECRET)}`)).toEqual(CHANGE);
});

test("an altered, unsigned, old or early request is not", async () => {
  const minutes = (count: number) => new Date(NOW.getTime() + count * 60_000);
  const answers = await Promise.all([
    verify({ body: signed.body.replace("äcme", "globex") }),
    verify({ headers: { ...signed.headers, "webhook-id": "pr_2" } }),
    verify({ headers: { ...signed.headers, "webhook-signature": "v1,short" } }),
    verify({ headers: {} }),
    verify({}, SECRET.toUpperCase()),
    verify({}, SECRET, minutes(6)),
    verify({}, SECRET, minutes(-6)),
  ]);
  expect(answers.filter(Boolean)).toEqual([]);
});

test("a handler whose secret was never set accepts nothing", async () => {
  expect(await verify(signHandlerRequest(CHANGE, "", NOW), "")).toBeUndefined();
});
