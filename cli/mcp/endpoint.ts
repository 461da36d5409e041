import { existsSync } from "node:fs";
import type { Command } from "commander";
import { isSecureUrl } from "../../shared/auth/urls.ts";
import { refuse } from "../../shared/base/errors.ts";
import { stateOption } from "../command.ts";
import { WrongUsage } from "../output.ts";
import { runningStack } from "../stack/running.ts";
import { readText } from "../text-file.ts";

export interface Endpoint {
  url: string;
  token: string;
  /** Known on the local stack. A key does not say whose it is. */
  caller?: { tenant: string; principal: string };
}

export interface EndpointOptions {
  state: string;
  tenant?: string;
  principal?: string;
}

export function withEndpointOptions(command: Command): Command {
  return command
    .option("--tenant <id>", "use the local stack, as an agent of this tenant")
    .option(
      "--principal <id>",
      "with --tenant: whom the agent acts for (default: the administrator)",
    )
    .addOption(stateOption());
}

/** The local stack if a tenant is named, and otherwise `AMBIT_URL`. */
export async function findEndpoint(options: EndpointOptions): Promise<Endpoint> {
  const { state, tenant, principal } = options;
  if (tenant === undefined) return remoteEndpoint(options);

  const running = await runningStack(state);
  const { ADMIN_EMAIL } = await import("../stack/people.ts");
  const { admitAgent } = await import("../stack/token.ts");

  const caller = { tenant, principal: principal ?? ADMIN_EMAIL };
  return { url: running.stack.local_mcp_url, token: await admitAgent(running, caller), caller };
}

function remoteEndpoint({ principal }: EndpointOptions): Endpoint {
  const { AMBIT_URL: url, AMBIT_API_KEY: key, AMBIT_API_KEY_FILE: keyFile } = process.env;
  if (principal !== undefined) throw new WrongUsage("--principal goes with --tenant.");
  if (!url) {
    throw new WrongUsage(
      "Set AMBIT_URL and AMBIT_API_KEY, or use the local stack with --tenant (the demo has acme).",
    );
  }
  if (!keyFile) return { url: checkedUrl(url), token: checkedToken(key, "AMBIT_API_KEY") };
  const saved = existsSync(keyFile) ? readText(keyFile) : undefined;
  return { url: checkedUrl(url), token: checkedToken(saved, keyFile) };
}

/** An endpoint's URL, which may be written to a file or printed. An origin stands for its /mcp. */
export function checkedUrl(text: string): string {
  if (!isSecureUrl(text)) {
    throw new WrongUsage("The endpoint's URL must be https, or http on this machine.");
  }
  const { origin, pathname, username, password, search } = new URL(text);
  if (username || password || search) {
    throw new WrongUsage("The endpoint's URL takes no user, password or query.");
  }
  return origin + (pathname.replace(/\/+$/, "") || "/mcp");
}

/** Checked here because `fetch` would refuse it with an error that repeats it. */
export function checkedToken(text: string | undefined, source: string): string {
  const token = text?.trim() ?? "";
  if (/^[\x21-\x7e]+$/.test(token)) return token;
  return refuse(
    "INVALID_ARGUMENTS",
    token ? `${source} holds more than a key.` : `${source} holds no key.`,
    "Put the key there, and nothing else.",
  );
}
