import * as z from "zod";
import { Id } from "../../auth/caller.ts";
import { ProposalState } from "../../tools/proposal.ts";
import type { Operations } from "./operation.ts";

const Side = z.enum(["operator", "tenant"]);

export const AgentStop = z.object({
  tenant: z.string(),
  side: Side.describe("Whose administrator stopped them: the deployment's, or the tenant's own"),
  stopped_by: z.string(),
  stopped_at: z.string(),
});
export type AgentStop = z.infer<typeof AgentStop>;

const Stops = z.object({ stops: z.array(AgentStop) });

const OwnProposal = z.object({
  proposal_id: z.string(),
  state: ProposalState,
  tenant: z.string(),
  action: z.string(),
  question: z.string().optional(),
  rejected_because: z.string().optional(),
  created_at: z.string(),
});

export const agentOperations = {
  listStops: {
    method: "GET",
    path: "/agents/stops",
    summary: "The tenants whose agents are stopped, and who stopped them.",
    access: "person",
    input: z.object({}),
    output: Stops,
  },
  stopAgents: {
    method: "POST",
    path: "/agents/stop",
    summary: "Refuse every read and proposal of a tenant's agents, whatever their credential.",
    access: "tenant_admin",
    input: z.strictObject({ tenant: Id }),
    output: Stops,
  },
  resumeAgents: {
    method: "POST",
    path: "/agents/resume",
    summary: "Lift a stop. It answers with any stop of that tenant that still holds.",
    access: "tenant_admin",
    confirm: true,
    input: z.strictObject({
      tenant: Id,
      side: Side.optional().describe("Whose stop to lift; by default the caller's own side's"),
    }),
    output: Stops,
  },
  listOwnProposals: {
    method: "GET",
    path: "/me/proposals",
    summary: "The latest 50 proposals of the caller's own agents, without their rows.",
    access: "person",
    input: z.object({}),
    output: z.object({ proposals: z.array(OwnProposal) }),
  },
} satisfies Operations;
