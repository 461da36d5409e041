import { SignJWT } from "jose";

/* The application's half of sign-in. It imports only jose, so it runs wherever Web Crypto does. */

export const APP_CALLBACK_PATH = "/sign-in/app/callback";
export const MIN_APP_SECRET_LENGTH = 32;

/** Half of what Ambit allows, so that the two clocks may differ by a minute either way. */
const LIFETIME = "60s";

/** The application's signed-in user. */
export interface AppUser {
  /** The principal: what the members table and your rows call this user. Never one that they can choose. */
  id: string | number | bigint;
  /** Their roles by tenant, such as `{ acme: ["admin"] }`. A members table takes its place. */
  tenants?: Record<string, string[]>;
  email?: string | null;
  name?: string | null;
}

export interface AppLogin {
  /** `AMBIT_CONSOLE_URL`, from your own settings and never from the request. */
  consoleUrl: string;
  /** `AMBIT_APP_LOGIN_SECRET`. */
  secret: string;
  /** The request's `challenge` parameter. Without one, Ambit offers the user a fresh start. */
  challenge: unknown;
  user: AppUser;
}

/**
 * Where to redirect a signed-in user so that Ambit signs them in too. The address is always on
 * `consoleUrl`, whatever the request held. It is a credential for a minute, so do not log it.
 *
 * @example
 * app.get("/ambit/sign-in", requireLogin, async (req, res) => {
 *   const url = await ambitSignInUrl({
 *     consoleUrl: process.env.AMBIT_CONSOLE_URL,
 *     secret: process.env.AMBIT_APP_LOGIN_SECRET,
 *     challenge: req.query.challenge,
 *     user: { id: req.user.id },
 *   });
 *   res.redirect(url);
 * });
 */
export async function ambitSignInUrl(login: AppLogin): Promise<string> {
  const { consoleUrl, challenge, user } = login;
  const secret = login.secret?.trim() ?? "";
  if (secret.length < MIN_APP_SECRET_LENGTH) {
    throw new TypeError(`The secret must be ${MIN_APP_SECRET_LENGTH} characters or more.`);
  }
  // `String(undefined)`, or a rounded number, would sign many users in as one.
  const isExact =
    typeof user.id === "string"
      ? user.id !== ""
      : typeof user.id === "bigint" || Number.isSafeInteger(user.id);
  if (!isExact) throw new TypeError("user.id must be text, a bigint or a safe integer.");

  const url = new URL(APP_CALLBACK_PATH, consoleUrl);
  if (typeof challenge !== "string" || challenge === "") return url.href;
  const { tenants, email, name } = user;
  const assertion = await new SignJWT({ nonce: challenge, tenants, email, name })
    .setProtectedHeader({ alg: "HS256" })
    .setAudience(url.origin)
    .setSubject(String(user.id))
    .setExpirationTime(LIFETIME)
    .sign(new TextEncoder().encode(secret));
  url.searchParams.set("assertion", assertion);
  return url.href;
}
