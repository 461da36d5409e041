import { readFileSync } from "node:fs";
import { Command } from "commander";
import { stateOption } from "./command.ts";
import { EXIT } from "./output.ts";
import { packagePath } from "./paths.ts";

/** In the order of `--help`. A command is loaded only when it is named, so that start-up is quick. */
const COMMANDS: Record<string, () => Promise<Command>> = {
  init: async () => (await import("./commands/init.ts")).initCommand,
  dev: async () => (await import("./commands/dev.ts")).devCommand,
  token: async () => (await import("./commands/token.ts")).tokenCommand,
  prove: async () => (await import("./commands/prove.ts")).proveCommand,
  contract: async () => (await import("./commands/contract.ts")).contractCommand,
  protect: async () => (await import("./commands/protect.ts")).protectCommand,
  explore: async () => (await import("./commands/explore.ts")).exploreCommand,
  ask: async () => (await import("./commands/ask.ts")).askCommand,
  mcp: async () => (await import("./commands/mcp.ts")).mcpCommand,
  audit: async () => (await import("./commands/audit.ts")).auditCommand,
  proposals: async () => (await import("./commands/proposals.ts")).proposalsCommand,
  receipts: async () => (await import("./commands/receipts.ts")).receiptsCommand,
  activity: async () => (await import("./commands/activity.ts")).activityCommand,
  budgets: async () => (await import("./commands/budgets.ts")).budgetsCommand,
  users: async () => (await import("./commands/users.ts")).usersCommand,
  keys: async () => (await import("./commands/keys.ts")).keysCommand,
  doctor: async () => (await import("./commands/deploy.ts")).doctorCommand,
  deploy: async () => (await import("./commands/deploy.ts")).deployCommand,
  login: async () => (await import("./commands/login.ts")).loginCommand,
  logout: async () => (await import("./commands/login.ts")).logoutCommand,
};

/** The `ambit` command, with only the subcommand of this name if there is one. */
export async function programFor(name?: string): Promise<Command> {
  const { version } = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));
  const program = new Command("ambit")
    .description("Let AI agents question and change a multi-tenant database, safely.")
    .version(version)
    .enablePositionalOptions()
    .addHelpText("after", "\nExample:\n  ambit dev");

  const all = Object.entries(COMMANDS);
  const named = all.filter(([candidate]) => candidate === name);
  for (const [, load] of named.length > 0 ? named : all) program.addCommand(await load());
  applyConventions(program);
  return program;
}

function applyConventions(command: Command): void {
  command.showHelpAfterError("Next: Add --help to see the options and an example.");
  command.exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? EXIT.ok : EXIT.usage));
  for (const each of [...command.options, ...command.registeredArguments]) {
    const { argChoices, parseArg } = each;
    if (argChoices && parseArg) each.argParser((text, last) => parseArg(text.toLowerCase(), last));
  }
  // A script or an alias may add it to every command, even one that has no use for it.
  const hasState = command.options.some(({ long }) => long === "--state");
  if (command.commands.length === 0 && !hasState) command.addOption(stateOption().hideHelp());
  command.commands.forEach(applyConventions);
}
