import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { and, eq, ne } from "drizzle-orm";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { type Mail, openMailbox } from "../../cli/stack/mailbox.ts";
import { createClient } from "../../shared/api/client.ts";
import { openDirectSession } from "../../shared/ledger/people.ts";
import { notices } from "../../shared/ledger/tables/notices.ts";
import { people, sessions } from "../../shared/ledger/tables/people.ts";
import { proposals } from "../../shared/ledger/tables/proposals.ts";
import { servicesOf } from "../../workers/approval/base/services.ts";
import { checkDrift } from "../../workers/approval/contracts/check-drift.ts";
import { sendNotices } from "../../workers/approval/notices/send.ts";
import { admitFromApplication } from "../../workers/approval/people/enrol.ts";
import type { TestStack } from "../support/stack.ts";

const SECRET = "a secret of thirty-two characters";

/** On the stack of members.full.test.ts. Cron's job runs in this process, so that a test can move its clock. */
export function noticesSuite(stack: TestStack) {
  describe("notices", () => {
    let mails: Mail[];
    let posts: { headers: Record<string, unknown>; body: string }[];
    let refuseMail: (mail: Mail) => string | undefined;
    let postStatus: number;
    let minutes: number;
    let made = 0;
    let task = 1000;
    let env: Parameters<typeof servicesOf>[0];

    const opening = openMailbox((mail) => refuseMail(mail) ?? void mails.push(mail));
    const hook = createServer(async (request, response) => {
      const body = await text(request);
      if (postStatus === 200) posts.push({ headers: request.headers, body });
      response.writeHead(postStatus, { location: "/elsewhere" }).end('{"decision":"approve"}');
    });

    beforeAll(async () => {
      vi.spyOn(console, "warn").mockReturnValue();
      await once(hook.listen(0, "127.0.0.1"), "listening");
      const { url } = await opening;
      // The tests before these have made administrators of their own.
      const isEarlier = and(eq(people.admin, true), ne(people.email, stack.adminLogin.email));
      await stack.ledger.update(people).set({ noticesOff: true }).where(isEarlier);
      // Set this early, since the MCP Worker takes some seconds to hear of it.
      const override = { tenant: { queries: 1 } };
      await (await stack.admin()).setBudget({ tenant: "spender", override });
      const send = async (mail) => {
        const reply = await (
          await fetch(url, { method: "POST", body: JSON.stringify(mail) })
        ).json();
        if (Object(reply).code) throw reply;
        return reply as EmailSendResult;
      };
      env = {
        ...(stack.variables().approval as typeof env),
        AMBIT_CONSOLE_URL: "https://console.example",
        AMBIT_BRAND: '{"name": "Acme <&> \\"Co\\"", "support": "https://help.example"}',
        AMBIT_MAIL_FROM: "notices@vendor.example",
        AMBIT_NOTICE_URL: `http://127.0.0.1:${(hook.address() as AddressInfo).port}/`,
        AMBIT_NOTICE_SECRET: SECRET,
        EMAIL: { send },
      };
    });
    afterAll(async () => {
      hook.close();
      (await opening).close();
    });

    beforeEach(async () => {
      await stack.ledger.update(proposals).set({ state: "canceled", dueAt: null });
      await stack.ledger.update(notices).set({ dueAt: null });
      [mails, posts, refuseMail, postStatus, minutes] = [[], [], () => undefined, 200, 0];
    });

    const servicesNow = (variables = env) => ({
      ...servicesOf(variables, "req_test"),
      now: () => new Date(Date.now() + minutes * 60_000),
    });

    /** One run of cron, this many minutes after the last. Returns who got mail. */
    async function tick(after = 1) {
      [mails, posts] = [[], []];
      minutes += after;
      await sendNotices(servicesNow());
      return mails.map(({ to }) => to).sort();
    }

    /** A tenant of its own, with a row in the members table for each `name: role`. */
    async function tenantOf(seats: Record<string, string>, id = `n${made}`) {
      const n = made++;
      const user = (name: string) => `${name}${n}`;
      const mail = (name: string) => `${user(name)}@app.example`;
      await stack.sql(`insert into orgs values ('${id}', 'Row Value Ltd')`);
      for (const [name, role] of Object.entries({ asker: "admin", ...seats })) {
        await stack.sql(
          `insert into members values ('${id}', '${user(name)}', '${role}', '${mail(name)}')`,
        );
      }
      const agent = stack.agent(id, user("asker"));
      async function propose() {
        await stack.sql(`insert into tasks values (${++task}, '${id}', 987654, 'Row Value')`);
        return agent.call("t_clear", { id: task, trace: { question: "Row Value?" } });
      }
      return { id, user, mail, agent, propose };
    }

    test("cost no query while they are off, and one request while there is nothing to tell", async () => {
      const off = servicesNow({ ...env, AMBIT_MAIL_FROM: "", AMBIT_NOTICE_URL: undefined });
      await tick();
      const fetches = vi.spyOn(globalThis, "fetch");
      await sendNotices(off);
      expect(fetches).toHaveBeenCalledTimes(0);
      await tick();
      expect(fetches).toHaveBeenCalledTimes(1);
      fetches.mockRestore();
    });

    test("go to those who can review, whatever gave them the role, and to nobody else", async () => {
      const admin = await stack.admin();
      const ours = await tenantOf({ ada: "admin", mo: "member", gone: "admin", odd: "admin" });
      await tenantOf({ stranger: "admin" });
      const roles = [{ tenant: ours.id, role: "admin" }];
      await admin.addPerson({ email: "granted@vendor.example", roles });
      const claimer = await admin.addPerson({ email: "claimed@vendor.example" });
      await stack.ledger.insert(sessions).values({
        ...{ hash: "claimed", kind: "browser", personId: claimer.id },
        claimed: [{ tenant: ours.id, roles: ["admin"] }],
        expiresAt: new Date(Date.now() + 3_600_000),
      });
      const { account } = await admitFromApplication(servicesNow(), { sub: ours.user("gone") });
      await admin.disablePerson({ person: account.id });
      await stack.sql(
        `update members set email = E'a@x.example\\r\\nBcc: b@x.example' where user_id = '${ours.user("odd")}'`,
      );

      const { proposal_id } = await ours.propose();
      expect(await tick()).toEqual([
        ours.mail("ada"),
        "claimed@vendor.example",
        "granted@vendor.example",
      ]);
      expect(mails[0]).toMatchObject({
        from: { email: "notices@vendor.example", name: "Acme <&> Co" },
        subject: 'Acme <&> "Co": 1 proposal waits for a decision',
        text: expect.stringContaining(`\nhttps://console.example/r/${proposal_id}\n`),
        html: expect.stringContaining("Acme &lt;&amp;&gt; &quot;Co&quot;"),
        headers: { "List-Unsubscribe": "<https://console.example/notices>" },
      });
      expect(JSON.stringify([mails, posts])).not.toMatch(/Row Value|987654/);
      expect(await tick()).toEqual([]);
      expect(posts).toEqual([]);
    });

    test("gather a burst into one message, also when a tick falls inside it", async () => {
      const ours = await tenantOf({ ada: "admin" });
      const first = await ours.propose();
      const { createdAt } = (await stack.ledger.select().from(proposals)).find(
        ({ id }) => id === first.proposal_id,
      );
      await sendNotices({ ...servicesNow(), now: () => createdAt });
      expect([...mails, ...posts]).toEqual([]);
      for (let count = 0; count < 3; count++) await ours.propose();
      await (await stack.admin()).cancelProposal({ id: first.proposal_id });

      minutes = 1;
      await Promise.all([sendNotices(servicesNow()), sendNotices(servicesNow())]);
      expect(mails.map(({ subject }) => subject)).toEqual([expect.stringContaining("3 proposals")]);
      expect(posts).toHaveLength(1);
      expect(JSON.stringify([mails, posts])).not.toContain(first.proposal_id);
    });

    test("are posted signed, in Slack's shape, with a tenant's id as mere text", async () => {
      const ours = await tenantOf({ ada: "admin" }, "<!channel> *a* <b>");
      const { proposal_id } = await ours.propose();
      await tick();
      const [{ headers, body }] = posts;
      const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
      expect(headers["webhook-signature"]).toBe(
        `v1,${createHmac("sha256", SECRET).update(signed).digest("base64")}`,
      );
      const review_url = `https://console.example/r/${proposal_id}`;
      const { text, blocks, notices } = JSON.parse(body);
      expect(text).toBe(`Acme &lt;&amp;&gt; "Co": 1 proposal waits for a decision\n${review_url}`);
      expect(blocks[1].text).toMatchObject({
        type: "plain_text",
        text: expect.stringContaining('t.clear in "&lt;!channel&gt; *a* &lt;b&gt;" waits'),
      });
      expect(notices).toMatchObject([{ kind: "waiting", tenant: ours.id, review_url }]);
      expect(mails[0].html).toContain("&lt;!channel&gt; *a* &lt;b&gt;");
      expect(await ours.agent.call("proposal_status", { proposal_id })).toMatchObject({
        state: "pending",
      });
    });

    test("survive an outage, reach nobody twice, and pass over whoever has left since", async () => {
      const ours = await tenantOf({ ada: "admin", bo: "admin", cy: "admin", di: "admin" });
      const codes = {
        [ours.mail("bo")]: "E_RATE_LIMIT_EXCEEDED",
        [ours.mail("cy")]: "E_INTERNAL_SERVER_ERROR",
        [ours.mail("di")]: "E_RECIPIENT_SUPPRESSED",
      };
      [refuseMail, postStatus] = [({ to }) => codes[to], 307];
      await ours.propose();
      expect(await tick()).toEqual([ours.mail("ada")]);
      postStatus = 500;
      for (let count = 0; count < 3; count++) expect(await tick()).toEqual([]);

      await stack.sql(`delete from members where user_id = '${ours.user("cy")}'`);
      [refuseMail, postStatus] = [() => undefined, 200];
      expect(await tick(600)).toEqual([ours.mail("bo")]);
      expect(posts).toHaveLength(1);
      expect(await tick(600)).toEqual([]);
    });

    test("reach the table's members once it can be read again", async () => {
      const ours = await tenantOf({ ada: "admin" });
      await ours.propose();
      await stack.sql("alter table members rename to away");
      const during = await tick().finally(() => stack.sql("alter table away rename to members"));
      expect([during, posts.length]).toEqual([[], 1]);
      expect([await tick(), posts.length]).toEqual([[ours.mail("ada")], 0]);
    });

    test("stop for a person who turns theirs off, and for no other", async () => {
      const ours = await tenantOf({ ada: "admin", bo: "admin" });
      const { account } = await admitFromApplication(servicesNow(), { sub: ours.user("ada") });
      const credential = await openDirectSession(stack.ledger, { as: account.id });
      const ada = createClient({ url: stack.consoleUrl, credential });
      await ada.setNotices({ on: false });
      expect(await ada.getNotices({})).toMatchObject({ on: false, email: ours.mail("ada") });
      await ours.propose();
      expect(await tick()).toEqual([ours.mail("bo")]);
      await ada.setNotices({ on: true });
      await ours.propose();
      expect(await tick()).toEqual([ours.mail("ada"), ours.mail("bo")]);
    });

    test("warn once before a proposal expires, and say nothing after", async () => {
      const ours = await tenantOf({ ada: "admin" });
      await ours.propose();
      await tick();
      expect(await tick(59 * 60)).toEqual([]);
      expect(await tick(2 * 60)).toEqual([ours.mail("ada")]);
      expect(mails[0].subject).toContain("1 proposal is about to expire");
      expect(await tick(60)).toEqual([]);
      expect(await tick(24 * 60)).toEqual([]);
    });

    test("tell of an unknown commit, and name its tenant only to those with a role there", async () => {
      const ours = await tenantOf({ ada: "admin", mo: "member" });
      const { proposal_id } = await ours.propose();
      const unknown = { state: "unknown", dueAt: null } as const;
      await stack.ledger.update(proposals).set(unknown).where(eq(proposals.id, proposal_id));
      const { email } = stack.adminLogin;
      expect(await tick()).toEqual([ours.mail("ada"), email, ours.mail("asker")]);
      for (const { to, subject, text } of mails) {
        expect(subject).toContain("1 commit has an unknown outcome");
        expect(text.includes(`"${ours.id}"`)).toBe(to !== email);
      }
    });

    test("tell administrators of a spent budget once a day", async () => {
      const admin = await stack.admin();
      const ours = await tenantOf({ mo: "member" }, "spender");
      const refused = async () => {
        await ours.agent.explore({ from: "tasks", select: ["id"] });
        const { events } = await admin.listActivity({ tenant: ours.id, kind: "call" });
        return events.some(({ event }) => event.outcome === "BUDGET_EXHAUSTED");
      };
      await expect.poll(refused, { timeout: 30_000, interval: 500 }).toBe(true);
      const { email } = stack.adminLogin;
      expect(await tick()).toEqual([email, ours.mail("asker")]);
      for (const mail of mails) {
        expect(mail.subject).toContain("1 budget is spent");
        expect(JSON.stringify(mail).includes("spender")).toBe(mail.to !== email);
      }
      expect(await tick(60)).toEqual([]);
    });

    test("tell the deployment's administrators of drift", async () => {
      await stack.sql("alter table tasks drop column note");
      minutes = 10;
      await checkDrift(servicesNow());
      expect(await tick()).toEqual([stack.adminLogin.email]);
      expect(mails[0].text).toMatch(/1 database has drifted.*console\.example\/contracts\n/s);
      expect(JSON.parse(posts[0].body).notices).toMatchObject([{ kind: "drift" }]);
      expect(await tick()).toEqual([]);
    });
  });
}
