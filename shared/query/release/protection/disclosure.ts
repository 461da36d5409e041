import type { Value } from "../../../base/value.ts";

/** One width for every k up to 32, so that any two sketches of a field can be compared. */
export const SKETCH_BUCKETS = 256;
export const SKETCH_BYTES = SKETCH_BUCKETS * Uint32Array.BYTES_PER_ELEMENT;

/** The most sketches that one answer may bring: its cells times its `fields`. */
export const MAX_ANSWER_SKETCHES = 4000;

/**
 * A row's bucket is a keyed hash of its entity. Each bucket is the sum, modulo 2^32, of keyed
 * hashes of (row key, measured value) over the non-zero values. An empty bucket is 0.
 */
export type Sketch = Uint32Array;

/** One group of an aggregate that has passed the entity threshold. */
export interface Cell {
  /** One for each axis of `group_by`. */
  labels: Value[];
  /** The measures. They are stored and handed back, but never read. */
  values: Value[];
  /** How many entities it covers, or past 127 perhaps rows. The smallest cells are withheld first. */
  entities: number;
  /** One for each of the disclosure's `fields`. */
  sketches: Sketch[];
}

/** An answer that has been computed, and not yet shown. */
export interface Disclosure {
  minGroupSize: number;
  /**
   * What each sketch of a cell measures: the source, table and column, or the table alone for a
   * count. A field comes once for each period and filter with which it is measured.
   */
  fields: string[];
  cells: Cell[];
  /** How many groups failed the threshold. */
  belowThreshold: number;
}

/** What may be shown. */
export interface Release {
  /** In no set order. A repeat has the values that were stored, and may have a group now gone. */
  cells: Pick<Cell, "labels" | "values">[];
  /** Every group left out, those below the threshold included. */
  withheld: number;
  /** When the oldest cell was computed. */
  asOf: string;
  /** When the newest was. It is later than `asOf` once a repeat has refreshed only some cells. */
  newestAsOf: string;
}
