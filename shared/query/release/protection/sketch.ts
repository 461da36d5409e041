import { createHash } from "node:crypto";
import type { Sketch } from "./disclosure.ts";

/** The sketch of the rows of both. With a sign of -1, of the first one's without the second's. */
export function combine(a: Sketch, b: Sketch, sign: 1 | -1 = 1): Sketch {
  const result = new Uint32Array(a.length);
  for (let i = 0; i < a.length; i++) result[i] = (a[i] ?? 0) + sign * (b[i] ?? 0);
  return result;
}

/**
 * In how many buckets `a` differs from `b` (or from its negative), counted up to `most`.
 * That is never more than the number of entities in which their rows differ.
 */
export function distance(a: Sketch, b: Sketch, most: number, sign: 1 | -1 = 1): number {
  let count = 0;
  for (let i = 0; i < a.length && count < most; i++) {
    if ((((a[i] ?? 0) - sign * (b[i] ?? 0)) | 0) !== 0) count++;
  }
  return count;
}

/** The first buckets that are not empty. */
export function filledBuckets(sketch: Sketch, most: number): number[] {
  const buckets: number[] = [];
  for (let i = 0; i < sketch.length && buckets.length < most; i++) {
    if (sketch[i] !== 0) buckets.push(i);
  }
  return buckets;
}

export function sketchId(sketch: Sketch): string {
  return createHash("sha256").update(sketch).digest("base64url").slice(0, 16);
}

/** Little-endian, as is every platform that runs Workers. A copy, since it may be a view. */
export function packSketch(sketch: Sketch): ArrayBuffer {
  return sketch.slice().buffer;
}

export function unpackSketch(bytes: ArrayBuffer): Sketch {
  return new Uint32Array(bytes);
}
