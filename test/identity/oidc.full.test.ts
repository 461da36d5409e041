import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { seedPerson } from "../../shared/ledger/people.ts";
import { listings, people, roles } from "../../shared/ledger/tables/people.ts";
import { findPerson } from "../../workers/approval/people/people.ts";
import {
  ADMIN,
  type Approval,
  CONSOLE_URL,
  PASSWORD,
  refusedWith,
  startApproval,
  type Visitor,
} from "./approval.ts";
import { CLIENT_SECRET, startProvider } from "./provider.ts";

let approval: Approval;
let provider: Awaited<ReturnType<typeof startProvider>>;

beforeAll(async () => {
  [approval, provider] = await Promise.all([startApproval("postgres"), startProvider(CONSOLE_URL)]);
  approval.env.AMBIT_OIDC_SECRET = CLIENT_SECRET;
});
beforeEach(() => configure({}));
afterAll(() => Promise.all([approval.close(), provider.close()]));

function configure(settings: object) {
  const { issuer } = provider;
  approval.env.AMBIT_OIDC = JSON.stringify({ issuer, client_id: "ambit", ...settings });
}

async function callbackFor(browser: Visitor, subject: string) {
  const start = await browser.visit("/sign-in/provider?next=/r/pr_1");
  return provider.signIn(String(start.headers.get("location")), subject);
}

/** Who Ambit takes this account of the provider for, or undefined if it is turned away. */
async function signInAs(subject: string, claims: object) {
  provider.accounts.set(subject, claims);
  const browser = approval.visitor();
  const response = await browser.visit(await callbackFor(browser, subject));
  if (response.status === 403) return undefined;
  expect(response.headers.get("location")).toBe("/r/pr_1");
  return approval.client(await approval.terminal(browser)).whoAmI({});
}

const verified = (email: string) => ({ email, email_verified: true });

describe("a registered person", () => {
  test("binds by a verified email, and from then on by the provider's subject", async () => {
    const { id, email } = await approval.person("7");
    expect(await signInAs("first", { email, email_verified: false })).toBeUndefined();
    expect(await signInAs("first", { email })).toBeUndefined();
    expect(await signInAs("first", verified(email.toUpperCase()))).toMatchObject({ id });

    expect(await signInAs("first", verified("married@example.com"))).toMatchObject({ id });
    expect(await signInAs("successor", verified(email))).toBeUndefined();
    const person = await findPerson(approval.services, id);
    expect(person?.identities).toContain(`${provider.issuer} first`);

    await approval.admin.resetSignIn({ person: id });
    expect(await signInAs("successor", verified(email))).toMatchObject({ id });
    await approval.admin.disablePerson({ person: id });
    expect(await signInAs("successor", verified(email))).toBeUndefined();
  });

  test("takes the roles of each tenant that added their address, and one's Disable binds no other", async () => {
    const email = "invited@example.com";
    for (const tenant of ["7", "8"]) {
      const id = `usr_${tenant}`;
      const names = { id, name: `Typed in ${tenant}`, principal: id, contactEmail: email };
      await approval.ledger
        .insert(people)
        .values({ ...names, homeTenant: tenant, createdAt: new Date() });
      await approval.ledger.insert(roles).values({ personId: id, tenant, role: "member" });
    }
    await approval.ledger
      .insert(listings)
      .values({ personId: "usr_7", tenant: "7", disabled: true });
    expect(await signInAs("invited", { email })).toBeUndefined();
    expect(await signInAs("invited", { ...verified(email), name: "Own" })).toMatchObject({
      name: "Own",
      roles: [{ tenant: "8", role: "member" }],
    });
    const listed = (await approval.admin.listPeople({})).people;
    expect(listed.filter((one) => one.email === email)).toMatchObject([{ disabled_in: ["7"] }]);
  });

  test("of the operator's staff is not disabled through an invitation, and gets none of its roles", async () => {
    const email = "staff@example.com";
    const own = [{ tenant: "*", role: "billing_lead" }];
    await approval.admin.addPerson({ email, roles: own });
    const names = { id: "usr_9", name: "Typed in 9", principal: "usr_9", contactEmail: email };
    const seat = { personId: "usr_9", tenant: "9" };
    await approval.ledger
      .insert(people)
      .values({ ...names, homeTenant: "9", createdAt: new Date() });
    await approval.ledger.insert(roles).values({ ...seat, role: "member" });
    await approval.ledger.insert(listings).values({ ...seat, disabled: true });
    await signInAs("staff", verified(email));
    const listed = (await approval.admin.listPeople({})).people;
    expect(listed.filter((one) => one.email === email)).toMatchObject([
      { roles: own, disabled_in: [] },
    ]);
  });

  test("is offered the provider alone, and their password no longer works", async () => {
    configure({ name: "Acme ID" });
    const page = await (await approval.send("/sign-in")).text();
    expect(page).toContain("Continue with Acme ID");
    expect(page).not.toContain("password");

    const seed = { email: "old@example.com", name: "Old", password: PASSWORD };
    const person = await seedPerson(approval.ledger, { ...seed, roles: [] });
    expect((await approval.visitor().post("/sign-in", seed)).status).toBe(403);
    const link = approval.admin.createSetupLink({ person });
    await expect(link).rejects.toMatchObject(refusedWith("CONFLICT"));
  });
});

test("the first administrator is pinned to one account, and keeps a password", async () => {
  configure({ client_id: "basic", client_auth: "client_secret_basic" });
  expect(await signInAs("root", verified(ADMIN.email))).toMatchObject({ admin: true });
  expect(await signInAs("lookalike", verified(ADMIN.email))).toBeUndefined();

  configure({ issuer: `${provider.issuer}/gone` });
  expect((await approval.send("/sign-in/provider")).status).toBe(503);
  expect(await (await approval.signIn(ADMIN.email, ADMIN.password)).isSignedIn()).toBe(true);
});

describe("a person from claims", () => {
  const claims = { name: "Kim", org: { id: 7 }, roles: ["manager", "admin"] };

  test("is let in only where the deployment says so, and only for its tenants", async () => {
    expect(await signInAs("kim", claims)).toBeUndefined();
    configure({ tenant_claim: "org.id", tenants: ["8"] });
    expect(await signInAs("kim", claims)).toBeUndefined();
  });

  test("cannot be registered a second time, and is out when the claim is", async () => {
    configure({ tenant_claim: "org.id" });
    const email = "sam@example.com";
    expect(await signInAs("sam", { ...claims, ...verified(email) })).toBeDefined();
    await expect(approval.admin.addPerson({ email })).rejects.toMatchObject(
      refusedWith("CONFLICT"),
    );
    expect(await signInAs("sam", verified(email))).toBeUndefined();
  });

  test("stays one person, with the roles of their latest sign-in and no more", async () => {
    configure({ tenant_claim: "org.id" });
    const first = await signInAs("kim", claims);
    expect(first).toMatchObject({ name: "Kim", admin: false });
    expect(first?.roles).toContainEqual({ tenant: "7", role: "manager" });

    await approval.admin.resetSignIn({ person: String(first?.id) });
    const moved = await signInAs("kim", { org: { id: "8" }, roles: "clerk" });
    expect(moved).toEqual({ ...first, roles: [{ tenant: "8", role: "clerk" }] });
    expect(await signInAs("kim", { roles: ["manager"] })).toBeUndefined();
  });
});

test("a sign-in that brings fewer roles, or no claim, holds for the person's other sessions", async () => {
  configure({ tenant_claim: "org" });
  provider.accounts.set("max", { org: "7", roles: ["manager", "clerk"] });
  const browser = approval.visitor();
  await browser.visit(await callbackFor(browser, "max"));
  const older = approval.client(await approval.terminal(browser));

  await signInAs("max", { org: "7", roles: ["clerk"] });
  expect((await older.whoAmI({})).roles).toEqual([{ tenant: "7", role: "clerk" }]);
  await signInAs("max", {});
  expect(await browser.isSignedIn()).toBe(false);
});

test("a refused sign-in is audited, with the account if there is one", async () => {
  const { id, email } = await approval.person("7");
  await signInAs("leaver", verified(email));
  await approval.admin.disablePerson({ person: id });
  await signInAs("leaver", verified(email));
  await signInAs("stranger", verified("stranger@example.com"));
  const browser = approval.visitor();
  const start = new URL((await browser.visit("/sign-in/provider")).headers.get("location"));
  const denial = { error: "access_denied", state: start.searchParams.get("state") };
  await browser.visit(
    `/sign-in/callback?${new URLSearchParams({ ...denial, iss: provider.issuer })}`,
  );

  const { events } = await approval.admin.listActivity({ kind: "person.sign_in_failed", limit: 3 });
  const refused = (identity, reason) => ({
    outcome: "NOT_ALLOWED",
    details: {
      method: "provider",
      ...(identity && { identity }),
      reason: expect.stringMatching(reason),
    },
  });
  expect(events.map(({ event }) => event)).toMatchObject([
    refused(undefined, /access_denied/),
    refused(`${provider.issuer} stranger`, /no access here/),
    { subject: id, ...refused(`${provider.issuer} leaver`, /Disabled/) },
  ]);
});

test("a callback works once, and only in the browser that began the sign-in", async () => {
  provider.accounts.set("lee", verified((await approval.person("7")).email));
  const [browser, other] = [approval.visitor(), approval.visitor()];
  const callback = await callbackFor(browser, "lee");
  await other.visit("/sign-in/provider");
  expect((await other.visit(callback)).status).toBe(403);

  const replayed = { headers: { cookie: browser.cookie() } };
  expect((await browser.visit(callback)).status).toBe(303);
  expect((await approval.send(callback, replayed)).status).toBe(403);
});

test.each([
  ["1", true],
  ["0", false],
  ["false", false],
])("an email whose flag is the text %j is verified: %s", async (email_verified, isVerified) => {
  const { id, email } = await approval.person("7");
  const person = await signInAs(email, { email, email_verified });
  expect(person?.id).toBe(isVerified ? id : undefined);
});

test("a list of tenants is taken, unless roles would have to be shared out among them", async () => {
  configure({ tenant_claim: "org" });
  const one = await signInAs("lister", { org: [7], roles: ["manager"] });
  expect(one?.roles).toEqual([{ tenant: "7", role: "manager" }]);
  expect((await signInAs("lister", { org: ["7", "8"] }))?.roles).toEqual([]);

  provider.accounts.set("lister", { org: ["7", "8"], roles: ["manager"] });
  const browser = approval.visitor();
  const response = await browser.visit(await callbackFor(browser, "lister"));
  expect(response.status).toBe(403);
  expect(await response.text()).toContain("org claim is a list of several tenants");
});

test("to use another account, the provider is asked to log the person in again", async () => {
  const browser = approval.visitor();
  async function promptAfter(page: Response) {
    const link = (await page.text()).match(/href="(\/sign-in\/provider[^"]*)"/)[1];
    const start = await browser.visit(link.replaceAll("&amp;", "&"));
    return new URL(start.headers.get("location")).searchParams.get("prompt");
  }
  expect(await promptAfter(await browser.visit("/sign-in"))).toBeNull();
  const signedOut = await browser.post("/sign-out", { next: "/r/pr_1" });
  expect(await promptAfter(await browser.visit(signedOut.headers.get("location")))).toBe("login");

  const refused = await browser.visit(await callbackFor(browser, "nobody"));
  expect(await promptAfter(refused)).toBe("login");
});
