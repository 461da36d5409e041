const MAX_QUOTED_LENGTH = 60;
const MAX_CHOICES = 30;

/** A caller's text inside a message: quoted, escaped and short. */
export function quote(value: unknown): string {
  const text = JSON.stringify(value) ?? "nothing";
  return text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text;
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count.toLocaleString("en-US")} ${count === 1 ? noun : nouns}`;
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** `credit_note` and `creditNote` as "Credit note". */
export function nameInWords(name: string): string {
  const words = name.replace(/(?<=[a-z])[A-Z](?=[a-z])/g, (first) => ` ${first.toLowerCase()}`);
  return capitalized(words.replaceAll("_", " "));
}

/** `1000`, `1,000` or `1 000`. Not `1.000` or `1,5`, which mean different things in different places. */
export function parseCount(text: string): number | undefined {
  const isCount = /^(\d{1,15}|[1-9]\d{0,2}([,\s]\d{3}){1,4})$/.test(text.trim());
  return isCount ? Number(text.replace(/\D/g, "")) : undefined;
}

/** The valid alternatives as a list. Those most like `wanted` come first, so a cut keeps them. */
export function choices(names: Iterable<string>, wanted?: string): string {
  const all = wanted === undefined ? [...names] : byLikeness([...names], wanted);
  const shown = all.slice(0, MAX_CHOICES).join(", ");
  return all.length > MAX_CHOICES ? `${shown} and ${all.length - MAX_CHOICES} more` : shown;
}

/** Sorts names by the share of letter pairs that they have in common with `wanted`. */
export function byLikeness(names: string[], wanted: string): string[] {
  const wantedPairs = letterPairs(wanted.slice(0, MAX_QUOTED_LENGTH));
  return names
    .map((name) => {
      const pairs = letterPairs(name);
      const shared = [...pairs].filter((pair) => wantedPairs.has(pair)).length;
      return { name, likeness: shared / (pairs.size + wantedPairs.size) };
    })
    .sort((a, b) => b.likeness - a.likeness)
    .map(({ name }) => name);
}

function letterPairs(text: string): Set<string> {
  const padded = ` ${text.toLowerCase()} `;
  return new Set(Array.from({ length: padded.length - 1 }, (_, i) => padded.slice(i, i + 2)));
}
