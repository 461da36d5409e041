import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { actionTarget, printAction } from "../../cli/init/action.ts";
import { printDraft } from "../../cli/init/print-draft.ts";
import { review } from "../../cli/init/review.ts";
import { sampleTables } from "../../cli/init/sample.ts";
import { draftTables } from "../../cli/init/tables.ts";
import { placeTables, readyTables } from "../../cli/init/tenancy.ts";
import { compileContract, contractOf } from "../../shared/contract/compiler/compile.ts";
import { buildModel } from "../../shared/contract/model.ts";
import { undecided } from "../../shared/contract/syntax/keep-out.ts";
import type { Catalog } from "../../shared/database/catalog.ts";
import { SourceError } from "../../shared/database/source.ts";
import { readCatalog } from "../../shared/source/catalog.ts";
import { makeLock } from "../../shared/source/make-lock.ts";
import { scanContract } from "../../workers/approval/contracts/scan-contract.ts";
import { runCli, scratchFolder } from "../support/cli.ts";
import { createDatabase, type TestDatabase } from "../support/databases.ts";

/** Stands in for the terminal: each list gets what `picks` makes of it, and otherwise Enter. */
const terminal = vi.hoisted(() => {
  const state = { picks: (_message, _label, isPicked) => isPicked };
  const many = async ({ message, options, initialValues = [] }) =>
    options
      .filter(({ label, value }) => state.picks(message, label, initialValues.includes(value)))
      .map(({ value }) => value);
  const one = async ({ message, options }) =>
    (options.find(({ label }) => state.picks(message, label, false)) ?? options[0]).value;
  const prompts = {
    multiselect: many,
    autocompleteMultiselect: many,
    select: one,
    autocomplete: one,
  };
  return { state, prompts };
});
vi.mock("@clack/prompts", () => ({ ...terminal.prompts, isCancel: () => false }));
// Other files of this process load the same modules, with the real prompts.
vi.hoisted(() => vi.resetModules());
afterAll(() => {
  vi.doUnmock("@clack/prompts");
  vi.resetModules();
});

const FACTS = JSON.stringify({
  model: "small",
  status: "ok",
  cached: true,
  usage: { tokens: 12 },
  api_key: "hunter2",
  user: { name: "Ada" },
  by: "ada@example.com",
  "x\nEND": 1,
});

const schema = (engine: string) => `
  create table logos (id int primary key, org_id int not null);
  create table settings (id int primary key, logo_id int, foreign key (logo_id) references logos (id));
  create table terms (id int primary key, logo_id int, foreign key (logo_id) references logos (id));
  create table term_clauses (id int primary key, term_id int not null, foreign key (term_id) references terms (id));
  create table addresses (id int primary key, country varchar(2));
  create table currencies (id int primary key, code varchar(3));
  create table shops (id int primary key, org_id int not null, name varchar(40), settings_id int, term_id int,
    address_id int, currency_id int, foreign key (settings_id) references settings (id),
    foreign key (term_id) references terms (id), foreign key (address_id) references addresses (id));
  create table bills (id int primary key, shop_id int not null, bill_number varchar(9), status int, quantity int, version int not null default 1,
    fee ${engine === "postgres" ? "money" : "decimal(9, 2)"}, note varchar(40), foreign key (shop_id) references shops (id));
  create table receipts (id int primary key, org_id int, bill_id int unique, foreign key (bill_id) references bills (id));
  create table api_keys (id int primary key, org_id int, role varchar(9));
  create table api_key_uses (id int primary key, api_key_id int not null, foreign key (api_key_id) references api_keys (id));
  create table versions (id int primary key, item_type varchar(9), item_id int, object text);
  create table pins (id int primary key, item_type varchar(9), item_id int);
  create table pin_colors (id int primary key, pin_id int);
  create table calls (id int primary key, org_id int, facts json, credentials json, kind varchar(40),
    channel varchar(40), source varchar(40), password varchar(40),
    shop_id int, bill_id int);
  insert into shops (id, org_id) values (1, 1);
  insert into bills (id, shop_id, status, quantity) values (1, 1, 2, 1), (2, 1, 0, 1), (3, 1, null, 1);
  insert into api_keys values (1, 1, 'keyrole');
  insert into calls values
    (1, 1, '${engine === "mysql" ? FACTS.replaceAll("\\", "\\\\") : FACTS}', '{"region": "x"}', 'chat', 'web', 'sk_live_abc', 'hunter2', 1, null),
    (2, 2, '[1]', null, 'image', 'x'')\nALLOW READ password --', 'sk_live_abc', 'hunter2', null, null)`;

describe.each(["postgres", "mysql"] as const)("init's guesses on %s", (engine) => {
  let db: TestDatabase;
  let catalog: Catalog;
  beforeAll(async () => {
    db = await createDatabase(engine, schema(engine));
    catalog = await readCatalog(db.read);
  });
  afterAll(() => db.close());

  function draftOf(rows = true) {
    const tenancy = { column: "org_id" };
    const placements = placeTables(draftTables(catalog, rows), tenancy);
    return { tenancy, placements, defaultSchema: catalog.defaultSchema };
  }

  async function activated(text: string) {
    expect(compileContract(text, { strict: true }).diagnostics).toEqual([]);
    const contract = contractOf(text);
    buildModel(contract, await makeLock(contract, () => db.read));
    return Object.fromEntries(contract.boundaries[0].resources.map((each) => [each.name, each]));
  }

  async function reviewed(picks: typeof terminal.state.picks) {
    const draft = draftOf();
    terminal.state.picks = picks;
    await review(draft, true);
    return activated(printDraft(draft));
  }

  test("serves only what is plainly a tenant's, and says why the rest is not", async () => {
    const text = printDraft(draftOf());
    const resources = await activated(text);
    expect(Object.keys(resources)).toEqual(["bills", "calls", "logos", "receipts", "shops"]);
    expect([resources.bills.title, resources.shops.title]).toEqual(["bill_number", "name"]);
    for (const line of [
      /^-- Left out \(keys and tokens\): api_keys$/m,
      /^-- Left out \(change logs\): versions$/m,
      /^-- api_key_uses: .*api_keys, which is left out/m,
      /^-- settings: shops points to it/m,
      /^-- terms: shops points to it/m,
      /^-- addresses: it may hold every tenant's rows/m,
      /^-- pins: it may hold every tenant's rows/m,
      /^ {2}ALLOW SQL$/m,
      /^ {2}-- FIELD status VALUES .* looks like a code/m,
    ]) {
      expect(text).toMatch(line);
    }
    expect(text).not.toMatch(/RESOURCE (api_keys|versions)|FIELD quantity/);
  });

  test("without rows there is no SQL, a code is a group, and money is a measure", async () => {
    const text = printDraft(draftOf(false));
    const { bills } = await activated(text);
    expect(text).not.toContain("ALLOW SQL");
    expect(bills.protection).toMatchObject({ groups: ["status"], measures: ["quantity", "fee"] });
  });

  test("Enter alone in the review serves what --yes does", async () => {
    const resources = await reviewed((_message, _label, isPicked) => isPicked);
    expect(resources).toEqual(await activated(printDraft(draftOf())));
  });

  test("picking all that is offered as shared shares no tenant's rows", async () => {
    const resources = await reviewed((message) => message.includes("EVERY tenant"));
    const shared = Object.values(resources).filter(({ tenant }) => tenant.mode === "shared");
    expect(shared.map(({ name }) => name)).toEqual(["currencies"]);
  });

  test("the review undoes guesses, and scopes a table by what points to it", async () => {
    const resources = await reviewed((message, label) =>
      message.includes("left out")
        ? /^(calls|versions)/.test(label)
        : /^bills\.note|^addresses$|whose row points/.test(label),
    );
    expect(resources).toMatchObject({
      api_keys: { tenant: { mode: "key" } },
      bills: { keptOut: [] },
      settings: { tenant: { mode: "by_reference" } },
      addresses: { tenant: { mode: "by_reference" } },
    });
    expect(Object.keys(resources)).not.toContain("calls");
    expect(Object.keys(resources)).not.toContain("term_clauses");
  });

  test("--sample suggests keys and values in comments, and writes no secret", async () => {
    const cwd = scratchFolder();
    const env = { DATABASE_URL: db.targets.read };
    const { status, stdout } = await runCli(["init", "--yes", "--rows", "--sample"], { cwd, env });
    const text = readFileSync(join(cwd, "contract.ambit.sql"), "utf8");
    expect(status).toBe(0);
    expect(text + stdout).not.toMatch(/hunter2|sk_live|Ada|example\.com|keyrole|READ password/);
    const suggested = [...text.matchAll(/^ {2}-- ((DERIVE|FIELD) .*?)( --.*)?$/gm)];
    expect(suggested.map(([, line]) => line).sort()).toEqual([
      "DERIVE cached = JSON_VALUE(facts, '$.cached' RETURNING boolean)",
      "DERIVE model = JSON_VALUE(facts, '$.model')",
      "DERIVE status = JSON_VALUE(facts, '$.status')",
      "DERIVE usage_tokens = JSON_VALUE(facts, '$.usage.tokens' RETURNING numeric)",
      "FIELD kind VALUES ('chat', 'image')",
      "FIELD status VALUES (0 AS 'label 0', 2 AS 'label 2')",
    ]);
    const { calls } = await activated(text);
    expect([calls.read, calls.derived]).toEqual([
      ["id", "org_id", "kind", "channel", "source", "shop_id", "bill_id"],
      [],
    ]);
    expect(calls.relationships.map(({ name }) => name)).toEqual(["shop"]);

    const services = { readSource: () => db.read, now: () => new Date() };
    const { new_columns } = await scanContract(services, contractOf(text));
    expect(undecided(text, new_columns)).toEqual([]);
    const uncommented = text.replace(/^ {2}-- (?=FIELD|DERIVE)/gm, "  ");
    const target = actionTarget(contractOf(uncommented), "bills");
    const bills = catalog.tables.find(({ name }) => name === "bills");
    const action = printAction("settle", target, bills, ["status"]);
    expect(action).toContain("STRING ENUM('label 0', 'label 2')");
    await activated(uncommented + action);
  });

  test("a sample that the database refuses costs only its suggestions", async () => {
    const read = () => Promise.reject(new SourceError("timeout"));
    const tables = [...readyTables(draftOf().placements)];
    const failed = await sampleTables({ engine, read, transact: read }, tables);
    expect(failed.map(({ name }) => name)).toEqual(["bills", "calls", "shops"]);
  });
});
