import { quote } from "../../base/words.ts";
import { type Diagnostic, diagnostic, type Span } from "../diagnostic.ts";
import { MAX_SYNTAX_ERRORS, MAX_TOKENS, tooMany } from "../size.ts";

export type TokenKind = "word" | "number" | "string" | "quoted" | "symbol" | "comment" | "invalid";

export interface Token extends Span {
  kind: TokenKind;
  /** As written. */
  text: string;
  /** A string's or quoted name's content, a word in capitals, and otherwise the text. */
  value: string;
  /** Nothing stands between this token and the one before it. */
  touches: boolean;
  /** The line on which it ends, which differs from `line` only for a string. */
  lastLine: number;
  /** Set by the parser, which alone can tell a keyword from a column of the same name. */
  role?: "keyword" | "function" | "sign" | "joined";
}

const WORD_CHARACTER = /[\p{L}\p{N}_]/u;
const SPACE = /[^\S\n]+/y;
const PATTERNS: [TokenKind, RegExp][] = [
  ["word", /[\p{L}_][\p{L}\p{M}\p{N}_$]*/uy],
  ["comment", /--[^\n]*/y],
  ["number", /(?:\d+(?:\.\d+)?|(?<![\p{L}\p{N}_".])\.\d+)(?:[eE][+-]?\d{1,2}(?![\p{L}\p{N}_]))?/uy],
  ["symbol", /[-#]>>?|\.\.|::|\|\||&&|@>|<@|\?[|&]?|!?~\*?|<=|>=|=>|<>|!=|[=<>+\-*/%^(),.|:;[\]]/y],
];
const REST_OF_LINE = /[^\n]+/y;

/** Control characters, those that reorder what a reviewer sees, and the marks of a bad decoding. */
const FORBIDDEN = /[^\P{Cc}\t\n]|[\u202A-\u202E\u2066-\u2069\u2028\u2029\uFFFD\p{Cs}]/u;

/** Splits normalized text into tokens. What cannot be read is reported, and becomes `invalid`. */
export function tokenize(text: string, diagnostics: Diagnostic[]): Token[] {
  const tokens: Token[] = [];
  let offset = 0;
  let line = 1;
  let lineStart = 0;
  let lastEnd = -1;
  while (offset < text.length && diagnostics.length < MAX_SYNTAX_ERRORS) {
    offset += matchAt(SPACE, text, offset)?.length ?? 0;
    if (offset === text.length) break;
    if (text[offset] === "\n") {
      line += 1;
      offset += 1;
      lineStart = offset;
      continue;
    }
    const [kind, written] = scan(text, offset);
    const lines = kind === "string" ? written.split("\n") : [written];
    const token: Token = {
      kind,
      text: written,
      value: valueOfToken(kind, written),
      touches: offset === lastEnd,
      line,
      lastLine: line + lines.length - 1,
      column: offset - lineStart + 1,
      length: lines[0]?.length ?? 0,
    };
    if (tokens.length === MAX_TOKENS) {
      diagnostics.push(tooMany("words and signs", token, MAX_TOKENS));
      return [];
    }
    const fault = faultOf(token);
    if (fault) diagnostics.push(fault);
    tokens.push(fault && kind !== "comment" ? { ...token, kind: "invalid" } : token);
    if (lines.length > 1) lineStart = offset + written.lastIndexOf("\n") + 1;
    line = token.lastLine;
    offset += written.length;
    lastEnd = offset;
  }
  return tokens;
}

function scan(text: string, offset: number): [TokenKind, string] {
  const first = text[offset];
  if (first === "'" || first === '"') {
    const quoted = scanQuoted(text, offset, first);
    if (quoted) return [first === "'" ? "string" : "quoted", quoted];
  }
  for (const [kind, pattern] of PATTERNS) {
    const written = matchAt(pattern, text, offset);
    if (written) return [kind, written];
  }
  return ["invalid", matchAt(REST_OF_LINE, text, offset) ?? ""];
}

function scanQuoted(text: string, offset: number, mark: string): string | undefined {
  let close = text.indexOf(mark, offset + 1);
  while (close !== -1 && text[close + 1] === mark) close = text.indexOf(mark, close + 2);
  if (close === -1) return undefined;
  const written = text.slice(offset, close + 1);
  if (!written.includes("\n")) return written;
  // A quote on a later line with a word right after it opens the next string: this one ran away.
  const ranAway = mark === '"' || WORD_CHARACTER.test(text[close + 1] ?? "");
  return ranAway ? undefined : written;
}

function matchAt(pattern: RegExp, text: string, offset: number): string | undefined {
  pattern.lastIndex = offset;
  return pattern.exec(text)?.[0];
}

function valueOfToken(kind: TokenKind, written: string): string {
  // Some letters have ASCII capitals, and must not make a keyword of a name.
  if (kind === "word") return /^\w+$/.test(written) ? written.toUpperCase() : written;
  if (kind === "string") return written.slice(1, -1).replaceAll("''", "'");
  if (kind === "quoted") return written.slice(1, -1).replaceAll('""', '"');
  return written;
}

function faultOf(token: Token): Diagnostic | undefined {
  const forbidden = FORBIDDEN.exec(token.text)?.[0];
  if (forbidden) {
    const message = `The character ${codePoint(forbidden)} cannot stand in a contract.`;
    return diagnostic("BAD_CHARACTER", token, message, "Remove it, or save the file as UTF-8.");
  }
  if (token.kind !== "invalid") return undefined;
  const [first = ""] = token.text;
  if (first === "'" || first === '"') {
    const remedy = `Close it with ${first}, and write ${first}${first} for one inside it.`;
    return diagnostic("UNCLOSED_QUOTE", token, "This quote is never closed.", remedy);
  }
  const remedy = /[‘’“”`]/.test(first)
    ? `Use straight quotes: 'text' for a string, and "name" for a database name.`
    : `Put text in 'single quotes', a database name in "double quotes" and a comment after --.`;
  const message = `Unexpected character ${quote(first)} (${codePoint(first)}).`;
  return diagnostic("BAD_CHARACTER", { ...token, length: 1 }, message, remedy);
}

function codePoint(character: string): string {
  return `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
}
