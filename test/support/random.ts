/** A small seeded generator (xorshift32), so that a failing run can be repeated. */
export function seeded(seed: number) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state >>> 0;
  };
  const below = (bound: number) => Math.floor((next() / 2 ** 32) * bound);
  return {
    next,
    below,
    chance: (share: number) => next() / 2 ** 32 < share,
    pick: <T>(items: readonly T[]) => items[below(items.length)] as T,
  };
}
