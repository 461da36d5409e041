import { describe, expect, test } from "vitest";
import { type Billing, CONTRACT, capability, INVOICE, RESOURCES } from "./billing.ts";
import { CONTEXT } from "./desk.ts";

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
        "ON RESOURCE credits; PROPOSE ACTION add INSERT; PATCH amount = 1; DEDUP KEY tenant_id = TRUSTED TENANT, request = PROPOSAL ID",
        /needs customer_id/,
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

    test("refuses a delete that a cascade would widen", async () => {
      await b.sql(`create table scans (invoice_id bigint,
        foreign key (invoice_id) references invoices (id) on delete cascade)`);
      const refusal = await b.activate(CONTRACT).catch(String);
      await b.sql("drop table scans");
      expect(refusal).toMatch(/a delete on invoices would reach further/);
    });
  });
}
