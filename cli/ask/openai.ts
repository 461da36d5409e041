import OpenAI from "openai";
import { toResponseInputItems } from "openai/lib/responses/ResponseInputItems";
import { type Model, type ModelSettings, SDK_OPTIONS } from "./model.ts";

/** OpenAI's Responses API. Its reasoning models take tools nowhere else. */
export function responsesModel(settings: ModelSettings): Model<OpenAI.Responses.ResponseInputItem> {
  const { baseUrl, apiKey, model, instructions } = settings;
  const client = new OpenAI({ ...SDK_OPTIONS, baseURL: baseUrl, apiKey });
  const tools = settings.tools.map(({ schema, ...tool }) => ({
    ...tool,
    type: "function" as const,
    parameters: schema,
    // Strict mode would make every optional argument required.
    strict: false,
  }));

  return {
    question: (content) => ({ role: "user", content }),
    results: (results) =>
      results.map(({ id, text }) => ({ type: "function_call_output", call_id: id, output: text })),
    async reply(input, tool_choice, signal) {
      // Nothing is stored there, so the model's reasoning comes back sealed and is sent again.
      const include: OpenAI.Responses.ResponseIncludable[] = ["reasoning.encrypted_content"];
      const request = { model, instructions, input, tools, tool_choice, store: false, include };
      const response = await client.responses.create(request, { signal });
      const { output, status, incomplete_details, error } = response;
      const parts = output.flatMap((item) => (item.type === "message" ? item.content : []));
      return {
        items: toResponseInputItems(output),
        text: parts.map((part) => (part.type === "refusal" ? part.refusal : part.text)).join(""),
        calls: output.flatMap((item) =>
          item.type === "function_call" ? { ...item, id: item.call_id } : [],
        ),
        cutShort:
          status === "completed"
            ? undefined
            : (incomplete_details?.reason ?? error?.code ?? status),
      };
    },
  };
}

/** Chat Completions, which is what other servers mean by being compatible. */
export function completionsModel(
  settings: ModelSettings,
): Model<OpenAI.ChatCompletionMessageParam> {
  const { baseUrl, apiKey, model, instructions } = settings;
  const client = new OpenAI({
    ...SDK_OPTIONS,
    baseURL: baseUrl,
    // The SDK would otherwise send the person's OpenAI key and account to this server.
    apiKey: apiKey ?? "none",
    adminAPIKey: null,
    organization: null,
    project: null,
  });
  const tools = settings.tools.map(({ schema, ...tool }) => ({
    type: "function" as const,
    function: { ...tool, parameters: schema },
  }));

  return {
    question: (content) => ({ role: "user", content }),
    results: (results) =>
      results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text })),
    async reply(history, tool_choice, signal) {
      const messages = [{ role: "system" as const, content: instructions }, ...history];
      const request = { model, messages, tools, tool_choice };
      const { choices } = await client.chat.completions.create(request, { signal });
      if (!choices[0]) throw new TypeError("The reply has no choices");
      const { message, finish_reason } = choices[0];
      const calls = (message.tool_calls ?? []).flatMap((call) =>
        "function" in call ? { ...call.function, id: call.id } : [],
      );
      return {
        // Some servers send an empty list of calls, and refuse it when it comes back.
        items: [calls.length > 0 ? message : { role: "assistant", content: message.content ?? "" }],
        text: message.content ?? message.refusal ?? "",
        calls,
        cutShort: ["length", "content_filter"].includes(finish_reason) ? finish_reason : undefined,
      };
    },
  };
}
