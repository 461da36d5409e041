import * as z from "zod";
import { Value, ValueType } from "../base/value.ts";

/** What every read returns: a plan, a lookup or a saved plan. */
export const Answer = z.object({
  ok: z.literal(true),
  columns: z.array(z.object({ name: z.string(), type: ValueType, unit: z.string().optional() })),
  rows: z.array(z.array(Value)),
  more: z.boolean(),
  cursor: z.string().optional(),
  withheld: z.object({ groups: z.number() }).optional(),
  as_of: z.string().optional(),
  notes: z.array(z.string()).optional(),
  view_url: z.string().optional(),
  evidence_id: z.string(),
});
export type Answer = z.infer<typeof Answer>;
