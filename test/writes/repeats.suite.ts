import { describe, expect, test } from "vitest";
import { submitProposal } from "../../workers/approval/proposals/submit.ts";
import type { Billing } from "./billing.ts";
import { agent, codeOf } from "./desk.ts";

export function repeatsSuite(b: Billing) {
  describe("an earlier proposal answers a call", () => {
    async function expectRepeat(
      name: string,
      args: object,
      { proposal_id }: { proposal_id: string },
    ) {
      const notes = [expect.stringContaining("idempotency_key")];
      expect(await b.propose(name, args)).toMatchObject({ proposal_id, repeat: true, notes });
    }
    async function expectNew(name: string, args: object) {
      const answer = await b.propose(name, args);
      expect([answer.state, answer.repeat]).toEqual(["pending", undefined]);
      return answer;
    }

    test("only while the row holds what it stored", async () => {
      const id = await b.invoice();
      const first = await b.commit("b.fee", { id, fee: 20 });
      await b.change(id, "note = 'other', version = version + 1");
      await expectRepeat("b.fee", { id, fee: 20 }, first);
      await b.commit("b.fee", { id, fee: 30 });
      await expectNew("b.fee", { id, fee: 20 });
    });

    test("not after its revert", async () => {
      const calls: [string, object][] = [
        ["b.fee", { id: await b.invoice(), fee: 20 }],
        ["b.remove", { id: await b.invoice() }],
        ["b.archive", { id: await b.invoice() }],
        ["b.credit", { customer: 1, amount: 77 }],
      ];
      for (const [name, args] of calls) {
        const applied = await b.commit(name, args);
        await expectRepeat(name, args, applied);
        await b.approve(await b.revert(applied));
        await expectNew(name, args);
      }
    });

    test("not once other rows match its set", async () => {
      await b.invoice({ status: "'late'" });
      await expectRepeat("b.waive_all", {}, await expectNew("b.waive_all", {}));
      await b.invoice({ status: "'late'" });
      const applied = await b.approve(await expectNew("b.waive_all", {}));
      expect(applied.changes).toHaveLength(2);
      await expectRepeat("b.waive_all", {}, applied);
      await b.invoice({ status: "'late'" });
      expect((await b.approve(await expectNew("b.waive_all", {}))).changes).toHaveLength(1);
      await b.sql("delete from invoices where status = 'waived'");
    });

    test("not when it is stale, unless the call has its idempotency key", async () => {
      const args = { id: await b.invoice(), fee: 1 };
      const keyed = () => b.propose("b.fee", args, agent(), `key ${args.id}`);
      const { proposal_id } = await keyed();
      await expectNew("b.fee", args);
      await b.change(args.id, "version = version + 1");
      await expectNew("b.fee", args);
      expect(await keyed()).toMatchObject({ proposal_id, repeat: true });
    });

    test("when its own commit changes the row during the call", async () => {
      const args = { id: await b.invoice(), by: 11 };
      const proposal = await b.propose("b.discount", args);
      b.traffic.intercept = async (request, run) => {
        if (request.database === "read") {
          b.reconnect();
          await b.approve(proposal);
        }
        return run();
      };
      await expectRepeat("b.discount", args, proposal);
    });

    test("by the same rules when the budget has no room for a new one", async () => {
      const args = { id: await b.invoice(), fee: 20 };
      const request = {
        capability: "b.fee",
        arguments: args,
        evidenceId: "ev_1",
        repeatOnly: true,
      };
      await b.commit("b.fee", args);
      expect((await submitProposal(b.services, agent(), request)).repeat).toBe(true);
      await b.change(args.id, "fee = 30");
      expect(await codeOf(submitProposal(b.services, agent(), request))).toBe("BUDGET_EXHAUSTED");
    });
  });
}
