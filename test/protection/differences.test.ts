import { expect, test } from "vitest";
import { decide } from "../../shared/query/release/protection/decide.ts";
import { combine, distance, sketchId } from "../../shared/query/release/protection/sketch.ts";
import { Effort, SketchIndex } from "../../shared/query/release/protection/sketch-index.ts";
import { seeded } from "../support/random.ts";
import { disclosureOf, MEASURES, mix, sketchOf } from "./questions.ts";

const RUNS = Number(process.env.AMBIT_RUNS ?? 40);
const ENTITIES = 40;
const AXES = { region: 7, plan: 2, month: 3 };

/** Uneven regions, some of one or two entities, and a share of zeros. Entities share buckets. */
function generateRows(random) {
  const zeros = random.pick([0, 0, 0.3, 0.9]);
  return Array.from({ length: ENTITIES }).flatMap((_, person) => {
    const entity = random.next() * ENTITIES + person;
    const facts = {
      person,
      entity,
      region: random.below(1 + random.below(7)),
      plan: random.below(2),
    };
    return Array.from({ length: 1 + random.below(4) }, (_, index) => ({
      ...facts,
      id: person * 100 + index,
      month: random.below(3),
      amount: random.chance(zeros) ? 0 : 1 + random.below(90),
    }));
  });
}

function generateFilter(random) {
  const axis = random.pick(Object.keys(AXES));
  const value = random.below(AXES[axis]);
  const person = random.below(ENTITIES);
  return random.pick([
    () => true,
    (row) => row[axis] !== value,
    (row) => row[axis] <= value,
    (row) => row[axis] > value,
    (row) => row.person !== person,
  ]);
}

/** Two questions that differ by one filter or by their groups, in either order. */
function generatePair(random, k) {
  const [base, extra] = [generateFilter(random), generateFilter(random)];
  const by = () => random.pick([[], [], ["region"], ["plan"], ["month"], ["plan", "month"]]);
  const measures = random.pick([
    [["amount"]],
    [["count"], ["amount"]],
    [["count"], ["count", extra]],
  ]);
  const first = { k, where: base, by: by(), measures };
  const second = {
    ...first,
    where: (row) => base(row) && extra(row),
    by: random.pick([first.by, by()]),
  };
  return random.chance(0.5) ? [first, second] : [second, first];
}

/** For each person, a number that is equal just when the same rows and values are counted. */
function sharesOf(rows, field) {
  const shares = Array(ENTITIES).fill(0);
  for (const row of rows) {
    const value = MEASURES[field](row);
    if (value !== 0) shares[row.person] += mix(row.id * 1000 + value + 7);
  }
  return shares;
}

/** The cells, the total, and the subtotals by each axis, worked out from the rows. */
function numbersOf(cells, { by, measures }) {
  const sets = [...cells.map((cell) => [cell]), ...(cells.length > 0 ? [cells] : [])];
  for (const axis of by.keys()) {
    for (const { labels } of cells) sets.push(cells.filter((c) => c.labels[axis] === labels[axis]));
  }
  return sets.flatMap((set) =>
    measures.map(([field], slot) => [
      field,
      sharesOf(
        set.flatMap(({ parts }) => parts[slot]),
        field,
      ),
    ]),
  );
}

/** Every pair and triple, with no index and no sketch. */
function smallDifferences(numbers, k) {
  const isSmall = (a, b, c) => {
    let differing = 0;
    for (let i = 0; i < ENTITIES && differing < k; i++)
      if (a[i] !== b[i] + (c?.[i] ?? 0)) differing++;
    return differing > 0 && differing < k;
  };
  let found = 0;
  for (const a of numbers) {
    const others = numbers.filter((other) => other !== a);
    for (const [index, b] of others.entries()) {
      if (isSmall(a, b)) found++;
      for (let c = 0; c < index; c++) if (isSmall(a, b, others[c])) found++;
    }
  }
  return found;
}

function interrogate(seed, choose) {
  const random = seeded(seed);
  const k = random.pick([2, 3, 5]);
  let rows = generateRows(random);
  const questions = Array.from({ length: 5 }, () => generatePair(random, k)).flat();
  const numbers = { amount: new Map(), count: new Map() };
  let cellCount = 0;
  for (const question of [...questions, ...questions.slice(0, 5)]) {
    const cells = choose(question, disclosureOf(rows, question));
    cellCount += cells.length;
    for (const [field, shares] of numbersOf(cells, question))
      numbers[field].set(`${shares}`, shares);
    const churn = random.pick([0, 0, 0, 0, 0.01, 0.1]);
    rows = rows
      .filter(() => !random.chance(churn / 2))
      .map((row) => (random.chance(churn) ? { ...row, amount: row.amount + 1 } : row));
  }
  const leaks = Object.values(numbers).map((seen) => smallDifferences([...seen.values()], k));
  return { leaks: leaks[0] + leaks[1], cellCount };
}

function protecting() {
  const sketches = { amount: new Map(), count: new Map() };
  const answers = new Map();
  return (question, disclosure) => {
    const shown = new Map(
      Object.entries(sketches).map(([field, all]) => [field, [...all.values()]]),
    );
    const verdict = decide(disclosure, { shown, earlier: answers.get(question) }, 0);
    for (const { field, sketch } of verdict.shown) sketches[field].set(sketchId(sketch), sketch);
    answers.set(question, verdict);
    return verdict.cells;
  };
}

test("no number shown is 1 to k-1 entities from another, or from the sum or difference of two", () => {
  let cells = 0;
  for (let seed = 0; seed < RUNS; seed++) {
    const { leaks, cellCount } = interrogate(seed, protecting());
    expect(leaks, `seed ${seed}`).toBe(0);
    cells += cellCount;
  }
  expect(cells).toBeGreaterThan(RUNS * 10);
});

test("the threshold alone fails that same interrogation", () => {
  for (let seed = 0; seed < 5; seed++) {
    expect(interrogate(seed, (_, { cells }) => cells).leaks).toBeGreaterThan(0);
  }
});

test("an answer that takes too long to check is refused, not let through", () => {
  const effort = new Effort(1000);
  const [first, second] = [1, 2].map((seed) => sketchOf(generateRows(seeded(seed))));
  const index = new SketchIndex(Array(100).fill(first), 5, effort);
  expect(() => index.isNear(second)).toThrow("TOO_LARGE");
});

test("the index finds just what a search of every pair finds", () => {
  const found = { true: 0, false: 0 };
  for (let seed = 0; seed < RUNS; seed++) {
    const random = seeded(seed);
    const k = random.pick([2, 3, 5, 8]);
    const rows = generateRows(random);
    const index = new SketchIndex([], k, new Effort(), random.pick([20, 5000, 1e6]));
    const shown = [];
    const near = (a, b) => distance(a, b, k) > 0 && distance(a, b, k) < k;
    for (let step = 0; step < 25; step++) {
      const sketch = sketchOf(rows.filter(generateFilter(random)).filter(generateFilter(random)));
      if (index.knows(sketch)) continue;
      const withTwo = (a) => (b) =>
        a !== b && (near(sketch, combine(a, b)) || near(sketch, combine(a, b, -1)));
      const expected = shown.some((a) => near(sketch, a) || shown.some(withTwo(a)));
      expect(index.isNear(sketch), `seed ${seed}`).toBe(expected);
      found[expected]++;
      if (expected) continue;
      index.add(sketch);
      shown.push(sketch);
    }
  }
  expect(Math.min(found.true, found.false)).toBeGreaterThan(RUNS);
});
