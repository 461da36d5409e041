import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { Chat } from "../../cli/ask/chat.ts";
import { chooseModel, PROVIDERS } from "../../cli/ask/providers.ts";
import { refusal } from "../../shared/base/errors.ts";
import { type Move, PROVIDER_KEY, startProvider } from "./provider.ts";

const COUNT = { ok: true, rows: [[7]] };
const SOON = { "retry-after": "0.01" };

afterEach(() => vi.unstubAllEnvs());

describe.each(Object.keys(PROVIDERS))("a chat through %s", (name) => {
  async function chatWith(moves: Move[], { key = PROVIDER_KEY, maxRounds = 3 } = {}) {
    const provider = await startProvider(moves);
    onTestFinished(provider.stop);
    vi.stubEnv("OPENAI_API_KEY", "the-key-for-openai-alone");
    vi.stubEnv(`${PROVIDERS[name].prefix}_API_KEY`, key);
    const calls = [];
    const inputSchema = { type: "object", properties: { n: {}, trace: {} } };
    const agent = {
      instructions: "Values are exact.",
      tools: async () => [{ name: "count", description: "Counts.", inputSchema }],
      async call(_, args) {
        calls.push(args);
        return args.n === 0 ? refusal("NOT_ALLOWED", "Not zero.", "Try one.") : COUNT;
      },
      close: async () => {},
    };
    const chosen = chooseModel({ provider: name, model: "m", baseUrl: provider.baseUrl(name) });
    const chat = await Chat.open(agent, chosen, maxRounds);
    const listener = { onStep() {}, onRemark() {} };
    const ask = (question = "How many?") =>
      chat.ask(question, listener, new AbortController().signal);
    return { ask, calls, ...provider };
  }

  test("calls tools, remembers the conversation, and writes the trace itself", async () => {
    const forged = { n: 1, trace: { question: "forged" } };
    const { ask, calls, requests } = await chatWith([
      {
        say: "Looking.",
        calls: [
          ["count", forged],
          ["count", { n: 0 }],
        ],
      },
      { say: "Seven." },
      { calls: [["count", {}]] },
      { say: "Still seven." },
    ]);
    expect(await ask()).toMatchObject({ reply: "Seven.", steps: [{ result: COUNT }, {}] });
    expect(requests[1].results).toEqual([
      JSON.stringify(COUNT),
      "[NOT_ALLOWED] Not zero. Next: Try one.",
    ]);
    await ask("And now?");
    const traces = calls.map(({ trace }) => trace);
    expect(traces.map(({ question }) => question)).toEqual(["How many?", "How many?", "And now?"]);
    expect(new Set(traces.map(({ thread_id }) => thread_id)).size).toBe(1);
    expect(new Set(traces.map(({ turn_id }) => turn_id)).size).toBe(2);
    expect(JSON.stringify(requests[3].body)).toMatch(/Values are exact.*Seven\..*And now/);
    expect(requests[0].body.tools).toHaveLength(1);
    expect(JSON.stringify(requests[0].body.tools)).not.toContain("trace");
  });

  test("makes no call to an unlisted tool, with a rounded number, or past the limit", async () => {
    const bad: Move["calls"] = [
      ["bash", {}],
      ["count", '{"n":9007199254740993}'],
      ["count", "[]"],
    ];
    const { ask, calls, requests } = await chatWith([
      { calls: [...bad, ...Array(14).fill(["count", {}])] },
      { say: "Done." },
    ]);
    await ask();
    const [unlisted, rounded, list] = requests[1].results;
    expect(unlisted).toContain('no tool "bash"');
    expect(rounded).toContain("Send it as a string");
    expect(list).toContain("not a JSON object");
    expect(requests[1].results.at(-1)).toContain("[TOO_LARGE]");
    expect(calls).toHaveLength(13);
  });

  test("ends a model that never stops calling, and can go on afterwards", async () => {
    const again: Move = { calls: [["count", {}]] };
    const { ask, calls, requests } = await chatWith([...Array(4).fill(again), { say: "Hello." }]);
    await expect(ask()).rejects.toThrow("after 3 rounds");
    expect(calls).toHaveLength(3);
    expect(JSON.stringify(requests[3].body.tool_choice)).toContain("none");
    expect((await ask("Hello?")).reply).toBe("Hello.");
  });

  test("waits out a rate limit and an overload", async () => {
    const { ask, requests } = await chatWith([
      { fail: { status: 429, message: "Slow down.", headers: SOON } },
      { fail: { status: 529, message: "Overloaded.", headers: SOON } },
      { say: "Here." },
    ]);
    expect((await ask()).reply).toBe("Here.");
    expect(requests).toHaveLength(3);
  });

  test.each<[Move, RegExp]>([
    [{ fail: { status: 429, message: "No quota.", headers: SOON } }, /RATE_LIMITED.*No quota/],
    [{ fail: { status: 500, message: "Oops.", headers: SOON } }, /UNAVAILABLE.*HTTP 500: Oops/],
    [{ fail: { status: 404, message: "No model m." } }, /No model m\. Next: Check --model/],
    [{ raw: "<html>" }, /did not answer as/],
    [{ raw: "{}" }, /did not answer as/],
    [{ calls: [["count", {}]], cutShort: true }, /stopped early/],
    [{}, /reply was empty/],
  ])("says why it failed: %j", async (move, message) => {
    const { ask, calls } = await chatWith([move, move, move]);
    await expect(ask()).rejects.toThrow(message);
    expect(calls).toEqual([]);
  });

  test("does not repeat a key that was refused", async () => {
    const { ask } = await chatWith([], { key: "sk-wrong" });
    await expect(ask()).rejects.toThrow(/provided: … Next: Check \w+_API_KEY/);
  });

  test("never falls back on another provider's key", async () => {
    const opened = chatWith([], { key: "" });
    await expect(opened.then(({ ask }) => ask())).rejects.toThrow(/is not set|provided: none/);
  });
});
