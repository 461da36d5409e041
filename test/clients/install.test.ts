import * as fs from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { describe, expect, test } from "vitest";
import { ConfigFile } from "../../cli/mcp/config-file.ts";
import { runCli, scratchFile, scratchFolder } from "../support/cli.ts";

const ENDPOINT = "https://ambit.example/mcp";
const ENTRY = { url: ENDPOINT };

function saved(content: string | Buffer) {
  const path = scratchFile("mcp.json", content);
  return { path, file: new ConfigFile(path, "servers", "ambit"), text: () => read(path) };
}

function read(path: string) {
  return fs.readFileSync(path, "utf8");
}

describe("a client's file", () => {
  test.each([
    '\uFEFF{\r\n\t// mine\r\n\t"servers": { // these\r\n\t\t/* a */ "a": {"n":1.50}, // b\r\n\t},\r\n}\r\n',
    '{\n    "servers": {\n        // first\n        "a": {} // last\n    },\n    "big": 12345678901234567890\n}',
    '{\n  "servers": {\n    // none yet\n  }\n}\n',
  ])("gets its entry, and loses it again, with every other byte kept: %j", (before) => {
    const { file, text } = saved(before);
    file.set({ url: "https://old.example/mcp" });
    file.set(ENTRY);
    expect(file.entry()).toEqual(ENTRY);
    expect(/(?<!\r)\n/.test(text())).toBe(!before.includes("\r\n"));
    file.remove();
    expect(text()).toBe(before);
  });

  test.each(["", "\uFEFF", "// soon", "{}", '{"a":1}', '{"servers":{}}', '{"servers":{"a":1}}'])(
    "may be as bare as %j",
    (before) => {
      const { file, text } = saved(before);
      file.set(ENTRY);
      const whole = parse(before) ?? {};
      expect(parse(text())).toEqual({ ...whole, servers: { ...whole.servers, ambit: ENTRY } });
      file.remove();
      expect(parse(text())).toEqual({ servers: {}, ...whole });
    },
  );

  test("keeps the comments around an entry that is removed", () => {
    const { file, text } = saved('{"servers": {"a": 1, // of a\n"ambit": {} } /* end */ }');
    file.remove();
    expect(text()).toBe('{"servers": {"a": 1 // of a\n } /* end */ }');
  });

  test.each([
    ['{\n"servers": {', "not valid JSON at line 2"],
    ['{"servers": []}', "has no object"],
    ['{"servers": {}, "servers": {}}', "twice"],
    [Buffer.from("\uFEFF{}", "utf16le"), "not UTF-8"],
  ])("is left alone if it is %j", (before, cause) => {
    const { file, path } = saved(before);
    expect(() => file.set(ENTRY)).toThrow(cause);
    expect(fs.readFileSync(path)).toEqual(Buffer.from(before));
  });

  test("stays a link, and as private as it was", () => {
    const { path, text } = saved("{}");
    fs.chmodSync(path, 0o640);
    fs.symlinkSync(path, `${path}.link`);
    new ConfigFile(`${path}.link`, "servers", "ambit").set(ENTRY);
    expect(text()).toContain(ENDPOINT);
    expect(fs.statSync(path).mode & 0o777).toBe(0o640);
  });
});

describe("ambit mcp", () => {
  function person() {
    const home = scratchFolder();
    const env = {
      ...{ HOME: home, USERPROFILE: home, APPDATA: home, XDG_CONFIG_HOME: home },
      ...{ CLAUDE_CONFIG_DIR: "", AMBIT_URL: ENDPOINT, AMBIT_API_KEY: "ambit_key_secret" },
    };
    return { home, mcp: (...words: string[]) => runCli(["mcp", ...words], { cwd: home, env }) };
  }

  const bearer = (variable: string) => ({ headers: { Authorization: `Bearer \${${variable}}` } });
  const args = [expect.stringMatching(/ambit\.js$/), "mcp", "stdio"];
  const env = { AMBIT_URL: ENDPOINT, AMBIT_API_KEY_FILE: expect.stringMatching(/ambit-key$/) };

  test.each([
    [
      "claude-code --user --key-from-env",
      ".claude.json",
      { type: "http", ...ENTRY, ...bearer("AMBIT_API_KEY") },
    ],
    ["cursor --key-from-env", ".cursor/mcp.json", { ...ENTRY, ...bearer("env:AMBIT_API_KEY") }],
    ["vscode", ".vscode/mcp.json", { type: "http", ...ENTRY }],
    [
      "claude-desktop",
      "Claude/claude_desktop_config.json",
      { command: process.execPath, args, env },
    ],
  ])("install %s writes %s, with no credential", async (words, name, ambit) => {
    const { home, mcp } = person();
    const { file } = JSON.parse((await mcp("install", ...words.split(" "), "--json")).stdout);
    expect([file.startsWith(home), file.endsWith(name)]).toEqual([true, true]);
    const section = words === "vscode" ? "servers" : "mcpServers";
    expect(JSON.parse(read(file))).toEqual({ [section]: { ambit } });
  });

  test("neither replaces, removes nor prints a person's entry without a yes", async () => {
    const { home, mcp } = person();
    const path = join(home, ".mcp.json");
    const theirs = JSON.stringify({
      mcpServers: { ambit: { ...ENTRY, headers: { a: "hunter2" } } },
    });
    fs.writeFileSync(path, theirs);
    const run = (command: string, ...more: string[]) => mcp(command, "claude-code", ...more);
    const tried = await Promise.all([run("install"), run("uninstall"), run("status")]);
    expect(tried.map(({ status }) => status)).toEqual([1, 1, 0]);
    expect(JSON.stringify(tried)).not.toContain("hunter2");
    expect(read(path)).toBe(theirs);

    expect((await run("install", "--yes")).status).toBe(0);
    expect((await run("install")).stdout).toContain("has ambit already");
    expect((await run("uninstall")).status).toBe(0);
    expect(JSON.parse(read(path))).toEqual({ mcpServers: {} });
  });
});
