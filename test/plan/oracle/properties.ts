import { expect } from "vitest";
import { attempt } from "../../../shared/base/errors.ts";
import type { Value } from "../../../shared/base/value.ts";
import { unlessOutOfRange } from "../../../shared/base/zones.ts";
import type { Plan } from "../../../shared/plan/schema.ts";
import { Big, Evaluator, type Item, isNumber, shapeOf } from "./evaluate.ts";
import { randomPlan } from "./generate.ts";
import { randomSteps } from "./generate-steps.ts";
import { interpret } from "./interpret.ts";
import { interpretSteps } from "./interpret-steps.ts";
import type { Random } from "./random.ts";
import { type Site, type World, withHostileRows } from "./site.ts";
import { Tally } from "./tally.ts";
import { type Boundary, type Data, randomData, TENANTS, visibleData } from "./world.ts";

const GENERATORS = { plans: randomPlan, steps: randomSteps };
/** Or any other maker of plans. */
type Form = keyof typeof GENERATORS | ((world: World, boundary: Boundary) => Plan);

function plansOf({ server }: Site, world: World, form: Form) {
  const { random, seed, cases } = world;
  return cases.map(({ boundary, now }) => {
    const plan =
      typeof form === "string" ? GENERATORS[form](random, boundary, server) : form(world, boundary);
    const asking = { now, offset: random.pick([0, 0, 0, 2]) };
    return { boundary, plan, asking, label: `seed ${seed}: ${JSON.stringify({ plan, asking })}` };
  });
}

export async function agreesWithInterpreter(site: Site, count: number, form: Form = "plans") {
  const tally = new Tally(`${form} on ${site.server}`, site.server);
  for await (const world of site.worlds(count)) {
    const { data, reader } = world;
    const visible = visibleData(data);
    for (const { boundary, plan, asking, label } of plansOf(site, world, form)) {
      const all = plan.steps
        ? interpretSteps(visible, plan.steps)
        : unlessOutOfRange(() => interpret(new Evaluator(visible, plan, boundary, +asking.now)));
      if (!all) {
        tally.add("too many buckets for the interpreter");
        continue;
      }
      const outcome = await attempt(() => reader.ask(plan, asking));
      if (!outcome.ok) {
        tally.refused(outcome, label);
        continue;
      }
      const { rows, more, columns } = outcome.value;
      const end = asking.offset + (plan.limit ?? 200);
      const wanted = all
        .slice(asking.offset, end)
        .map((row, i) => row.map((item, j) => spelled(item, rows[i]?.[j], columns[j]?.type)));
      const expected = { rows: wanted, more: all.length > end };
      const isSame = JSON.stringify({ rows, more }) === JSON.stringify(expected);
      tally.compared(isSame, label, rows, wanted);
    }
  }
  return tally;
}

/** Gives the number of answers that had rows. */
export async function ignoresOtherTenants(site: Site, count: number, form: Form = "plans") {
  let withRows = 0;
  for await (const world of site.worlds(count)) {
    const { data, random, reader, load } = world;
    const cases = plansOf(site, world, form);
    const answersOn = async (rows: Data) => {
      await load(rows);
      const answers = [];
      for (const { plan, asking } of cases) {
        answers.push(await attempt(async () => withoutNoise(await reader.ask(plan, asking))));
      }
      return answers;
    };
    const alone = await answersOn(visibleData(data));
    withRows += alone.filter((answer) => answer.ok && answer.value.rows.length > 0).length;
    for (const changed of [
      withOthersChanged(data, random),
      withHostileRows(data, site.server, 1),
    ]) {
      for (const [index, answer] of (await answersOn(changed)).entries()) {
        expect.soft(answer, cases[index]?.label).toEqual(alone[index]);
      }
    }
  }
  return withRows;
}

/** The expected item as an answer spells it. A number near enough to the answer's is taken for it. */
export function spelled(item: Item, answered: Value | undefined, type: string | undefined) {
  if (item instanceof Date) return item.toISOString().replace(/\.?0*Z$/, "Z");
  // A listed value may be shown as a boolean, a number, or text with padding.
  if (!isNumber(item)) return item === `${answered}`.trimEnd() ? (answered ?? null) : item;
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
  return isNear ? (answered ?? null) : `expected ${item.round(14).toFixed()}`;
}

/** A float's last bits depend on the order in which the database meets the rows. */
export function withoutNoise({ rows, more }: { rows: Value[][]; more: boolean }) {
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
      const kept = { marks: links.item?.on, folders: links.account?.on }[table] ?? key;
      const own = Object.fromEntries(kept.map((name) => [name, row[name]]));
      const owner = table === "notes" && random.chance(0.5) ? { org: "acme", author: "ANN" } : {};
      return [{ ...fresh[table]?.[index], ...own, org: random.pick(TENANTS.slice(1)), ...owner }];
    });
    return [table, changed];
  });
  return Object.fromEntries(tables);
}
