import { Command } from "commander";
import { fileCommands } from "../contract/file-commands.ts";
import { lifecycleCommands } from "../contract/lifecycle-commands.ts";
import { rescan } from "../contract/rescan.ts";
import { examples } from "../output.ts";

export const contractCommand: Command = new Command("contract")
  .description("Check, review and activate a contract")
  .addHelpText("after", examples("ambit contract check contract.ambit.sql --strict"));

for (const command of [...fileCommands, ...lifecycleCommands, rescan])
  contractCommand.addCommand(command);
