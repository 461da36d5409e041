import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { safeText } from "../../cli/output.ts";
import { packagePath } from "../../cli/paths.ts";
import { lockFolder } from "../../cli/stack/lock.ts";
import { freePortPair, holdPort } from "../../cli/stack/ports.ts";
import { type DevOptions, recipeFor } from "../../cli/stack/recipe.ts";
import { readState } from "../../cli/state.ts";
import { runCli, scratchFile, scratchFolder } from "../support/cli.ts";
import { DEMO_CONTRACT, WHOLE_DEMO } from "../support/stack.ts";

const OWN_CONTRACT = DEMO_CONTRACT.replace("ON tickets", "ON cases");
const READER = "main=postgres://reader:hunter2@127.0.0.1/app";

function contractFile(content: string | Buffer) {
  return scratchFile("contract.ambit.sql", content);
}

function recipe(options: Partial<DevOptions>, shell = {}) {
  return recipeFor({ state: "unused", port: 8787, ...options }, shell);
}

describe("ambit dev says in one message why it cannot start", () => {
  async function failure(...words: string[]) {
    const { status, stdout, stderr } = await runCli(["dev", ...words], { cwd: scratchFolder() });
    expect([status, stdout]).toEqual([1, ""]);
    expect(stderr.match(/^Next: /gm)).toHaveLength(1);
    expect(stderr).not.toMatch(/^ +at /m);
    return stderr;
  }

  test("a busy port", async () => {
    const port = await freePortPair();
    const { server } = await holdPort(port + 1);
    onTestFinished(() => void server.close());
    expect(await failure("--port", `${port}`)).toMatch(`Port ${port + 1} is in use`);
  });

  test("a broken contract", async () => {
    const path = contractFile(DEMO_CONTRACT.replace("KEEP OUT card_token", "KEEP OFF card_token"));
    const line = DEMO_CONTRACT.split("\n").indexOf("  KEEP OUT card_token") + 1;
    expect(await failure("--contract", path)).toMatch(`${path}:${line}`);
  });

  test("a state folder that another stack holds", async () => {
    const state = scratchFolder();
    onTestFinished(await lockFolder(state));
    expect(await failure("--state", state)).toMatch(
      `is running in ${state} (process ${process.pid})`,
    );
  });

  test("an old Node", () => {
    const pretend = `Object.defineProperty(process.versions, "node", { value: "20.18.3" })`;
    const args = [
      "--import",
      `data:text/javascript,${pretend}`,
      packagePath("bin/ambit.js"),
      "dev",
    ];
    const { status, stderr } = spawnSync(process.execPath, args, { encoding: "utf8" });
    expect(status).toBe(1);
    expect(stderr).toMatch(/^Ambit needs Node 20.19 or later, and this is 20.18.3.\nNext: .*\n$/);
  });
});

describe("the options of ambit dev", () => {
  test.each([
    [{ source: ["postgres://reader:hunter2@127.0.0.1/app?a=b"] }, "takes NAME=URL"],
    [{ source: ["main=sqlite://reader:hunter2@127.0.0.1/app"] }, "not a postgres:// or mysql://"],
    [{ source: [READER, READER] }, "names main twice"],
    [{ source: [READER.replace("main", "mian")] }, 'no source "mian", only main'],
    [{ writeSource: [READER] }, "Add --source main="],
    [{}, "Add --source main="],
    [{ source: [READER], ledger: "mysql://keeper:hunter2@127.0.0.1/l" }, "must be a postgres://"],
    [{ source: [READER], publicUrl: ["a.example.com"] }, "takes an origin"],
    [{ contract: "missing.ambit.sql" }, "There is no file missing.ambit.sql"],
  ])("are refused without showing a password: %j", (options, message) => {
    const start = () => recipe({ contract: contractFile(OWN_CONTRACT), ...options });
    expect(start).toThrow(message);
    expect(start).not.toThrow("hunter2");
  });

  test("never give the demo a database from the shell", () => {
    expect(recipe({}, { AMBIT_SOURCE_MAIN: "postgres://127.0.0.1/app" }).sources).toBe("demo");
  });

  test("never pair a typed source with the shell's write credential", () => {
    const shell = { AMBIT_WRITE_SOURCE_MAIN: "postgres://127.0.0.1/production" };
    const { sources, remarks } = recipe(
      { contract: contractFile(OWN_CONTRACT), source: [READER] },
      shell,
    );
    expect(Object.keys(sources)).toEqual(["AMBIT_SOURCE_MAIN"]);
    expect(remarks).toEqual([expect.stringContaining("Without --write-source main=URL")]);
  });

  test("serve a copy of the demo's contract from the demo, however it was saved", () => {
    const saved = Buffer.from(`\uFEFF${WHOLE_DEMO.replaceAll("\n", "\r\n")}`, "utf16le");
    const { contract, sources } = recipe({ contract: contractFile(saved) });
    expect(sources).toBe("demo");
    expect(contract).toEqual(recipe({}).contract);
  });
});

describe("the state folder", () => {
  test("is taken over when its lock names a process id that has been used again", async () => {
    const state = scratchFolder();
    writeFileSync(join(state, "lock"), `${process.pid} ${await freePortPair()}\n`);
    const unlock = await lockFolder(state);
    await expect(lockFolder(state)).rejects.toThrow("Another stack is running");
    unlock();
    expect(existsSync(join(state, "lock"))).toBe(false);
  });

  test.each([
    ['{"version": 2}', "A newer Ambit wrote"],
    ['{"version": 1, "signing_k', "is damaged"],
  ])("keeps a file that it cannot read: %s", (text, message) => {
    const path = join(scratchFolder(), "secrets.json");
    writeFileSync(path, text);
    expect(() => readState(join(path, ".."), "secrets")).toThrow(message);
    expect(readFileSync(path, "utf8")).toBe(text);
  });
});

describe("every command", () => {
  const who = ["--tenant", "acme", "--principal", "sam"];

  test.each([
    [["--version"], 0],
    [["token", ...who], 1],
    [["token", ...who, "--claim", "tenant_id=globex"], 2],
    [["token"], 2],
    [["keys", "create", ...who, "--days", "0x10"], 2],
    [["dev", "--port", "65535"], 2],
    [["nonsense"], 2],
  ])("exits by the rule: %j gives %i", async (words, status) => {
    expect((await runCli(words, { cwd: scratchFolder() })).status).toBe(status);
  });

  test("refuses a plan that is not UTF-8, which would filter by other text", async () => {
    const plan = { from: "customers", where: [{ field: "name", op: "eq", value: "Müller" }] };
    const file = scratchFile("plan.json", Buffer.from(JSON.stringify(plan), "latin1"));
    const { status, stderr } = await runCli(["explore", file, "--tenant", "acme"], {
      cwd: scratchFolder(),
    });
    expect([status, stderr]).toEqual([1, expect.stringContaining("is not UTF-8 text")]);
  });

  test("has a description, an example and a line in the docs", async () => {
    const { programFor } = await import("../../cli/commands/program.ts");
    const docs = readFileSync(packagePath("docs/commands.md"), "utf8");
    const below = (command) => [command, ...command.commands.flatMap(below)];
    const wordsOf = (command) =>
      command.parent ? `${wordsOf(command.parent)} ${command.name()}` : command.name();

    const lacking = below(await programFor()).flatMap((command) => {
      let help = "";
      command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
      const words = wordsOf(command);
      const has = {
        description: command.description() !== "",
        example: help.match(/Examples?:(.*)/s)?.[1].includes(words),
        docs: docs.includes(`\`${words}`),
      };
      return Object.keys(has)
        .filter((part) => !has[part])
        .map((part) => `${words}: ${part}`);
    });
    expect(lacking).toEqual([]);
  });

  test("spells out what would drive a terminal", () => {
    expect(safeText("a\u001b[2J\r\n\u009b\u202eé")).toBe(
      "a\\u001b[2J\\u000d\\u000a\\u009b\\u202eé",
    );
  });
});

test("every command accepts --state, and a listed choice in any case", async () => {
  const ran = await runCli(["receipts", "sql", "--engine", "MySQL", "--state", "unused"]);
  expect(ran).toMatchObject({ status: 0, stdout: expect.stringContaining("ambit_receipts") });
  expect((await runCli(["receipts", "sql", "--engine", "Oracle"])).status).toBe(2);
});
