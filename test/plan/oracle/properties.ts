import { expect } from "vitest";
import { attempt } from "../../../shared/base/errors.ts";
import type { Value } from "../../../shared/base/value.ts";
import { unlessOutOfRange } from "../../../shared/base/zones.ts";
import type { TestDatabase } from "../../support/databases.ts";
import { createReader } from "../support/reader.ts";
import { Big, Evaluator, type Item, isNumber, shapeOf } from "./evaluate.ts";
import { randomPlan } from "./generate.ts";
import { randomSteps } from "./generate-steps.ts";
import { interpret } from "./interpret.ts";
import { interpretSteps } from "./interpret-steps.ts";
import { type Random, seeded } from "./random.ts";
import {
  BOUNDARIES,
  CONTRACT,
  type Data,
  randomData,
  randomInstant,
  rowsSql,
  schemaSql,
  TENANTS,
  visibleData,
} from "./world.ts";

const PLANS_PER_WORLD = 50;
const FIRST_SEED = Number(process.env.AMBIT_TEST_SEED ?? 0);
const GENERATORS = { plans: randomPlan, steps: randomSteps };
type Form = keyof typeof GENERATORS;

/** Generated steps may join in ways that are refused before they run. */
const REFUSED_JOIN = /count a row twice|RIGHT or FULL join beside|tenant's own rows/;

/** The two properties, on a database that has none of the oracle's tables yet. */
export async function createProperties(database: TestDatabase) {
  await database.sql(schemaSql(database.engine));
  const reader = await createReader(database, CONTRACT);

  function* worlds(usual: number, form: Form) {
    const plans = Number(process.env.AMBIT_TEST_PLANS ?? usual);
    for (let world = 0; world * PLANS_PER_WORLD < plans; world++) {
      const seed = FIRST_SEED + world;
      const random = seeded(seed);
      const data = randomData(random);
      const cases = Array.from({ length: PLANS_PER_WORLD }, () => {
        const boundary = random.pick(BOUNDARIES);
        const plan = GENERATORS[form](random, boundary);
        const asking = { now: new Date(randomInstant(random)), offset: random.pick([0, 0, 0, 2]) };
        return {
          boundary,
          plan,
          asking,
          label: `seed ${seed}: ${JSON.stringify({ plan, asking })}`,
        };
      });
      yield { random, data, cases };
    }
  }

  return {
    async agreesWithInterpreter(usual: number, form: Form = "plans") {
      const tally = { plans: 0, compared: 0, withRows: 0 };
      for (const { data, cases } of worlds(usual, form)) {
        await database.sql(rowsSql(data));
        for (const { boundary, plan, asking, label } of cases) {
          tally.plans++;
          const evaluator = new Evaluator(visibleData(data), plan, boundary, +asking.now);
          const all = plan.steps
            ? interpretSteps(evaluator.data, plan.steps)
            : unlessOutOfRange(() => interpret(evaluator));
          if (!all) continue;
          const end = asking.offset + (plan.limit ?? 200);
          const expected = all.slice(asking.offset, end);
          const outcome = await attempt(() => reader.ask(plan, asking));
          if (plan.steps && !outcome.ok && REFUSED_JOIN.test(outcome.message)) continue;
          const answer = outcome.ok ? outcome.value : undefined;
          const wanted = expected.map((row, i) =>
            row.map((item, j) => spelled(item, answer?.rows[i]?.[j], answer?.columns[j]?.type)),
          );
          const found = answer ? { rows: answer.rows, more: answer.more } : outcome;
          expect.soft(found, label).toEqual({ rows: wanted, more: all.length > end });
          tally.compared++;
          tally.withRows += Number(expected.length > 0);
        }
      }
      return tally;
    },

    async ignoresOtherTenants(usual: number, form: Form = "plans") {
      let withRows = 0;
      for (const { random, data, cases } of worlds(usual, form)) {
        const answersOn = async (rows: Data) => {
          await database.sql(rowsSql(rows));
          const answers = [];
          for (const { plan, asking } of cases) {
            answers.push(await attempt(async () => withoutNoise(await reader.ask(plan, asking))));
          }
          return answers;
        };
        const before = await answersOn(data);
        withRows += before.filter((answer) => answer.ok && answer.value.rows.length > 0).length;
        for (const changed of [withOthersChanged(data, random), visibleData(data)]) {
          for (const [index, answer] of (await answersOn(changed)).entries()) {
            expect.soft(answer, cases[index]?.label).toEqual(before[index]);
          }
        }
      }
      return withRows;
    },
  };
}

/** The expected item as an answer spells it. A number near enough to the answer's is taken for it. */
function spelled(item: Item, answered: Value | undefined, type: string | undefined) {
  if (item instanceof Date) return item.toISOString().replace(/\.?0*Z$/, "Z");
  if (!isNumber(item)) return item;
  const isSafe = type === "float" || (type === "integer" && Number.isSafeInteger(item.toNumber()));
  const isSpelledRight =
    typeof answered === (isSafe ? "number" : "string") && /^-?\d/.test(`${answered}`);
  const slack =
    type === "float" ? item.abs().plus(1).times(1e-9) : item.abs().times(1e-17).plus(1e-11);
  const isExact = type === "integer";
  const isNear =
    isSpelledRight &&
    new Big(`${answered}`)
      .minus(item)
      .abs()
      .lte(isExact ? 0 : slack);
  return isNear ? answered : `expected ${item.round(14).toFixed()}`;
}

/** A float's last bits depend on the order in which the database meets the rows. */
function withoutNoise({ rows, more }: { rows: Value[][]; more: boolean }) {
  const steady = (value: Value) =>
    typeof value === "number" && !Number.isInteger(value) ? Number(value.toFixed(8)) + 0 : value;
  return { rows: rows.map((row) => row.map(steady)), more };
}

/** Keeps the caller's rows, and replaces or removes every other, under keys that links point at. */
function withOthersChanged(data: Data, random: Random): Data {
  const visible = visibleData(data);
  const fresh = randomData(random);
  const pointedAt = new Set(visible.accounts?.map((account) => account.place_id));
  visible.places = visible.places?.filter(({ id }) => pointedAt.has(id)) ?? [];
  const tables = Object.entries(data).map(([table, rows]) => {
    const { key, links } = shapeOf(table);
    const changed = rows.flatMap((row, index) => {
      if (visible[table]?.includes(row)) return [row];
      if (random.chance(0.2)) return [];
      // A row that is scoped through its parent must keep that parent, or it could become the caller's.
      const kept = table === "marks" ? (links.item?.on ?? []) : key;
      const own = Object.fromEntries(kept.map((name) => [name, row[name]]));
      const owner = table === "notes" && random.chance(0.5) ? { org: "acme", author: "ANN" } : {};
      return [{ ...fresh[table]?.[index], ...own, org: random.pick(TENANTS.slice(1)), ...owner }];
    });
    return [table, changed];
  });
  return Object.fromEntries(tables);
}
