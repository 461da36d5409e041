import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { startStack } from "../support/stack.ts";
import { FIRM } from "./support.ts";

const SETUP = `
create table bills (id int primary key, org text, amount numeric(8, 2), paid date);
insert into bills values (1, 'acme', 1.50, '2026-03-01'), (2, 'acme', 2.25, '2026-03-31'),
  (3, 'acme', 4, '2026-04-02'), (4, 'globex', 100, '2026-03-01')`;

const CONTRACT = `${FIRM}
CREATE RESOURCE bills IN firm
  ON bills
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, amount, paid
END`;

const stack = await startStack({ engine: "postgres", contract: CONTRACT, setup: SETUP });
afterAll(stack.stop);

test("an answer to SQL becomes a tool, and both pass the contract's tests", async () => {
  const agent = stack.agent("acme");
  const sql = `select round(avg(amount), 2) as mean from bills
    where paid > date '2026-04-02' - interval '7 days'`;
  const { evidence_id, rows } = await agent.call("query_sql", { sql });
  expect(rows).toEqual([["3.13"]]);

  const file = join(stack.state, "saved.ambit.sql");
  writeFileSync(file, CONTRACT);
  const fixed = ["--value", "round=2", "--value", "paid=2026-04-02"];
  const options = ["--name", "firm.mean", "--contract", file, "--arg", "paid_2:span=7 days"];
  const protect = () => stack.cli("protect", evidence_id, ...options, ...fixed);
  await expect.poll(protect, { timeout: 30_000 }).toMatchObject({ status: 0 });

  const casesPath = file.replace("ambit.sql", "tests.json");
  const saved = JSON.parse(readFileSync(casesPath, "utf8"));
  const tested = (expected: unknown) => {
    const asSql = { name: "SQL", tool: "query_sql", arguments: { sql }, expect: "allow" };
    const cases = [saved.cases[0], asSql].map((each) => ({ ...each, rows: expected }));
    writeFileSync(casesPath, JSON.stringify({ ...saved, cases }));
    return runCli(["contract", "test", file, "--source", `main=${stack.database.targets.read}`]);
  };
  expect(await tested(rows)).toMatchObject({ status: 0 });
  expect(await tested([["100.00"]])).toMatchObject({ status: 1 });

  await stack.activate(readFileSync(file, "utf8"));
  expect((await agent.call("firm_mean", { span: "2 months" })).rows).toEqual([["2.58"]]);
});

test("the values inside VALUES and LATERAL become a tool's arguments", async () => {
  const agent = stack.agent("acme");
  const sql = `select v.word, count(b.id) from (values ('some')) v(word),
    lateral (select id from bills where amount > 2 limit 5) b group by rollup (1)`;
  const { evidence_id, rows } = await agent.call("query_sql", { sql });
  expect(rows).toEqual([
    ["some", 2],
    [null, 2],
  ]);

  const file = join(stack.state, "lateral.ambit.sql");
  writeFileSync(file, CONTRACT);
  const options = ["--name", "firm.large", "--contract", file];
  const given = ["--arg", "amount:above=2", "--value", "value=some"];
  const protect = () => stack.cli("protect", evidence_id, ...options, ...given);
  await expect.poll(protect, { timeout: 30_000 }).toMatchObject({ status: 0 });
  await stack.activate(readFileSync(file, "utf8"));
  expect((await agent.call("firm_large", { above: 3 })).rows).toEqual([
    ["some", 1],
    [null, 1],
  ]);
});
