/* `resembles`, said again for a name and a text of one word each, and without patterns. */

const plain = (text: string) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/** Whether the typed word is the stored one with at most one slip of these kinds. */
function isSlip(typed: string, stored: string, hasStrayLetter: boolean) {
  const without = (word: string, place: number) => word.slice(0, place) + word.slice(place + 1);
  return [...typed].some((letter, place) => {
    const swapped =
      typed.slice(0, place) + (typed[place + 1] ?? "") + letter + typed.slice(place + 2);
    if (swapped === stored || without(stored, place) === typed) return true;
    const isWrong =
      stored.length === typed.length && without(typed, place) === without(stored, place);
    return hasStrayLetter && (isWrong || without(typed, place) === stored);
  });
}

export function resembles(name: string, text: string) {
  const [stored, typed] = [plain(name), plain(text)];
  if (typed.length < 3) return stored === typed;
  if (typed.length === 3 ? stored.startsWith(typed) : stored.includes(typed)) return true;
  const starts =
    typed.length > 5 ? [...stored].map((_, end) => stored.slice(0, end + 1)) : [stored];
  return starts.some((start) => isSlip(typed, start, typed.length > 3));
}

/** The same word, then one that starts so, then any other that resembles it. Then the nearer length. */
export function distance(name: string, text: string) {
  const [stored, typed] = [plain(name), plain(text)];
  const tier = [stored === typed, stored.startsWith(typed), resembles(name, text), true].indexOf(
    true,
  );
  return tier * 100 + Math.abs(stored.length - typed.length);
}
