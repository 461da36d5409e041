import { beforeEach, describe, expect, test } from "vitest";
import type { Billing } from "./billing.ts";
import { DANA } from "./desk.ts";

const DAY_SECONDS = 86_400;

export function policySuite(b: Billing) {
  describe("policy", () => {
    beforeEach(() => {
      const secondsIntoDay = (b.services.now().getTime() / 1000) % DAY_SECONDS;
      b.wait(DAY_SECONDS - secondsIntoDay + 1);
      b.env.AMBIT_AUTO_APPLY = `sha256:other, ${b.digest}`;
    });
    const discount = async (by: number, id?: number) =>
      b.propose("b.discount", { id: id ?? (await b.invoice()), by });

    test("a change within the policy is applied with no person; any other waits, with the reason", async () => {
      const id = await b.invoice();
      expect(await discount(10, id)).toMatchObject({ state: "applied", approvals: { have: 1 } });
      expect(await b.read(id)).toEqual(["45.00", "2"]);
      for (const by of [10.01, -1]) {
        expect(await discount(by)).toMatchObject({
          state: "pending",
          reason: expect.stringMatching(/0 to 10/),
        });
      }
    });

    test("parallel calls spend a day's total exactly", async () => {
      const first = await b.invoice({}, 12);
      const answers = await Promise.all(
        Array.from({ length: 12 }, (_, n) => discount(5, first + n)),
      );
      expect(answers.filter(({ state }) => state === "applied")).toHaveLength(5);
      expect(answers.filter(({ state }) => state === "pending")).toHaveLength(7);
    });

    test("a refusal by one limit spends nothing of another", async () => {
      const id = await b.invoice();
      const states = [];
      for (const by of [1, 4, 9]) states.push((await discount(by, id)).state);
      for (const by of [10, 10, 1]) states.push((await discount(by)).state);
      expect(states).toEqual(["applied", "applied", "pending", "applied", "applied", "pending"]);
    });

    test("an insert's object is the row that it links to", async () => {
      const credit = async (customer: number, amount: number) =>
        (await b.propose("b.small_credit", { customer, amount })).state;
      expect([await credit(1, 5), await credit(1, 6), await credit(2, 5)]).toEqual([
        "approved",
        "pending",
        "approved",
      ]);
    });

    test("without both opt-ins, a policy approval waits for a person to apply it", async () => {
      const unsupervised = await b.propose("b.small_credit", { customer: 1, amount: 7 });
      b.env.AMBIT_AUTO_APPLY = "sha256:other";
      const unlisted = await discount(1);
      b.wait(120);
      await b.cron();
      for (const proposal of [unsupervised, unlisted]) {
        expect((await b.status(proposal)).state).toBe("approved");
        expect((await b.as(DANA, "applyProposal", { id: proposal.proposal_id })).state).toBe(
          "applied",
        );
      }
    });
  });
}
