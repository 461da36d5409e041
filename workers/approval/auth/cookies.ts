import { getCookie, setCookie } from "hono/cookie";
import type { AppContext } from "../context.ts";

type Purpose = "session" | "oidc";

export function readCookie(c: AppContext, purpose: Purpose): string | undefined {
  return getCookie(c, cookieOf(c, purpose).name);
}

export function writeCookie(c: AppContext, purpose: Purpose, value: string, ms: number): void {
  const { name, secure } = cookieOf(c, purpose);
  // Lax, so that a reviewer who follows a link from a chat arrives signed in.
  setCookie(c, name, value, { secure, httpOnly: true, sameSite: "Lax", maxAge: ms / 1000 });
}

export function clearCookie(c: AppContext, purpose: Purpose): void {
  writeCookie(c, purpose, "", 0);
}

/** `__Host-` keeps sibling domains from planting one. Browsers share cookies between ports. */
function cookieOf(c: AppContext, purpose: Purpose): { name: string; secure: boolean } {
  const { protocol, port } = new URL(c.env.AMBIT_CONSOLE_URL);
  const secure = protocol === "https:";
  return { name: `${secure ? "__Host-" : ""}ambit_${purpose}${port}`, secure };
}
