import { isSecureUrl } from "../../shared/auth/urls.ts";
import { refuse } from "../../shared/base/errors.ts";
import { choices } from "../../shared/base/words.ts";
import { findVariable } from "../env-file.ts";
import { checkedToken } from "../mcp/endpoint.ts";
import { oneLine } from "../mcp-failure.ts";
import { WrongUsage } from "../output.ts";
import type { Model, ModelSettings } from "./model.ts";

interface Provider {
  /** The start of its variables' names. */
  prefix: string;
  /** A provider without these is the person's own server, which may need no key. */
  defaults?: { baseUrl: string; model: string };
  load(): Promise<(settings: ModelSettings) => Model>;
}

export const PROVIDERS: Record<string, Provider> = {
  openai: {
    prefix: "OPENAI",
    defaults: { baseUrl: "https://api.openai.com/v1", model: "gpt-5.5" },
    load: async () => (await import("./openai.ts")).responsesModel,
  },
  anthropic: {
    prefix: "ANTHROPIC",
    defaults: { baseUrl: "https://api.anthropic.com", model: "claude-sonnet-5-6" },
    load: async () => (await import("./anthropic.ts")).anthropicModel,
  },
  "openai-compatible": {
    prefix: "OPENAI_COMPATIBLE",
    load: async () => (await import("./openai.ts")).completionsModel,
  },
};

export interface ProviderOptions {
  provider?: string;
  model?: string;
  baseUrl?: string;
}

export interface ChosenModel {
  name: string;
  /** Where the data goes. */
  origin: string;
  open(offer: Pick<ModelSettings, "instructions" | "tools">): Promise<Model>;
}

/** Settles the address, key and model. It sends nothing. */
export function chooseModel(options: ProviderOptions): ChosenModel {
  const provider = PROVIDERS[options.provider ?? ""];
  if (!provider) throw new WrongUsage(`Choose a --provider: ${choices(Object.keys(PROVIDERS))}.`);
  const { prefix, defaults, load } = provider;
  const baseUrl = options.baseUrl ?? findVariable(`${prefix}_BASE_URL`)?.value ?? defaults?.baseUrl;
  const model = options.model ?? defaults?.model;
  if (!baseUrl || !model) throw new WrongUsage(`${options.provider} needs --base-url and --model.`);
  if (!isSecureUrl(baseUrl) || new URL(baseUrl).username || new URL(baseUrl).password) {
    throw new WrongUsage("The base URL must be https, or http on this machine, with no password.");
  }

  const keyVariable = `${prefix}_API_KEY`;
  const key = findVariable(keyVariable)?.value;
  if (!key && defaults) {
    refuse("NOT_FOUND", `${keyVariable} is not set.`, "Export it, or put it in .env.");
  }
  const apiKey = key && checkedToken(key, keyVariable);
  const { origin } = new URL(baseUrl);

  /** Both SDKs' errors have a status when the provider answered, and a cause when it did not. */
  function fail(error: unknown): never {
    const { status, error: body, message, constructor: kind } = Object(error);
    if (typeof status !== "number") {
      const isUnreachable = /^APIConnection/.test(kind.name);
      const what = isUnreachable ? "did not answer" : `did not answer as ${options.provider} does`;
      const next = "Check the connection, --base-url and --provider.";
      refuse("UNAVAILABLE", `${origin} ${what}.`, next);
    }
    const said = String(body?.error?.message ?? body?.message ?? message);
    const shown = oneLine(apiKey ? said.replaceAll(apiKey, "…") : said);
    const text = `${origin} answered HTTP ${status}: ${shown}`;
    if (status === 401 || status === 403) {
      refuse("NOT_ALLOWED", text, `Check ${keyVariable}.`);
    }
    if (status === 429) {
      refuse("RATE_LIMITED", text, "Wait, or check the account's quota.");
    }
    if (status >= 500) refuse("UNAVAILABLE", text, "Ask again in a while.");
    const next = "Check --model and --base-url. If the chat has grown too long, type /new.";
    refuse("INVALID_ARGUMENTS", text, next);
  }

  return {
    name: model,
    origin,
    async open(offer) {
      const opened = (await load())({ ...offer, baseUrl, apiKey, model });
      return { ...opened, reply: (...request) => opened.reply(...request).catch(fail) };
    },
  };
}
