import * as z from "zod";
import { Id } from "../../auth/caller.ts";
import { Answer } from "../../tools/answer.ts";
import type { Operations } from "./operation.ts";

const PlanArguments = z.record(z.string(), z.unknown());

/** With neither these nor a principal, it holds every role that the contract names. */
const Roles = z.array(Id).max(100).optional();

export const playgroundOperations = {
  explainPlan: {
    method: "POST",
    path: "/plans/explain",
    summary: "A plan's SQL, with placeholders. It runs nothing and spends nothing.",
    access: "admin",
    input: z.object({ plan: PlanArguments, roles: Roles }),
    output: z.object({ source: z.string(), sql: z.string(), words: z.string() }),
  },
  runPlan: {
    method: "POST",
    path: "/plans/run",
    summary: "Run a plan through the MCP endpoint as a tenant, under the administrator's name.",
    access: "admin",
    input: z.object({
      plan: PlanArguments,
      tenant: z.string().min(1),
      /** It brings its own roles. The administrator is still recorded as its owner. */
      principal: z.string().min(1).optional(),
      roles: Roles,
      /** Values for the context's other bindings, by their names. */
      bindings: z
        .record(z.string(), z.union([z.string(), z.int(), z.array(z.union([z.string(), z.int()]))]))
        .optional(),
    }),
    output: Answer,
  },
  protectPlan: {
    method: "POST",
    path: "/plans/protect",
    summary: "Write a plan as a capability, in text to add to the contract. It activates nothing.",
    access: "admin",
    input: z.object({
      plan: PlanArguments,
      name: z.string().min(1),
      description: z.string().optional(),
    }),
    output: z.object({ text: z.string() }),
  },
  openView: {
    method: "GET",
    path: "/views/:id",
    summary: "Run an answer's plan again with its withheld values, for the person who asked.",
    access: "person",
    input: z.object({ id: z.string() }),
    output: Answer.pick({ columns: true, rows: true, more: true, notes: true }).extend({
      tenant: z.string(),
      words: z.string(),
      asked_at: z.string(),
    }),
  },
} satisfies Operations;
