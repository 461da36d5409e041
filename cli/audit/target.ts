import { statSync } from "node:fs";
import { basename } from "node:path";
import { isSecureUrl } from "../../shared/auth/urls.ts";
import { Refused, refuse } from "../../shared/base/errors.ts";
import { parseJson } from "../../shared/base/json.ts";
import { type Agent, agentOn, connectAgent, ToolsPage } from "../agent.ts";
import { checkedToken } from "../mcp/endpoint.ts";
import { note, safeText, WrongUsage } from "../output.ts";
import { readText } from "../text-file.ts";

const MAX_FILE_BYTES = 20_000_000;
const KEPT_STDERR_LENGTH = 2000;
const TARGETS = "Name a JSON file with the result of tools/list, a URL, or stdio:COMMAND.";

export interface ToolList {
  /** The target, without the parts that may hold a secret. */
  name: string;
  tools: unknown[];
}

export async function readTarget(target: string, bearerEnv?: string): Promise<ToolList> {
  if (/^https?:\/\//i.test(target)) return fromUrl(target, bearerEnv);
  if (bearerEnv !== undefined) throw new WrongUsage("--bearer-env is for a URL.");
  if (target.startsWith("stdio:")) return fromCommand(target.slice("stdio:".length));
  return { name: target, tools: readToolFile(target) };
}

export function readToolFile(path: string): unknown[] {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found || found.isDirectory()) refuse("NOT_FOUND", `There is no file ${path}.`, TARGETS);
  if (found.size > MAX_FILE_BYTES) refuse("TOO_LARGE", `${path} is over 20 MB.`, TARGETS);

  const json = parseJson(readText(path));
  if (json === undefined) refuse("INVALID_ARGUMENTS", `${path} is not JSON.`, TARGETS);
  if (Array.isArray(json)) return json;
  const page =
    ToolsPage.safeParse(Object(json).result ?? json).data ??
    refuse("INVALID_ARGUMENTS", `${path} holds no list of tools.`, TARGETS);
  if (page.nextCursor) note(`${path} has a nextCursor, so the server has more tools than these.`);
  return page.tools;
}

async function fromUrl(target: string, bearerEnv?: string): Promise<ToolList> {
  if (!URL.canParse(target)) throw new WrongUsage("That is not a valid URL.");
  const { origin, pathname, username, password } = new URL(target);
  if (username || password) throw new WrongUsage("Give the credential with --bearer-env.");

  // Ambit's key goes by itself only to the endpoint that it belongs to.
  const isOwn = target === process.env.AMBIT_URL && process.env.AMBIT_API_KEY;
  const variable = bearerEnv ?? (isOwn ? "AMBIT_API_KEY" : undefined);
  if (variable && !isSecureUrl(target)) {
    throw new WrongUsage("A token is sent only over https, or http on this machine.");
  }
  const source = bearerEnv ? "The variable that --bearer-env names" : "AMBIT_API_KEY";
  const token = variable && checkedToken(process.env[variable], source);
  try {
    return { name: origin + pathname, tools: await toolsOf(await connectAgent(target, token)) };
  } catch (error) {
    if (token || !(error instanceof Refused) || error.refusal.code !== "NOT_ALLOWED") throw error;
    const next = "Put a token in a variable, and name that with --bearer-env.";
    throw new Refused({ ...error.refusal, next });
  }
}

async function fromCommand(line: string): Promise<ToolList> {
  const [command, ...args] = wordsOfCommand(line);
  if (!command) throw new WrongUsage('Put the command after stdio:, as in "stdio:node server.js".');
  const name = `stdio:${basename(command)}`;
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const env = process.env as Record<string, string>;
  const transport = new StdioClientTransport({ command, args, env, stderr: "pipe" });
  let said = "";
  transport.stderr?.on("data", (chunk) => {
    said = `${said}${chunk}`.replace(/(:\/\/[^:/\s]*:)\S+@/g, "$1…@").slice(-KEPT_STDERR_LENGTH);
  });
  try {
    return { name, tools: await toolsOf(await agentOn(transport, name)) };
  } catch (error) {
    for (const text of said.match(/.+/g) ?? []) note(`server | ${safeText(text)}`);
    throw error;
  }
}

/** Splits at spaces outside quotes. No shell runs, and a backslash is part of a Windows path. */
function wordsOfCommand(line: string): string[] {
  const quoted = /"([^"]*)"|'([^']*)'/g;
  if (/["']/.test(line.replace(quoted, ""))) throw new WrongUsage("A quote is not closed.");
  const words = line.match(/(?:[^\s"']|"[^"]*"|'[^']*')+/g) ?? [];
  return words.map((word) => word.replace(quoted, "$1$2"));
}

function toolsOf(agent: Agent): Promise<unknown[]> {
  return agent.tools().finally(agent.close);
}
