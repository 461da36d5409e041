import { Command, Option } from "commander";
import { PROVIDERS } from "../ask/providers.ts";
import type { AskOptions } from "../ask/session.ts";
import { examples, wholeNumber } from "../command.ts";
import { withEndpointOptions } from "../mcp/endpoint.ts";
import { CONTRACT_FILE } from "../paths.ts";

const provider = new Option("--provider <name>", "whose model to use").choices(
  Object.keys(PROVIDERS),
);

export const askCommand: Command = withEndpointOptions(new Command("ask").addOption(provider))
  .description("Chat with a model that has Ambit's tools, and nothing else.")
  .argument("[question]", "answer this one, and exit")
  .option("--model <name>", "the provider's name for it")
  .option("--base-url <url>", "where the provider's API is")
  .option("--max-rounds <n>", "rounds of tool calls for one question", wholeNumber, 12)
  .option("--contract <file>", "the file that /protect appends to", CONTRACT_FILE)
  .option("--yes", "agree that questions and rows go to the provider")
  .option("--json", "print one line of JSON for each question")
  .addHelpText(
    "after",
    examples(
      "ambit ask --tenant acme --provider anthropic",
      'ambit ask "Who owes us the most?" --tenant acme --provider openai',
      "ambit ask --provider openai-compatible --base-url http://localhost:11434/v1 --model qwen3",
    ),
  )
  .action(async (question: string | undefined, options: AskOptions) => {
    const { runAsk } = await import("../ask/session.ts");
    process.exitCode = await runAsk(question, options);
    // After Ctrl-C, an SDK may still hold the timer of a retry that it will not make.
    if (process.stdout.isTTY) process.exit();
  });
