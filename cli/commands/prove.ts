import { Command } from "commander";
import { examples } from "../command.ts";
import { EXIT } from "../output.ts";
import { runThenExit } from "../stack/teardown.ts";

export const proveCommand: Command = new Command("prove")
  .description("Watch a scripted agent read, be refused and propose, on a throwaway demo")
  .option("--yes", "approve without being asked")
  .addHelpText("after", examples("ambit prove"))
  .action(async (options: { yes?: boolean }) => {
    const { prove } = await import("../stack/prove.ts");
    await runThenExit((teardown) => prove(options, teardown), EXIT.refused);
  });
