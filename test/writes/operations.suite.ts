import { describe, expect, test } from "vitest";
import type { Billing } from "./billing.ts";
import { ADMIN, codeOf, DANA } from "./desk.ts";

export function operationsSuite(b: Billing) {
  describe("inserts, deletes, sets and reverts", () => {
    test("an insert takes its tenant from the caller, and its revert deletes it", async () => {
      const applied = await b.commit("b.credit", { customer: 1, amount: 12.5 });
      const row = `select tenant_id, request, amount from credits where id = ${applied.receipt?.rows[0]?.id}`;
      expect(await b.one(row)).toEqual(["acme", applied.proposal_id, "12.50"]);
      expect((await b.approve(await b.revert(applied))).state).toBe("applied");
      expect(await b.sql(row)).toEqual([]);
    });

    test("an inserted row is not deleted once any of its columns has changed", async () => {
      const applied = await b.commit("b.credit", { customer: 1, amount: 13 });
      await b.sql(`update credits set memo = 'used' where request = '${applied.proposal_id}'`);
      expect(await codeOf(b.revert(applied))).toBe("CONFLICT");
    });

    test("a batch is inserted whole, and no item twice", async () => {
      const item = (key: string, amount = 1) => ({ key, customer: 1, amount });
      const propose = (...items: object[]) => b.propose("b.credits", { items });
      const first = await propose(item("a"), { ...item("b", 2), memo: "late" });
      const rival = await propose(item("b"), item("c"));
      expect((await b.approve(first)).totals).toEqual([
        { column: "amount", before: "0.00", after: "3.00", change: "3.00" },
      ]);
      expect((await b.approve(rival)).state).toBe("conflict");
      expect(
        await b.sql("select request, memo from credits where length(request) = 1 order by 1"),
      ).toEqual([
        ["a", "none"],
        ["b", "late"],
      ]);
      expect(await codeOf(propose(item("a", 9)))).toBe("CONFLICT");
      expect(await codeOf(propose(item("d"), item("d")))).toBe("INVALID_ARGUMENTS");
      expect(await codeOf(propose(item("d", 400), item("e", 400)))).toBe("OUT_OF_BOUNDS");
      expect(await codeOf(propose(item("d"), { ...item("e"), customer: 3 }))).toBe("NOT_FOUND");
    });

    test("with no unique index, rival batches insert an item once, and other inserts all apply", async () => {
      const statesOf = async (name: string, calls: object[]) => {
        const proposed = await Promise.all(calls.map((args) => b.propose(name, args)));
        const decided = await Promise.all(proposed.map((proposal) => b.approve(proposal)));
        return decided.map(({ state }) => state).sort();
      };
      const rivals = ["a", "b", "c"].map((why) => ({ items: [{ name: "red" }], why }));
      expect(await statesOf("b.tags", rivals)).toEqual(["applied", "conflict", "conflict"]);
      const others = [1, 2, 3].map((weight) => ({ weight }));
      expect(await statesOf("b.tag", others)).toEqual(["applied", "applied", "applied"]);
      expect(await b.one("select count(*) from tags")).toEqual(["4"]);
    });

    test("a deleted row gets its number back, and shows only its key and readable columns", async () => {
      await b.sql("insert into tags (tenant_id, name, weight) values ('acme', 'blue', 7)");
      const read = () => b.one("select * from tags where name = 'blue'");
      const row = await read();
      const id = Number(row?.[0]);
      const applied = await b.commit("b.untag", { id });
      const change = { key: { id }, before: { id, name: "blue" }, after: null };
      expect((await b.status(applied)).changes).toEqual([change]);
      expect(applied.changes).toEqual([{ ...change, before: { ...change.before, version: 1 } }]);
      await b.approve(await b.revert(applied));
      expect(await read()).toEqual(row);
    });

    test("a set of 100 applies and reverts; one of 101 is refused, not trimmed", async () => {
      const first = await b.invoice({ status: "'late'" }, 101);
      const foreign = await b.invoice({ status: "'late'", tenant_id: "'globex'" });
      expect(await codeOf(b.propose("b.waive_all", {}))).toBe("OUT_OF_BOUNDS");
      await b.change(first, "status = 'open'");
      await b.change(first + 1, "fee = 9000");
      expect(await codeOf(b.propose("b.waive_all", {}))).toBe("OUT_OF_BOUNDS");
      await b.change(first + 1, "fee = 1.25");

      const applied = await b.commit("b.waive_all", {});
      expect(applied.totals).toEqual([
        { column: "fee", before: "5446.25", after: "0.00", change: "-5446.25" },
      ]);
      const summary = (status: string) =>
        b.one(
          `select count(*), sum(fee) from invoices where status = '${status}' and tenant_id = 'acme'`,
        );
      expect(await summary("waived")).toEqual(["100", "0.00"]);
      expect(await b.read(foreign)).toEqual(["55.00", "1"]);

      await b.approve(await b.revert(applied));
      expect(await summary("late")).toEqual(["100", "5446.25"]);
      expect(await b.read(first + 1)).toEqual(["1.25", "3"]);
      await b.sql("delete from invoices where status = 'late'");
    });

    test("a set deletes the rows that were shown, and not one that joined later", async () => {
      expect(await codeOf(b.propose("b.purge", {}))).toBe("NOT_FOUND");
      await b.invoice({ status: "'draft'" }, 2);
      const proposal = await b.propose("b.purge", {});
      const newcomer = await b.invoice({ status: "'draft'" });
      await b.approve(proposal);
      expect(await b.sql("select id from invoices where status = 'draft'")).toEqual([
        [`${newcomer}`],
      ]);
    });

    test("a deleted row comes back whole, and no one is shown what is kept out", async () => {
      const id = await b.invoice({ cost: "31.41", customer_id: 1, data: "'{\"a\": 1}'" });
      const row = await b.read(id, "*");
      const applied = await b.commit("b.remove", { id });
      expect(await b.read(id)).toBeUndefined();
      const restored = await b.approve(await b.revert(applied));
      expect(await b.read(id, "*")).toEqual(row);
      expect(JSON.stringify([applied, restored, await b.status(applied)])).not.toContain('"cost"');
    });

    test("a soft delete can be reverted, though it hides its row", async () => {
      const id = await b.invoice();
      await b.approve(await b.revert(await b.commit("b.archive", { id })));
      expect(await b.read(id, "deleted_at, version")).toEqual([null, "3"]);
    });

    test("a revert needs another person, is made once, and conflicts after any change", async () => {
      const id = await b.invoice();
      const applied = await b.commit("b.fee", { id, fee: 2 });
      const reversal = await b.as(DANA, "revertProposal", { id: applied.proposal_id });
      expect((await b.revert(applied)).proposal_id).toBe(reversal.proposal_id);
      expect(await codeOf(b.approve(reversal, DANA))).toBe("NOT_ALLOWED");
      expect(await codeOf(b.status(reversal))).toBe("NOT_FOUND");

      await b.change(id, "version = version + 1");
      expect((await b.approve(reversal, { ...DANA, id: "eve", identities: [] })).state).toBe(
        "conflict",
      );
      expect(await codeOf(b.revert(applied))).toBe("CONFLICT");
      const { reverted_by } = await b.as(ADMIN, "replayProposal", { id: applied.proposal_id });
      expect(reverted_by).toEqual([{ proposal_id: reversal.proposal_id, state: "conflict" }]);
      expect(await codeOf(b.revert(await b.commit("b.own", { id, fee: 3 })))).toBe("NOT_ALLOWED");
    });
  });
}
