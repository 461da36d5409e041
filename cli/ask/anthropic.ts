import Anthropic from "@anthropic-ai/sdk";
import { findNodeAtLocation, parseTree } from "jsonc-parser";
import { type Model, type ModelSettings, SDK_OPTIONS } from "./model.ts";

const MAX_OUTPUT_TOKENS = 16_000;
const FINISHED = ["end_turn", "tool_use", "stop_sequence"];

/** Anthropic's Messages API. */
export function anthropicModel(settings: ModelSettings): Model<Anthropic.MessageParam> {
  const { baseUrl, apiKey, model, instructions } = settings;
  const client = new Anthropic({ ...SDK_OPTIONS, baseURL: baseUrl, apiKey });
  const tools = settings.tools.map(({ schema, ...tool }) => ({ ...tool, input_schema: schema }));

  return {
    question: (content) => ({ role: "user", content }),
    results: (results) => [
      {
        role: "user",
        content: results.map(({ id, text, isError }) => ({
          type: "tool_result",
          tool_use_id: id,
          content: text,
          is_error: isError,
        })),
      },
    ],
    async reply(messages, type, signal) {
      const request = { model, system: instructions, messages, tools, tool_choice: { type } };
      const sent = client.messages.create(
        { ...request, max_tokens: MAX_OUTPUT_TOKENS },
        { signal },
      );
      // Read as text, because the SDK's own parsing would round a long number in a tool's input.
      const body = await (await sent.asResponse()).text();
      const { content, stop_reason }: Anthropic.Message = JSON.parse(body);
      const tree = parseTree(body);
      const inputAt = (index: number): string => {
        const node = tree && findNodeAtLocation(tree, ["content", index, "input"]);
        return node ? body.slice(node.offset, node.offset + node.length) : "";
      };
      return {
        items: [{ role: "assistant", content }],
        text: content.map((block) => (block.type === "text" ? block.text : "")).join(""),
        calls: content.flatMap((block, index) =>
          block.type === "tool_use"
            ? { id: block.id, name: block.name, arguments: inputAt(index) }
            : [],
        ),
        cutShort: stop_reason && !FINISHED.includes(stop_reason) ? stop_reason : undefined,
      };
    },
  };
}
