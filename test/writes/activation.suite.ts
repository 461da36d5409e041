import { describe, expect, test } from "vitest";
import { CONTEXT } from "../support/context.ts";
import { type Billing, CONTRACT, capability, INVOICE, RESOURCES } from "./billing.ts";
import { codeOf } from "./desk.ts";

const ON_TABLE = "SOURCE main; TENANT KEY tenant_id; ALLOW READ id";
const UPDATE = `${INVOICE}; PROPOSE ACTION change; CONFLICT GUARD version`;
const MOVE = `ON invoices; ${ON_TABLE}; LOOKUP id BY id; ARG to NUMBER MIN 1 MAX 9
  PROPOSE ACTION move; CONFLICT GUARD version; PATCH customer_id = ARG to`;

export function activationSuite(b: Billing) {
  describe("activation", () => {
    test.each([
      [`${UPDATE}; PATCH note = 'far too long'`, /note would cut/],
      [`${UPDATE}; PATCH fee = NULL`, /fee cannot be NULL/],
      [`${UPDATE}; PATCH note = NOW`, /not a date or a time/],
      [`${UPDATE}; ARG n STRING; PATCH note = ARG n; BOUND note 0..1`, /not a number/],
      [
        "ON RESOURCE invoice_lines; PROPOSE ACTION add INSERT; PATCH quantity = 1; DEDUP KEY id = PROPOSAL ID",
        /needs invoice_id/,
      ],
    ])("refuses %s", async (clauses, message) => {
      await expect(b.activate(RESOURCES + capability("bad", clauses))).rejects.toThrow(message);
    });

    test("refuses a written foreign key that nothing scopes, unless that is acknowledged", async () => {
      await expect(b.activate(CONTEXT + capability("move", MOVE))).rejects.toThrow(
        /points to customers/,
      );
      await b.activate(
        CONTEXT + capability("move", `${MOVE}; REFERENCE customer_id UNSCOPED ACKNOWLEDGED`),
      );
      const { state } = await b.commit("b.move", { id: await b.invoice(), to: 3 });
      await b.activate(CONTRACT);
      expect(state).toBe("applied");
    });

    test("leaves a column with no default to a trigger, and the commit says if there is none", async () => {
      const add = `ON RESOURCE credits; PROPOSE ACTION add INSERT; PATCH amount = 1
        DEDUP KEY tenant_id = TRUSTED TENANT, request = PROPOSAL ID`;
      await b.activate(RESOURCES + capability("add", add));
      const { state, reason } = await b.commit("b.add", {});
      await b.activate(CONTRACT);
      expect([state, reason]).toEqual(["failed", expect.stringContaining("has no default")]);
    });

    test("accepts a cascade, but no delete that it would widen, even one proposed before", async () => {
      const [id, other] = [await b.invoice(), await b.invoice()];
      const earlier = await b.propose("b.remove", { id });
      await b.sql(`create table scans (invoice_id bigint,
        foreign key (invoice_id) references invoices (id) on delete cascade)`);
      await b.activate(CONTRACT);
      const code = await codeOf(b.propose("b.remove", { id: other }));
      const { state } = await b.approve(earlier);
      await b.sql("drop table scans");
      await b.activate(CONTRACT);
      expect([code, state, await b.read(id, "version")]).toEqual(["NOT_ALLOWED", "failed", ["1"]]);
    });
  });
}
