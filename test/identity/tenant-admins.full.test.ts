import { describe, expect, test } from "vitest";
import { operations } from "../../shared/api/operations/index.ts";
import { hashKey } from "../../shared/auth/keys.ts";
import { isRevoked } from "../../shared/auth/token.ts";
import { attempt } from "../../shared/base/errors.ts";
import { findAccount } from "../../shared/ledger/people.ts";
import { listRevocations } from "../../workers/approval/people/access.ts";
import { checkKey } from "../../workers/approval/people/keys.ts";
import { grantedRoles } from "../../workers/approval/people/members.ts";
import { noteClaims } from "../../workers/approval/people/sessions.ts";
import { ADMIN, PASSWORD } from "./approval.ts";

import {
  activate,
  address,
  approval,
  clientOf,
  codeOf,
  contract,
  ledger,
  operator,
  person,
  propose,
  rolesOf,
  services,
  setUp,
  source,
  works,
} from "./customers.ts";

const ada = await person("acme:admin", "acme:lead");
const rival = await person("globex:admin");

describe("every operation", () => {
  /** Written out, so that opening one more to customers is a decision. */
  const FOR_TENANTS =
    `listActivity listUnmet exportActivity getActivity listBudgets getBudget listPeople addPerson
    updatePerson removePerson grantRole revokeRole disablePerson enablePerson resetSignIn createSetupLink
    listKeys createKey pauseKey resumeKey revokeKey stopAgents resumeAgents`.split(/\s+/);
  const names = Object.keys(operations).filter((name) => name !== "signOut");
  const forAnyone = names.filter((name) => operations[name].access === "person");
  const holding = (seat) => async () => (await person(seat)).secret;
  const key = { tenant: "acme", principal: "door", roles: ["admin"] };

  test.each([
    ["nobody", async () => "", []],
    [
      "an agent's key with an administrator's role",
      async () => (await ada.createKey(key)).secret,
      [],
    ],
    ["a member", holding("acme:member"), forAnyone],
    ["a reviewer", holding("acme:lead"), forAnyone],
    ["staff with a role in all tenants", holding("*:billing_lead"), forAnyone],
    [
      "a claim of the tenant *",
      async () => (await clientOf("star", { tenant: "*", roles: ["admin"] })).secret,
      forAnyone,
    ],
    ["a tenant's administrator", holding("acme:admin"), [...forAnyone, ...FOR_TENANTS]],
    ["the operator", async () => (await clientOf(ADMIN.email)).secret, names],
  ])("lets in %s only as far as it should", async (_who, credential, expected) => {
    const headers = { authorization: `Bearer ${await credential()}` };
    const admitted: string[] = [];
    for (const name of names) {
      const { method, path } = operations[name];
      const url = `/api/v1${path.replace(/:\w+/, "x")}`;
      const { status } = await approval.send(url, { method, headers });
      expect(status, name).toBeLessThan(500);
      if (status !== 401 && status !== 403) admitted.push(name);
    }
    // The operator's empty call has just disabled the contract.
    if (expected === names) await activate(contract());
    expect(admitted.sort()).toEqual([...expected].sort());
  });
});

describe("of another tenant, an administrator", () => {
  test("sees nothing in any list, page or export", async () => {
    const shared = await person("acme:member", "globex:lead");
    await rival.createKey({ tenant: "globex", principal: "globex-script" });
    await operator.setBudget({ tenant: "globex", override: { tenant: { queries: 7 } } });
    await operator.stopAgents({ tenant: "globex" });
    const { browser, id } = await approval.person();
    await operator.grantRole({ person: id, tenant: "acme", role: "admin" });
    const lists = ["listPeople", "listKeys", "listConnections", "listBudgets", "listStops"];
    const seen = [...lists, "listActivity", "exportActivity", "listProposals"].map((name) =>
      ada[name]({}),
    );
    const paths = `/ /agents /people /people/${shared.id} /keys /connections /budgets /activity
      /budgets/tenant?tenant=acme /activity/export?format=csv`.split(/\s+/);
    for (const path of paths) {
      const page = await browser.visit(path);
      expect(page.status, path).toBe(200);
      seen.push(page.text());
    }
    const text = JSON.stringify(await Promise.all(seen));
    expect(text).toContain(shared.email);
    for (const secret of ["globex", rival.email, "/contracts", "/playground"]) {
      expect(text).not.toContain(secret);
    }
    await operator.resumeAgents({ tenant: "globex" });
  });

  test("gets the same answer as for what does not exist", async () => {
    const key = await rival.createKey({ tenant: "globex", principal: "script" });
    const [{ event }] = (await rival.listActivity({ subject: key.id })).events;
    const role = { tenant: "acme", role: "member" };
    const alike = async (ask, theirs, missing) => {
      const refusalOf = async (id) => JSON.stringify(await attempt(() => ask(id))).replace(id, "");
      expect(await refusalOf(theirs)).toMatch(/NOT_FOUND|NOT_ALLOWED/);
      expect(await refusalOf(theirs)).toBe(await refusalOf(missing));
    };
    for (const name of [
      "updatePerson",
      "removePerson",
      "disablePerson",
      "enablePerson",
      "resetSignIn",
      "createSetupLink",
    ]) {
      await alike((person) => ada[name]({ person }), rival.email, "nobody@example.com");
    }
    for (const name of ["grantRole", "revokeRole"]) {
      await alike((person) => ada[name]({ person, ...role }), rival.id, "usr_0");
      await alike((tenant) => ada[name]({ person: ada.id, ...role, tenant }), "globex", "*");
    }
    for (const name of ["pauseKey", "resumeKey", "revokeKey"]) {
      await alike((id) => ada[name]({ id }), key.id, "key_0");
    }
    for (const name of [
      "getBudget",
      "listActivity",
      "exportActivity",
      "stopAgents",
      "resumeAgents",
    ]) {
      await alike((tenant) => ada[name]({ tenant }), "globex", "nowhere");
    }
    await alike((tenant) => ada.createKey({ tenant, principal: "p" }), "globex", "nowhere");
    await alike(
      (tenant) => ada.addPerson({ email: address(), roles: [{ ...role, tenant }] }),
      "globex",
      "*",
    );
    await alike((id) => ada.getActivity({ id }), event.id, "ev_0");
  });

  test("cannot count its events by a chain or a cursor", async () => {
    await ada.createKey({ tenant: "acme", principal: "paged" });
    const { events } = await ada.listActivity({});
    const first = await ada.listActivity({ limit: 1 });
    const second = await ada.listActivity({ limit: 1, cursor: first.cursor });
    expect([...first.events, ...second.events]).toEqual(events.slice(0, 2));
    expect(first.cursor).toBe(events[0].event.id);
    expect(events[0]).toMatchObject({ chain: "", sequence: 0, previous: "", hash: "" });
  });

  test("gets the same answers for its people's addresses as for new ones, and changes nothing of theirs", async () => {
    const [known, barred] = [await person("globex:lead"), await person("globex:lead")];
    await operator.disablePerson({ person: barred.id });
    const rivals = await rival.addPerson({ email: address(), roles: rolesOf(["globex:lead"]) });
    const theirs = () =>
      Promise.all([known, barred, rivals].map(({ id }) => findAccount(ledger, id)));
    const before = await theirs();
    const story = async (email) => {
      const added = await ada.addPerson({ email, name: "Typed", roles: rolesOf(["acme:admin"]) });
      const held = await clientOf(added.id);
      const key = await held.createKey({ tenant: "acme", principal: email });
      const told = [added, (await checkKey(services, hashKey(key.secret))).claims];
      told.push(await grantedRoles(services, "acme", email));
      told.push(await codeOf(ada.createSetupLink({ person: email })));
      for (const name of [
        "updatePerson",
        "resetSignIn",
        "disablePerson",
        "enablePerson",
        "removePerson",
      ]) {
        told.push(await ada[name]({ person: email }));
      }
      return JSON.stringify(told)
        .replaceAll(email, "")
        .replace(/"(id|created_at)":"[^"]*"/g, "");
    };
    const ofNew = await story(address());
    for (const { email } of [known, barred, rivals, ADMIN]) expect(await story(email)).toBe(ofNew);
    expect(await theirs()).toEqual(before);
  });

  test("cannot lock out or stand in for someone who joins it later", async () => {
    const email = address();
    const early = await ada.addPerson({ email, roles: rolesOf(["acme:member"]) });
    const held = approval.client(await approval.terminal(await setUp(ada, early.id)));
    const seat = { tenant: "globex", role: "admin" };
    expect(await codeOf(operator.grantRole({ person: email, ...seat }))).toBe("NOT_FOUND");
    for (const refused of [
      () => operator.grantRole({ person: early.id, ...seat }),
      () => operator.grantRole({ person: email, tenant: "acme", role: "billing_lead" }),
      () => operator.setAdmin({ person: early.id, admin: true }),
      () => operator.updatePerson({ person: early.id, principal: "42" }),
      () => operator.createKey({ tenant: "globex", principal: "script", owner: early.id }),
    ]) {
      expect(await codeOf(refused()), String(refused)).toBe("NOT_ALLOWED");
    }

    const real = await operator.addPerson({ email, roles: [seat] });
    const other = await rival.addPerson({ email: address(), roles: [seat] });
    await ada.addPerson({ email: other.email });
    await ada.disablePerson({ person: other.email });
    await setUp(rival, other.id);
    expect((await held.whoAmI({})).roles).toEqual(rolesOf(["acme:member"]));

    // Both accounts get one password here, so the person is asked which they mean.
    await setUp(operator, real.id);
    const browser = approval.visitor();
    const login = { email, password: PASSWORD };
    expect(await (await browser.post("/sign-in", login)).text()).toContain("Tenant acme");
    await browser.post("/sign-in", { ...login, account: early.id });
    const whoIs = async (one) => approval.client(await approval.terminal(one)).whoAmI({});
    expect((await whoIs(browser)).id).toBe(early.id);
    await ada.disablePerson({ person: email });
    expect(await browser.isSignedIn()).toBe(false);
    expect(await whoIs(await approval.signIn(email))).toMatchObject({ id: real.id, roles: [seat] });
  });
});

describe("a tenant's administrator", () => {
  test("disables a colleague in their own tenant alone, and changes no sign-in that they did not make", async () => {
    const [shared, single] = [
      await person("acme:member", "globex:lead"),
      await person("acme:member"),
    ];
    const keyIn = (tenant) => operator.createKey({ tenant, principal: shared.email });
    const keys = [await keyIn("acme"), await keyIn("globex")];
    for (const { id } of [shared, single]) {
      expect((await ada.disablePerson({ person: id })).disabled).toBe(true);
      for (const name of ["updatePerson", "resetSignIn", "createSetupLink"]) {
        expect(await codeOf(ada[name]({ person: id })), name).toBe("NOT_ALLOWED");
      }
    }
    await operator.grantRole({ person: single.id, tenant: "globex", role: "lead" });
    const revocations = await listRevocations(services);
    for (const one of [shared, single]) {
      expect((await one.whoAmI({})).roles).toEqual(rolesOf(["globex:lead"]));
      expect(await grantedRoles(services, "acme", one.id)).toEqual([]);
      const token = { principal: { owner: one.id }, credential: { kind: "token", issuedAtMs: 0 } };
      const isVoidIn = (tenant) => isRevoked({ ...token, tenant }, revocations);
      expect(["acme", "globex"].map(isVoidIn)).toEqual([true, false]);
    }
    expect(await Promise.all(keys.map(works))).toEqual([false, true]);
    expect(JSON.stringify(await rival.listPeople({}))).not.toMatch(/acme/);
    await ada.enablePerson({ person: shared.id });
    expect(await Promise.all(keys.map(works))).toEqual([true, true]);
  });

  test("disables neither themselves nor the operator's staff", async () => {
    const promoted = await person("acme:member");
    await operator.setAdmin({ person: promoted.id, admin: true });
    const others = ["*:member", "acme:billing_lead"].map((seat) => person("acme:member", seat));
    for (const { id } of [promoted, ada, ...(await Promise.all(others))]) {
      expect(await codeOf(ada.disablePerson({ person: id }))).toBe("NOT_ALLOWED");
    }
  });

  test("gives nothing outside ROLES, by a person or by a key", async () => {
    const { id, email } = await person("acme:member", "acme:billing_lead");
    const role = { tenant: "acme", role: "billing_lead" };
    const key = (more) => () => ada.createKey({ tenant: "acme", principal: "script", ...more });
    for (const refused of [
      () => ada.grantRole({ person: ada.id, ...role }),
      () => ada.revokeRole({ person: id, ...role }),
      () => ada.removePerson({ person: id }),
      () => ada.addPerson({ email: address(), roles: [role] }),
      () => ada.addPerson({ email: address(), admin: true }),
      () => ada.addPerson({ email: address(), principal: "42" }),
      () => ada.updatePerson({ person: ada.id, principal: "42" }),
      key({ roles: ["billing_lead"] }),
      key({ scopes: ["ambit.read", "staff"] }),
      key({ claims: { regions: "all" } }),
      key({ owner: email }),
      key({ principal: email.toUpperCase() }),
    ]) {
      expect(await codeOf(refused()), String(refused)).toBe("NOT_ALLOWED");
    }
    const staff = await person("*:billing_lead");
    const { secret } = await key({ principal: staff.email })();
    const { principal } = await checkKey(services, hashKey(secret));
    expect(principal).toMatchObject({ subject: `${staff.email} (key)`, owner: ada.id });
    expect(await grantedRoles(services, "acme", principal.subject)).toEqual([]);
  });

  test("counts as one person with their keys and the accounts that they set up", async () => {
    const { id, email } = await ada.addPerson({
      email: address(),
      roles: rolesOf(["acme:admin", "acme:lead"]),
    });
    const puppet = await clientOf(id);
    const third = await puppet.addPerson({ email: address(), roles: rolesOf(["acme:lead"]) });
    const held = [ada, puppet, await clientOf(third.id)];
    for (const [maker, principal] of [
      [ada, "script"],
      [puppet, email],
    ]) {
      const proposal = await propose(await maker.createKey({ tenant: "acme", principal }));
      for (const one of held)
        expect(await codeOf(one.approveProposal(proposal))).toBe("NOT_ALLOWED");
      expect((await maker.listOwnProposals({})).proposals).toMatchObject([
        { proposal_id: proposal.id },
      ]);
    }

    const proposal = await propose(
      await operator.createKey({ tenant: "acme", principal: "other" }),
    );
    await puppet.approveProposal(proposal);
    for (const one of held) expect(await codeOf(one.approveProposal(proposal))).toBe("CONFLICT");
    await operator.resetSignIn({ person: third.id });
    expect((await (await clientOf(third.id)).approveProposal(proposal)).approvals.have).toBe(2);
  });

  test("loses their keys and links with their role, for good", async () => {
    const leaver = await person("acme:admin", "acme:member");
    const role = { person: leaver.id, tenant: "acme", role: "admin" };
    const key = await leaver.createKey({ tenant: "acme", principal: "script", roles: ["lead"] });
    const { url } = await leaver.createSetupLink({
      person: (await ada.addPerson({ email: address() })).id,
    });
    expect([await works(key), (await approval.send(url)).status]).toEqual([true, 200]);
    await ada.revokeRole(role);
    await ada.grantRole(role);
    expect([await works(key), (await approval.send(url)).status]).toEqual([false, 404]);

    const claim = { tenant: "acme", roles: ["admin"] };
    const claimant = await clientOf("u77", claim);
    const signIn = async (claimed) =>
      ledger.batch(noteClaims(services, await findAccount(ledger, "u77"), [claimed], true));
    await signIn(claim);
    const claimed = await claimant.createKey({ tenant: "acme", principal: "u77" });
    expect([await works(claimed), claimed.roles]).toEqual([true, ["admin"]]);
    await signIn({ ...claim, roles: ["member"] });
    expect(await works(claimed)).toBe(false);
  });

  test("undoes no stop, pause or Disable of the operator's", async () => {
    const tenant = { tenant: "acme" };
    const key = await ada.createKey({ ...tenant, principal: "script" });
    const colleague = { person: (await person("acme:member")).id };
    for (const [stop, undo, input] of [
      ["stopAgents", "resumeAgents", tenant],
      ["pauseKey", "resumeKey", { id: key.id }],
      ["disablePerson", "enablePerson", colleague],
    ]) {
      await ada[stop](input);
      await ada[undo](input);
      for (const by of [ada, operator, ada]) await by[stop](input);
      await attempt(() => ada[undo](input));
      expect(await codeOf(ada[undo](input)), undo).toBe("NOT_ALLOWED");
      if (stop === "stopAgents") expect(await codeOf(propose(key))).toBe("NOT_ALLOWED");
      if (stop === "pauseKey") expect(await works(key)).toBe(false);
      await operator[undo](input);
    }
    expect(await codeOf(propose(key))).toBe("ok");
  });

  test("stops proposals at once, and the trail and the agent are told who did", async () => {
    const key = await operator.createKey({ tenant: "acme", principal: "stopped" });
    const { name } = await ada.whoAmI({});
    await ada.stopAgents({ tenant: "acme" });
    expect((await attempt(() => propose(key))).message).toContain(`stopped by "${name}"`);
    expect((await ada.listKeys({})).keys[0]).toMatchObject({ id: key.id, state: "paused" });
    const [{ event }] = (await ada.listActivity({ kind: "agents" })).events;
    expect(event).toMatchObject({ kind: "agents.stopped", actor: { id: ada.id } });
    expect((await operator.resumeAgents({ tenant: "acme" })).stops).toHaveLength(1);
    expect((await operator.resumeAgents({ tenant: "acme", side: "tenant" })).stops).toEqual([]);
  });

  test("gives no role where members come from the table, and their key ends when they leave it", async () => {
    await source.sql(
      "insert into seats values ('acme', 'u1', 'admin'), ('acme', 'u2', 'member'), ('globex', 'u2', 'member')",
    );
    await activate(contract("ON RESOURCE seats\nPRINCIPAL KEY login\nROLE KEY role"));
    const [boss, member] = [await clientOf("u1"), await clientOf("u2")];
    await member.whoAmI({});
    for (const refused of [
      () => boss.addPerson({ email: address() }),
      () => boss.grantRole({ person: "u2", tenant: "acme", role: "lead" }),
      () => boss.createKey({ tenant: "acme", principal: "script", roles: ["member"] }),
    ]) {
      expect(await codeOf(refused()), String(refused)).toBe("NOT_ALLOWED");
    }
    await boss.disablePerson({ person: "u2" });
    expect((await member.whoAmI({})).roles).toEqual(rolesOf(["globex:member"]));
    expect(JSON.stringify(await boss.listPeople({}))).not.toContain("globex");
    const { id } = await boss.createKey({ tenant: "acme", principal: "u1" });
    await source.sql("update seats set role = 'member'");
    expect((await operator.listKeys({})).keys[0]).toMatchObject({ id, state: "revoked" });
    await activate(contract());
  });
});

describe("a person", () => {
  test("changes their password, which ends their other sessions and clears the lockout", async () => {
    const { id, email } = await person("acme:member");
    const [here, there] = [await setUp(operator, id), await approval.signIn(email)];
    const guesser = approval.visitor();
    const guess = async (password) => (await guesser.post("/sign-in", { email, password })).status;
    await Promise.all(Array.from({ length: 10 }, () => guess("wrong")));
    expect(await guess(PASSWORD)).toBe(429);

    const password = " another long phrase ";
    const change = async (current) =>
      (await here.post("/account", { current, password, repeated: password })).status;
    expect([await change("wrong"), await change(PASSWORD)]).toEqual([403, 303]);
    expect([await here.isSignedIn(), await there.isSignedIn()]).toEqual([true, false]);
    expect(await guess(password)).toBe(303);
  });

  test("has a sign-in to one of their accounts counted as a wrong password for the other", async () => {
    const { id, email } = await person("globex:member");
    await setUp(operator, id);
    const added = await ada.addPerson({ email, roles: rolesOf(["acme:member"]) });
    const { url } = await ada.createSetupLink({ person: added.id });
    const other = "another long phrase";
    const browser = approval.visitor();
    await browser.post(url, { password: other, repeated: other });

    const enter = async (password) => (await browser.post("/sign-in", { email, password })).status;
    const statuses = await Promise.all(Array.from({ length: 10 }, () => enter(other)));
    expect(new Set(statuses)).toEqual(new Set([303]));
    expect([await enter(PASSWORD), await enter(other)]).toEqual([429, 303]);
  });

  test("is corrected, gets no key while disabled, and is removed", async () => {
    const { id, email: typo } = await person("acme:member");
    const email = address();
    expect(await codeOf(operator.updatePerson({ person: id, email: ada.email }))).toBe("CONFLICT");
    expect(await operator.updatePerson({ person: typo, email, name: "Dana" })).toMatchObject({
      email,
      principal: email,
      name: "Dana",
    });
    const key = await operator.createKey({ tenant: "acme", principal: email });
    await operator.disablePerson({ person: id });
    expect(await codeOf(operator.createKey({ tenant: "acme", principal: email }))).toBe("CONFLICT");
    await operator.removePerson({ person: id });
    expect(await codeOf(operator.enablePerson({ person: id }))).toBe("NOT_FOUND");
    expect((await operator.addPerson({ email })).id).not.toBe(id);
    expect((await operator.listKeys({})).keys[0]).toMatchObject({ id: key.id, state: "revoked" });
  });

  test("who only asks questions is shown how to connect, and an error page names them", async () => {
    const { browser, id, email } = await approval.person();
    await operator.grantRole({ person: id, tenant: "acme", role: "member" });
    await propose(await operator.createKey({ tenant: "acme", principal: email }));
    const first = await (await browser.visit("/")).text();
    expect(first).toContain(approval.env.AMBIT_MCP_URL);
    expect(first.match(/Clear hours/g)).toHaveLength(1);
    for (const path of ["/people", "/nowhere"]) {
      expect(await (await browser.visit(path)).text()).toMatch(
        new RegExp(`Signed in as.*${email}`),
      );
    }
  });
});
