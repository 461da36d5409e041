import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readDeployment } from "../../cli/deploy/deployment.ts";
import { checkSettings } from "../../cli/deploy/doctor.ts";
import { WRANGLER_FILES, writeProject } from "../../cli/project.ts";
import { Findings } from "../../shared/base/findings.ts";
import { located, refuseIfMoved } from "../../shared/base/object-location.ts";
import { scratchFolder } from "../support/cli.ts";

function project(text = "") {
  const folder = scratchFolder();
  writeProject(folder);
  const settings = join(folder, "settings");
  writeFileSync(settings, text);
  const [mcpConfig, approvalConfig] = Object.values(WRANGLER_FILES).map((f) => join(folder, f));
  return { settings, mcpConfig, approvalConfig };
}

const edit = (path, change) => writeFileSync(path, change(readFileSync(path, "utf8")));

async function faultsOf(files) {
  const findings = new Findings();
  await checkSettings(await readDeployment(files), undefined, findings);
  return findings.all
    .filter(({ fix }) => fix)
    .map(({ status, message }) => `${status}: ${message}`);
}

test.each([
  ["of 0.1.0", '[triggers]\ncrons = ["* * * * *"]', /^warning: .*never sleep/],
  ["with hourly cron alone", '[triggers]\ncrons = ["0 * * * *"]', /^failed: .*not bind SCHEDULER/],
])("a wrangler file %s is told about the scheduler", async (_, ending, fault) => {
  const files = project();
  edit(files.approvalConfig, (text) => text.replace(/\[triggers].*/s, () => ending));
  expect(await faultsOf(files)).toEqual([expect.stringMatching(fault)]);
});

test("an environment is refused until it has the lines that the refusal gives, and its own route and ledger", async () => {
  const files = { ...project(), env: "staging" };
  const route = 'routes = [{ pattern = "mcp.example.com", custom_domain = true }]\n';
  edit(files.mcpConfig, (text) => route + text);
  const { refusal } = await readDeployment(files).catch((error) => error);
  const [, mcp, approval] = refusal.message.split(/^.* needs:$/m);
  appendFileSync(files.approvalConfig, approval);
  appendFileSync(files.mcpConfig, `[env.staging]\n${mcp}`);
  await expect(readDeployment(files)).rejects.toThrow("top level's route mcp.example.com");

  edit(files.mcpConfig, (text) =>
    text.replace("[env.staging]\n", `$&${route.replace("mcp", "try")}`),
  );
  const { workers, settings } = await readDeployment(files);
  expect([workers.mcp.name, workers.approval.name, settings.AMBIT_MCP_URL]).toEqual([
    "ambit-mcp-staging",
    "ambit-approval-staging",
    "https://try.example.com/mcp",
  ]);
  expect(await faultsOf(files)).toEqual([]);
  expect((await readDeployment({ ...files, env: undefined })).workers.mcp.name).toBe("ambit-mcp");
  await expect(readDeployment({ ...files, env: "stage" })).rejects.toThrow("No environment found");

  const ledger = 'hyperdrive]]\nbinding = "AMBIT_LEDGER_URL"\nid = "production"\n';
  appendFileSync(files.approvalConfig, `\n[[${ledger}[[env.staging.${ledger}`);
  await expect(readDeployment(files)).rejects.toThrow("top level's Hyperdrive as its ledger");
});

test("both Workers get the objects' location, and a wrong one is refused", async () => {
  const { workers } = await readDeployment(project("AMBIT_JURISDICTION=eu"));
  for (const { given } of Object.values(workers)) expect(given.AMBIT_JURISDICTION).toBe("eu");
  expect(await faultsOf(project("AMBIT_LOCATION_HINT=paris"))).toEqual([
    expect.stringMatching(/^failed: AMBIT_LOCATION_HINT must be one of wnam/),
  ]);
});

test("a Worker refuses to add, change or drop either setting, however it is spelled", () => {
  const recorded = { jurisdiction: "eu" };
  refuseIfMoved(recorded, { AMBIT_JURISDICTION: " EU\r", AMBIT_LOCATION_HINT: "" });
  for (const settings of [
    {},
    { AMBIT_JURISDICTION: "us" },
    { AMBIT_JURISDICTION: "eu", AMBIT_LOCATION_HINT: "weur" },
  ]) {
    expect(() => refuseIfMoved(recorded, settings)).toThrow("placed with AMBIT_JURISDICTION=eu");
  }
});

test("an object is named in its jurisdiction, and fetched with its hint", () => {
  const namespace = (place) => ({
    jurisdiction: namespace,
    idFromName: (name) => `${place} ${name}`,
    get: (id, { locationHint }) => [id, locationHint],
  });
  const address = (settings) => {
    const objects = located(namespace("anywhere"), settings);
    return objects.get(objects.idFromName("acme"));
  };
  expect(address({ AMBIT_JURISDICTION: "" })).toEqual(["anywhere acme", undefined]);
  expect(address({ AMBIT_JURISDICTION: " EU\r", AMBIT_LOCATION_HINT: "weur" })).toEqual([
    "eu acme",
    "weur",
  ]);
});
