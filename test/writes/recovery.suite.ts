import { afterEach, describe, expect, test } from "vitest";
import type { Billing } from "./billing.ts";
import { ADMIN, codeOf, DANA, person } from "./desk.ts";

export function recoverySuite(b: Billing) {
  describe("exactly once", () => {
    afterEach(() => {
      b.reconnect();
      b.env.AMBIT_RECEIPTS = "auto";
    });

    async function approveWith(fault: () => void) {
      const id = await b.invoice();
      const proposal = await b.propose("b.fee", { id, fee: 0 });
      fault();
      const answer = await b.approve(proposal).catch(() => undefined);
      b.reconnect();
      return { id, proposal, answer, input: { id: proposal.proposal_id } };
    }

    async function cronAfter(seconds: number) {
      b.wait(seconds);
      await b.cron();
    }

    test("20 approvals at once make one commit", async () => {
      const id = await b.invoice();
      const proposal = await b.propose("b.fee", { id, fee: 0 });
      const people = Array.from({ length: 20 }, (_, n) => person(`reviewer ${n % 10}`));
      const codes = await Promise.all(people.map((who) => codeOf(b.approve(proposal, who))));
      expect(new Set(codes)).toEqual(new Set(["ok", "CONFLICT"]));
      const replay = await b.as(ADMIN, "replayProposal", { id: proposal.proposal_id });
      expect(replay).toMatchObject({ state: "applied", attempts: 1, approvals: { have: 1 } });
      expect(await b.read(id)).toEqual(["0.00", "2"]);
    });

    test("a lost reply is unknown until the receipt is found", async () => {
      const { id, proposal, answer } = await approveWith(() => b.loseCommit("reply"));
      expect(answer).toMatchObject({ state: "unknown", source_changed: null });
      await cronAfter(10);
      expect((await b.status(proposal)).state).toBe("applied");
      expect(await b.read(id)).toEqual(["0.00", "2"]);
    });

    test("if the Worker dies after the commit, a retry returns the same receipt", async () => {
      const { id, input, proposal } = await approveWith(() => {
        let hasWritten = false;
        b.traffic.intercept = (request, run) => {
          hasWritten ||= request.database === "write" && /update /.test(request.statements.join());
          return hasWritten && request.database === "ledger" ? Promise.reject() : run();
        };
      });
      expect((await b.status(proposal)).state).toBe("applying");
      const { receipt } = await b.as(DANA, "applyProposal", input);
      expect(receipt?.authority).toBe("source");
      expect((await b.as(DANA, "applyProposal", input)).receipt).toEqual(receipt);
      expect(await b.read(id)).toEqual(["0.00", "2"]);
    });

    test("a claim whose Worker died is taken over when its lease runs out", async () => {
      const { id, proposal } = await approveWith(() =>
        b.traffic.dropNext("reply", ({ statements }) =>
          /^with "moved".*"lease_until"/.test(statements.join()),
        ),
      );
      await cronAfter(30);
      expect((await b.status(proposal)).state).toBe("applying");
      await cronAfter(31);
      expect(await b.read(id)).toEqual(["0.00", "2"]);
    });

    test("a source that cannot be reached costs no approval, and is tried with backoff", async () => {
      const cutOff = () => {
        b.traffic.intercept = (request, run) =>
          request.database === "write" ? Promise.reject() : run();
      };
      const { id, input, answer } = await approveWith(cutOff);
      expect(answer).toMatchObject({ state: "approved", source_changed: false });
      cutOff();
      await cronAfter(6);
      await cronAfter(6);
      b.reconnect();
      expect((await b.as(ADMIN, "replayProposal", input)).attempts).toBe(2);
      await cronAfter(6);
      expect(await b.read(id)).toEqual(["0.00", "2"]);
    });

    test("with ledger receipts a lost reply waits for a person, who sees the row", async () => {
      b.env.AMBIT_RECEIPTS = "ledger";
      const { id, input, proposal } = await approveWith(() => b.loseCommit("reply"));
      const finding = { ...input, reason: "I looked." };
      expect(await codeOf(b.as(DANA, "reconcileProposal", { ...finding, outcome: "failed" }))).toBe(
        "CONFLICT",
      );
      await cronAfter(4000);
      await b.as(DANA, "applyProposal", input).catch(() => {});
      expect(await b.as(DANA, "getProposal", input)).toMatchObject({
        state: "unknown",
        waits_for_me: true,
        present: [{ id, fee: "0.00", version: 2 }],
      });
      const settled = await b.as(DANA, "reconcileProposal", { ...finding, outcome: "applied" });
      expect(settled.receipt?.authority).toBe("reconciled");
      expect(await b.receiptsOf(proposal)).toBe(0);
    });

    test("ledger receipts leave nothing in the source, and still allow a revert", async () => {
      b.env.AMBIT_RECEIPTS = "ledger";
      const id = await b.invoice();
      const applied = await b.commit("b.fee", { id, fee: 1 });
      await b.approve(await b.revert(applied));
      expect([await b.receiptsOf(applied), await b.read(id)]).toEqual([0, ["55.00", "3"]]);
    });

    test("a person cannot overrule the source's receipt", async () => {
      const { input } = await approveWith(() => b.loseCommit("reply"));
      const settled = await b.as(DANA, "reconcileProposal", {
        ...input,
        outcome: "failed",
        reason: "A guess.",
      });
      expect(settled).toMatchObject({ state: "applied", receipt: { authority: "source" } });
    });

    test.each([
      ["is sent again", "fee = fee", "applied"],
      ["conflicts, once it can no longer arrive", "version = 5", "conflict"],
    ])("a commit that never arrived %s", async (_what, assignment, state) => {
      const { id, proposal, answer } = await approveWith(() => b.loseCommit("request"));
      expect(answer?.state).toBe("unknown");
      await b.change(id, assignment);
      await cronAfter(10);
      expect((await b.status(proposal)).state).toBe(state === "applied" ? state : "unknown");
      await cronAfter(60);
      expect((await b.status(proposal)).state).toBe(state);
    });
  });
}
