import { assert, present } from "../../../base/assert.ts";
import { refuse } from "../../../base/errors.ts";
import { plural } from "../../../base/words.ts";
import {
  type Cell,
  type Disclosure,
  MAX_ANSWER_SKETCHES,
  SKETCH_BUCKETS,
  type Sketch,
} from "./disclosure.ts";
import { Screen, type Undo } from "./screen.ts";
import { distance } from "./sketch.ts";
import { sumOf, totalsOf } from "./totals.ts";

/** How long a stored group is still shown once it has fallen below the threshold. */
const LINGER_MS = 24 * 60 * 60 * 1000;

export interface DatedCell extends Cell {
  /** When it was computed, in milliseconds. */
  at: number;
}

export interface Shown {
  cells: DatedCell[];
  withheld: number;
  /** When this answer was first given. */
  at: number;
}

export interface Memory {
  /** The sketches of every cell, total and subtotal shown in the last 24 hours, by field. */
  shown: Map<string, Sketch[]>;
  /** What this same question was last answered with. */
  earlier?: Shown;
}

export interface Verdict extends Shown {
  /** Groups withheld because of a subtraction. A repeat that shows nothing new has none. */
  tooNear: number;
  /** The sketches of this answer's cells, totals and subtotals. */
  shown: { field: string; sketch: Sketch }[];
}

/** One group of the answer, with the values that it could show, the preferred one first. */
interface Group {
  labels: Cell["labels"];
  choices: DatedCell[];
  undo?: Undo;
}

/** Chooses what an answer shows, so that no subtraction gives a value of 1 to k-1 entities. */
export function decide(disclosure: Disclosure, { shown, earlier }: Memory, now: number): Verdict {
  checkSize(disclosure);
  const { fields, minGroupSize, belowThreshold } = disclosure;
  const screen = new Screen(fields, shown, minGroupSize);
  const stored = new Set(earlier?.cells);

  // Of two cells that are too near each other the first gets in, so the largest go first.
  const groups = groupsOf(disclosure, earlier, now).sort((a, b) => sizeOf(b) - sizeOf(a));
  for (const group of groups) admitBest(group, screen);
  const totals = admitTotals(groups, screen, fields.length, stored);

  const cells = cellsOf(groups);
  const tooNear = groups.length - cells.length;
  const sketches = [...cells.map((cell) => cell.sketches), ...totals].flatMap((list) =>
    list.map((sketch, slot) => ({ field: present(fields[slot], "a field"), sketch })),
  );
  const lingering = groups.length - disclosure.cells.length;
  const withheld = Math.max(0, belowThreshold - lingering) + tooNear;
  // The count of withheld groups is a value too, and stands until it has moved by k.
  const isRepeat =
    earlier?.cells.length === cells.length &&
    cells.every((cell) => stored.has(cell)) &&
    Math.abs(withheld - earlier.withheld) < minGroupSize;
  if (isRepeat) return { ...earlier, tooNear: 0, shown: sketches };
  return { cells, withheld, at: now, tooNear, shown: sketches };
}

function checkSize({ cells, fields }: Disclosure): void {
  const isWhole = ({ sketches }: Cell): boolean =>
    sketches.length === fields.length && sketches.every(({ length }) => length === SKETCH_BUCKETS);
  assert(fields.length > 0 && cells.every(isWhole), "a whole sketch for each cell and field");
  checkSketchCount(cells.length, fields.length);
}

export function checkSketchCount(cells: number, fields: number): void {
  if (cells * fields <= MAX_ANSWER_SKETCHES) return;
  const most = plural(Math.floor(MAX_ANSWER_SKETCHES / fields), "group");
  refuse(
    "TOO_LARGE",
    `With these measures, a protected answer may have at most ${most}.`,
    "Use coarser groups, a shorter period or fewer measures.",
    { source_queried: true },
  );
}

function groupsOf(disclosure: Disclosure, earlier: Shown | undefined, now: number): Group[] {
  const k = disclosure.minGroupSize;
  const stored = new Map(earlier?.cells.map((cell) => [JSON.stringify(cell.labels), cell]));
  const groups = disclosure.cells.map((cell): Group => {
    const key = JSON.stringify(cell.labels);
    const old = stored.get(key);
    stored.delete(key);
    const fresh = { ...cell, at: now };
    if (!old) return { labels: cell.labels, choices: [fresh] };
    return { labels: cell.labels, choices: hasMoved(old, fresh, k) ? [fresh, old] : [old] };
  });

  // A small group may have fallen below the threshold by one entity, which its going would tell.
  const lingering = [...stored.values()].filter(
    ({ entities, at }) => entities < 2 * k - 1 && now < at + LINGER_MS,
  );
  return [...groups, ...lingering.map((cell) => ({ labels: cell.labels, choices: [cell] }))];
}

function hasMoved(old: Cell, fresh: Cell, k: number): boolean {
  return old.sketches.some(
    (sketch, slot) => distance(sketch, present(fresh.sketches[slot], "a sketch"), k) >= k,
  );
}

function admitBest(group: Group, screen: Screen): void {
  while (group.choices[0]) {
    group.undo = screen.admit(group.choices[0].sketches);
    if (group.undo) return;
    group.choices.shift();
  }
}

/** While a total is too near, its smallest cell gives way, and each total of that cell is redone. */
function admitTotals(
  groups: Group[],
  screen: Screen,
  fieldCount: number,
  stored: Set<DatedCell>,
): Sketch[][] {
  const admitted = new Map<Group[], { sketches: Sketch[]; undo: Undo }>();
  const pending = new Set(totalsOf(groups.filter((group) => group.choices.length > 0)));
  for (const members of pending) {
    pending.delete(members);
    const cells = cellsOf(members);
    if (cells.length < 2) continue;
    const sketches = sumOf(cells, fieldCount);
    const undo = screen.admit(sketches);
    if (undo) {
      admitted.set(members, { sketches, undo });
      continue;
    }
    const smallest = weakestOf(members, stored);
    for (const [others, total] of admitted) {
      if (!others.includes(smallest)) continue;
      total.undo();
      admitted.delete(others);
      pending.add(others);
    }
    smallest.undo?.();
    smallest.choices.shift();
    admitBest(smallest, screen);
    pending.add(members);
  }
  return [...admitted.values()].map(({ sketches }) => sketches);
}

/** The smallest group, and one with a new value if there is any: hiding an old one hides nothing. */
function weakestOf(members: Group[], stored: Set<DatedCell>): Group {
  const showing = members.filter(({ choices }) => choices.length > 0);
  const fresh = showing.findLast(({ choices: [cell] }) => cell && !stored.has(cell));
  return present(fresh ?? showing.at(-1), "a cell in a total that is too near");
}

function cellsOf(groups: Group[]): DatedCell[] {
  return groups.flatMap(({ choices }) => choices.slice(0, 1));
}

function sizeOf({ choices }: Group): number {
  return choices[0]?.entities ?? 0;
}
