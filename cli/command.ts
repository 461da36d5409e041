import { Command, InvalidArgumentError, Option } from "commander";
import { parseCount, quote } from "../shared/base/words.ts";
import { WrongUsage } from "./output.ts";
import { STATE_FOLDER } from "./paths.ts";

/* What commands are built from: their help, and the options that several of them take. */

/** A command with `--state`, `--json`, and examples in its help. */
export function operatorCommand(name: string, description: string, ...shown: string[]): Command {
  return new Command(name)
    .description(description)
    .addOption(stateOption())
    .option("--json", "print JSON")
    .addHelpText("after", examples(...shown));
}

/** A command that only holds others. */
export function commandGroup(
  group: { name: string; description: string; examples: string[] },
  commands: Command[],
): Command {
  const parent = new Command(group.name)
    .description(group.description)
    .addHelpText("after", examples(...group.examples));
  for (const command of commands) parent.addCommand(command);
  return parent;
}

/** The end of a command's help: `command.addHelpText("after", examples("ambit dev"))`. */
export function examples(...lines: string[]): string {
  const title = lines.length === 1 ? "Example" : "Examples";
  return `\n${title}:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}

export function stateOption(): Option {
  return new Option("--state <dir>", "the folder of a local stack or a login").default(
    STATE_FOLDER,
  );
}

/** Gathers an option that may be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Reads an option's value. `Number` alone would take "", "1e3" and "0x10". */
export function wholeNumber(text: string): number {
  const count = parseCount(text);
  if (count === undefined) throw new InvalidArgumentError("Give a whole number, as 1000 or 1,000.");
  return count;
}

export function parseClaim(pair: string): [key: string, value: string] {
  const [, key, value = ""] = pair.match(/^([^=]+)=(.*)$/s) ?? [];
  if (key === undefined) throw new WrongUsage(`--claim takes KEY=VALUE, not ${quote(pair)}.`);
  return [key, value];
}
