import { describe, expect, test } from "vitest";
import type { Billing } from "./billing.ts";
import { agent, codeOf } from "./desk.ts";

export function valuesSuite(b: Billing) {
  describe("values", () => {
    test("an approved update changes the row once, and leaves a receipt", async () => {
      const id = await b.invoice();
      const proposal = await b.propose("b.fee", { id, fee: 0 });
      expect(proposal).toMatchObject({
        state: "pending",
        source_changed: false,
        changes: [{ key: { id }, before: { fee: "55.00" }, after: { fee: "0.00" } }],
        approvals: { have: 0, need: 1 },
      });
      expect(await b.read(id)).toEqual(["55.00", "1"]);

      const { receipt } = await b.approve(proposal);
      expect(receipt).toMatchObject({ rows_affected: 1, rows: [{ id, version: 2 }] });
      expect(await b.status(proposal)).toMatchObject({ state: "applied", source_changed: true });
      expect(await b.read(id)).toEqual(["0.00", "2"]);
      expect(await b.receiptsOf(proposal)).toBe(1);
    });

    test("neighbours beyond 2^53 are told apart, and an unsafe number is no key", async () => {
      const [first, second] = ["9007199254740992", "9007199254740993"];
      await b.sql(
        `insert into invoices (id, tenant_id) values (${first}, 'acme'), (${second}, 'acme')`,
      );
      const { changes } = await b.commit("b.fee", { id: second, fee: 1 });
      expect(changes[0]?.key).toEqual({ id: second });
      expect([await b.read(first, "fee"), await b.read(second, "fee")]).toEqual([
        ["55.00"],
        ["1.00"],
      ]);
      expect(await codeOf(b.propose("b.fee", { id: 2 ** 53, fee: 1 }))).toBe("INVALID_ARGUMENTS");
    });

    test("10.5 is stored as 10.50, and its revert applies", async () => {
      const id = await b.invoice();
      const applied = await b.commit("b.fee", { id, fee: 10.5 });
      expect(applied.changes[0]?.after).toEqual({ fee: "10.50" });
      expect((await b.approve(await b.revert(applied))).state).toBe("applied");
      expect(await b.read(id)).toEqual(["55.00", "3"]);
    });

    test.each([
      ["data", '["a"]'],
      ["data", "[]"],
      ["bytes", "AP+A"],
      ["note", "?'\\ü😀 "],
      ["due", "2026-02-28"],
      ["closed_at", "2026-01-02T03:04:05.678901Z"],
      ["ratio", 0.1],
    ])("%s set to %s comes back exactly, and can be undone", async (column, value) => {
      const id = await b.invoice();
      const applied = await b.commit("b.edit", { id, [column]: value });
      const next = await b.propose("b.edit", { id, [column]: value, paid: true });
      expect(next.changes[0]?.before?.[column]).toBe(value);
      expect((await b.approve(await b.revert(applied))).state).toBe("applied");
      expect(await b.read(id, column)).toEqual([null]);
    });

    test.each([
      ["b.fee", { fee: "1.005" }],
      ["b.edit", { note: "nine char" }],
      ["b.edit", { data: "{oops" }],
      ["b.edit", { due: "2026-02-30" }],
      ["b.edit", { closed_at: "2026-01-02T03:04:05.1234567Z" }],
      ["b.edit", { ratio: "0.12345678901234567891" }],
      ["b.edit", {}],
      ["b.move", { customer: 1.5 }],
      ["b.move", { customer: 2 ** 31 }],
    ])("%s refuses %j, which would be rounded, cut or meaningless", async (name, args) => {
      const id = await b.invoice();
      expect(await codeOf(b.propose(name, { id, ...args }))).toBe("INVALID_ARGUMENTS");
    });

    test("setting a column to the value that it has is not a conflict", async () => {
      const id = await b.invoice({ email: "'same'" });
      expect((await b.commit("b.stamped", { id, email: "same" })).state).toBe("applied");
    });

    test("a bound holds for the value after an increment", async () => {
      const id = await b.invoice();
      expect(await codeOf(b.propose("b.fee", { id, fee: "100.01" }))).toBe("OUT_OF_BOUNDS");
      expect(await codeOf(b.propose("b.fee", { id, fee: "1e20" }))).toBe("OUT_OF_BOUNDS");
      expect(await codeOf(b.propose("b.discount", { id, by: 56 }))).toBe("OUT_OF_BOUNDS");
      await b.commit("b.discount", { id, by: "54.99" });
      expect(await b.read(id, "fee")).toEqual(["0.01"]);
    });

    test("a transition allows only its moves, and NOW is the time that was shown", async () => {
      const id = await b.invoice();
      expect(await codeOf(b.propose("b.close", { id, to: "refunded" }))).toBe("OUT_OF_BOUNDS");
      const paid = await b.commit("b.close", { id, to: "paid" });
      const refund = await b.propose("b.close", { id, to: "refunded" });
      expect(refund.changes[0]?.before).toEqual(paid.changes[0]?.after);
    });

    test("the agent gets tokens for withheld values, and nothing of the unlisted", async () => {
      const id = await b.invoice({ email: "'old@example.com'" });
      const proposal = await b.propose("b.edit", { id, email: "new@example.com" });
      const reviewed = await b.approve(proposal);
      const later = await b.status(proposal);
      expect(JSON.stringify([proposal, later])).not.toMatch(/@example|version/);
      expect(later.changes[0]?.before?.email).not.toBe(proposal.changes[0]?.before?.email);
      expect(reviewed.changes[0]?.before).toEqual({ email: "old@example.com" });

      const hidden = await b.propose("b.cost", { id, by: 1 });
      expect(hidden.changes).toEqual([{ key: { id }, before: {}, after: {} }]);
      await expect(b.propose("b.cost", { id, by: 6 })).rejects.toThrow(/after the change\. Next/);
    });

    test("another tenant's row does not exist, whatever the collation calls equal", async () => {
      const id = await b.invoice();
      for (const tenant of ["globex", "ACME", "acme "]) {
        expect(await codeOf(b.propose("b.fee", { id, fee: 0 }, agent(tenant)))).toBe("NOT_FOUND");
      }
    });
  });
}
