import type { Child } from "hono/jsx";
import type { Value } from "../../../../shared/base/value.ts";
import type { Markup } from "./markup.ts";

/** Whatever draws nothing, moves its neighbours or passes for a space; and spaces that hide. */
const HARD_TO_SEE = /([\p{C}\p{Default_Ignorable_Code_Point}\u2800]|[^\S ]|^ | $|(?<= ) | (?= ))/u;

/** Prose keeps its line breaks, and the joiners that scripts and emoji need. */
const MISLEADING = /((?![\t\n\r\u200c\u200d])[\p{Cc}\p{Cf}])/u;

const SYMBOLS = new Map([
  [" ", "SP"],
  ["\t", "TAB"],
  ["\r", "CR"],
  ["\n", "↵"],
]);

/** A word, or one character that has to be spelled out. */
interface Piece {
  text: string;
  hidden: boolean;
}

/** A database value, such that two different values never look alike for want of a glyph. */
export function Exact({ value, against }: { value: Value; against?: Value }): Markup {
  if (value === null) return <span class="absent">NULL</span>;
  if (value === "") return <span class="absent">empty text</span>;
  const pieces = piecesOf(textOf(value), HARD_TO_SEE);
  const shown =
    typeof against === "string"
      ? withChangeMarked(pieces, piecesOf(against, HARD_TO_SEE))
      : pieces.map(show);
  return <bdi class="exact">{shown}</bdi>;
}

/** What a person or an agent wrote. It cannot reorder the page's own words around it. */
export function Prose({ text }: { text: string }): Markup {
  return <bdi class="prose">{piecesOf(text, MISLEADING).map(show)}</bdi>;
}

export function textOf(value: Value): string {
  return Array.isArray(value) ? JSON.stringify(value) : String(value);
}

function piecesOf(text: string, hidden: RegExp): Piece[] {
  return text
    .split(hidden)
    .flatMap((part, index): Piece[] =>
      index % 2 === 1
        ? [{ text: part, hidden: true }]
        : part.split(/([ ,])/).map((word) => ({ text: word, hidden: false })),
    )
    .filter((piece) => piece.text !== "");
}

function show({ text, hidden }: Piece): Child {
  if (!hidden) return text;
  const code = `U+${text.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  return (
    <>
      <span class="character" title={code} dir="ltr">
        {SYMBOLS.get(text) ?? code}
      </span>
      {text === "\n" && <br />}
    </>
  );
}

/** Marks what lies between the start and the end that the two texts share, if they share any. */
function withChangeMarked(pieces: Piece[], others: Piece[]): Child[] {
  const shortest = Math.min(pieces.length, others.length);
  let head = 0;
  while (head < shortest && pieces[head]?.text === others[head]?.text) head++;
  let tail = 0;
  while (head + tail < shortest && pieces.at(-1 - tail)?.text === others.at(-1 - tail)?.text)
    tail++;

  const shown = pieces.map(show);
  const end = pieces.length - tail;
  if (head + tail === 0 || head === end) return shown;
  return [...shown.slice(0, head), <mark>{shown.slice(head, end)}</mark>, ...shown.slice(end)];
}
