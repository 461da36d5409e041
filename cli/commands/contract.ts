import type { Command } from "commander";
import { commandGroup } from "../command.ts";
import { fileCommands } from "../contract/file-commands.ts";
import { lifecycleCommands } from "../contract/lifecycle-commands.ts";
import { rescan } from "../contract/rescan.ts";

export const contractCommand: Command = commandGroup(
  {
    name: "contract",
    description: "Check, review and activate a contract",
    examples: ["ambit contract check contract.ambit.sql --strict"],
  },
  [...fileCommands, ...lifecycleCommands, rescan],
);
