import { existsSync } from "node:fs";
import { Command, Option } from "commander";
import { KeyRight, KeyScope, type KeyView } from "../../shared/api/operations/keys.ts";
import type { Right } from "../../shared/api/operations/operation.ts";
import { SCOPES } from "../../shared/auth/caller.ts";
import { isApiKey, isServiceKey } from "../../shared/auth/keys.ts";
import { generateSigningKeys, parseSigningKeys, publicKeysOf } from "../../shared/auth/sign.ts";
import { type ConnectOptions, connect } from "../api/connect.ts";
import {
  collect,
  commandGroup,
  examples,
  operatorCommand,
  parseClaim,
  wholeNumber,
} from "../command.ts";
import { note, print, printData, printTable, WrongUsage } from "../output.ts";
import { readText, replaceFile } from "../text-file.ts";

interface CreateOptions extends ConnectOptions {
  pipeline?: boolean;
  right?: string[];
  name?: string;
  tenant?: string;
  principal?: string;
  scope?: string[];
  role?: string[];
  claim?: string[];
  owner?: string;
  days?: number;
}

const OF_AN_AGENT = ["tenant", "principal", "scope", "role", "claim", "owner"];

const create = operatorCommand(
  "create",
  "Make a key, and print it this once.",
  "ambit keys create --tenant 7 --principal nightly-report --scope ambit.read",
  "ambit keys create --name signups --right tenants --right people",
)
  .option("--tenant <id>", "the tenant whose rows it sees")
  .option("--principal <id>", "whom it acts as")
  .option("--name <name>", "what it is for")
  .option("--scope <scope>", `repeatable (default: ${SCOPES.join(" and ")})`, collect)
  .option("--role <role>", "a role that it holds in the tenant; repeatable", collect)
  .option("--claim <key=value>", "a further claim that a context binds; repeatable", collect)
  .option("--owner <person>", "who answers for it, and so cannot approve its proposals")
  .option("--days <n>", "let it expire after this many days", wholeNumber)
  .addOption(
    new Option(
      "--right <right>",
      `make a service key (local stack only): ${KeyRight.options.join(", ")}; repeatable`,
    )
      .argParser(collect)
      .conflicts(OF_AN_AGENT),
  )
  .addOption(
    new Option("--pipeline", "make a service key that may only activate").conflicts([
      ...OF_AN_AGENT,
      "right",
    ]),
  )
  .action(async (options: CreateOptions) => {
    printData(options, await makeKey(options), ({ id, secret }) => {
      print(secret);
      note(`That is ${id}. Store it now: it cannot be shown again.`);
    });
  });

const list = operatorCommand("list", "List keys, without their secrets.", "ambit keys list").action(
  async (options: ConnectOptions) => {
    printData(options, await (await connect(options)).listKeys({}), ({ keys }) => show(keys));
  },
);

const rotate = new Command("rotate")
  .description("Put a new signing key first in a file of signing keys, and print the public set.")
  .argument("<file>", "holds the value of AMBIT_SIGNING_KEYS; it is made if it is missing")
  .option("--retire", "add no key, and drop all but the first")
  .addHelpText(
    "after",
    examples("ambit keys rotate signing-keys.json | npx wrangler secret put AMBIT_PUBLIC_KEYS"),
  )
  .action(async (file: string, { retire }: { retire?: boolean }) => {
    const old = retire || existsSync(file) ? parseSigningKeys(readText(file)) : [];
    const keys = retire
      ? old.slice(0, 1)
      : [...parseSigningKeys(await generateSigningKeys()), ...old];
    const text = JSON.stringify({ keys });
    replaceFile(file, `${text}\n`);
    print(publicKeysOf(text));
    note(`Set that as the MCP Worker's AMBIT_PUBLIC_KEYS, then ${file} as AMBIT_SIGNING_KEYS.`);
  });

export const keysCommand: Command = commandGroup(
  {
    name: "keys",
    description: "Make and stop API keys, and rotate the signing keys.",
    examples: ["ambit keys create --tenant 7 --principal nightly-report"],
  },
  [
    create,
    list,
    moveCommand("pause", "Stop a key until it is resumed."),
    moveCommand("resume", "Let a paused key work again."),
    moveCommand("revoke", "Stop a key for good."),
    rotate,
  ],
);

async function makeKey(options: CreateOptions): Promise<KeyView & { secret: string }> {
  const { name, tenant, principal, owner, days: expires_in_days } = options;

  if (options.pipeline) {
    const client = await connect(options);
    return client.createPipelineKey({ name: name ?? "pipeline", expires_in_days });
  }
  if (options.right) {
    const rights = options.right.map(parseRight);
    const client = await connect(options);
    return client.createServiceKey({ name: name ?? "service", rights, expires_in_days });
  }
  if (!tenant || !principal) {
    throw new WrongUsage("Give --tenant and --principal, or --right, or --pipeline.");
  }
  const scopes = options.scope && [...new Set(options.scope.map(parseScope))];
  const claims = Object.fromEntries((options.claim ?? []).map(parseClaim));
  const client = await connect(options);
  return client.createKey({
    tenant,
    principal,
    name,
    scopes,
    roles: options.role,
    claims,
    owner,
    expires_in_days,
  });
}

function parseRight(text: string): Right {
  const right = KeyRight.safeParse(text.trim().toLowerCase());
  if (right.success) return right.data;
  throw new WrongUsage(`A right is one of ${KeyRight.options.join(", ")}.`);
}

function parseScope(text: string): string {
  if (KeyScope.safeParse(text).success) return text;
  throw new WrongUsage(`A scope is ${SCOPES.join(", ")}, or one that the contract requires.`);
}

function moveCommand(name: "pause" | "resume" | "revoke", description: string): Command {
  return operatorCommand(name, description, `ambit keys ${name} key_5f1c…`)
    .argument("<id>", "from `ambit keys list`")
    .action(async (id: string, options: ConnectOptions) => {
      if (isApiKey(id) || isServiceKey(id)) {
        throw new WrongUsage("Give the key's id, not the key.");
      }
      const client = await connect(options);
      printData(options, await client[`${name}Key`]({ id }), (key) => show([key]));
    });
}

function show(keys: KeyView[]): void {
  printTable(
    ["Id", "Name", "Tenant", "Principal", "Roles", "May", "Owner", "State"],
    keys.map((key) => [
      key.id,
      key.name,
      key.tenant ?? "",
      key.principal ?? "",
      key.roles.join(" "),
      [...key.rights, ...key.scopes].join(" "),
      key.owner,
      key.stopped_because ? `${key.state}: ${key.stopped_because}` : key.state,
    ]),
  );
}
