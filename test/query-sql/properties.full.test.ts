import { afterAll, expect, test } from "vitest";
import { attempt } from "../../shared/base/errors.ts";
import { seeded } from "../plan/oracle/random.ts";
import { CONTRACT, randomData, rowsSql, schemaSql, visibleData } from "../plan/oracle/world.ts";
import { createReader } from "../plan/support/reader.ts";
import { createDatabase } from "../support/databases.ts";
import { decorated, MARKER, spoiled } from "./disguises.ts";
import { generateSelect } from "./generate.ts";
import { agrees, askSql } from "./support.ts";

// For a long run, set AMBIT_TEST_SELECTS, and AMBIT_TEST_SEED to start elsewhere.
const COUNT = Number(process.env.AMBIT_TEST_SELECTS ?? 200);
const SEED = Number(process.env.AMBIT_TEST_SEED ?? 1);

/** MySQL, left to itself, gets these wrong: a negative zero, and two windows over one row. */
const KNOWN = [
  "select round(-0.25::float * id / id) from orders except select 0",
  "select rank() over (order by n), n / sum(n) over () from (select count(*) as n from orders) w",
];

/** Ambit reads every tenant's rows. The text itself runs on a Postgres that has only the caller's. */
const data = randomData(seeded(SEED));
const oracle = await createDatabase(
  "postgres",
  `set time zone 'UTC'; ${schemaSql("postgres")}; ${rowsSql(visibleData(data))}`,
);
afterAll(oracle.close);

test.for(["postgres", "mysql"] as const)(
  "generated SELECTs on %s agree with Postgres or are refused",
  { timeout: 3_600_000 },
  async (kind, { annotate, onTestFinished }) => {
    const database = await createDatabase(
      kind,
      `set time zone 'UTC';`.repeat(Number(kind === "postgres")) +
        `${schemaSql(kind)}; ${rowsSql(data)}`,
    );
    onTestFinished(database.close);
    const reader = await createReader(database, CONTRACT);
    reader.model.boundaries.delete("local");
    const limits = {
      rows: 1000,
      groups: 1000,
      rankedGroups: 1000,
      cells: 10_000,
      bytes: 1e6,
      timeoutMs: 20_000,
    };

    const tally = { same: 0, refused: 0, invalid: 0 };
    const faults: string[] = [];
    for (let seed = SEED; seed < SEED + COUNT; seed++) {
      const sql = KNOWN[seed - SEED] ?? generateSelect(seeded(seed));
      if (!(await oracle.sql(sql).catch(() => undefined))) {
        tally.invalid++;
        continue;
      }
      const answer = await attempt(() => askSql(reader, sql, { limits }));
      const isRight = answer.ok
        ? await agrees(answer.value.rows, answer.value.columns.length, sql, oracle.sql)
        : !answer.source_queried;
      if (!isRight)
        faults.push(
          `${seed} ${answer.ok ? JSON.stringify(answer.value.rows.slice(0, 3)) : answer.message}: ${sql}`,
        );
      else tally[answer.ok ? "same" : "refused"]++;
    }
    await annotate(JSON.stringify(tally));
    expect(faults).toEqual([]);
    expect(tally.same).toBeGreaterThan(COUNT * 0.6);
  },
);

test.for(["postgres", "mysql"] as const)(
  "none of the text reaches %s",
  async (kind, { onTestFinished }) => {
    const database = await createDatabase(kind, schemaSql(kind));
    onTestFinished(database.close);
    const reader = await createReader(database, CONTRACT);
    reader.model.boundaries.delete("local");
    const now = new Date();
    const sent = async (sql: string) => {
      database.traffic.requests = [];
      await attempt(() => askSql(reader, sql, { now }));
      return database.traffic.requests.map(({ statements }) => statements);
    };

    let answered = 0;
    for (let seed = SEED; seed < SEED + COUNT; seed++) {
      const random = seeded(seed);
      const sql = generateSelect(random);
      const bad = spoiled(sql, random);
      expect(await sent(bad), bad).toEqual([]);
      if (seed % 8 > 0) continue;
      const [plain, disguised] = [await sent(sql), await sent(decorated(sql, random))];
      expect(disguised, sql).toEqual(plain);
      expect(JSON.stringify(disguised)).not.toContain(MARKER);
      answered += Number(/select/.test(JSON.stringify(plain)));
    }
    expect(answered).toBeGreaterThan(COUNT / 16);
  },
);
