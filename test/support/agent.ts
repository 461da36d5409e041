// biome-ignore lint/suspicious/noExplicitAny: tests assert on whatever a tool returned
type Result = any;

/** An agent that speaks MCP by plain HTTP, one request a call, so that requests can be counted. */
export function testAgent(url: string, credential: string | Promise<string>) {
  async function post(method: string, params: object = {}) {
    return fetch(url, {
      method: "POST",
      headers: {
        authorization: `Bearer ${await credential}`,
        accept: "application/json, text/event-stream",
        "content-type": "application/json",
        "mcp-protocol-version": "2025-11-25",
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    });
  }

  async function rpc(method: string, params?: object): Promise<Result> {
    const response = await post(method, params);
    const body = await response.text();
    const message = response.ok && JSON.parse(body.match(/^data: *(\{.*)$/m)?.[1] ?? body);
    if (!message?.result) throw new Error(`${method} got HTTP ${response.status}: ${body}`);
    return message.result;
  }

  /** A tool's structured result, which may be a refusal. */
  async function call(name: string, args: object = {}): Promise<Result> {
    return (await rpc("tools/call", { name, arguments: args })).structuredContent;
  }

  return { post, rpc, call, explore: (plan: object) => call("explore_data", plan) };
}
