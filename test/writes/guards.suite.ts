import { describe, expect, test } from "vitest";
import { type Billing, CONTRACT, capability, FEE } from "./billing.ts";
import { agent, codeOf, person } from "./desk.ts";

export function guardsSuite(b: Billing) {
  describe("guards", () => {
    const stamped = { touched_at: "'2026-01-01 10:00:00.123456'", note: "'old'" };
    const meddlings = [
      ["its version moves", "b.fee", { fee: 0 }, "version = 2"],
      ["a patched column changes under the same version", "b.fee", { fee: 0 }, "fee = 54"],
      ["it moves to another tenant", "b.fee", { fee: 0 }, "tenant_id = 'ACME'"],
      ["it leaves ALWAYS WHERE", "b.fee", { fee: 0 }, "deleted_at = '2026-01-01'"],
      [
        "a microsecond passes",
        "b.stamped",
        { note: "new" },
        "touched_at = '2026-01-01 10:00:00.123457'",
      ],
      ["only a letter's case changes", "b.stamped", { note: "new" }, "note = 'OLD'"],
      ["a readable column changes under the row hash", "b.hashed", {}, "fee = 1"],
      ["a row to delete changes", "b.remove", {}, "version = 2"],
    ] as const;

    describe.each(["before the approval", "just before the commit"])("%s", (when) => {
      async function expectConflict(
        proposal: { proposal_id: string },
        meddle: () => Promise<unknown>,
      ) {
        if (when === "before the approval") {
          await meddle();
          expect((await b.show(proposal)).freshness?.status).toBe("stale");
        } else b.beforeCommit(meddle);
        const { state, steps } = await b.approve(proposal);
        expect(state).toBe("conflict");
        expect(steps.at(-1)?.action).toBe(
          when === "before the approval" ? "found_stale" : "settled",
        );
        expect(await b.receiptsOf(proposal)).toBe(0);
      }

      test.each(meddlings)("it conflicts if %s", async (_what, name, args, assignment) => {
        const id = await b.invoice(stamped);
        let left: unknown;
        await expectConflict(await b.propose(name, { id, ...args }), async () => {
          await b.change(id, assignment);
          left = await b.read(id, "*");
        });
        expect(await b.read(id, "*")).toEqual(left);
      });

      test("it conflicts if a linked row leaves the tenant", async () => {
        const id = await b.invoice();
        await b.sql(`insert into customers (id, tenant_id) values (${1000 + id}, 'acme')`);
        await expectConflict(await b.propose("b.move", { id, customer: 1000 + id }), () =>
          b.sql(`update customers set tenant_id = 'globex' where id = ${1000 + id}`),
        );
        expect(await b.read(id, "customer_id")).toEqual([null]);
      });

      test("it conflicts if the row through which it is scoped leaves the tenant", async () => {
        const id = await b.invoice();
        await b.sql(`insert into invoice_lines values (${id}, ${id}, 5)`);
        await expectConflict(await b.propose("b.line", { id }), () =>
          b.change(id, "tenant_id = 'globex'"),
        );
        expect(await b.one(`select quantity from invoice_lines where id = ${id}`)).toEqual(["5"]);
      });

      test("it conflicts if a row that it depends on changes", async () => {
        const id = await b.invoice();
        await expectConflict(await b.propose("b.goodwill", { id, fee: 0, customer: 2 }), () =>
          b.sql("update customers set version = version + 1 where id = 2"),
        );
        expect(await b.read(id)).toEqual(["55.00", "1"]);
      });

      test("one stale row stops a whole set", async () => {
        const first = await b.invoice({ status: "'late'" }, 3);
        await expectConflict(await b.propose("b.waive_all", {}), () =>
          b.change(first + 1, "version = 9"),
        );
        const late = await b.one("select count(*), sum(fee) from invoices where status = 'late'");
        await b.sql("delete from invoices where status = 'late'");
        expect(late).toEqual(["3", "165.00"]);
      });
    });

    test("links, dependencies and scopes through a parent that hold let the change through", async () => {
      const id = await b.invoice();
      await b.sql(`insert into invoice_lines values (${id}, ${id}, 5)`);
      await b.commit("b.move", { id, customer: 1 });
      await b.commit("b.goodwill", { id, fee: 3, customer: 1 });
      await b.commit("b.hashed", { id });
      await b.commit("b.line", { id });
      expect(await b.read(id, "customer_id, fee, note")).toEqual(["1", "3.00", "seen"]);
      expect(await b.one(`select quantity from invoice_lines where id = ${id}`)).toEqual(["0"]);
    });

    test("a link or a dependency cannot name another tenant's row", async () => {
      const id = await b.invoice();
      for (const customer of [3, 4, 99]) {
        expect(await codeOf(b.propose("b.move", { id, customer }))).toBe("NOT_FOUND");
        expect(await codeOf(b.propose("b.credit", { customer, amount: 1 }))).toBe("NOT_FOUND");
        expect(await codeOf(b.propose("b.goodwill", { id, fee: 0, customer }))).toBe("NOT_FOUND");
      }
    });

    test("a proposal outlives an activation, unless that changes its capability", async () => {
      const kept = await b.propose("b.fee", { id: await b.invoice(), fee: 1 });
      const lost = await b.propose("b.discount", { id: await b.invoice(), by: 20 });
      await b.activate(CONTRACT.replace("fee <= 10", "fee <= 9") + capability("extra", FEE));
      const states = [(await b.approve(kept)).state, (await b.approve(lost)).state];
      await b.activate(CONTRACT);
      expect(states).toEqual(["applied", "conflict"]);
    });

    test("a commit notices a cascade that was added after activation", async () => {
      const id = await b.invoice({ tenant_id: "'globex'" });
      const proposal = await b.propose("b.remove", { id }, agent("globex"));
      await b.sql(`create table files (invoice_id bigint,
        foreign key (invoice_id) references invoices (id) on delete cascade)`);
      const { state } = await b.approve(proposal, person("gil", ["lead"], "globex"));
      await b.sql("drop table files");
      expect([state, await b.read(id, "id")]).toEqual(["failed", [String(id)]]);
    });
  });
}
