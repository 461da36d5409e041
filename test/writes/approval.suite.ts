import { eq } from "drizzle-orm";
import { describe, expect, test } from "vitest";
import { events } from "../../shared/ledger/tables/events.ts";
import { decideProposal } from "../../workers/approval/proposals/decide.ts";
import type { Billing } from "./billing.ts";
import { ADMIN, agent, codeOf, DANA, person } from "./desk.ts";

export function approvalSuite(b: Billing) {
  async function pending(name = "b.fee", caller = agent()) {
    const row = await b.invoice();
    const proposal = await b.propose(name, { id: row, fee: 0 }, caller);
    return { row, proposal, id: proposal.proposal_id };
  }

  describe("repeats", () => {
    test("the same call returns its proposal while that is open, and for ten minutes after", async () => {
      const args = { id: await b.invoice(), by: 11 };
      const parallel = await Promise.all(
        Array.from({ length: 5 }, () => b.propose("b.discount", args)),
      );
      const ids = new Set(parallel.map(({ proposal_id }) => proposal_id));
      expect(ids.size).toBe(1);
      const { proposal_id } = await b.commit("b.discount", args);
      expect(await b.propose("b.discount", args)).toMatchObject({ proposal_id, state: "applied" });
      b.wait(601);
      expect((await b.propose("b.discount", args)).state).toBe("pending");
    });

    test("an idempotency key returns its proposal in any state, for those arguments only", async () => {
      const id = await b.invoice();
      const send = (fee: number, caller = agent()) =>
        b.propose("b.fee", { id, fee }, caller, "key");
      const { proposal_id } = await send(1);
      await b.as(DANA, "rejectProposal", { id: proposal_id, reason: "Not agreed." });
      expect(await send(1)).toMatchObject({
        proposal_id,
        state: "rejected",
        reason: "Not agreed.",
      });
      expect(await codeOf(send(2))).toBe("CONFLICT");
      expect((await send(2, agent("acme", "other"))).state).toBe("pending");
    });
  });

  describe("approval", () => {
    test("to anyone without the role in that tenant, a proposal is like none", async () => {
      const { id, proposal } = await pending();
      const input = { digest: "", outcome: "failed", reason: "x" } as const;
      const verbs = [
        "get",
        "approve",
        "reject",
        "apply",
        "cancel",
        "revert",
        "reconcile",
        "replay",
      ] as const;
      for (const outsider of [person("clerk", ["clerk"]), person("gil", ["lead"], "ACME")]) {
        for (const verb of verbs) {
          const ask = (id: string) =>
            b.as(outsider, `${verb}Proposal`, { ...input, id }).catch(String);
          expect(await ask(id)).toEqual(await ask("pr_none"));
        }
        expect((await b.as(outsider, "listProposals", {})).proposals).toEqual([]);
      }
      expect(await codeOf(b.status(proposal, agent("globex")))).toBe("NOT_FOUND");
      expect(await codeOf(b.status(proposal, agent("acme", "other")))).toBe("NOT_FOUND");
    });

    test("neither an administrator, the proposer nor a wrong digest can approve", async () => {
      const { id, proposal } = await pending();
      expect(await codeOf(b.approve(proposal, ADMIN))).toBe("NOT_ALLOWED");
      expect(await codeOf(b.approve(proposal, person("agent")))).toBe("NOT_ALLOWED");
      expect(await codeOf(b.as(DANA, "approveProposal", { id, digest: "sha256:0" }))).toBe(
        "CONFLICT",
      );
      expect(await codeOf(b.as(DANA, "applyProposal", { id }))).toBe("CONFLICT");
      expect((await b.status(proposal)).approvals.have).toBe(0);
      expect((await b.approve((await pending("b.own")).proposal, person("agent"))).state).toBe(
        "applied",
      );
    });

    test("nor can someone whom an outside token names, though they never used its issuer", async () => {
      const outside = { ...agent("acme", "auth0|7"), issuedByAmbit: false };
      const claims = { ...outside.claims, email: "Dana@Example.com" };
      const { proposal } = await pending(undefined, { ...outside, claims });
      const dana = { ...DANA, email: "dana@example.com" };
      expect(await codeOf(b.approve(proposal, dana))).toBe("NOT_ALLOWED");
      expect((await b.approve(proposal, person("eve"))).state).toBe("applied");
    });

    test("a quorum needs distinct people, and one rejection is final", async () => {
      const { proposal } = await pending("b.quorum");
      expect((await b.approve(proposal)).approvals).toEqual({ have: 1, need: 2 });
      expect(await codeOf(b.approve(proposal))).toBe("CONFLICT");
      expect((await b.approve(proposal, person("eve"))).state).toBe("applied");

      const other = await pending("b.quorum");
      await b.approve(other.proposal);
      await b.as(person("eve"), "rejectProposal", { id: other.id });
      expect(await codeOf(b.approve(other.proposal, person("fay")))).toBe("CONFLICT");
      expect(await b.read(other.row)).toEqual(["55.00", "1"]);
    });

    test("a link decides once, and speaks for the administrator who made it", async () => {
      const { id, proposal } = await pending("b.quorum");
      const { digest } = await b.show(proposal);
      const use = (
        who: string,
        linkId: string,
        madeBy: string,
        decision: "approve" | "reject" = "approve",
      ) =>
        codeOf(
          decideProposal(b.services, person(who), {
            id,
            digest,
            decision,
            link: { id: linkId, madeBy },
          }),
        );
      expect(await use("dana", "l0", "agent")).toBe("NOT_ALLOWED");
      expect(await use("dana", "l1", "root")).toBe("ok");
      expect(await use("dana", "l1", "root", "reject")).toBe("CONFLICT");
      expect(await use("eve", "l2", "root")).toBe("NOT_ALLOWED");
      expect(await codeOf(b.approve(proposal, person("root")))).toBe("NOT_ALLOWED");
      expect(await use("eve", "l3", "second admin")).toBe("ok");
      expect((await b.status(proposal)).state).toBe("applied");
    });

    test("a workflow's role is needed as well", async () => {
      const { proposal } = await pending("b.audited");
      expect(await codeOf(b.approve(proposal))).toBe("NOT_ALLOWED");
      expect((await b.approve(proposal, person("eve", ["lead", "auditor"]))).state).toBe("applied");
    });

    test("an apply role makes applying a step of its own", async () => {
      const { id, row, proposal } = await pending("b.staged");
      const operator = person("otto", ["operator"]);
      await b.approve(proposal);
      await b.cron();
      expect(await codeOf(b.as(DANA, "applyProposal", { id }))).toBe("NOT_ALLOWED");
      const { proposals } = await b.as(operator, "listProposals", { waiting_for: "me" });
      expect(proposals).toMatchObject([
        { proposal_id: id, state: "approved", may: ["apply", "cancel"] },
      ]);
      await b.as(operator, "applyProposal", { id });
      expect(await b.read(row)).toEqual(["0.00", "2"]);
    });

    test("what is canceled or expired cannot be applied, even before the cron handler runs", async () => {
      const [canceled, expired] = [await pending("b.staged"), await pending("b.staged")];
      for (const { proposal } of [canceled, expired]) await b.approve(proposal);
      await b.as(DANA, "cancelProposal", { id: canceled.id });
      b.wait(3601);
      for (const { id } of [canceled, expired]) {
        expect(await codeOf(b.as(person("otto", ["operator"]), "applyProposal", { id }))).toBe(
          "CONFLICT",
        );
      }
      const listed = await b.as(DANA, "listProposals", {
        state: "expired",
        capability: "b.staged",
      });
      expect(listed.proposals.map(({ proposal_id }) => proposal_id)).toEqual([expired.id]);
      await b.cron();
      expect((await b.show(expired.proposal)).steps.at(-1)?.action).toBe("expired");
    });

    test("WRITEBACK NONE ends at approved, and says that the source is unchanged", async () => {
      const { id, row, proposal } = await pending("b.advice");
      await b.approve(proposal);
      expect(await codeOf(b.as(DANA, "applyProposal", { id }))).toBe("NOT_ALLOWED");
      expect(await b.status(proposal)).toMatchObject({
        state: "approved",
        source_changed: false,
        reason: expect.stringContaining("unchanged"),
      });
      expect(await b.read(row)).toEqual(["55.00", "1"]);
    });

    test("each move has one event, and a replay asks no source", async () => {
      const { id, proposal } = await pending();
      await b.approve(proposal);
      const trail = await b.ledger
        .select()
        .from(events)
        .where(eq(events.subject, id))
        .orderBy(events.sequence);
      expect(trail.map(({ event }) => event.kind)).toEqual(
        ["proposed", "approved", "attempted", "applied"].map((step) => `proposal.${step}`),
      );
      b.traffic.requests = [];
      const replay = await b.as(DANA, "replayProposal", { id });
      expect(replay).toMatchObject({ contract_digest: b.digest, evidence_id: "ev_1", attempts: 1 });
      expect(new Set(b.traffic.requests.map(({ database }) => database))).toEqual(
        new Set(["ledger"]),
      );
    });

    test("pages of a list neither repeat nor skip", async () => {
      const all = await b.as(DANA, "listProposals", { limit: 6 });
      const first = await b.as(DANA, "listProposals", { limit: 3 });
      const second = await b.as(DANA, "listProposals", { limit: 3, cursor: first.cursor });
      expect([...first.proposals, ...second.proposals]).toEqual(all.proposals);
    });
  });
}
