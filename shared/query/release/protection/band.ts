import type { Sketch } from "./disclosure.ts";

/** A key is 30 bits of a bucket: a small integer, whose sums are still those of the buckets. */
const KEY_MASK = 2 ** 30 - 1;
const FILTER_BITS_PER_SLOT = 32;
const SPARE_ENTRIES = 64;

/** A band numbers its entries, and the sketches, in 16 bits. */
export const MAX_BANDED_SKETCHES = 50_000;

/**
 * The sketches that fill one bucket, by their value there. It is a chained hash table in typed
 * arrays, since a `Map` of lists for each of 256 buckets would not fit in a Worker's memory.
 * Entries count from 1, and 0 is none.
 */
export class Band {
  readonly capacity: number;
  private size = 0;
  private readonly keys: Int32Array;
  /** Each entry's place in the list of all sketches. */
  private readonly places: Uint16Array;
  private readonly earlierInSlot: Uint16Array;
  private readonly latestInSlot: Uint16Array;
  /** A bit for each key and its negative. Nearly every look-up misses, and this says so soonest. */
  private readonly filter: Uint8Array;

  constructor(
    private readonly bucket: number,
    private readonly all: readonly Sketch[],
  ) {
    const values = new Uint32Array(all.length);
    let filled = 0;
    for (let place = 0; place < all.length; place++) {
      values[place] = all[place]?.[bucket] ?? 0;
      if (values[place] !== 0) filled++;
    }
    this.capacity = filled + (filled >> 3) + SPARE_ENTRIES;
    const slots = 2 ** Math.ceil(Math.log2(this.capacity));
    this.keys = new Int32Array(this.capacity + 1);
    this.places = new Uint16Array(this.capacity + 1);
    this.earlierInSlot = new Uint16Array(this.capacity + 1);
    this.latestInSlot = new Uint16Array(slots);
    this.filter = new Uint8Array((slots * FILTER_BITS_PER_SLOT) / 8);
    for (let place = 0; place < all.length; place++) this.insert(values[place] ?? 0, place);
  }

  get bytes(): number {
    const arrays = [this.keys, this.places, this.earlierInSlot, this.latestInSlot, this.filter];
    return arrays.reduce((sum, { byteLength }) => sum + byteLength, 0);
  }

  get isFull(): boolean {
    return this.size === this.capacity;
  }

  /** Takes in the sketch that has just joined the list. */
  addLast(): void {
    this.insert(this.all.at(-1)?.[this.bucket] ?? 0, this.all.length - 1);
  }

  find(value: number): Sketch[] {
    const entries: number[] = [];
    for (let at = this.next(value); at > 0; at = this.next(value, at)) entries.push(at);
    return this.sketchesOf(entries);
  }

  /** The sketches to which another here can be added, or from which taken, to make `value`. */
  partsOf(value: number): Sketch[] {
    const { keys, filter, size } = this;
    const filterMask = filter.length * 8 - 1;
    const whole = value & KEY_MASK;
    const entries: number[] = [];
    for (let at = 1; at <= size; at++) {
      const rest = whole - (keys[at] ?? 0);
      const bit = rest & filterMask;
      if (((filter[bit >> 3] ?? 0) & (1 << (bit & 7))) === 0) continue;
      if (this.next(rest) > 0 || this.next(-rest) > 0) entries.push(at);
    }
    return this.sketchesOf(entries);
  }

  private insert(value: number, place: number): void {
    if (value === 0) return;
    const key = value & KEY_MASK;
    const slot = key & (this.latestInSlot.length - 1);
    const at = ++this.size;
    this.keys[at] = key;
    this.places[at] = place;
    this.earlierInSlot[at] = this.latestInSlot[slot] ?? 0;
    this.latestInSlot[slot] = at;
    this.setBit(key);
    this.setBit(-key);
  }

  private setBit(key: number): void {
    const bit = key & (this.filter.length * 8 - 1);
    this.filter[bit >> 3] = (this.filter[bit >> 3] ?? 0) | (1 << (bit & 7));
  }

  /** The first entry with this value, or the one that follows `after`. */
  private next(value: number, after = 0): number {
    const key = value & KEY_MASK;
    const slot = key & (this.latestInSlot.length - 1);
    let at = (after > 0 ? this.earlierInSlot[after] : this.latestInSlot[slot]) ?? 0;
    while (at > 0 && this.keys[at] !== key) at = this.earlierInSlot[at] ?? 0;
    return at;
  }

  private sketchesOf(entries: number[]): Sketch[] {
    return entries.map((at) => this.all[this.places[at] ?? 0]).filter((found) => !!found);
  }
}
