export type Random = ReturnType<typeof seeded>;

/** The same choices for the same seed, so that a failure can be run again. */
export function seeded(seed: number) {
  let state = seed;
  const next = () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  };
  const int = (min: number, max: number) => min + Math.floor(next() * (max - min + 1));
  return {
    int,
    chance: (p: number) => next() < p,
    pick: <T>(items: readonly T[]) => items[int(0, items.length - 1)] as T,
    some: <T>(min: number, max: number, make: (index: number) => T) =>
      Array.from({ length: int(min, max) }, (_, index) => make(index)),
  };
}
