import { present } from "../../base/assert.ts";
import { ARITHMETIC, constantNamed, INTERVAL_PARTS } from "../implied.ts";
import type { Expression } from "../schema.ts";
import { isSymbol } from "./lines.ts";
import { COMPARISONS } from "./phrases.ts";
import type { Reader } from "./reader.ts";
import type { Token } from "./tokenize.ts";
import { readType, readTypedLiteral } from "./type-names.ts";

/* A `DERIVE`'s formula, with Postgres's spelling and precedence. Activation checks its types. */

/** Deeper than this, its JSON could not be read back. */
const MAX_DEPTH = 24;
const MAX_PARTS = 1000;

/** The signs that bind less than `+` and more than `LIKE`. Those with `!` are negated. */
const SIGNS = {
  ...{ "||": "append", "~": "matches", "~*": "imatches", "!~": "!matches", "!~*": "!imatches" },
  ...{ "->": "json_get", "->>": "json_get_text", "#>": "json_path", "#>>": "json_path_text" },
  ...{ "?": "json_has", "?|": "or", "?&": "and" },
  ...{ "@>": "contains", "<@": "contained", "&&": "overlaps" },
};

/** The words that may follow an operand, and so never begin one. */
const CONTINUING = /^(AND|OR|IS|IN|BETWEEN|LIKE|ILIKE|AT|AS|THEN|ELSE|END|FROM|FOR|RETURNING)$/;

export function readExpression(reader: Reader): Expression {
  return new ExpressionReader(reader).whole();
}

class ExpressionReader {
  readonly #sizes = new Map<Expression, { depth: number; parts: number }>();
  readonly #constants = new Map<Expression, Token>();
  #nesting = 0;

  constructor(private readonly reader: Reader) {}

  whole(): Expression {
    const expression = this.#or();
    const isArithmetic = (part: Expression): boolean =>
      this.#constants.has(part) ||
      ("fn" in part
        ? ARITHMETIC.includes(part.fn) && part.of.every(isArithmetic)
        : !("value" in part));
    return isArithmetic(expression) ? this.#withConstantsAsNames(expression) : expression;
  }

  #withConstantsAsNames(part: Expression): Expression {
    const token = this.#constants.get(part);
    if (token) {
      token.role = undefined;
      return { column: token.text };
    }
    if (!("fn" in part)) return part;
    return { ...part, of: part.of.map((each) => this.#withConstantsAsNames(each)) };
  }

  /** A name that begins with `!` is negated. */
  #call(fn: string, of: Expression[], option?: string): Expression {
    if (fn.startsWith("!")) return this.#call("not", [this.#call(fn.slice(1), of)]);
    const sizes = of.map((each) => this.#sizes.get(each) ?? { depth: 0, parts: 1 });
    const depth = 1 + Math.max(0, ...sizes.map((size) => size.depth));
    const parts = sizes.reduce((sum, size) => sum + size.parts, 1);
    if (depth > MAX_DEPTH || parts > MAX_PARTS) this.#failTooDeep();
    const call = { fn, of, ...(option !== undefined && { option }) };
    this.#sizes.set(call, { depth, parts });
    return call;
  }

  #nested(read: () => Expression): Expression {
    if (++this.#nesting > MAX_DEPTH) this.#failTooDeep();
    const inner = read();
    this.#nesting -= 1;
    return inner;
  }

  #failTooDeep(): never {
    const message = `A formula has at most ${MAX_DEPTH} levels and ${MAX_PARTS} parts.`;
    this.reader.fail("TOO_DEEP", message, "Derive a part of it first, or compute it in a view.");
  }

  #chain(signs: Record<string, string>, operand: () => Expression): Expression {
    let left = operand();
    for (let fn = this.reader.acceptOneOf(signs); fn; fn = this.reader.acceptOneOf(signs)) {
      left = this.#binary(fn, left, operand());
    }
    return left;
  }

  #binary(fn: string, left: Expression, right: Expression): Expression {
    if (fn === "append" && "fn" in left && left.fn === fn)
      return this.#call(fn, [...left.of, right]);
    if (fn === "contained") return this.#call("contains", [right, left]);
    if (fn.startsWith("json_path")) return this.#call(fn, [left, ...this.#keys(right)]);
    if (fn !== "or" && fn !== "and") return this.#call(fn, [left, right]);
    return this.#call(
      fn,
      this.#keys(right).map((key) => this.#call("json_has", [left, key])),
    );
  }

  /** The keys of `#> '{usage,tokens}'`, or of `?| ARRAY['a', 'b']`. */
  #keys(list: Expression): Expression[] {
    const keys = itemsOf(list);
    if (keys) return keys;
    this.reader.fail("INVALID_VALUE", "That is no list of keys.", "Write it as ARRAY['a', 'b'].");
  }

  #joined(keyword: string, operand: () => Expression): Expression {
    const [first, ...rest] = this.reader.list(operand, keyword);
    return first && rest.length > 0
      ? this.#call(keyword.toLowerCase(), [first, ...rest])
      : present(first, "an operand");
  }

  #or(): Expression {
    return this.#nested(() => this.#joined("OR", () => this.#joined("AND", () => this.#not())));
  }

  #not(): Expression {
    if (!this.#acceptBeforeOperand("NOT")) return this.#is();
    return this.#call("not", [this.#nested(() => this.#not())]);
  }

  #is(): Expression {
    const { reader } = this;
    let left = this.#comparison();
    while (reader.accept("IS")) {
      const not = reader.accept("NOT") ? "!" : "";
      if (reader.accept("DISTINCT FROM")) {
        left = this.#call(not ? "same" : "!same", [left, this.#comparison()]);
      } else {
        const fn = reader.oneOf({ NULL: "null", UNKNOWN: "null", TRUE: "true", FALSE: "false" });
        left =
          fn === "null"
            ? this.#call(`${not}is_null`, [left])
            : this.#call(`${not}same`, [left, this.#call(fn, [])]);
      }
    }
    return left;
  }

  #comparison(): Expression {
    const left = this.#test();
    const fn = this.reader.acceptOneOf(COMPARISONS);
    return fn ? this.#compared(fn, left, this.#test()) : left;
  }

  /** The right side may be `ANY (…)` or `ALL (…)`. */
  #compared(fn: string, left: Expression, right: Expression): Expression {
    const [array, extra] = "fn" in right && /^(any|some|all)$/.test(right.fn) ? right.of : [];
    if (!array || extra) return this.#call(fn, [left, right]);
    const isAll = "fn" in right && right.fn === "all";
    const items = itemsOf(array);
    if (!items) return this.#call(isAll ? "all" : "any", [left, array], fn);
    // Written out, a fixed list works on an engine that has no arrays.
    return this.#call(
      isAll ? "and" : "or",
      items.map((item) => this.#call(fn, [left, item])),
    );
  }

  #test(): Expression {
    const { reader } = this;
    const left = this.#signs();
    const not = reader.accept("NOT") ? "!" : "";
    if (reader.accept("IN")) {
      return this.#call(`${not}in`, [left, ...reader.parenthesized(() => this.#or())]);
    }
    if (reader.accept("BETWEEN")) {
      const first = this.#call("gte", [left, this.#signs()]);
      reader.expect("AND");
      return this.#call(`${not}and`, [first, this.#call("lte", [left, this.#signs()])]);
    }
    const fn = reader.acceptOneOf({ LIKE: "like", ILIKE: "ilike" });
    if (fn) return this.#compared(not + fn, left, this.#signs());
    return not ? reader.expected("IN, BETWEEN, LIKE or ILIKE") : left;
  }

  #signs(): Expression {
    const power = (): Expression => this.#chain({ "^": "power" }, () => this.#zoned());
    const product = (): Expression =>
      this.#chain({ "*": "multiply", "/": "divide", "%": "mod" }, power);
    return this.#chain(SIGNS, () => this.#chain({ "+": "add", "-": "subtract" }, product));
  }

  #zoned(): Expression {
    let value = this.#signed();
    while (this.reader.accept("AT TIME ZONE")) {
      value = this.#call("timezone", [{ value: this.reader.text() }, value]);
    }
    return value;
  }

  #signed(): Expression {
    const { reader } = this;
    if (!reader.seesNumber() && reader.accept("-")) {
      // Beside another minus it keeps its space, or the two would begin a comment.
      if (!reader.sees("-")) reader.mark("sign");
      return this.#call("negate", [this.#nested(() => this.#signed())]);
    }
    if (reader.accept("+")) {
      reader.mark("sign");
      return this.#nested(() => this.#signed());
    }
    let value = this.#operand();
    while (reader.accept("[")) {
      value = this.#call("subscript", [value, this.#or()]);
      reader.expect("]");
    }
    while (reader.accept("::")) value = this.#typed("cast", [value]);
    return value;
  }

  /** Reads the type that `fn` gives. Its length or scale then cuts or rounds the result. */
  #typed(fn: string, of: Expression[]): Expression {
    const { name, size } = readType(this.reader);
    if (name === "char") {
      return this.#call(name, fn === "cast" ? of : [this.#call(fn, of, "text")], String(size));
    }
    const value = this.#call(fn, of, name);
    if (size === undefined) return value;
    return this.#call(name === "text" ? "left" : "round", [value, { number: String(size) }]);
  }

  #operand(): Expression {
    const { reader } = this;
    const token = reader.peek();
    if (reader.seesNumber()) return { number: reader.decimal() };
    if (token?.kind === "string") return { value: reader.text() };
    if (reader.accept("(")) {
      if (this.#acceptBeforeOperand("SELECT")) {
        const remedy = "Name a related row's column by its path, such as customer.name.";
        reader.fail("UNSUPPORTED", "A formula cannot hold a subquery.", remedy, token);
      }
      const [first, ...rest] = reader.list(() => this.#or());
      reader.expect(")");
      return first && rest.length > 0
        ? this.#call("row", [first, ...rest])
        : present(first, "an operand");
    }
    // `days BETWEEN 1 AND 5` tests a column of that name.
    if (reader.peek(2)?.kind !== "number" && reader.accept("DAYS BETWEEN")) {
      const from = this.#nested(() => this.#operand());
      reader.expect("AND");
      return this.#call("days_between", [from, this.#nested(() => this.#operand())]);
    }
    if (token?.kind !== "word" || isSymbol(reader.peek(1), ".")) return { column: reader.path() };
    if (this.#acceptBeforeOperand("CASE")) return this.#case();
    if (reader.accept("ARRAY [")) {
      const items = reader.list(() => this.#or());
      reader.expect("]");
      return this.#call("array", items);
    }
    if (isSymbol(reader.peek(1), "(")) return this.#function(token);
    const typed = readTypedLiteral(reader);
    if (typed) return this.#call("cast", [{ value: typed.text }], typed.type);
    const constant = constantNamed(token.value);
    if (!constant || !reader.accept(token.value)) return { column: reader.path() };
    const own = { ...constant };
    this.#constants.set(own, token);
    return own;
  }

  /** A column may have a keyword's name, as in `case * 2`. */
  #acceptBeforeOperand(keyword: string): boolean {
    const next = this.reader.peek(1);
    const isOperand =
      next?.kind === "symbol"
        ? next.text === "("
        : next?.kind !== "word" || !CONTINUING.test(next.value);
    return next !== undefined && isOperand && this.reader.accept(keyword);
  }

  #case(): Expression {
    const { reader } = this;
    const subject = reader.sees("WHEN") ? undefined : this.#or();
    reader.expect("WHEN");
    const branches = reader.list(() => {
      const test = this.#or();
      reader.expect("THEN");
      return [subject ? this.#call("eq", [subject, test]) : test, this.#or()];
    }, "WHEN");
    const otherwise = reader.accept("ELSE") ? [this.#or()] : [];
    reader.expect("END");
    return this.#call("case", [...branches.flat(), ...otherwise]);
  }

  #function(name: Token): Expression {
    const { reader } = this;
    reader.name();
    reader.mark("function");
    reader.expect("(");
    const call = this.#arguments(name.value.toLowerCase());
    reader.expect(")");
    return call;
  }

  #arguments(fn: string): Expression {
    const { reader } = this;
    if (reader.sees(")")) return this.#call(fn, []);
    if (fn === "extract") {
      const unit = reader.peek()?.kind === "string" ? reader.text() : reader.name();
      reader.expect("FROM");
      return this.#call(fn, [{ value: unit.toLowerCase() }, this.#or()]);
    }
    if (fn === "make_interval") {
      const units = [...INTERVAL_PARTS];
      const parts = reader.list(() => {
        const unit = isSymbol(reader.peek(1), "=>") ? reader.name().toLowerCase() : units.shift();
        reader.accept("=>");
        return this.#call(fn, [this.#or()], unit ?? reader.expected(")"));
      });
      return parts.reduce((sum, part) => this.#call("add", [sum, part]));
    }
    if (fn === "position") {
      const part = this.#nested(() => this.#signs());
      reader.expect("IN");
      return this.#call("strpos", [this.#or(), part]);
    }
    if (fn === "trim") {
      const side = reader.acceptOneOf({ BOTH: "btrim", LEADING: "ltrim", TRAILING: "rtrim" });
      const first = reader.sees("FROM") ? [] : reader.list(() => this.#or());
      return this.#call(side ?? "btrim", reader.accept("FROM") ? [this.#or(), ...first] : first);
    }
    const of = reader.list(() => this.#or());
    if (fn === "cast") {
      reader.expect("AS");
      return this.#typed(fn, of);
    }
    if (fn === "json_value" && reader.accept("RETURNING")) {
      return this.#typed(fn, of);
    }
    if (fn === "substring" && (reader.sees("FROM") || reader.sees("FOR"))) {
      of.push(reader.accept("FROM") ? this.#or() : { number: "1" });
      if (reader.accept("FOR")) of.push(this.#or());
    }
    return this.#call(fn, of);
  }
}

/** The items of an `ARRAY[…]`, or of an array's text that has no quotes and no NULL. */
function itemsOf(list: Expression): Expression[] | undefined {
  if ("fn" in list) return list.fn === "array" ? list.of : undefined;
  const text = "value" in list ? /^\{([^"\\{}]+)\}$/.exec(list.value)?.[1] : undefined;
  const items = text?.split(",").map((item) => ({ value: item.trim() }));
  return items?.some(({ value }) => /^null$/i.test(value)) ? undefined : items;
}
