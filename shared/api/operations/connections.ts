import * as z from "zod";
import { Id } from "../../auth/caller.ts";
import type { Operations } from "./operation.ts";

const Connection = z.object({
  id: z.string(),
  client: z.string(),
  person: z.string(),
  tenant: z.string(),
  scopes: z.array(z.string()),
  created_at: z.string(),
  expires_at: z.string(),
});

export const connectionOperations = {
  listConnections: {
    method: "GET",
    path: "/connections",
    summary:
      "The OAuth clients that the caller has allowed. An administrator sees everyone's, and a tenant's those of that tenant.",
    access: "person",
    input: z.object({}),
    output: z.object({ connections: z.array(Connection) }),
  },
  revokeConnection: {
    method: "POST",
    path: "/connections/:id/revoke",
    summary: "End a connection and its tokens.",
    access: "person",
    input: z.strictObject({ id: Id }),
    output: z.object({}),
  },
} satisfies Operations;
