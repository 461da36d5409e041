import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { hashKey } from "../../shared/auth/keys.ts";
import { generateSigningKeys, parseSigningKeys } from "../../shared/auth/sign.ts";
import { openDirectSession, seedPerson } from "../../shared/ledger/people.ts";
import { people, sessions } from "../../shared/ledger/tables/people.ts";
import { sweepExpired } from "../../workers/approval/people/access.ts";
import { checkPersonalLink, makePersonalLink } from "../../workers/approval/people/links.ts";
import {
  ADMIN,
  type Approval,
  later,
  PASSWORD,
  refusedWith,
  SESSION_COOKIE,
  startApproval,
} from "./approval.ts";

let approval: Approval;
beforeAll(async () => {
  approval = await startApproval();
});
afterAll(() => approval.close());

describe("password sign-in", () => {
  test("the first administrator needs no registration, and gets a host-only cookie", async () => {
    const browser = approval.visitor();
    const response = await browser.post("/sign-in", { ...ADMIN, email: " Admin@Example.com " });

    const cookie = response.headers.get("set-cookie");
    for (const part of ["__Host-", "HttpOnly", "Secure", "SameSite=Lax"]) {
      expect(cookie).toContain(part);
    }
    expect(await browser.isSignedIn()).toBe(true);
    expect(await later(12 * 60 + 1, browser.isSignedIn)).toBe(false);
    expect(await approval.admin.whoAmI({})).toMatchObject({ admin: true, roles: [] });
  });

  test("a wrong password reads the same as an unknown email", async () => {
    const pageFor = async (email: string) => {
      const response = await approval.visitor().post("/sign-in", { email, password: "wrong" });
      return [response.status, (await response.text()).replace(email, "")];
    };
    const unknown = await pageFor("nobody@example.com");
    expect(unknown[0]).toBe(403);
    expect(await pageFor(ADMIN.email)).toEqual(unknown);

    const { events } = await approval.admin.listActivity({ kind: "person.sign_in_failed" });
    const { id } = await approval.admin.whoAmI({});
    expect(events).toMatchObject([{ event: { subject: id, outcome: "NOT_ALLOWED" } }]);
  });

  test("an empty secret opens nothing", async () => {
    approval.env.AMBIT_ADMIN_PASSWORD = "";
    const response = await approval.visitor().post("/sign-in", { ...ADMIN, password: "" });
    approval.env.AMBIT_ADMIN_PASSWORD = ADMIN.password;
    expect(response.status).toBe(403);
  });

  test("parallel guesses are throttled, without locking the owner out elsewhere", async () => {
    const guesses = Array.from({ length: 13 }, (_, host) =>
      approval.visitor(`2001:db8:ffff::${host}`).post("/sign-in", { ...ADMIN, password: "guess" }),
    );
    const statuses = (await Promise.all(guesses)).map(({ status }) => status);
    expect(statuses.filter((status) => status === 429)).toHaveLength(3);

    const guesser = approval.visitor("2001:db8:ffff:0:1:2:3:4");
    expect((await guesser.post("/sign-in", ADMIN)).status).toBe(429);
    await approval.signIn(ADMIN.email, ADMIN.password);
    expect((await later(16, () => guesser.post("/sign-in", ADMIN))).status).toBe(303);
  });

  test.each([
    ["/r/pr_1?tab=2", "/r/pr_1?tab=2"],
    ["https://other.example/", "/"],
    ["//other.example", "/"],
    ["/\\other.example", "/"],
    ["/.//other.example", "/other.example"],
    ["javascript:alert(1)", "/"],
  ])("after sign-in, next=%s leads to %s", async (next, path) => {
    const page = await approval.send(`/sign-in?${new URLSearchParams({ next })}`);
    expect(await page.text()).toContain(`name="next" value="${path}"`);
  });

  test("signing out ends the session itself, not only the cookie", async () => {
    const { browser } = await approval.person();
    const copy = approval.visitor();
    copy.cookies.set(SESSION_COOKIE, String(browser.cookies.get(SESSION_COOKIE)));
    await browser.post("/sign-out");
    expect(await copy.isSignedIn()).toBe(false);
  });
});

describe("setup links", () => {
  const choose = (password: string) => ({ password, repeated: password });

  test("opening one spends nothing, and of parallel posts one sets the password", async () => {
    const { id, email, browser: earlier } = await approval.person("7");
    const { url } = await approval.admin.createSetupLink({ person: email });
    expect((await approval.send(url, { method: "HEAD" })).status).toBe(200);
    expect((await approval.visitor().post(url, choose("short"))).status).toBe(400);

    const passwords = [`${PASSWORD} one`, `${PASSWORD} two`];
    const posts = await Promise.all(passwords.map((p) => approval.visitor().post(url, choose(p))));
    expect(posts.map(({ status }) => status).sort()).toEqual([303, 404]);

    const winner = passwords[posts.findIndex(({ status }) => status === 303)];
    await approval.signIn(email, winner);
    expect(await earlier.isSignedIn()).toBe(false);
    const kinds = (await approval.eventsOf(id)).map(({ kind }) => kind);
    expect(kinds.filter((kind) => kind === "password.set")).toHaveLength(1);

    const kept = JSON.stringify([await approval.ledger.select().from(people), approval.logged]);
    expect(kept).not.toContain(PASSWORD);
    expect(kept).not.toContain(url.slice(-20));
  });

  test("one that is replaced, altered or old is refused", async () => {
    const { email } = await approval.person();
    const first = await approval.admin.createSetupLink({ person: email });
    const { url } = await approval.admin.createSetupLink({ person: email });
    expect((await approval.send(url)).status).toBe(200);
    expect((await approval.send(first.url)).status).toBe(404);
    expect((await approval.send(`${url.slice(0, -6)}AAAAAA`)).status).toBe(404);
    expect((await later(3 * 24 * 60 + 1, () => approval.send(url))).status).toBe(404);
  });
});

describe("people", () => {
  test("every change is an audit event in the administrator's name", async () => {
    const { admin } = approval;
    const { id, email: person } = await approval.person();
    await admin.grantRole({ person, tenant: "7", role: "clerk" });
    await admin.revokeRole({ person, tenant: "7", role: "clerk" });
    await admin.setAdmin({ person, admin: true });
    await admin.setAdmin({ person, admin: false });
    await admin.createSetupLink({ person });
    await admin.resetSignIn({ person });
    await admin.disablePerson({ person });
    await admin.enablePerson({ person });

    const trail = await approval.eventsOf(id);
    expect(trail.map(({ kind }) => kind)).toEqual([
      "person.added",
      "role.granted",
      "role.revoked",
      "person.promoted",
      "person.demoted",
      "setup_link.created",
      "person.reset",
      "person.disabled",
      "person.enabled",
    ]);
    expect(new Set(trail.map(({ actor }) => actor.name))).toEqual(new Set([ADMIN.email]));
  });

  test("a disabled person is out at once, and cannot sign in again", async () => {
    const { email, browser } = await approval.person("7");
    await seedPerson(approval.ledger, { email, name: "Dana", password: PASSWORD, roles: [] });
    const terminal = approval.client(await approval.terminal(browser));
    await approval.admin.disablePerson({ person: email });

    expect(await browser.isSignedIn()).toBe(false);
    await expect(terminal.whoAmI({})).rejects.toMatchObject(refusedWith("NOT_ALLOWED"));
    expect((await browser.post("/sign-in", { email, password: PASSWORD })).status).toBe(403);
  });

  test("no administrator can disable, demote or take over the first", async () => {
    const { email } = await approval.person();
    await approval.admin.setAdmin({ person: email, admin: true });
    const other = approval.client(await openDirectSession(approval.ledger, { as: email }));
    const person = ADMIN.email;
    for (const act of [
      () => other.disablePerson({ person }),
      () => other.setAdmin({ person, admin: false }),
      () => other.resetSignIn({ person }),
      () => other.createSetupLink({ person }),
    ]) {
      await expect(act()).rejects.toMatchObject(refusedWith("NOT_ALLOWED"));
    }
  });

  test("no two people share an email or a principal", async () => {
    const { id, email } = await approval.person();
    for (const input of [
      { email: email.toUpperCase() },
      { email: "new@example.com", principal: email },
      { email: "new@example.com", principal: id },
    ]) {
      await expect(approval.admin.addPerson(input)).rejects.toMatchObject(refusedWith("CONFLICT"));
    }
  });

  test("a form sent twice at once adds one person, and says why not two", async () => {
    const add = () => approval.admin.addPerson({ email: "twice@example.com" });
    const failed = (await Promise.allSettled([add(), add()])).filter((one) => "reason" in one);
    expect(failed).toMatchObject([{ reason: refusedWith("CONFLICT") }]);
  });

  test("a role given to a direct session stays with that session", async () => {
    const as = async (role: string) => {
      const claimed = { as: "dana", tenant: "7", roles: [role] };
      return approval.client(await openDirectSession(approval.ledger, claimed)).whoAmI({});
    };
    const [manager, clerk] = await Promise.all([as("manager"), as("clerk")]);
    expect(clerk).toEqual({ ...manager, roles: [{ tenant: "7", role: "clerk" }] });
  });
});

describe("personal links", () => {
  async function link() {
    const [reviewer, maker] = [await approval.person("7"), await approval.person()];
    await approval.admin.setAdmin({ person: maker.id, admin: true });
    const { id, url } = await makePersonalLink(approval.services, {
      personId: reviewer.id,
      proposalId: "pr_1",
      digest: "sha256:1",
      tenant: "7",
      roles: ["manager"],
      madeBy: maker.id,
      expiresAt: new Date(Date.now() + 3_600_000),
    });
    const token = url.slice(url.lastIndexOf("/") + 1);
    return { id, token, reviewer, maker, check: () => checkPersonalLink(approval.services, token) };
  }

  test("one names its reviewer as they are now, without an administrator's power", async () => {
    const { id, reviewer, maker, check } = await link();
    await approval.admin.setAdmin({ person: reviewer.id, admin: true });
    await approval.admin.grantRole({ person: reviewer.id, tenant: "8", role: "clerk" });
    expect(await check()).toMatchObject({
      person: { id: reviewer.id, admin: false, roles: [{ tenant: "7" }, { tenant: "8" }] },
      proposalId: "pr_1",
      digest: "sha256:1",
      link: { id, madeBy: maker.id },
    });
  });

  test("one ends with its time, and opens no other door", async () => {
    const { token, check } = await link();
    expect(await later(61, check)).toBeUndefined();
    expect((await approval.send(`/setup/${token}`)).status).toBe(404);
  });

  test("one outlives a rotation, and ends when its key is retired", async () => {
    const { check } = await link();
    const { env } = approval;
    const [old, fresh] = [env.AMBIT_SIGNING_KEYS, await generateSigningKeys()];
    env.AMBIT_SIGNING_KEYS = JSON.stringify({ keys: [fresh, old].flatMap(parseSigningKeys) });
    expect(await check()).toBeDefined();
    env.AMBIT_SIGNING_KEYS = fresh;
    expect(await check()).toBeUndefined();
  });
});

test("the sweep removes only sessions that are over", async () => {
  const { browser } = await approval.person();
  const terminal = await approval.terminal(browser);
  await later(14 * 60, () => sweepExpired(approval.services));
  const left = await approval.ledger.select().from(sessions);
  expect(left.map(({ hash }) => hash)).toEqual([hashKey(terminal)]);
});
