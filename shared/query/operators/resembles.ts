import { type SQL, sql } from "drizzle-orm";
import { refuse } from "../../base/errors.ts";
import { call } from "../tree/build.ts";
import type { Expr } from "../tree/tree.ts";
import { allOf, anyOf } from "./logic.ts";
import { binaryTextSql, MYSQL_EXACT_TEXT } from "./storage.ts";
import { define, fill, optionOf } from "./table.ts";

/*
 * A plan's `resembles`. The database turns a name into lower-case words without accents, and tests
 * those against patterns that spell out each possible typo. Every table of letters is Ambit's own,
 * so no extension, locale or collation has a say, and both engines find the same rows.
 */

const MAX_WORDS = 12;
const MAX_WORD_LENGTH = 40;
/** How much of a stored text is searched. More could pass MySQL's limit of steps for one match. */
const SEARCHED_LENGTH = 500;

/** Spaces, control characters and punctuation, and with them all that means something in a pattern. */
const SEPARATORS = "[\x01-/:-@\\[-`{-\xa9\xab-\xb4\xb6-\xb9\xbb-\xbf\u2000-\u206f\u3000-\u3003]+";
const ACCENTS = Array.from({ length: 0x70 }, (_, n) => String.fromCodePoint(0x300 + n)).join("");
/** O'Brien is one word. */
const DROPPED = `'’${ACCENTS}`;
/** Letters that Unicode does not split into a base and an accent. */
const BASES = new Map(
  Object.entries({
    ...{ ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ς: "σ" },
    ...{ ß: "ss", æ: "ae", œ: "oe", þ: "th" },
  }),
);
/** Latin, Greek, Cyrillic and Armenian. */
const ALPHABETS = [
  [0x41, 0x58f],
  [0x1e00, 0x1fff],
] as const;

let folds: Map<string, string> | undefined;

/** Each letter that is searched for as another, or as two. */
function foldedLetters(): Map<string, string> {
  folds ??= new Map(
    ALPHABETS.flatMap(([first, last]) =>
      Array.from({ length: last - first + 1 }, (_, n): [string, string] => {
        const letter = String.fromCodePoint(first + n);
        const base = letter
          .toLowerCase()
          .normalize("NFD")
          .replace(/[\u0300-\u036f]/g, "");
        return [letter, BASES.get(base) ?? base];
      }),
    ).filter(([letter, base]) => letter !== base && /^\p{L}+$/u.test(letter + base)),
  );
  return folds;
}

/** Its option has the letters that are looked for. No other letter needs folding. */
const asWords = define({
  name: "as_words",
  fails: false,
  postgres([value], node) {
    const { single, double } = foldsFor(optionOf(node));
    const text = binaryTextSql(
      "postgres",
      sql`left(cast(${value} as text), ${sql.raw(`${SEARCHED_LENGTH}`)})`,
    );
    const [from, to] = [0, 1].map((side) => single.map((pair) => pair[side]).join(""));
    const folded = replaced(sql`translate(${text}, ${from + DROPPED}, ${to})`, double);
    const plain = sql`replace(lower(${text}), '''', '')`;
    const letters = sql`(case when octet_length(${text}) = char_length(${text}) then ${plain} else ${folded} end)`;
    return sql`(' ' || btrim(regexp_replace(${letters}, ${SEPARATORS}, ' ', 'g')) || ' ')`;
  },
  mysql([value], node) {
    const { single, double } = foldsFor(optionOf(node));
    const text = fill(MYSQL_EXACT_TEXT, [sql`left(${value}, ${sql.raw(`${SEARCHED_LENGTH}`)})`]);
    const classes = [...new Set(single.map(([, base]) => base))].map((base) => [
      single.flatMap(([letter, other]) => (other === base ? letter : [])).join(""),
      base,
    ]);
    const folded = [...classes, [DROPPED, ""]].reduce(
      (inner, [letters, base]) => sql`regexp_replace(${inner}, ${`[${letters}]`}, ${base})`,
      text,
    );
    const plain = sql`replace(lower(${text}), '''', '')`;
    const letters = sql`if(length(${text}) = char_length(${text}), ${plain}, ${replaced(folded, double)})`;
    return sql`concat(' ', trim(regexp_replace(${letters}, ${SEPARATORS}, ' ')), ' ')`;
  },
});

function foldsFor(wanted: string): Record<"single" | "double", [string, string][]> {
  const all = [...foldedLetters()];
  return {
    single: all.filter(([, base]) => base.length === 1 && wanted.includes(base)),
    double: all.filter(([, base]) => base.length > 1),
  };
}

function replaced(text: SQL, pairs: [string, string][]): SQL {
  return pairs.reduce((inner, [from, to]) => sql`replace(${inner}, ${from}, ${to})`, text);
}

const hasPattern = define({
  name: "has_pattern",
  fails: false,
  postgres: "({0} ~ {option})",
  mysql: "regexp_like({0}, {option}, 'c')",
});

/**
 * Takes the words, then tests. Each test that fails adds more to the distance than any length
 * could.
 */
const distance = define({
  name: "distance_of_name",
  fails: false,
  sql([words, ...tests], node) {
    const [wanted, weight] = [optionOf(node), `${2 * SEARCHED_LENGTH + 2}`].map((n) => sql.raw(n));
    const misses = tests.map((test) => sql`(case when ${test} then 0 else ${weight} end)`);
    return sql`(${sql.join(misses, sql` + `)} + abs(char_length(${words}) - 2 - ${wanted}))`;
  },
});

function wordsOf(text: string): string[] {
  const letters = [...text.normalize("NFC")].filter((letter) => !DROPPED.includes(letter));
  const folded = letters.map((letter) => foldedLetters().get(letter) ?? letter).join("");
  const words = folded.split(new RegExp(SEPARATORS)).filter(Boolean);
  const fits = words.length <= MAX_WORDS && words.every(({ length }) => length <= MAX_WORD_LENGTH);
  if (words.length > 0 && fits) return words;
  refuse(
    "INVALID_ARGUMENTS",
    `resembles takes 1 to ${MAX_WORDS} words, each of up to ${MAX_WORD_LENGTH} letters.`,
    "Give the most telling part of the name, or use contains.",
  );
}

/** The shorter a word, the less is forgiven, or it would resemble too much. */
function patternFor(word: string): string {
  const letters = [...word];
  const { length } = letters;
  // In a script without case, such as Chinese, no space need come before a word.
  const isAnywhere = length > 3 || /^\p{Lo}+$/u.test(word);
  const exact = isAnywhere ? word : length === 3 ? ` ${word}` : ` ${word} `;
  if (/^\d+$/.test(word)) return ` 0*${word} `;
  if (length < 3) return exact;
  const typos = letters.flatMap((letter, place) => {
    const [before, next = "", after] = [
      letters.slice(0, place).join(""),
      letters[place + 1],
      letters.slice(place + 2).join(""),
    ];
    const [missing, swapped] = [
      `${before}.${letter}${next}${after}`,
      `${before}${next}${letter}${after}`,
    ];
    const wrongOrExtra = `${before}[^ ]?${next}${after}`;
    // Store 1234 is not store 1235.
    if (/\d/.test(letter)) return [];
    return length > 3 ? [missing, swapped, wrongOrExtra] : [missing, swapped];
  });
  return `${exact}| (${[word, ...typos].join("|")})${length > 5 ? "" : " "}`;
}

/** Whether a name resembles the text, and how far it is from it: 0 for the very same words. */
export function resemblance(name: Expr, text: string): { holds: Expr; distance: Expr } {
  const words = wordsOf(text);
  const stored = call(asWords, "text", [name], { option: words.join("") });
  const has = (option: string): Expr => call(hasPattern, "boolean", [stored], { option });
  const [phrase, joined] = [words.join(" "), words.join("")];
  const each = words.map((word) => has(patternFor(word)));
  const holds = anyOf([allOf(each), ...(words.length > 1 ? [has(` ${joined} `)] : [])]);
  const tests = [
    has(` ${phrase} `),
    ...words.flatMap((word) => [has(` ${word} `), has(` ${word}`)]),
    ...each,
  ];
  const option = `${[...phrase].length}`;
  return {
    holds,
    distance: call(distance, "int", [stored, ...tests], { option, digits: 6, decimals: 0 }),
  };
}
