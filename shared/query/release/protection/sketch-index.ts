import { refuse } from "../../../base/errors.ts";
import { Band, MAX_BANDED_SKETCHES } from "./band.ts";
import type { Sketch } from "./disclosure.ts";
import { combine, distance, filledBuckets } from "./sketch.ts";

/** Steps of a few nanoseconds each that one answer may take, so that it cannot stall its tenant. */
const MAX_STEPS = 200_000_000;
/** Comparing or combining two sketches, in those steps. */
const COMPARISON_STEPS = 100;
/** Adding a sketch to a band. */
const INDEXING_STEPS = 10;

const SIGNS = [1, -1] as const;

/** The work done for one answer, over all its fields. */
export class Effort {
  private steps = 0;

  constructor(private readonly maxSteps = MAX_STEPS) {}

  spend(steps: number): void {
    this.steps += steps;
    if (this.steps > this.maxSteps) refuseTooLarge();
  }
}

function refuseTooLarge(): never {
  refuse(
    "TOO_LARGE",
    "This answer has too many groups to check against what was shown before.",
    "Ask for fewer groups, or a shorter period.",
  );
}

/**
 * One field's shown sketches. Two sketches fewer than k buckets apart agree in one of any k
 * buckets, so a search looks in k bands of one bucket each. It picks buckets that the new sketch
 * fills, since all small groups agree in their empty ones.
 */
export class SketchIndex {
  private readonly bands = new Map<number, Band>();
  private bandBytes = 0;
  private readonly all: Sketch[] = [];
  /** The bands keep these, and searches pass over them. */
  private readonly removed = new Set<Sketch>();
  /** Those that fill fewer than k buckets, as a sum of mostly zeros does. No band need join them. */
  private readonly thin = new Set<Sketch>();

  constructor(
    shown: Sketch[],
    private readonly k: number,
    private readonly effort: Effort,
    private readonly maxBandBytes = Infinity,
  ) {
    for (const sketch of shown) this.add(sketch);
  }

  add(sketch: Sketch): void {
    if (this.all.push(sketch) > MAX_BANDED_SKETCHES) refuseTooLarge();
    if (filledBuckets(sketch, this.k).length < this.k) this.thin.add(sketch);
    for (const [bucket, band] of this.bands) {
      if (band.isFull) this.drop(bucket, band);
      else band.addLast();
    }
  }

  remove(sketch: Sketch): void {
    this.removed.add(sketch);
    this.thin.delete(sketch);
  }

  /** A sketch that is here already tells nothing new. */
  knows(sketch: Sketch): boolean {
    const [bucket] = this.bucketsToSearch(sketch, 1);
    const alike = bucket === undefined ? [...this.thin] : this.find(bucket, sketch[bucket] ?? 0);
    this.effort.spend(alike.length * COMPARISON_STEPS);
    return alike.some((other) => distance(sketch, other, 1) === 0);
  }

  /** Whether it is 1 to k-1 buckets from a sketch here, or from the sum or difference of two. */
  isNear(sketch: Sketch): boolean {
    const buckets = this.bucketsToSearch(sketch, this.k);
    if (buckets.length < this.k && this.isNearThin(sketch)) return true;

    const searched = new Set<Sketch>();
    for (const bucket of buckets) {
      // In this bucket, either one sketch makes up the whole value, or two do together.
      for (const first of this.find(bucket, sketch[bucket] ?? 0)) {
        if (!searched.has(first) && this.isNearAfter(sketch, first)) return true;
        searched.add(first);
      }
      if (this.isNearTwoIn(bucket, sketch)) return true;
    }
    return false;
  }

  private isNearThin(sketch: Sketch): boolean {
    this.effort.spend(this.thin.size * COMPARISON_STEPS);
    return [...this.thin].some((other) => this.areNear(sketch, other));
  }

  /** Whether what is left without `first` is near nothing, or near one other sketch. */
  private isNearAfter(sketch: Sketch, first: Sketch): boolean {
    this.effort.spend(4 * COMPARISON_STEPS);
    const rest = combine(sketch, first, -1);
    const buckets = this.bucketsToSearch(rest, this.k);
    if (buckets.length < this.k) return buckets.length > 0;
    return buckets.some((bucket) => this.hasNear(bucket, rest, first));
  }

  private isNearTwoIn(bucket: number, sketch: Sketch): boolean {
    const band = this.band(bucket);
    const parts = band.partsOf(sketch[bucket] ?? 0).filter((part) => !this.removed.has(part));
    this.effort.spend(band.capacity + 4 * COMPARISON_STEPS * parts.length);
    return parts.some((first) => this.hasNear(bucket, combine(sketch, first, -1), first));
  }

  /** Whether a sketch other than `first`, added or taken away, is near `rest` and equal in this bucket. */
  private hasNear(bucket: number, rest: Sketch, first: Sketch): boolean {
    return SIGNS.some((sign) => {
      const candidates = this.find(bucket, sign * (rest[bucket] ?? 0));
      this.effort.spend(candidates.length * COMPARISON_STEPS);
      return candidates.some((second) => second !== first && this.areNear(rest, second, sign));
    });
  }

  private areNear(a: Sketch, b: Sketch, sign: 1 | -1 = 1): boolean {
    const apart = distance(a, b, this.k, sign);
    return apart > 0 && apart < this.k;
  }

  /** Any filled buckets will do, so those that have a band go first. */
  private bucketsToSearch(sketch: Sketch, count: number): number[] {
    const buckets = new Set<number>();
    for (const bucket of this.bands.keys()) {
      if (sketch[bucket] !== 0 && buckets.add(bucket).size === count) return [...buckets];
    }
    return [...new Set([...buckets, ...filledBuckets(sketch, count)])].slice(0, count);
  }

  private find(bucket: number, value: number): Sketch[] {
    const found = this.band(bucket).find(value);
    return found.filter((sketch) => !this.removed.has(sketch));
  }

  /** A band is made when it is first needed. Large groups all need the same few. */
  private band(bucket: number): Band {
    const known = this.bands.get(bucket);
    if (known) return known;
    // The newest give way. Searches go round the same buckets, so the oldest is needed soonest.
    for (const [other, band] of [...this.bands].reverse()) {
      if (this.bandBytes > this.maxBandBytes) this.drop(other, band);
    }

    this.effort.spend(this.all.length * INDEXING_STEPS);
    const band = new Band(bucket, this.all);
    this.bands.set(bucket, band);
    this.bandBytes += band.bytes;
    return band;
  }

  private drop(bucket: number, band: Band): void {
    this.bands.delete(bucket);
    this.bandBytes -= band.bytes;
  }
}
