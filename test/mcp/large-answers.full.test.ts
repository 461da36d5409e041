import { afterAll, describe, expect, test } from "vitest";
import { is } from "../plan/support/reader.ts";
import { CONTEXT } from "../support/context.ts";
import { startStack } from "../support/stack.ts";

const ESSAYS = { from: "essays", select: ["id", "body"] };
const saved = (name: string, plan: object, more = "") =>
  `CREATE CAPABILITY desk.${name}\n  PLAN '${JSON.stringify(plan)}'\n  ${more}\nEND`;

const CONTRACT = `${CONTEXT}
CREATE BOUNDARY desk
  USING CONTEXT app
  SOURCE main
  ALLOW SQL
END

CREATE RESOURCE essays IN desk
  ON essays
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, body
END

CREATE RESOURCE files IN desk
  ON files
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, data, doc, secret
  MODEL WITHHELD secret
END

${saved("all", ESSAYS)}
${saved("first", { ...ESSAYS, limit: 50 })}
${saved("brief", ESSAYS, "PROTECTED LIMITS BYTES 100000")}
${saved("some", { ...ESSAYS, limit: { arg: "rows" } }, "ARG rows NUMBER MIN 1 MAX 100")}`;

const bytesOf = (answer: unknown) => Buffer.byteLength(JSON.stringify(answer));
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

describe.each(["postgres", "mysql"] as const)("on %s", async (engine) => {
  const isMysql = engine === "mysql";
  // Each of acme's rows is 3 KB, in characters of one byte, of two, and that JSON escapes.
  const essays = upTo(80).map((id) => `(${id}, 'acme', concat(${id}, repeat('aé"', 600)))`);
  const setup = `
    create table essays (id int primary key, org varchar(9), body ${isMysql ? "longtext" : "text"});
    insert into essays values ${essays},
      (101, 'long', 'short'), (102, 'long', repeat('x', 100000)), (103, 'long', 'after'),
      (201, 'huge', 'short'), (202, 'huge', repeat('z', 11000000)), (203, 'huge', 'after'),
      (301, 'mixed', null), (302, 'mixed', ''), (303, 'mixed', repeat('é', 15000)), (304, 'mixed', 'end'),
      ${upTo(60).map((n) => `(${400 + n}, 'wide', concat(${n}, repeat('y', 200000)))`)};
    create table files (id int primary key, org varchar(9), data ${isMysql ? "longblob" : "bytea"},
      doc ${isMysql ? "json" : "jsonb"}, secret ${isMysql ? "longtext" : "text"});
    insert into files values (1, 'acme', null, null, repeat('s', 11000000)),
      (2, 'acme', ${isMysql ? "repeat('b', 20000)" : "repeat('b', 20000)::bytea"},
        concat('"', repeat('j', 20000), '"')${isMysql ? "" : "::jsonb"}, repeat('s', 11000000)),
      (3, 'acme', null, null, repeat('t', 20000)), (4, 'acme', null, null, null)`;
  const stack = await startStack({ engine, contract: CONTRACT, setup });
  afterAll(stack.stop);

  async function pagesOf(tool: string, args: object, tenant = "acme") {
    const agent = stack.agent(tenant);
    const pages = [await agent.call(tool, args)];
    while (pages.at(-1).cursor) {
      pages.push(await agent.call(tool, { ...args, cursor: pages.at(-1).cursor }));
    }
    return pages;
  }
  const idsOf = (pages) => pages.flatMap(({ rows }) => rows.map(([id]) => id));

  test.each([
    ["explore_data", ESSAYS, 80],
    ["explore_data", { from: "essays", group_by: ["id", "body"] }, 80],
    ["query_sql", { sql: "select id, body from essays order by id" }, 80],
    ["desk_all", {}, 80],
    ["desk_some", {}, 80],
    ["desk_first", {}, 50],
    ["desk_brief", {}, 33],
  ])("%s with no limit comes whole, in pages of 64,000 bytes", async (tool, args, count) => {
    const pages = await pagesOf(tool, args);
    expect(idsOf(pages)).toEqual(upTo(count));
    expect(Math.max(...pages.map(bytesOf))).toBeLessThanOrEqual(64_000);
    expect(bytesOf(pages[0])).toBeGreaterThan(58_000);
    expect(pages.at(-1).more).toBe(count < 80);
    expect(pages.at(-1).notes?.length ?? 0).toBe(count < 80 ? 1 : 0);
  });

  test.each([
    ["explore_data", { ...ESSAYS, limit: 80 }],
    ["query_sql", { sql: "select id, body from essays order by id limit 80" }],
    ["desk_some", { rows: 80 }],
  ])("%s with a limit gets a page of up to BYTES", async (tool, args) => {
    expect((await pagesOf(tool, args)).map(({ rows }) => rows.length)).toEqual([80]);
  });

  test("a row of more than 64,000 bytes comes alone", async () => {
    const pages = await pagesOf("explore_data", { ...ESSAYS, where: [is("id", "gt", 0)] }, "long");
    expect(pages.map(({ rows }) => rows)).toEqual([
      [[101, "short"]],
      [[102, "x".repeat(100_000)]],
      [[103, "after"]],
    ]);
  });

  test.each([
    ["explore_data", ESSAYS],
    ["explore_data", { ...ESSAYS, limit: 1 }],
    // MySQL itself refuses to group by a value that long.
    ...(isMysql ? [] : [["explore_data", { from: "essays", group_by: ["id", "body"] }]]),
    ["query_sql", { sql: "select id, body from essays order by id" }],
  ])("%s %j answers the row before one of 11 MB, and refuses that one", async (tool, args) => {
    expect(await pagesOf(tool, args, "huge")).toMatchObject([
      { rows: [[201, "short"]], more: true },
      { code: "TOO_LARGE", message: expect.stringContaining("The next row alone") },
    ]);
  });

  test("a page with room for a long value has it whole, and every row around it", async () => {
    const rows = [
      [301, null],
      [302, ""],
      [303, "é".repeat(15_000)],
      [304, "end"],
    ];
    expect(await pagesOf("explore_data", ESSAYS, "mixed")).toMatchObject([{ rows, more: false }]);
  });

  test("a page of one 200 KB row does not fetch the rows behind it", async () => {
    let fetched = 0;
    stack.database.traffic.intercept = async ({ database }, run) => {
      const reply = await run();
      if (database === "read") fetched += bytesOf(reply.body);
      return reply;
    };
    const answer = await stack.agent("wide").explore(ESSAYS);
    stack.database.traffic.intercept = undefined;
    expect(answer).toMatchObject({ rows: [[401, `1${"y".repeat(200_000)}`]], more: true });
    expect(fetched).toBeLessThan(600_000);
  });

  if (!isMysql) {
    test("only the page's values are measured, not all that are sorted", async () => {
      await stack.agent("acme").call("query_sql", { sql: "select doc from files order by data" });
      const sent = stack.database.traffic.requests.flatMap(({ statements }) => statements);
      const statement = sent.findLast((text) => text.includes("octet_length"));
      const plan = await stack.sql(`explain verbose ${statement.replace(/\$\d+/g, "'acme'")}`);
      const [aboveSort, fromSort] = plan.join("\n").split(/-> {2}Sort (.*)/s);
      expect(aboveSort).toContain("octet_length");
      expect(fromSort).not.toContain("octet_length");
    });
  }

  test("SQL with LIMIT 0 has no rows", async () => {
    const sql = "select id, body from essays order by id limit 0";
    expect(await pagesOf("query_sql", { sql })).toMatchObject([{ rows: [], more: false }]);
  });

  test("bytes and JSON come whole, and a withheld value's size shows in nothing", async () => {
    const plan = { from: "files", select: ["data", "doc", "secret"] };
    const { rows, more } = await stack.agent("acme").explore(plan);
    expect([rows.length, more]).toEqual([4, false]);
    const [first, second, third, fourth] = rows;
    expect(second).toEqual([btoa("b".repeat(20_000)), `"${"j".repeat(20_000)}"`, first[2]]);
    expect([first[2], third[2]]).toEqual(Array(2).fill(expect.stringMatching(/^hidden_/)));
    expect(third[2]).not.toBe(first[2]);
    expect(fourth).toEqual([null, null, null]);
  });
});
