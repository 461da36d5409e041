import * as z from "zod";
import type { Operations } from "./operation.ts";

export const noticeOperations = {
  getNotices: {
    method: "GET",
    path: "/notices",
    summary: "Whether the caller takes notices by mail, and at which address.",
    access: "person",
    input: z.object({}),
    output: z.object({ on: z.boolean(), email: z.string().optional(), sends_mail: z.boolean() }),
  },
  setNotices: {
    method: "POST",
    path: "/notices",
    summary: "Turn the caller's own notices by mail on or off.",
    access: "person",
    input: z.strictObject({ on: z.boolean() }),
    output: z.object({}),
  },
} satisfies Operations;
