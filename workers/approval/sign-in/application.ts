import { errors, type JWTPayload, jwtVerify } from "jose";
import * as z from "zod";
import { MIN_APP_SECRET_LENGTH } from "../../../shared/auth/app-login.ts";
import { Id } from "../../../shared/auth/caller.ts";
import { idAt } from "../../../shared/auth/token.ts";
import { isSecureUrl } from "../../../shared/auth/urls.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { newId } from "../../../shared/base/ids.ts";
import { findAccount } from "../../../shared/ledger/people.ts";
import { type Env, fromNow, MINUTE_MS, type Services } from "../base/services.ts";
import type { AppContext } from "../http/request.ts";
import { clearCookie, readCookie, writeCookie } from "../http/session.ts";
import { type ApplicationUser, admitFromApplication } from "../people/enrol.ts";
import { sealAs, unsealAs } from "../people/sealed.ts";
import { spendOnce } from "../people/throttle.ts";
import { type Departure, refuseStale, signIn, type Visitor } from "./sign-in.ts";

/* Sign-in through the company's own application, which answers a challenge with a signed assertion. */

export const APP_SIGN_IN_PATH = "/sign-in/app";

/** Long enough for a login that sends a mail, or asks for a second factor. */
const ATTEMPT_MS = 15 * MINUTE_MS;
const MAX_LIFETIME_SECONDS = 120;
/** How far the application's clock may run ahead. */
const CLOCK_TOLERANCE_SECONDS = 5;

/** Kept in a cookie, so that only the browser that began a sign-in can finish it. */
const ATTEMPT = {
  purpose: "app-attempt-1",
  schema: z.object({ challenge: z.string(), next: z.string() }),
};

/** PHP writes an empty object as `[]`. */
const Tenants = z.union([z.record(Id, z.array(Id)), z.tuple([]).transform(() => ({}))]).nullish();

export interface Application {
  url: string;
  /** For the sign-in button. */
  name: string;
}

export function applicationOf(env: Env): Application | undefined {
  const url = env.AMBIT_APP_LOGIN_URL?.trim();
  if (!url) return undefined;
  if (!isSecureUrl(url)) refuseSetting("AMBIT_APP_LOGIN_URL must be https, or http on loopback.");
  return { url, name: env.AMBIT_APP_LOGIN_NAME?.trim() || new URL(url).host };
}

export function applicationSecret(env: Env): string {
  // A secret that was piped in often ends in a line break.
  const secret = env.AMBIT_APP_LOGIN_SECRET?.trim() ?? "";
  if (secret.length >= MIN_APP_SECRET_LENGTH) return secret;
  return refuseSetting(
    `AMBIT_APP_LOGIN_SECRET is missing, or shorter than ${MIN_APP_SECRET_LENGTH} characters.`,
  );
}

function refuseSetting(message: string): never {
  return refuse("UNAVAILABLE", message, "Ask the operator to fix it.");
}

/** The application's route, with a new challenge. */
export async function beginAppLogin(
  c: AppContext,
  application: Application,
  { next, isSwitching }: Departure,
): Promise<string> {
  const { services } = c.var;
  // Refuse now, and not after the person has typed their password.
  applicationSecret(c.env);
  const challenge = newId("chl", 32);
  const sealed = await sealAs(
    services,
    ATTEMPT,
    { challenge, next },
    fromNow(services, ATTEMPT_MS),
  );
  writeCookie(c, "app", sealed, ATTEMPT_MS);
  const url = new URL(application.url);
  url.searchParams.set("challenge", challenge);
  if (isSwitching) url.searchParams.set("prompt", "login");
  return url.href;
}

export async function signInWithApplication(c: AppContext, visitor: Visitor): Promise<void> {
  const { services } = c.var;
  const attempt = await unsealAs(services, ATTEMPT, readCookie(c, "app") ?? "");
  visitor.next = attempt?.next;
  const claims = await verifyAssertion(services, c.req.query("assertion"));
  const user = userIn(claims);
  visitor.identity = user.sub;
  if (!attempt || claims.nonce !== attempt.challenge) refuseStale();
  // Clearing the cookie is not enough, since a copy of it would still open.
  if (!(await spendOnce(services, ["challenge", attempt.challenge], ATTEMPT_MS))) refuseStale();
  clearCookie(c, "app");

  const known = await findAccount(services.ledger, user.sub);
  visitor.account = known?.principal === user.sub ? known : undefined;
  visitor.wasVouchedFor = true;
  const { account, claimed } = await admitFromApplication(services, user);
  await signIn(c, account, "application", claimed);
}

async function verifyAssertion(services: Services, assertion = ""): Promise<JWTPayload> {
  const { env } = services;
  const key = new TextEncoder().encode(applicationSecret(env));
  if (assertion === "") refuseAssertion("is missing");
  const { origin } = new URL(env.AMBIT_CONSOLE_URL);
  const { payload } = await jwtVerify(assertion, key, {
    algorithms: ["HS256"],
    audience: [origin, `${origin}/`],
    requiredClaims: ["exp", "nonce"],
    clockTolerance: CLOCK_TOLERANCE_SECONDS,
    currentDate: services.now(),
  }).catch((error) => refuseAssertion(faultOf(error)));

  const secondsLeft = Number(payload.exp) - services.now().getTime() / 1000;
  if (secondsLeft <= 0) refuseAssertion("has expired");
  if (secondsLeft > MAX_LIFETIME_SECONDS + CLOCK_TOLERANCE_SECONDS) {
    refuseAssertion("has an exp more than 2 minutes away");
  }
  return payload;
}

function faultOf(error: unknown): string {
  if (error instanceof errors.JWTExpired) return "has expired";
  if (error instanceof errors.JWTClaimValidationFailed) {
    return `has ${error.reason === "missing" ? "no" : "the wrong"} ${error.claim}`;
  }
  return "is not an HS256 JWT under AMBIT_APP_LOGIN_SECRET";
}

function userIn(claims: JWTPayload): ApplicationUser {
  const sub = idAt(claims, "sub") ?? refuseAssertion("has no usable sub");
  const tenants = Tenants.safeParse(claims.tenants);
  if (!tenants.success) refuseAssertion("has tenants that are not an object of role lists");
  const text = (claim: unknown): string | undefined => z.string().safeParse(claim).data;
  return {
    sub,
    tenants: tenants.data ?? undefined,
    email: text(claims.email),
    name: text(claims.name),
  };
}

function refuseAssertion(fault: string): never {
  return refuse(
    "NOT_ALLOWED",
    `The application's assertion ${fault}.`,
    "Start again. If it lasts, tell the application's operator.",
  );
}
