import { SKETCH_BUCKETS } from "../../shared/query/release/protection/disclosure.ts";

/** Stands in for the keyed hashes that the database works out. */
export function mix(number) {
  const a = Math.imul(number ^ (number >>> 16) ^ 0x5bd1e995, 0x85ebca6b);
  const b = Math.imul(a ^ (a >>> 13), 0xc2b2ae35);
  return (b ^ (b >>> 16)) >>> 0;
}

/** Small entity numbers get buckets of their own, so that examples do not depend on collisions. */
export function sketchOf(rows, valueOfRow = (row) => row.amount) {
  const sketch = new Uint32Array(SKETCH_BUCKETS);
  for (const row of rows) {
    const value = valueOfRow(row);
    if (value !== 0) sketch[row.entity % SKETCH_BUCKETS] += mix(mix(row.id) + value);
  }
  return sketch;
}

export const MEASURES = { amount: (row) => row.amount, count: () => 1 };

/** What the source would hand over. `measures` are pairs of a field and a filter. */
export function disclosureOf(
  rows,
  { k = 5, where = () => true, by = [], measures = [["amount"]] },
) {
  const groups = new Map();
  for (const row of rows.filter(where)) {
    const key = JSON.stringify(by.map((axis) => row[axis]));
    groups.set(key, [...(groups.get(key) ?? []), row]);
  }
  const entitiesOf = (part) => new Set(part.map((row) => row.entity)).size;
  const cells = [...groups].flatMap(([key, members]) => {
    const parts = measures.map(([, filter = () => true]) => members.filter(filter));
    if (parts.some((part) => entitiesOf(part) < k)) return [];
    const readers = measures.map(([field]) => MEASURES[field]);
    return {
      labels: JSON.parse(key),
      values: parts.map((part, slot) => part.reduce((sum, row) => sum + readers[slot](row), 0)),
      entities: entitiesOf(members),
      sketches: parts.map((part, slot) => sketchOf(part, readers[slot])),
      parts,
    };
  });
  const fields = measures.map(([field]) => field);
  return { minGroupSize: k, fields, cells, belowThreshold: groups.size - cells.length };
}
