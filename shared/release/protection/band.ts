import type { Sketch } from "./disclosure.ts";

/** A key is 30 bits of a bucket: a small integer, whose sums are still those of the buckets. */
const KEY_MASK = 2 ** 30 - 1;
const FILTER_BITS_PER_SLOT = 64;
const MIN_SLOTS = 256;

/**
 * The sketches that fill one bucket, by their value there. It is a chained hash table in flat
 * arrays, since a `Map` of lists for each of 256 buckets would not fit in a Worker's memory.
 */
export class Band {
  private readonly keys: number[] = [];
  private readonly sketches: Sketch[] = [];
  /** For each entry, the one before it in its slot, or -1. */
  private readonly earlier: number[] = [];
  private readonly latest: Int32Array;
  /** A bit for each key and its negative. Nearly every look-up misses, and this says so soonest. */
  private readonly filter: Uint8Array;
  private readonly slotMask: number;
  private readonly filterMask: number;

  constructor(
    private readonly bucket: number,
    all: Set<Sketch>,
  ) {
    const filling = [...all].filter((sketch) => sketch[bucket] !== 0);
    const slots = 2 ** Math.ceil(Math.log2(Math.max(filling.length, MIN_SLOTS)));
    this.latest = new Int32Array(slots).fill(-1);
    this.filter = new Uint8Array((slots * FILTER_BITS_PER_SLOT) / 8);
    this.slotMask = this.latest.length - 1;
    this.filterMask = this.filter.length * 8 - 1;
    for (const sketch of filling) this.add(sketch);
  }

  get size(): number {
    return this.keys.length;
  }

  add(sketch: Sketch): void {
    const value = sketch[this.bucket] ?? 0;
    if (value === 0) return;
    const key = value & KEY_MASK;
    this.earlier.push(this.latest[key & this.slotMask] ?? -1);
    this.latest[key & this.slotMask] = this.keys.length;
    this.keys.push(key);
    this.sketches.push(sketch);
    this.setBit(key & this.filterMask);
    this.setBit(-key & this.filterMask);
  }

  find(value: number): Sketch[] {
    const key = value & KEY_MASK;
    const found: Sketch[] = [];
    for (let at = this.latest[key & this.slotMask] ?? -1; at >= 0; at = this.earlier[at] ?? -1) {
      const sketch = this.keys[at] === key ? this.sketches[at] : undefined;
      if (sketch) found.push(sketch);
    }
    return found;
  }

  /** The sketches to which another here can be added, or from which taken, to make `value`. */
  partsOf(value: number): Sketch[] {
    const { keys, filter, filterMask } = this;
    const whole = value & KEY_MASK;
    const parts: Sketch[] = [];
    for (let at = 0; at < keys.length; at++) {
      const rest = whole - (keys[at] ?? 0);
      const bit = rest & filterMask;
      if (((filter[bit >> 3] ?? 0) & (1 << (bit & 7))) === 0) continue;
      const sketch = this.has(rest) || this.has(-rest) ? this.sketches[at] : undefined;
      if (sketch) parts.push(sketch);
    }
    return parts;
  }

  private has(value: number): boolean {
    const key = value & KEY_MASK;
    let at = this.latest[key & this.slotMask] ?? -1;
    while (at >= 0 && this.keys[at] !== key) at = this.earlier[at] ?? -1;
    return at >= 0;
  }

  private setBit(bit: number): void {
    this.filter[bit >> 3] = (this.filter[bit >> 3] ?? 0) | (1 << (bit & 7));
  }
}
