import { note } from "../output.ts";

/** Each SDK retries a rate limit, a server's fault or a lost connection, as long as it is told to wait. */
export const SDK_OPTIONS = {
  maxRetries: 2,
  timeout: 5 * 60_000,
  // A redirect would take the data somewhere that the person did not agree to.
  fetchOptions: { redirect: "error" },
  logLevel: "off",
  async fetch(...request: Parameters<typeof fetch>): Promise<Response> {
    const response = await fetch(...request);
    // The wait may be a minute, which would look like a hang.
    if (response.status === 429 && process.stderr.isTTY) note("· the provider asks us to wait");
    return response;
  },
} as const;

export interface ModelSettings {
  baseUrl: string;
  apiKey: string | undefined;
  model: string;
  instructions: string;
  tools: { name: string; description?: string; schema: { type: "object" } }[];
}

export interface ToolCall {
  id: string;
  name: string;
  /** JSON text as the model wrote it, so that no number has been rounded. */
  arguments: string;
}

export interface ToolResult {
  id: string;
  text: string;
  isError: boolean;
}

export interface Reply<Item> {
  /** What the reply adds to the history. */
  items: Item[];
  text: string;
  calls: ToolCall[];
  /** The provider's reason, if the model stopped before it had finished. */
  cutShort?: string;
}

/** One provider's protocol. An `Item` is a piece of history in that provider's own form. */
export interface Model<Item = unknown> {
  question(text: string): Item;
  results(results: ToolResult[]): Item[];
  reply(history: Item[], toolChoice: "auto" | "none", signal: AbortSignal): Promise<Reply<Item>>;
}
