import type { Command } from "commander";
import type { Client } from "../../shared/api/client.ts";
import { attempt, refuse } from "../../shared/base/errors.ts";
import { quote } from "../../shared/base/words.ts";
import { leaksOf } from "../../shared/contract/check/hiding.ts";
import { compileContract } from "../../shared/contract/compiler/compile.ts";
import { type ConnectOptions, connect } from "../api/connect.ts";
import { operatorCommand } from "../command.ts";
import { readContractText } from "../contract-file.ts";
import { note, print, printData, printTable, WrongUsage } from "../output.ts";
import { compileFile } from "./file-commands.ts";

/* The commands that change which contract a deployment serves. */

const DIGEST_PREFIX = "sha256:";
const DIGEST_DIGITS = 64;
const SHORT_DIGITS = 12;

const push = operatorCommand(
  "push",
  "store a version, which grants nothing until it is activated",
  "ambit contract push contract.ambit.sql",
)
  .argument("<file>", "the contract, in the language or as JSON")
  .option("--strict", "make warnings errors")
  .action(async (path: string, options: ConnectOptions & { strict?: boolean }) => {
    const stored = await isStoredWithLeaks(path, options);
    const compiled = compileFile(path, { ...options, stored });
    if (!compiled) return;
    const version = await (await connect(options)).pushContract({ text: compiled.text });
    printData(options, version, ({ digest, active }) => {
      print(digest);
      if (active) return note("This version is already active.");
      note(`Review it with: ambit contract diff ${path}`);
      note(`Serve it with: ambit contract activate ${digest}`);
    });
  });

const activate = operatorCommand(
  "activate",
  "serve a pushed version; an older one is the rollback",
  "ambit contract activate 3f9c21ab07de",
)
  .argument("<digest>", "its digest, or the first 6 or more hex digits")
  .action(async (written: string, options: ConnectOptions) => {
    const digits = hexDigitsOf(written);
    const client = await connect(options);
    const digest = await wholeDigest(client, digits);
    const activation = await client.activateContract({ digest });
    printData(options, activation, () =>
      print(`${digest} is active, and served within 5 seconds.`),
    );
  });

const disable = operatorCommand(
  "disable",
  "serve no tools until a version is activated",
  "ambit contract disable",
).action(async (options: ConnectOptions) => {
  const activation = await (await connect(options)).disableContract({});
  printData(options, activation, () =>
    print("No contract is active. Tools stop within 5 seconds."),
  );
});

const history = operatorCommand(
  "history",
  "list the versions and their activations, newest first",
  "ambit contract history",
).action(async (options: ConnectOptions) => {
  const listed = await (await connect(options)).listContracts({});
  printData(options, listed, ({ versions, activations }) => {
    if (versions.length === 0) return print("No version has been pushed.");
    printTable(
      ["Version", "Pushed by", "Pushed at", "State"],
      versions.map((each) => [
        short(each.digest),
        each.pushed_by,
        each.pushed_at,
        each.active ? "active" : "",
      ]),
    );
    if (activations.length === 0) return;
    printTable(
      ["Activated", "By", "At"],
      activations.map(({ digest, by, at }) => [digest ? short(digest) : "none (disabled)", by, at]),
    );
  });
});

export const lifecycleCommands: Command[] = [push, activate, disable, history];

/** A pipeline's key cannot read versions, so this asks by pushing: a new one with a leak is refused. */
async function isStoredWithLeaks(
  path: string,
  options: ConnectOptions & { strict?: boolean },
): Promise<boolean> {
  const text = readContractText(path);
  const { contract } = compileContract(text, { strict: options.strict, stored: true });
  if (!contract || leaksOf(contract).length === 0) return false;
  return (await attempt(async () => (await connect(options)).pushContract({ text }))).ok;
}

function short(digest: string): string {
  return digest.slice(DIGEST_PREFIX.length, DIGEST_PREFIX.length + SHORT_DIGITS);
}

function hexDigitsOf(written: string): string {
  const digits = /^(?:sha256:)?([0-9a-f]{6,64})$/.exec(written.trim().toLowerCase())?.[1];
  if (digits) return digits;
  throw new WrongUsage(
    `${quote(written)} is not a digest. \`ambit contract push FILE\` prints one.`,
  );
}

/** A pipeline's key may not list versions, so a whole digest is sent as it is. */
async function wholeDigest(client: Client, digits: string): Promise<string> {
  const start = DIGEST_PREFIX + digits;
  if (digits.length === DIGEST_DIGITS) return start;
  const { versions } = await client.listContracts({});
  const [found, another] = versions.filter(({ digest }) => digest.startsWith(start));
  if (found && !another) return found.digest;
  return refuse(
    found ? "CONFLICT" : "NOT_FOUND",
    `${found ? "More than one" : "No"} recent version begins with ${digits}.`,
    "Give the whole digest. `ambit contract history --json` lists them.",
  );
}
