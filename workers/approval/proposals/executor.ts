import { isSecureUrl } from "../../../shared/auth/urls.ts";
import { assert } from "../../../shared/base/assert.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { readText } from "../../../shared/base/json.ts";
import type { FrozenRequest } from "../../../shared/change/change-set.ts";
import { parseExecutorHeaders } from "../../../shared/change/executor-settings.ts";
import type { Env } from "../base/services.ts";

const TIMEOUT_MS = 20_000;
const MAX_REPLY_BYTES = 1024 * 1024;
/** A shorter value, such as an API's version, would be found in any reply by chance. */
const MIN_SECRET_LENGTH = 6;
const BINDING_URL = "https://handler.invalid/";
const DEFAULT_HEADERS = { accept: "application/json", "user-agent": "Ambit" };

export interface Reply {
  status: number;
  headers: Headers;
  /** Empty if it could not be read. */
  text: string;
  /** Why it could not, as in "was larger than 1 MiB". */
  unread?: string;
}

/** The application, as its settings name it. */
export interface Executor {
  variable: string;
  /** Refuses a request that cannot go as it is. The result sends it, and gives nothing for a lost reply. */
  prepare(request: FrozenRequest): () => Promise<Reply | undefined>;
  /** The text without the secrets of these settings, which a reply may echo. */
  redact(text: string): string;
}

export function executorOf(env: Env, variable: string): Executor {
  const target = env[variable];
  const base = baseUrlOf(variable, target);
  const secret = parseExecutorHeaders(`${variable}_HEADERS`, env[`${variable}_HEADERS`]);
  const spellings = secretSpellings(secret, base, env.AMBIT_HANDLER_SECRET);
  return {
    variable,
    redact: (text) => spellings.reduce((rest, each) => rest.replaceAll(each, "[secret]"), text),
    prepare({ method, path, headers, body }) {
      for (const [name, value] of Object.entries(headers)) {
        if (!Object.hasOwn(secret, name) || secret[name] === value) continue;
        const message = `${variable}_HEADERS sets ${name}, which this request sets too.`;
        refuse("UNAVAILABLE", message, "An operator must take it out.");
      }
      const url = urlOf(base, path);
      const all = new Headers({ ...DEFAULT_HEADERS, ...secret, ...headers });
      // A redirect would carry the change to an address that no operator chose.
      const init = { method, headers: all, body, redirect: "manual" } as const;
      return () =>
        exchange((signal) =>
          isBinding(target)
            ? target.fetch(url, { ...init, signal })
            : fetch(url, { ...init, signal }),
        );
    },
  };
}

function baseUrlOf(variable: string, target: unknown): URL {
  if (isBinding(target)) return new URL(BINDING_URL);
  if (typeof target !== "string" || !isSecureUrl(target)) {
    const message = `${variable} is not an https URL or a service binding.`;
    refuse("UNAVAILABLE", message, "An operator must set it.");
  }
  const url = new URL(target);
  if (url.username || url.password) {
    const next = `An operator must move those to ${variable}_HEADERS.`;
    refuse("UNAVAILABLE", `${variable} holds a user or a password.`, next);
  }
  return url;
}

function isBinding(target: unknown): target is Pick<Fetcher, "fetch"> {
  return typeof Object(target).fetch === "function";
}

/** The setting's own path goes before the request's, and its own query after. */
function urlOf(base: URL, path: string): string {
  if (path === "") return base.href;
  const root = base.origin + base.pathname.replace(/\/+$/, "");
  const query = base.search && (path.includes("?") ? "&" : "?") + base.search.slice(1);
  const { href } = new URL(root + path + query);
  assert(href.startsWith(`${root}/`), "a request beneath its executor's URL");
  return href;
}

/** The time limit holds even for a service binding that ignores its signal. */
async function exchange(
  send: (signal: AbortSignal) => Promise<Response>,
): Promise<Reply | undefined> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const late = new Promise<never>((_resolve, reject) => signal.addEventListener("abort", reject));
  const response = await Promise.race([send(signal), late]).catch(() => undefined);
  if (!response) return undefined;

  const { status, headers } = response;
  const unread = (why: string): Reply => ({ status, headers, text: "", unread: why });
  try {
    const text = await Promise.race([readText(response, MAX_REPLY_BYTES), late]);
    return text === undefined ? unread("was larger than 1 MiB") : { status, headers, text };
  } catch {
    return unread(signal.aborted ? `took more than ${TIMEOUT_MS / 1000} s` : "broke off");
  }
}

/** Each secret whole, encoded and in its parts, longest first: an API may echo only the token of `Bearer token`. */
function secretSpellings(headers: Record<string, string>, base: URL, signingKey = ""): string[] {
  const values = Object.entries(headers)
    .filter(([name]) => !/^(accept|content-type|user-agent)$/.test(name))
    .flatMap(([, value]) => {
      const [, scheme = "", token = value] = /^(bearer|basic|token) +(.+)/i.exec(value) ?? [];
      const login = /^basic$/i.test(scheme) ? Buffer.from(token, "base64").toString() : "";
      return [token, ...login.split(":")];
    });
  const spellings = [...values, ...base.searchParams.values(), signingKey]
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      encodeURIComponent(secret),
      Buffer.from(secret).toString("base64").replace(/=+$/, ""),
      ...(secret.match(/[\w-]{12,}/g) ?? []),
    ]);
  return [...new Set(spellings)].sort((a, b) => b.length - a.length);
}
