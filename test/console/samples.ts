import type { ProposalView } from "../../shared/api/operations/proposal.ts";
import { contractOf } from "../../shared/contract/compiler/compile.ts";
import type { Column, Lock } from "../../shared/contract/lock.ts";
import { buildModel } from "../../shared/contract/model.ts";

/** A pending waiver of one late fee, as a reviewer who may decide it sees it. */
export function sampleProposal(changed: Partial<ProposalView> = {}): ProposalView {
  const at = "2026-03-31T09:00:00.000Z";
  return {
    ok: true,
    proposal_id: "pr_1",
    digest: `sha256:${"ab".repeat(32)}`,
    state: "pending",
    source_changed: false,
    tenant: "acme",
    capability: "billing.propose_waiver",
    action: "waive_late_fee",
    operation: "update",
    table: "invoices",
    row_count: 1,
    requested_by: "agent",
    created_at: at,
    expires_at: at,
    review_url: "https://ambit.example/r/pr_1",
    approvals: { have: 0, need: 1 },
    roles: ["lead"],
    writeback: "sql",
    may: ["approve", "reject"],
    waits_for_me: true,
    columns: [{ name: "fee", type: "decimal", label: "Late fee", unit: "USD" }],
    changes: [
      {
        key: { id: 7 },
        before: { fee: "55.00" },
        after: { fee: "0.00" },
      },
    ],
    fields: [{ due: "2026-03-01" }],
    remarks: {},
    totals: [],
    steps: [{ at, action: "proposed", state: "pending" }],
    ...changed,
  };
}

/** Resources `r0`, `r1`, ... in one boundary, where `targets[i]` lists those that `ri` refers to. */
export function sampleBoundary(targets: number[][]) {
  const resources = targets.map(
    (links, index) => `
      CREATE RESOURCE r${index} IN shop
        ON r${index}
        PRIMARY KEY id
        TENANT KEY tenant_id
        ALLOW READ id
        ${links.map((to, at) => `RELATIONSHIP link${at} ON link${at}_id REFERENCES r${to}`).join("\n")}
      END`,
  );
  const contract = contractOf(`
    CREATE AGENT CONTEXT app
      BIND tenant_id FROM HTTP_CLAIM tenant_id
      BIND principal FROM HTTP_CLAIM sub
    END
    CREATE BOUNDARY shop
      USING CONTEXT app
      SOURCE main
    END
    ${resources.join("\n")}`);
  const id = { name: "id", type: "integer", native: "integer", nullable: false } as Column;
  const tables = targets.map((_, index) => ({
    schema: "public",
    name: `r${index}`,
    kind: "table",
    columns: [id],
  }));
  const lock = { sources: [{ name: "main", engine: "postgres", defaultSchema: "public", tables }] };
  const model = buildModel(contract, lock as Lock);
  return { model, boundary: model.boundaries.get("shop") };
}

/** What a reader sees of some markup. */
export function visibleText(markup: unknown): string {
  return String(markup)
    .replace(/<\/(td|th|dt|dd|p|li|h\d)>/g, " ")
    .replace(/<[^>]*>/g, "")
    .replace(/ +/g, " ")
    .trim();
}
