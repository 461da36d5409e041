import * as z from "zod";
import { Id } from "../../auth/caller.ts";
import { Drift } from "../../contract/lock.ts";
import { ENDPOINT_PARAMETER, parseUrl } from "../../database/address.ts";
import type { Operations } from "./operation.ts";

const OfTenant = z.strictObject({ tenant: Id });
const Urls = z.record(z.string(), z.string().trim().min(1).max(4000));

export const TenantView = z.object({
  tenant: z.string(),
  schema: z.string().nullable(),
  places: z
    .array(
      z.object({
        source: z.string(),
        kind: z.enum(["schema", "database", "credential"]),
        state: z
          .enum(["ready", "drifted", "stopped", "missing", "unchecked"])
          .describe("`unchecked`: the active contract is newer than the last check"),
        writes: z.boolean().describe("It has a write URL, or shares the source's"),
        problem: z.string().optional(),
        drift: z.array(Drift),
      }),
    )
    .describe("One for each source that the active contract has PER TENANT. No URL is ever shown"),
  set_by: z.string(),
  set_at: z.string(),
  checked_at: z.string(),
});
export type TenantView = z.infer<typeof TenantView>;

export const tenantOperations = {
  listTenants: {
    method: "GET",
    path: "/tenants",
    summary: "The tenants that have a place of their own, by id, as last checked.",
    access: "admin",
    right: "tenants",
    input: z.object({
      cursor: Id.optional(),
      limit: z.coerce.number().int().min(1).max(1000).default(200),
    }),
    output: z.object({ tenants: z.array(TenantView), cursor: z.string().optional() }),
  },
  getTenant: {
    method: "GET",
    path: "/tenants/:tenant",
    summary: "One tenant, with its places compared with the lock afresh.",
    access: "admin",
    right: "tenants",
    input: OfTenant,
    output: TenantView,
  },
  setTenant: {
    method: "POST",
    path: "/tenants/:tenant",
    summary: "Say where a tenant's calls go. What is left out stays as it is.",
    access: "admin",
    right: "tenants",
    confirm: true,
    redact: ({ sources, write_sources, ...rest }) => ({
      ...rest,
      ...withoutSecrets("sources", sources),
      ...withoutSecrets("write_sources", write_sources),
    }),
    input: OfTenant.extend({
      schema: z.string().trim().pipe(Id).optional(),
      sources: Urls.default({}).describe("A read URL by the name of its source"),
      write_sources: Urls.default({}),
    }),
    output: TenantView,
  },
  removeTenant: {
    method: "POST",
    path: "/tenants/:tenant/remove",
    summary: "Forget a tenant's places, so that its calls are refused. No data is deleted.",
    access: "admin",
    right: "tenants",
    input: OfTenant,
    output: z.object({ tenant: z.string() }),
  },
} satisfies Operations;

/** Enough to tell where a tenant would go, which is what its person is asked to confirm. */
function withoutSecrets(key: string, urls: unknown): Record<string, string[]> {
  const shown = Object.values(Urls.parse(urls)).map((text) => {
    const url = parseUrl(text);
    // With a bare / or # in a password, the start of that password is read as the host and port.
    if (!url?.username || `${url.pathname}${url.search}${url.hash}`.includes("@")) return "a URL";
    const endpoint = parseUrl(url.searchParams.get(ENDPOINT_PARAMETER) ?? "");
    return `${url.host}${url.pathname}${endpoint ? ` through ${endpoint.host}` : ""}`;
  });
  return shown.length > 0 ? { [key]: shown } : {};
}
