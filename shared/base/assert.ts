/** A broken promise between two parts of Ambit. Its message holds no data, so it can be logged. */
export class Bug extends Error {
  override name = "Bug";
}

export function assert(condition: unknown, expectation: string): asserts condition {
  if (!condition) throw new Bug(`Expected ${expectation}`);
}

/** Returns a value that an earlier stage has guaranteed to exist. */
export function present<T>(value: T | undefined | null, what: string): T {
  assert(value !== undefined && value !== null, what);
  return value;
}
