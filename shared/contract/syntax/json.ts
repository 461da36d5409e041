import Big from "big.js";
import { isStorable } from "../../base/value.ts";
import { quote } from "../../base/words.ts";
import { type DiagnosticCode, diagnostic, ParseError, type Span, START } from "../diagnostic.ts";
import { MAX_ITEMS, tooMany } from "../size.ts";
import type { Key, SourceMap } from "../source-map.ts";

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

const MAX_DEPTH = 64;
const SPACE = /[ \t\n]*/y;
const SCALAR = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d{1,3})?|true|false|null/y;

/**
 * Reads JSON and remembers where each value stood. Unlike `JSON.parse`, it refuses what would be
 * lost without a word: a repeated key, and a number that a double cannot hold.
 */
export function readJson(text: string, sourceMap: SourceMap, origin: Span = START): Json {
  return new JsonReader(text, sourceMap, origin).document();
}

class JsonReader {
  #offset = 0;
  #line: number;
  #lineStart: number;

  constructor(
    private readonly text: string,
    private readonly sourceMap: SourceMap,
    origin: Span,
  ) {
    this.#line = origin.line;
    this.#lineStart = 1 - origin.column;
  }

  document(): Json {
    const value = this.#value(0);
    if (this.#next() !== undefined) this.#expected("the end of the text");
    return value;
  }

  #value(depth: number): Json {
    if (depth > MAX_DEPTH) {
      this.#fail("TOO_DEEP", `JSON nests at most ${MAX_DEPTH} levels.`, "Flatten it.");
    }
    const first = this.#next();
    if (first === "{" || first === "[") return this.#container(first === "{", depth);
    return first === '"' ? this.#string() : this.#scalar();
  }

  #container(isObject: boolean, depth: number): Json {
    const start = this.#here();
    const close = isObject ? "}" : "]";
    const members = new Map<Key, Json>();
    const spans: Record<Key, Span> = {};
    this.#offset += 1;
    if (!this.#accept(close)) {
      do {
        const span = this.#here();
        if (members.size === MAX_ITEMS) throw new ParseError(tooMany("items in a list", span));
        const key = isObject ? this.#key(members) : members.size;
        spans[key] = { ...span, length: isObject ? String(key).length + 2 : 1 };
        members.set(key, this.#value(depth + 1));
      } while (this.#accept(","));
      if (!this.#accept(close)) this.#expected(`a comma or ${close}`);
    }
    const value = isObject ? Object.fromEntries(members) : [...members.values()];
    return this.sourceMap.mark(value, start, spans);
  }

  #key(earlier: Map<Key, Json>): string {
    const span = this.#here();
    if (this.#next() !== '"') this.#expected("a key in double quotes");
    const key = this.#string();
    if (earlier.has(key) || key === "__proto__") {
      const fault = earlier.has(key) ? "is given twice" : "is not allowed";
      this.#fail("INVALID_JSON", `The key ${quote(key)} ${fault}.`, "Remove it.", span);
    }
    if (!this.#accept(":")) this.#expected("a colon");
    return key;
  }

  #string(): string {
    let end = this.#offset + 1;
    while (end < this.text.length && this.text[end] !== '"') end += this.text[end] === "\\" ? 2 : 1;
    let value: string;
    try {
      value = JSON.parse(this.text.slice(this.#offset, end + 1));
    } catch {
      this.#expected("a string that ends on its line, with valid escapes");
    }
    if (!isStorable(value)) this.#expected("a string without NUL or half a surrogate pair");
    this.#offset = end + 1;
    return value;
  }

  #scalar(): Json {
    SCALAR.lastIndex = this.#offset;
    const written = SCALAR.exec(this.text)?.[0] ?? this.#expected("a value");
    const value: Json = JSON.parse(written);
    if (typeof value === "number" && !(Number.isFinite(value) && new Big(written).eq(value))) {
      const message = `The number ${quote(written)} would be rounded.`;
      this.#fail("INVALID_JSON", message, "Write it as a string.");
    }
    this.#offset += written.length;
    return value;
  }

  #accept(character: string): boolean {
    if (this.#next() !== character) return false;
    this.#offset += 1;
    return true;
  }

  /** Passes over white space, and returns the character after it. */
  #next(): string | undefined {
    SPACE.lastIndex = this.#offset;
    const space = SPACE.exec(this.text)?.[0] ?? "";
    if (space.includes("\n")) {
      this.#line += space.split("\n").length - 1;
      this.#lineStart = this.#offset + space.lastIndexOf("\n") + 1;
    }
    this.#offset += space.length;
    return this.text[this.#offset];
  }

  #here(): Span {
    this.#next();
    return { line: this.#line, column: this.#offset - this.#lineStart + 1, length: 1 };
  }

  #expected(what: string): never {
    const remedy = "Write plain JSON, with no comments and no trailing commas.";
    this.#fail("INVALID_JSON", `Expected ${what} here.`, remedy);
  }

  #fail(code: DiagnosticCode, message: string, remedy: string, span = this.#here()): never {
    throw new ParseError(diagnostic(code, span, message, remedy));
  }
}
