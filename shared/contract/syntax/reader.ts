import Big from "big.js";
import { quote } from "../../base/words.ts";
import { type DiagnosticCode, diagnostic, ParseError, type Span } from "../diagnostic.ts";
import type { Literal } from "../schema.ts";
import { MAX_ITEMS, tooMany } from "../size.ts";
import type { SourceMap } from "../source-map.ts";
import { isSymbol, type Line } from "./lines.ts";
import type { Token, TokenKind } from "./tokenize.ts";

const NAME_PUNCTUATION = new Set([".", "-", ":", "::"]);

/** Reads the tokens of one clause from left to right. A method that cannot go on throws. */
export class Reader {
  /** The grammar of the clause being read, which is the remedy for most slips. */
  usage = "";
  #index = 0;

  constructor(
    private readonly tokens: Line,
    readonly sourceMap: SourceMap,
  ) {}

  peek(ahead = 0): Token | undefined {
    return this.tokens[this.#index + ahead];
  }

  /** The next token's place, or the place just after the clause. */
  get here(): Span {
    const last = this.tokens.at(-1) ?? this.tokens[0];
    return this.peek() ?? { line: last.line, column: last.column + last.length, length: 1 };
  }

  /** From `start` to the last token read, or as much of that as is on one line. */
  since({ line, column, length }: Span): Span {
    const last = this.peek(-1);
    return {
      line,
      column,
      length: last?.line === line ? last.column + last.length - column : length,
    };
  }

  sees(keywords: string): boolean {
    if (!keywords.startsWith(this.peek()?.value ?? "")) return false;
    return keywords.split(" ").every((keyword, ahead) => {
      const token = this.peek(ahead);
      return (token?.kind === "word" || token?.kind === "symbol") && token.value === keyword;
    });
  }

  /** Takes these keywords or symbols, if they come next. */
  accept(keywords: string): boolean {
    if (!this.sees(keywords)) return false;
    for (const _ of keywords.split(" ")) this.#advance("keyword");
    return true;
  }

  expect(keywords: string): true {
    return this.accept(keywords) || this.expected(keywords);
  }

  /** Says how the last token is to be formatted. */
  mark(role: Token["role"]): void {
    const token = this.peek(-1);
    if (token) token.role = role;
  }

  /** The meaning of the first of these phrases that comes next. */
  acceptOneOf<const T>(phrases: Record<string, T>): T | undefined {
    return Object.entries(phrases).find(([keywords]) => this.accept(keywords))?.[1];
  }

  oneOf<const T>(phrases: Record<string, T>): T {
    return this.acceptOneOf(phrases) ?? this.expected(`one of ${Object.keys(phrases).join(", ")}`);
  }

  /** A name that the contract gives. */
  name(): string {
    return this.#take("word", "a name").text;
  }

  /** A name that the database gives, which may be quoted. */
  column(): string {
    const token = this.peek();
    if (token?.kind !== "quoted") return this.name();
    if (token.value === "") this.expected("a name");
    this.#advance();
    return token.value;
  }

  /** Names with dots between them. */
  path(): string {
    const parts = [this.column()];
    while (this.accept(".")) parts.push(this.column());
    return parts.join(".");
  }

  /** A source, role, action, claim or state: quoted, or bare with dots, hyphens and colons. */
  label(): string {
    const first = this.peek();
    if (first?.kind === "string") return this.filledText();
    if (first?.kind === "quoted") return this.column();
    if (first?.kind !== "word" && first?.kind !== "number") this.expected("a name");
    let label = first.text;
    this.#advance();
    for (let next = this.peek(); next?.touches && continuesLabel(next); next = this.peek()) {
      label += next.text;
      this.#advance("joined");
    }
    return label;
  }

  text(): string {
    return this.#take("string", "text in single quotes").value;
  }

  filledText(): string {
    if (this.peek()?.value === "") this.expected("some text");
    return this.text();
  }

  seesNumber(): boolean {
    return this.peek(isSymbol(this.peek(), "-") ? 1 : 0)?.kind === "number";
  }

  /** A number in its shortest exact spelling. */
  decimal(): string {
    return new Big(this.#number()).toFixed();
  }

  count(): number {
    const token = this.peek();
    if (token?.kind !== "number" || !/^\d{1,15}$/.test(token.text)) {
      this.expected("a whole number of at most 15 digits");
    }
    this.#advance();
    return Number(token.text);
  }

  literal(): Literal {
    if (this.peek()?.kind === "string") return this.text();
    if (this.seesNumber()) return this.#number();
    const truth = this.acceptOneOf({ TRUE: true, FALSE: false });
    return truth ?? this.expected("a 'string', a number, TRUE or FALSE");
  }

  /** One or more items with `separator` between them, each remembered with its place. */
  list<T>(readItem: () => T, separator = ","): T[] {
    const start = this.here;
    const items: T[] = [];
    const spans: Record<number, Span> = {};
    do {
      const itemStart = this.here;
      if (items.length === MAX_ITEMS) throw new ParseError(tooMany("items in a list", itemStart));
      items.push(readItem());
      spans[items.length - 1] = this.since(itemStart);
    } while (this.accept(separator));
    return this.sourceMap.mark(items, this.since(start), spans);
  }

  parenthesized<T>(readItem: () => T): T[] {
    this.expect("(");
    const items = this.list(readItem);
    this.expect(")");
    return items;
  }

  /** Options in any order, each at most once. A longer keyword goes before its prefix. */
  options<R extends Record<string, () => unknown>>(
    rules: R,
  ): { [K in keyof R]?: ReturnType<R[K]> } {
    const found: Record<string, unknown> = {};
    for (;;) {
      const start = this.here;
      const rule = Object.entries(rules).find(([keywords]) => this.accept(keywords));
      if (!rule) return found as { [K in keyof R]?: ReturnType<R[K]> };
      const [keywords, read] = rule;
      if (keywords in found) {
        this.fail("REPEATED_CLAUSE", `${keywords} is given twice.`, "Keep one of them.", start);
      }
      found[keywords] = read();
    }
  }

  finish(): void {
    if (this.peek()) this.expected("the end of the line");
  }

  expected(what: string): never {
    const token = this.peek();
    const found = token ? quote(token.text) : "the end of the line";
    const isContinued = token && token.line > this.tokens[0].lastLine;
    const hint = isContinued
      ? " A comma or an open parenthesis joins a line to the one above."
      : "";
    this.fail("SYNTAX", `Expected ${what}, but found ${found}.`, `Write: ${this.usage}${hint}`);
  }

  fail(code: DiagnosticCode, message: string, remedy: string, span = this.here): never {
    throw new ParseError(diagnostic(code, span, message, remedy));
  }

  #number(): string {
    if (!this.seesNumber()) this.expected("a number");
    const isNegative = isSymbol(this.peek(), "-");
    if (isNegative) this.#advance("sign");
    const { text } = this.#take("number", "a number");
    return `${isNegative ? "-" : ""}${/^\.|e/i.test(text) ? new Big(text).toFixed() : text}`;
  }

  #take(kind: TokenKind, what: string): Token {
    const token = this.peek();
    if (token?.kind !== kind) this.expected(what);
    this.#advance();
    return token;
  }

  #advance(role?: Token["role"]): void {
    const token = this.peek();
    if (token) token.role = role;
    this.#index += 1;
  }
}

function continuesLabel({ kind, text }: Token): boolean {
  return kind === "word" || kind === "number" || (kind === "symbol" && NAME_PUNCTUATION.has(text));
}
