import { type Cell, SKETCH_BUCKETS, type Sketch } from "./disclosure.ts";
import { combine } from "./sketch.ts";

/**
 * The sets of cells that a reader would add up: along each axis, for each label of each axis,
 * and all of them. The smallest come first, so that the total is checked last.
 */
export function totalsOf<T extends Pick<Cell, "labels">>(cells: T[]): T[][] {
  const axes = cells[0]?.labels.map((_, axis) => axis) ?? [];
  const cuts = [
    ...axes.map((axis) => axes.filter((other) => other !== axis)),
    ...axes.map((axis) => [axis]),
    [],
  ];
  const totals = new Map<string, Set<T>>();
  for (const kept of cuts) {
    for (const cell of cells) {
      const key = JSON.stringify([kept, kept.map((axis) => cell.labels[axis])]);
      totals.set(key, (totals.get(key) ?? new Set<T>()).add(cell));
    }
  }
  return [...totals.values()]
    .filter((members) => members.size > 1)
    .map((members) => [...members])
    .sort((a, b) => a.length - b.length);
}

/** One sketch for each field. */
export function sumOf(cells: Pick<Cell, "sketches">[], fieldCount: number): Sketch[] {
  const empty: Sketch = new Uint32Array(SKETCH_BUCKETS);
  return Array.from({ length: fieldCount }, (_, slot) =>
    cells.reduce((sum, cell) => combine(sum, cell.sketches[slot] ?? empty), empty),
  );
}
