import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readBody } from "node:stream/consumers";

export const PROVIDER_KEY = "sk-test-0123456789";

/** What the model does next. A call's arguments are JSON text, or a value to be sent as JSON. */
export interface Move {
  say?: string;
  calls?: [name: string, args: unknown][];
  cutShort?: boolean;
  fail?: { status: number; message: string; headers?: Record<string, string> };
  raw?: string;
  hang?: boolean;
}

const json = JSON.stringify;

/** For each protocol: the ids of calls and results in a request, its other rules, and a reply. */
const PROTOCOLS = {
  "/v1/messages": {
    isValid: (body, headers) =>
      headers["anthropic-version"] &&
      body.max_tokens > 0 &&
      body.messages.every(({ role, content }) => role !== "system" && content.length > 0) &&
      body.tools.every((tool) => tool.input_schema.type === "object"),
    called: (body) => blocksOf(body, "tool_use").map(({ id }) => id),
    results: (body) => blocksOf(body, "tool_result").map((one) => [one.tool_use_id, one.content]),
    error: (message) => ({ type: "error", error: { type: "api_error", message } }),
    reply({ say, cutShort }, calls) {
      const blocks = [
        json({ type: "thinking", thinking: "", signature: "sealed" }),
        ...(say ? [json({ type: "text", text: say })] : []),
        ...calls.map(
          ({ id, name, text }) =>
            `{"type":"tool_use","id":"${id}","name":${json(name)},"input":${text}}`,
        ),
      ];
      const stop = cutShort ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn";
      return `{"id":"msg_1","type":"message","role":"assistant","content":[${blocks}],"stop_reason":"${stop}"}`;
    },
  },
  "/v1/responses": {
    isValid: (body) =>
      body.tools.every((tool) => tool.type === "function" && tool.name && tool.strict === false) &&
      // A call must come back with the reasoning that led to it.
      (ofType(body.input, "function_call").length === 0 ||
        ofType(body.input, "reasoning").some((item) => item.encrypted_content)),
    called: (body) => ofType(body.input, "function_call").map(({ call_id }) => call_id),
    results: (body) =>
      ofType(body.input, "function_call_output").map((one) => [one.call_id, one.output]),
    error: (message) => ({ error: { message, type: "error", param: null, code: null } }),
    reply({ say, cutShort }, calls) {
      const content = [{ type: "output_text", text: say, annotations: [] }];
      const output = [
        { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "sealed" },
        ...(say ? [{ type: "message", id: "msg_1", role: "assistant", content }] : []),
        ...calls.map(({ id, name, text }) => ({
          type: "function_call",
          id: `fc_${id}`,
          call_id: id,
          name,
          arguments: text,
        })),
      ];
      const ending = cutShort
        ? { status: "incomplete", incomplete_details: { reason: "max_output_tokens" } }
        : { status: "completed", incomplete_details: null };
      return json({ id: "resp_1", object: "response", error: null, output, ...ending });
    },
  },
  "/v1/chat/completions": {
    isValid: (body) => body.tools.every((tool) => tool.function.parameters.type === "object"),
    called: (body) => body.messages.flatMap((one) => one.tool_calls ?? []).map(({ id }) => id),
    results: (body) =>
      body.messages.filter(({ role }) => role === "tool").map((m) => [m.tool_call_id, m.content]),
    error: (message) => ({ error: { message, type: "error", param: null, code: null } }),
    reply({ say, cutShort }, calls) {
      const tool_calls = calls.map(({ id, name, text }) => ({
        id,
        type: "function",
        function: { name, arguments: text },
      }));
      const message = { role: "assistant", content: say ?? null, tool_calls };
      const finish_reason = cutShort ? "length" : calls.length > 0 ? "tool_calls" : "stop";
      return json({ object: "chat.completion", choices: [{ index: 0, message, finish_reason }] });
    },
  },
};

function ofType(items, type) {
  return items.filter((item) => item.type === type);
}

function blocksOf(body, type) {
  return ofType(
    body.messages.flatMap(({ content }) => content),
    type,
  );
}

/** A model provider on loopback that plays `moves` in order, and refuses what the real ones would. */
export async function startProvider(moves: Move[]) {
  const requests = [];
  let callCount = 0;
  const server = createServer(async (request, response) => {
    const { headers } = request;
    const protocol = PROTOCOLS[request.url];
    const body = JSON.parse(await readBody(request));
    const results = protocol.results(body);
    requests.push({ headers, body, results: results.map(([, text]) => text), atMs: Date.now() });
    const send = (status, text, more = {}) =>
      response.writeHead(status, { "content-type": "application/json", ...more }).end(text);
    const fail = (status, message, more?) => send(status, json(protocol.error(message)), more);

    const key = headers["x-api-key"] ?? headers.authorization?.slice("Bearer ".length);
    if (key !== PROVIDER_KEY) return fail(401, `Incorrect API key provided: ${key}`);
    const isAnswered = json(protocol.called(body)) === json(results.map(([id]) => id));
    if (!body.model || !isAnswered || !protocol.isValid(body, headers)) {
      return fail(400, "The request breaks the protocol.");
    }
    const move = moves.shift() ?? { fail: { status: 400, message: "No move is left." } };
    if (move.hang) return;
    if (move.fail) return fail(move.fail.status, move.fail.message, move.fail.headers);
    const calls = (move.calls ?? []).map(([name, args]) => ({
      id: `call_${++callCount}`,
      name,
      text: typeof args === "string" ? args : json(args),
    }));
    send(200, move.raw ?? protocol.reply(move, calls));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    requests,
    origin,
    baseUrl: (provider: string) => (provider === "anthropic" ? origin : `${origin}/v1`),
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
