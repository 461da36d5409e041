import { DEMO } from "../../examples/billing/demo.ts";
import type { Client } from "../../shared/api/client.ts";
import type { ProposalView } from "../../shared/api/operations/proposal.ts";
import { present } from "../../shared/base/assert.ts";
import { attempt, type ErrorCode, Refusal, unlessRefused } from "../../shared/base/errors.ts";
import { Answer } from "../../shared/tools/answer.ts";
import { ProposalAnswer } from "../../shared/tools/proposal.ts";
import type { Agent } from "../agent.ts";
import { print, printTable } from "../output.ts";
import { printAnswer } from "../print-answer.ts";

const WAIVER = "billing_propose_late_fee_waiver";
const INVOICE = "INV-1001";
const REASON = "First late payment in a year";

export interface Cast {
  agent: Agent;
  /** An agent of another tenant. */
  outsider: Agent;
  /** The person whom `agent` acts for. They hold the approving role too. */
  owner: Client;
  reviewer: Client;
  /** Whether the person approves. */
  decide(): Promise<boolean>;
}

/** The script of `ambit prove`. Each claim is checked against what the Workers answered. */
export class Proof {
  private failures = 0;

  constructor(private readonly cast: Cast) {}

  async run(): Promise<boolean> {
    await this.read();
    await this.beRefused();
    await this.decide(await this.propose());
    await this.repeat();
    print(this.failures === 0 ? "\nEvery check held." : `\nChecks that failed: ${this.failures}.`);
    return this.failures === 0;
  }

  private async read(): Promise<void> {
    print(`\n1. An agent of the tenant ${DEMO.tenant} asks: ${DEMO.question}`);
    const answer = await this.explore(DEMO.plan);
    printAnswer({ ...answer, cursor: undefined });
    this.check("It sent a plan: no SQL, no password and no tenant", answer.rows.length > 0);
  }

  private async beRefused(): Promise<void> {
    const { agent, outsider } = this.cast;
    print("\n2. Agents reach for what is not theirs.");
    const card = await agent.call("explore_data", { from: "customers", select: ["card_token"] });
    this.checkRefused("A card token, which the contract keeps out", card, "UNKNOWN_FIELD");
    const chosen = await agent.call("explore_data", { ...DEMO.plan, tenant_id: "globex" });
    this.checkRefused("Another tenant, named as an argument", chosen, "INVALID_ARGUMENTS");
    const foreign = await outsider.call("billing_inspect_invoice", { invoice_id: INVOICE });
    this.checkRefused(`${INVOICE}, asked for by another tenant`, foreign, "NOT_FOUND");
  }

  private async propose(): Promise<ProposalAnswer> {
    print(`\n3. The agent proposes to waive the late fee on ${INVOICE}.`);
    const proposal = await this.waive(INVOICE, REASON);
    const { before, after } = present(proposal.changes[0], "a changed row");
    const changed = Object.entries(after ?? {}).map(([name, now]) => [name, before?.[name], now]);
    printTable(["field", "before", "after"], changed);
    this.check("The invoice has not changed", (await this.waiverOn(INVOICE)) === null);
    const own = await attempt(() => approve(this.cast.owner, proposal));
    this.checkRefused("An approval by the person who asked", own, "NOT_ALLOWED");
    return proposal;
  }

  private async decide(proposal: ProposalAnswer): Promise<void> {
    const { reviewer, decide } = this.cast;
    if (await decide()) {
      print("\n4. You approve it.");
      const { receipt } = await approve(reviewer, proposal);
      this.check("The invoice has changed", (await this.waiverOn(INVOICE)) === REASON);
      this.check(`It has the receipt ${proposal.proposal_id}`, receipt?.rows_affected === 1);
    } else {
      print("\n4. You reject it.");
      await reviewer.rejectProposal({ id: proposal.proposal_id });
      const late = await attempt(() => approve(reviewer, proposal));
      this.checkRefused("An approval after that", late, "CONFLICT");
      this.check("The invoice has not changed", (await this.waiverOn(INVOICE)) === null);
    }
  }

  private async repeat(): Promise<void> {
    const { agent, reviewer } = this.cast;
    const invoice = await this.anotherOverdueInvoice();
    print(`\n5. Two waivers are proposed for ${invoice}, and the script approves the first.`);
    const first = await this.waive(invoice, "Bank holiday", "key-1");
    const second = await this.waive(invoice, "Wrong address");
    const { receipt } = await approve(reviewer, first);

    const retried = await reviewer.applyProposal({ id: first.proposal_id });
    const isSame = receipt !== undefined && retried.receipt?.applied_at === receipt.applied_at;
    this.check("A retry of the commit returns the first receipt", isSame);
    const again = await this.waive(invoice, "Bank holiday", "key-1");
    this.check("The same key returns the same proposal", again.proposal_id === first.proposal_id);
    const other = { invoice_id: invoice, reason: "Something else", idempotency_key: "key-1" };
    this.checkRefused(
      "That key, reused for another change",
      await agent.call(WAIVER, other),
      "CONFLICT",
    );
    const stale = await approve(reviewer, second);
    this.check("The second waiver is now stale, and ends in conflict", stale.state === "conflict");
    this.check("It overwrote nothing", (await this.waiverOn(invoice)) === "Bank holiday");
  }

  private async anotherOverdueInvoice(): Promise<string> {
    const where = [...DEMO.plan.where, { field: "id", op: "neq", value: INVOICE }];
    const { rows } = await this.explore({ from: "invoices", select: ["id"], where, limit: 1 });
    return String(rows[0]?.[0]);
  }

  private async waiverOn(invoice: string): Promise<unknown> {
    const where = [{ field: "id", op: "eq", value: invoice }];
    const { rows } = await this.explore({ from: "invoices", select: ["waiver_reason"], where });
    return rows[0]?.[0];
  }

  private async explore(plan: Record<string, unknown>): Promise<Answer> {
    return Answer.parse(unlessRefused(await this.cast.agent.call("explore_data", plan)));
  }

  private async waive(invoice: string, reason: string, key?: string): Promise<ProposalAnswer> {
    const args = { invoice_id: invoice, reason, idempotency_key: key };
    return ProposalAnswer.parse(unlessRefused(await this.cast.agent.call(WAIVER, args)));
  }

  private checkRefused(what: string, result: unknown, code: ErrorCode): void {
    const found = Refusal.safeParse(result).data?.code;
    this.check(`${what}: ${found ? `refused with ${found}` : "not refused"}`, found === code);
  }

  private check(claim: string, holds: boolean): void {
    print(`   ${holds ? "ok    " : "FAILED"} ${claim}.`);
    if (!holds) this.failures++;
  }
}

async function approve(person: Client, { proposal_id: id }: ProposalAnswer): Promise<ProposalView> {
  const { digest } = await person.getProposal({ id });
  return person.approveProposal({ id, digest });
}
