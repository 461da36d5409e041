import * as z from "zod";
import { Id, SCOPES } from "../../auth/caller.ts";
import { OAUTH_SCOPE } from "../../base/oauth-scope.ts";
import type { Operations } from "./operation.ts";
import { Name } from "./people.ts";

const OfKey = z.strictObject({ id: Id });
const Days = z.int().min(1).max(3650).optional();

export const KeyScope = Id.regex(OAUTH_SCOPE, "Expected one OAuth scope").refine(
  (scope) => !/^ambit\./i.test(scope) || SCOPES.some((own) => own === scope),
  `Ambit's own scopes are ${SCOPES.join(" and ")}`,
);

export const KeyView = z.object({
  id: z.string(),
  name: z.string(),
  kind: z.enum(["agent", "pipeline"]),
  tenant: z.string().nullable(),
  principal: z.string().nullable(),
  scopes: z.array(z.string()),
  claims: z.record(z.string(), z.string()),
  owner: z.string(),
  state: z.enum(["active", "paused", "revoked", "expired"]),
  stopped_because: z
    .string()
    .optional()
    .describe("The loss of access that paused or revoked it, if one did"),
  created_at: z.string(),
  expires_at: z.string().nullable(),
});
export type KeyView = z.infer<typeof KeyView>;

const NewKey = KeyView.extend({ secret: z.string().describe("Shown this once") });

export const keyOperations = {
  listKeys: {
    method: "GET",
    path: "/keys",
    summary: "Every key, newest first, without its secret.",
    access: "admin",
    input: z.object({}),
    output: z.object({ keys: z.array(KeyView) }),
  },
  createKey: {
    method: "POST",
    path: "/keys",
    summary: "Make an API key for an agent, fixed to one tenant, principal and set of scopes.",
    access: "admin",
    confirm: true,
    input: z.strictObject({
      tenant: Id,
      principal: Id,
      name: Name.optional(),
      scopes: z
        .array(KeyScope)
        .min(1)
        .max(50)
        .default([...SCOPES])
        .describe("Ambit's own, and any that the contract names with REQUIRE SCOPE"),
      claims: z
        .record(Id, Id)
        .default({})
        .describe("Further claims, for a context that binds them"),
      owner: Id.optional().describe("By default the principal's person, or else the key's maker"),
      expires_in_days: Days,
    }),
    output: NewKey,
  },
  createPipelineKey: {
    method: "POST",
    path: "/keys/pipeline",
    summary: "Make a key that may only push and activate contracts. Only the console can.",
    access: "admin",
    input: z.strictObject({ name: Name, expires_in_days: Days }),
    output: NewKey,
  },
  pauseKey: {
    method: "POST",
    path: "/keys/:id/pause",
    summary: "Stop a key until it is resumed.",
    access: "admin",
    input: OfKey,
    output: KeyView,
  },
  resumeKey: {
    method: "POST",
    path: "/keys/:id/resume",
    summary: "Let a paused key work again.",
    access: "admin",
    confirm: true,
    input: OfKey,
    output: KeyView,
  },
  revokeKey: {
    method: "POST",
    path: "/keys/:id/revoke",
    summary: "Stop a key for good.",
    access: "admin",
    input: OfKey,
    output: KeyView,
  },
} satisfies Operations;
