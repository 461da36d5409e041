import { Command, InvalidArgumentError } from "commander";
import { DEMO } from "../../examples/billing/demo.ts";
import { collect, examples, stateOption } from "../command.ts";
import { EXIT, note, printJson } from "../output.ts";
import type { DevOptions } from "../stack/recipe.ts";
import { runThenExit, type Teardown } from "../stack/teardown.ts";

type Options = DevOptions & { json?: boolean };

/** Mail is on without a setting, since here it is only printed. */
const SENDER = "notices@ambit.example";

export const devCommand: Command = new Command("dev")
  .description("Run both Workers on this machine, with the demo or with your own database")
  .option("--contract <file>", "the contract (default: ./contract.ambit.sql, or else the demo's)")
  .option("--source <name=url>", "a source's read credential; repeatable", collect)
  .option("--write-source <name=url>", "a source's write credential; repeatable", collect)
  .option("--ledger <url>", "a Postgres for the ledger (default: an embedded one)")
  .addOption(stateOption())
  .option("--port <n>", "the MCP Worker's port; the console takes the next", parsePort, 8787)
  .option("--public-url <url>", "a tunnel to the MCP Worker; again for the console", collect)
  .option("--json", "when ready, print one line with mcp_url and console_url")
  .addHelpText(
    "after",
    examples("ambit dev", "ambit dev --source main=postgres://reader:secret@localhost/app"),
  )
  .action((options: Options) => runThenExit((teardown) => serve(options, teardown), EXIT.ok));

async function serve(options: Options, teardown: Teardown): Promise<never> {
  const { recipeFor } = await import("../stack/recipe.ts");
  const recipe = recipeFor(options, { AMBIT_MAIL_FROM: SENDER, ...process.env });
  recipe.remarks.forEach(note);

  const { startLocalStack } = await import("../stack/start.ts");
  const running = await startLocalStack(recipe, teardown, (step) => note(`${step}…`));
  if (recipe.isDemo) {
    const { LocalPeople } = await import("../stack/people.ts");
    await new LocalPeople(running).castDemo(DEMO);
  }

  if (options.json) {
    printJson({ mcp_url: running.stack.mcp_url, console_url: running.stack.console_url });
  } else {
    const { printWelcome } = await import("../stack/welcome.ts");
    await printWelcome(running, recipe);
  }
  return running.failure;
}

function parsePort(text: string): number {
  const port = /^\d+$/.test(text) ? Number(text) : 0;
  if (port < 1 || port > 65_534) throw new InvalidArgumentError("Give a number from 1 to 65534.");
  return port;
}
