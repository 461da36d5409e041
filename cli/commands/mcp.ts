import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Argument, Command, Option } from "commander";
import { refuse } from "../../shared/base/errors.ts";
import { commandGroup, examples } from "../command.ts";
import { runBridge } from "../mcp/bridge.ts";
import { CLIENTS, type ClientName, type McpClient } from "../mcp/clients.ts";
import { ConfigFile } from "../mcp/config-file.ts";
import { type EndpointOptions, findEndpoint, withEndpointOptions } from "../mcp/endpoint.ts";
import { type EntryOptions, entryFor, OwnEntry } from "../mcp/entry.ts";
import { note, print, printData, printFields, WrongUsage } from "../output.ts";

interface Options {
  name: string;
  user?: boolean;
  config?: string;
  yes?: boolean;
  json?: boolean;
}

const install = withEndpointOptions(
  clientCommand(
    "install",
    "Add Ambit to an MCP client's configuration. No credential is written.",
    "ambit mcp install cursor --url https://ambit.example.com/mcp",
    "ambit mcp install claude-desktop --tenant acme",
  ),
)
  .addOption(
    new Option("--url <url>", "the endpoint (default: AMBIT_URL, or the local stack's)").conflicts(
      "tenant",
    ),
  )
  .addOption(
    new Option("--key-from-env", "use AMBIT_API_KEY instead of signing in").conflicts("tenant"),
  )
  .addOption(
    new Option("--key-file <file>", "use the key in this file instead of signing in").conflicts([
      "tenant",
      "keyFromEnv",
    ]),
  )
  .option("--yes", "replace an entry of that name without asking")
  .action(async (clientName: ClientName, options: Options & EntryOptions) => {
    const client: McpClient = CLIENTS[clientName];
    const { name } = options;
    const file = clientName === "generic-stdio" && !options.config ? null : fileOf(client, options);
    const { entry, next } = await entryFor(client, options);
    if (!file) {
      print(JSON.stringify({ [client.section]: { [name]: entry } }, null, 2));
      note(`Next: Add that to the client's configuration. ${next}`);
      return;
    }

    const present = file.entry();
    const changed = !isDeepStrictEqual(present, entry);
    if (changed && present !== undefined) {
      await confirm(`${file.path} has another entry named ${name}.`, "Replace", options);
    }
    if (changed) file.set(entry);
    printData(options, { file: file.path, name, changed, entry }, () => {
      print(changed ? `Added ${name} to ${file.path}.` : `${file.path} has ${name} already.`);
      print(`Next: ${client.reload} ${next}`);
    });
  });

const status = clientCommand(
  "status",
  "Say whether a client's configuration has Ambit, and how it connects.",
  "ambit mcp status cursor",
).action((clientName: ClientName, options: Options) => {
  const file = fileOf(CLIENTS[clientName], options);
  const present = file.entry();
  // A person's entry may hold a credential, so only one of ours is shown.
  const entry = OwnEntry.safeParse(present).data;
  const installed = present !== undefined;
  const missing = entry ? filesOf(entry).filter((path) => !existsSync(path)) : [];
  printData(options, { file: file.path, name: options.name, installed, entry, missing }, () =>
    printFields({
      File: file.path,
      Installed: installed ? (entry ? "yes" : "yes, in an entry written by hand") : "no",
      Entry: entry,
      Missing: missing.join(", ") || undefined,
    }),
  );
});

const uninstall = clientCommand(
  "uninstall",
  "Remove Ambit from a client's configuration.",
  "ambit mcp uninstall cursor",
)
  .option("--yes", "remove an entry written by hand without asking")
  .action(async (clientName: ClientName, options: Options) => {
    const { name } = options;
    const file = fileOf(CLIENTS[clientName], options);
    const present = file.entry();
    const changed = present !== undefined;
    if (changed && !OwnEntry.safeParse(present).success) {
      await confirm(`The entry ${name} in ${file.path} was written by hand.`, "Remove", options);
    }
    file.remove();
    printData(options, { file: file.path, name, changed }, () =>
      print(changed ? `Removed ${name} from ${file.path}.` : `${file.path} has no ${name}.`),
    );
  });

const stdio = withEndpointOptions(new Command("stdio"))
  .description("Serve MCP on stdin and stdout, by forwarding to AMBIT_URL with AMBIT_API_KEY.")
  .addHelpText("after", examples("ambit mcp stdio", "ambit mcp stdio --tenant acme"))
  .action(async (options: EndpointOptions) => {
    // Settings cannot change later, but a local stack may start after its client.
    if (options.tenant === undefined) await findEndpoint(options);
    await runBridge(() => findEndpoint(options));
  });

export const mcpCommand: Command = commandGroup(
  {
    name: "mcp",
    description: "Connect MCP clients to Ambit.",
    examples: ["ambit mcp install claude-code --tenant acme"],
  },
  [install, status, uninstall, stdio],
);

function clientCommand(name: string, description: string, ...shown: string[]): Command {
  return new Command(name)
    .description(description)
    .addArgument(new Argument("<client>").choices(Object.keys(CLIENTS)))
    .option("--name <name>", "the entry's name", "ambit")
    .option("--user", "the file for all your projects, not the one in this folder")
    .addOption(new Option("--config <file>", "another configuration file").conflicts("user"))
    .option("--json", "print JSON")
    .addHelpText("after", examples(...shown));
}

function fileOf(client: McpClient, { name, user, config }: Options): ConfigFile {
  if (!/^[a-z][\w-]{0,63}$/i.test(name)) {
    throw new WrongUsage("--name takes a letter, then up to 63 letters, digits, - or _.");
  }
  const path = config ?? (user ? undefined : client.projectFile) ?? client.userFile?.();
  if (!path) throw new WrongUsage("Name the client's configuration file with --config.");
  return new ConfigFile(resolve(path), client.section, name);
}

function filesOf(entry: OwnEntry): string[] {
  if ("url" in entry) return [];
  return [entry.command, entry.args[0], entry.env?.AMBIT_API_KEY_FILE ?? []].flat();
}

async function confirm(situation: string, verb: string, { yes }: Options): Promise<void> {
  if (yes) return;
  if (process.stdin.isTTY) {
    const prompts = await import("@clack/prompts");
    const message = `${situation} ${verb} it?`;
    const answer = prompts.confirm({ message, initialValue: false, output: process.stderr });
    if ((await answer) === true) return;
  }
  refuse(
    "CONFLICT",
    `${situation} It was not changed.`,
    `Add --yes to ${verb.toLowerCase()} it, or use another --name.`,
  );
}
