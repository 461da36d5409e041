import * as z from "zod";
import { isSecureUrl } from "../../../shared/auth/urls.ts";
import { parseVariable } from "../../../shared/auth/variable.ts";
import type { Env } from "../base/services.ts";

/** `AMBIT_OIDC`: the OpenID Connect provider where people sign in. */
const Provider = z.strictObject({
  issuer: z.string().refine(isSecureUrl, "Expected an https URL"),
  client_id: z.string().min(1),
  /** For the sign-in button. */
  name: z.string().default("single sign-on"),
  client_auth: z.enum(["client_secret_post", "client_secret_basic"]).default("client_secret_post"),
  scope: z.string().default("openid email profile"),
  subject_claim: z.string().default("sub"),
  email_verified_claim: z.string().default("email_verified"),
  /** With this, whoever has the claim may sign in without being registered. */
  tenant_claim: z.string().optional(),
  roles_claim: z.string().default("roles"),
  principal_claim: z.string().default("sub"),
  /** The only tenants that its claims may name. */
  tenants: z.array(z.string()).optional(),
});
export type Provider = z.infer<typeof Provider>;

export function providerOf(env: Env): Provider | undefined {
  return env.AMBIT_OIDC ? parseVariable("AMBIT_OIDC", Provider, env.AMBIT_OIDC) : undefined;
}
