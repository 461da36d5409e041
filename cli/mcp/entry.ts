import { join, resolve } from "node:path";
import * as z from "zod";
import { attempt } from "../../shared/base/errors.ts";
import { WrongUsage } from "../output.ts";
import { packagePath } from "../paths.ts";
import { runningStack } from "../stack/running.ts";
import { CLIENTS, type McpClient, settingsFolder } from "./clients.ts";
import { checkedUrl, type EndpointOptions } from "./endpoint.ts";

export interface EntryOptions extends EndpointOptions {
  name: string;
  url?: string;
  keyFromEnv?: boolean;
  keyFile?: string;
}

/** Every entry that `install` writes. One with anything more is a person's work. */
export const OwnEntry = z.union([
  z.strictObject({
    type: z.literal("http").optional(),
    url: z.string().regex(/^https?:\/\/[^@?]*\/mcp(\/[\w.]+)?$/),
    headers: z
      .strictObject({ Authorization: z.string().regex(/^Bearer \$\{(env:)?AMBIT_API_KEY\}$/) })
      .optional(),
  }),
  z.strictObject({
    type: z.literal("stdio").optional(),
    command: z.string(),
    args: z.tuple(
      [z.string().endsWith("ambit.js"), z.literal("mcp"), z.literal("stdio")],
      z.string(),
    ),
    env: z
      .strictObject({ AMBIT_URL: z.string(), AMBIT_API_KEY_FILE: z.string().optional() })
      .optional(),
  }),
]);
export type OwnEntry = z.infer<typeof OwnEntry>;

/** The entry for a client, and what the person must still do about a credential. */
export async function entryFor(
  client: McpClient,
  options: EntryOptions,
): Promise<{ entry: OwnEntry; next: string }> {
  const { tenant, principal, state, keyFromEnv } = options;
  if (tenant !== undefined) {
    const who = principal === undefined ? [] : ["--principal", principal];
    const entry = bridge(client, ["--state", resolve(state), "--tenant", tenant, ...who]);
    return { entry, next: "Keep `ambit dev` running." };
  }
  if (principal !== undefined) throw new WrongUsage("--principal goes with --tenant.");

  const url = checkedUrl(options.url ?? (process.env.AMBIT_URL || (await localUrl(state))));
  const keyFile = keyFileFor(client, options);
  const setKey = `Set AMBIT_API_KEY, from \`ambit keys create\`, where ${client.title} starts.`;
  if (keyFile) {
    const entry = bridge(client, [], { AMBIT_URL: url, AMBIT_API_KEY_FILE: keyFile });
    return { entry, next: `Save a key from \`ambit keys create\` in ${keyFile}.` };
  }
  if (!client.http) return { entry: bridge(client, [], { AMBIT_URL: url }), next: setKey };

  const { type, key } = client.http;
  const entry = { ...(type && { type }), url };
  if (!keyFromEnv) return { entry, next: `Sign in when ${client.title} asks.` };
  return { entry: { ...entry, headers: { Authorization: `Bearer ${key}` } }, next: setKey };
}

/** The paths are absolute, since a desktop program starts servers without the shell's PATH. */
function bridge(
  { isTyped }: McpClient,
  more: string[],
  env?: { AMBIT_URL: string; AMBIT_API_KEY_FILE?: string },
): OwnEntry {
  return {
    ...(isTyped && { type: "stdio" }),
    command: process.execPath,
    args: [packagePath("bin/ambit.js"), "mcp", "stdio", ...more],
    ...(env && { env }),
  };
}

/** Claude Desktop passes none of the person's variables on, so its key is always in a file. */
function keyFileFor(client: McpClient, options: EntryOptions): string | undefined {
  if (/^ambit_key_\w{64}$|^eyJ/.test(options.keyFile ?? "")) {
    throw new WrongUsage("--key-file takes the path of a file, not the key itself.");
  }
  if (options.keyFile) return resolve(options.keyFile);
  if (client !== CLIENTS["claude-desktop"]) return undefined;
  if (options.keyFromEnv) throw new WrongUsage("Claude Desktop needs --key-file instead.");
  return join(settingsFolder(), `${options.name}.ambit-key`);
}

async function localUrl(state: string): Promise<string> {
  const running = await attempt(() => runningStack(state));
  if (running.ok) return running.value.stack.mcp_url;
  throw new WrongUsage("Give the endpoint with --url, or start a local one with `ambit dev`.");
}
