import { afterAll, describe, expect, test } from "vitest";
import { is } from "../plan/support/reader.ts";
import { CONTEXT } from "../support/context.ts";
import { startStack } from "../support/stack.ts";

const CONTRACT = `${CONTEXT}
CREATE BOUNDARY desk
  USING CONTEXT app
  SOURCE main
  ALLOW SQL
END

CREATE RESOURCE tickets IN desk
  ON tickets
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, stage, tags
END

CREATE CAPABILITY desk.at_stage
  ARG stage STRING REQUIRED MAX LENGTH 9
  PLAN '{ "from": "tickets", "select": ["id"], "where": [{ "field": "stage", "op": "eq", "value": { "arg": "stage" } }] }'
END`;

describe.each(["postgres", "mysql"] as const)(
  "a member added since the lock, on %s",
  async (engine) => {
    const isMysql = engine === "mysql";
    const setup = `${isMysql ? "" : "create type stage as enum ('open', 'done');"}
    create table tickets (id int primary key, org varchar(9),
      stage ${isMysql ? "enum('open', 'done')" : "stage"}, tags ${isMysql ? "set('a')" : "text"});
    insert into tickets values (1, 'acme', 'open', 'a'), (3, 'acme', 'done', 'a')`;
    const stack = await startStack({ engine, contract: CONTRACT, setup });
    afterAll(stack.stop);
    await stack.database.sql(
      isMysql
        ? "alter table tickets modify stage enum('open', 'held', 'done'), modify tags set('a', 'b')"
        : "alter type stage add value 'held' after 'open'",
    );
    await stack.database.sql("insert into tickets values (2, 'acme', 'held', 'b')");
    const agent = stack.agent("acme");
    const ask = (plan: object) => agent.explore({ from: "tickets", ...plan });
    const ids = (filter: object) => ask({ select: ["id"], where: [filter] });

    test("can be named in a plan, in SQL and in a saved plan", async () => {
      const answers = [
        await ids(is("stage", "eq", "held")),
        await ids(is("tags", "eq", "b")),
        await agent.call("query_sql", { sql: "select id from tickets where stage = 'held'" }),
        await agent.call("desk_at_stage", { stage: "held" }),
      ];
      expect(answers).toMatchObject(Array(4).fill({ rows: [[2]] }));
    });

    test("has its place in the enum's order", async () => {
      expect((await ids(is("stage", "lt", "done"))).rows).toEqual([[1], [2]]);
      expect((await ask({ measures: [{ fn: "max", field: "stage" }] })).rows).toEqual([["done"]]);
      const sorted = await ask({ select: ["id"], order_by: [{ field: "stage" }] });
      expect(sorted.rows).toEqual([[1], [2], [3]]);
    });

    test("is listed for a value that is none, and such calls stop reaching the catalog", async () => {
      const refusal = { code: "INVALID_ARGUMENTS", next: expect.stringContaining("held") };
      const requestsFor = async () => {
        const before = stack.database.traffic.requests.filter(
          ({ database }) => database === "read",
        );
        expect(await ids(is("stage", "eq", "lost"))).toMatchObject(refusal);
        const after = stack.database.traffic.requests.filter(({ database }) => database === "read");
        return after.length - before.length;
      };
      let calls = 1;
      while ((await requestsFor()) > 0 && calls < 30) calls++;
      expect(calls).toBeLessThan(30);
    });
  },
);
