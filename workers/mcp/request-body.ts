import * as z from "zod";

export const MAX_REQUEST_BYTES = 1_048_576;

const ToolCallMessage = z.object({
  method: z.literal("tools/call"),
  params: z.object({ name: z.string() }),
});

/** The tools that a message calls. The 2025-03-26 protocol allowed several in a batch. */
export function calledTools(message: unknown): string[] {
  return [message].flat().flatMap((one) => ToolCallMessage.safeParse(one).data?.params.name ?? []);
}
