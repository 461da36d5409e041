import { refuse } from "../../base/errors.ts";
import { choices, quote } from "../../base/words.ts";
import { member } from "../comparison.ts";
import { fieldOperand, requireUse, requireVisible } from "../operand.ts";
import { intervalOf, withoutAge, withoutMonths } from "./interval.ts";
import { call, inOrder, literal, refuseType, trustedCall, unsupported } from "./nodes.ts";
import { concatenate, pad, replace, textFunction, texts, trim } from "./text.ts";
import {
  atTimeZone,
  dateTrunc,
  extract,
  timeArithmetic,
  timeFormat,
  timestampOf,
  toChar,
} from "./time.ts";
import type { Facts, Node, StepType } from "./tree.ts";
import {
  alike,
  asBoolean,
  asText,
  cast,
  isInteger,
  NUMBERS,
  requireType,
  TIMES,
  typed,
  unified,
  widest,
} from "./types.ts";

/* Every function of single values. No other name can reach a statement. */

interface Call {
  fn: string;
  of: [Node, Node, ...Node[]];
  option: string;
  now: Date;
}

type Definition = [names: string, least: number, most: number, resolve: (call: Call) => Node];

const MANY = Infinity;
const WHOLE: StepType[] = ["int", "bigint", "whole"];

const DEFINITIONS: Definition[] = [
  ["null", 0, 0, () => literal("unknown", null)],
  ["true false", 0, 0, ({ fn }) => literal("boolean", fn === "true")],
  ["and or", 1, MANY, ({ fn, of }) => call(fn, "boolean", of.map(asBoolean))],
  ["not", 1, 1, ({ of }) => call("not", "boolean", of.map(asBoolean))],
  ["is_null", 1, 1, ({ of: [node] }) => isNull(node)],
  ["eq neq lt lte gt gte same", 2, 2, compare],
  ["in", 2, MANY, compare],
  ["like ilike matches imatches", 2, 2, ({ fn, of }) => call(fn, "boolean", texts(of))],
  ["case", 2, MANY, choose],
  ["coalesce", 1, MANY, ({ fn, of }) => oneOf(fn, unified(of))],
  // An engine may have to spell all of the arguments once for each.
  ["greatest least", 1, 32, ({ fn, of }) => oneOf(fn, unified(of).map(requireOwnOrder))],
  ["nullif", 2, 2, nullIf],
  ["cast", 1, 1, ({ of: [node], option }) => cast(node, option)],

  ["add subtract multiply divide mod", 2, 2, arithmetic],
  ["negate", 1, 1, negate],
  ["abs", 1, 1, ({ fn, of }) => call(fn, widest(numbers(fn, of)), numbers(fn, of))],
  ["round trunc floor ceil sign", 1, 2, rounding],
  ["sqrt ln log exp", 1, 1, inexact],
  ["power", 2, 2, inexact],

  ["lower upper initcap", 1, 1, ({ fn, of }) => call(fn, "text", texts(of))],
  ["btrim ltrim rtrim", 1, 2, ({ fn, of }) => trim(fn, of)],
  ["lpad rpad", 2, 3, ({ fn, of }) => pad(fn, of[0], of[1], of[2])],
  ["length", 1, 1, ({ fn, of }) => call(fn, "int", texts(of))],
  ["strpos", 2, 2, ({ fn, of }) => call(fn, "int", texts(of))],
  ["left right", 2, 2, ({ fn, of }) => textFunction(fn, of, 1)],
  ["substring", 2, 3, ({ of }) => textFunction(of[2] ? "substring" : "substring_from", of, 1)],
  ["split_part", 3, 3, ({ fn, of }) => textFunction(fn, of, 2)],
  ["replace", 3, 3, ({ fn, of }) => replace(fn, of)],
  ["regexp_replace", 3, 4, ({ fn, of }) => replace(fn, of)],
  ["append concat", 1, MANY, ({ fn, of }) => concatenate(fn, of)],
  ["concat_ws", 2, MANY, ({ fn, of }) => concatenate(fn, of)],

  ["now", 0, 0, ({ now }) => literal("instant", now.toISOString())],
  ["today", 0, 0, ({ now }) => literal("date", now.toISOString().slice(0, 10))],
  ["extract", 1, 1, ({ of: [node], option }) => extract(node, option)],
  ["date_trunc", 1, 1, ({ of: [node], option }) => dateTrunc(node, option)],
  ["at_time_zone", 1, 1, ({ of: [node], option }) => atTimeZone(node, option)],
  [
    "age",
    2,
    2,
    ({ fn, of }) =>
      call(
        fn,
        "age",
        of.map((node) => timestampOf(node, fn)),
      ),
  ],
  [
    "make_date",
    3,
    3,
    ({ fn, of }) =>
      call(
        fn,
        "date",
        of.map((n) => requireType(n, WHOLE, fn)),
      ),
  ],
  ["make_interval", 1, 1, (c) => timeArithmetic("multiply", c.of[0], intervalOf(`1 ${c.option}`))],
  ["to_char", 1, 1, ({ of: [node], option }) => toChar(node, option)],
  ["to_date", 1, 1, (c) => call(c.fn, "date", texts(c.of), formatOf(c))],
  ["to_timestamp", 1, 1, toTimestamp],
];

const FUNCTIONS = new Map(
  DEFINITIONS.flatMap((each) => each[0].split(" ").map((name) => [name, each] as const)),
);

export function resolveFunction(fn: string, of: Node[], option: string, now: Date): Node {
  const [, least, most, resolve] =
    FUNCTIONS.get(fn) ??
    unsupported(`The function ${quote(fn)}`, `Use one of ${choices(FUNCTIONS.keys(), fn)}.`);
  requireCount(fn, of, least, most);
  return resolve({ fn, of: of as Call["of"], option, now });
}

export function requireCount(fn: string, of: unknown[], least: number, most: number): void {
  if (of.length >= least && of.length <= most) return;
  const count = most === MANY ? `${least} or more` : [...new Set([least, most])].join(" to ");
  refuse(
    "INVALID_ARGUMENTS",
    `${fn} with ${of.length} arguments is not supported.`,
    `Give ${count}.`,
  );
}

function isNull(node: Node): Node {
  const subject = requireUse(typed(node), "filter");
  return (node.withheld ? trustedCall : call)("is_null", "boolean", [subject]);
}

function compare({ fn, of }: Call): Node {
  // Before a literal is read, since its refusal would tell of the field.
  for (const side of of) if (!side.testable) requireVisible(side, "compared");
  const hasBoolean = of.some(({ type }) => type === "boolean");
  const hasFloat = of.some(({ type }) => type === "float");
  const sides = alike(of.map(hasBoolean ? asBoolean : withoutAge))
    .map(withoutMonths)
    // MySQL would turn a fixed float into the column's type, and not the column into a float.
    .map((side) => (hasFloat && side.type === "bigint" ? cast(side, "float") : side));
  const opaque = sides.find(({ type }) => type === "opaque");
  if (opaque) refuseType(opaque, "is not compared");
  const fields = sides.filter(({ kind }) => kind !== "literal");
  if (["lt", "lte", "gt", "gte"].includes(fn)) {
    const { members = [] } = fields[0] ?? {};
    const placed = (side: Node): Node =>
      side.type === "enum" && side.kind === "literal"
        ? literal("int", side.value === null ? null : members.indexOf(String(side.value)))
        : inOrder(side);
    return call(fn, "boolean", sides.map(placed));
  }
  for (const field of fields) requireListed(field, sides);
  const isTest = fields.length === 1 && fields.every(({ testable }) => testable);
  if (isTest) return trustedCall(fn, "boolean", sides);
  // Two enums with the same members may still be two types.
  const areEnums = fields.length > 1 && sides[0]?.type === "enum";
  return call(fn, "boolean", areEnums ? sides.map(asText) : sides);
}

/** A field with `VALUES` is tested for no other. */
function requireListed({ origin, type }: Node, sides: Node[]): void {
  const operand = origin && fieldOperand(origin.table, origin.column.name);
  if (!operand?.values || TIMES.includes(type)) return;
  for (const side of sides) {
    if (side.kind === "literal" && side.value !== null) member(operand, side.value);
  }
}

/** The arguments are conditions and results in turn, and last whatever holds otherwise. */
function choose({ of }: Call): Node {
  const isCondition = (index: number): boolean => index % 2 === 0 && index < of.length - 1;
  const results = unified(of.filter((_, index) => !isCondition(index)));
  const parts = of.flatMap((node, index) =>
    isCondition(index)
      ? requireUse(asBoolean(node), "filter")
      : (results[Math.floor(index / 2)] ?? []),
  );
  return call("case", widest(results), parts, sharedFacts(results));
}

function oneOf(fn: string, of: Node[]): Node {
  return call(fn, widest(of), of, sharedFacts(of));
}

function sharedFacts(results: Node[]): Partial<Facts> {
  const { members, unit } = results.find(({ kind }) => kind !== "literal") ?? {};
  const opaque = results.find(({ type }) => type === "opaque");
  if (opaque) refuseType(opaque, "is not computed with");
  const isOneUnit = results.every((each) => each.kind === "literal" || each.unit === unit);
  const isDifference = results.every(
    (each) => each.isDifference || (each.kind === "literal" && each.value === null),
  );
  return { members, isDifference, unit: isOneUnit ? unit : undefined };
}

export function requireOwnOrder(node: Node): Node {
  const lacksOrder = ["enum", "uuid", "boolean", "opaque"].includes(node.type);
  return lacksOrder ? refuseType(node, "has no greatest or least") : node;
}

/** The result has the type that the first is compared as: only other families widen it. */
function nullIf({ of }: Call): Node {
  const [first = of[0], second = of[1]] = alike(of);
  const isOwn = (isInteger(first) && isInteger(second)) || TIMES.includes(first.type);
  const type = isOwn ? first.type : widest([first, second]);
  const operation = TIMES.includes(type) ? "nullif_of_time" : "nullif";
  return call(operation, type, [first, second], sharedFacts([first, second]));
}

function numbers(fn: string, of: Node[]): Node[] {
  return alike(of).map((node) => requireType(node, NUMBERS, fn));
}

function arithmetic({ fn, of }: Call): Node {
  if (of.some(({ type }) => ["interval", "age", ...TIMES].includes(type))) {
    return timeArithmetic(fn, withoutAge(of[0]), withoutAge(of[1]));
  }
  const sides = numbers(fn, of);
  const type = widest(sides);
  if (fn === "mod" && type === "float") refuseType(of[0], "has no remainder with a float");
  if (fn !== "divide") {
    const isOneUnit = (fn === "add" || fn === "subtract") && of[0].unit === of[1].unit;
    return call(fn, type, sides, { unit: isOneUnit ? of[0].unit : undefined });
  }
  if (isInteger({ type })) return call("divide_whole", type, sides);
  if (type === "float") return call("divide_float", type, sides, { quotient: true });
  return call(fn, "decimal", sides, { quotient: true });
}

/** A product would turn a `real` into a double, and show its error. */
function negate(given: Call): Node {
  const [node] = given.of;
  if (node.type === "float") return call("negate", "float", [node]);
  return arithmetic({ ...given, fn: "multiply", of: [node, literal("int", -1)] });
}

/** Postgres rounds an integer as a float, unless it is told how many decimals to keep. */
function rounding({ fn, of }: Call): Node {
  const value = requireType(of[0], NUMBERS, fn);
  const facts = { unit: value.unit, quotient: false };
  if (of.length === 1) {
    const isFloat = isInteger(value) || value.type === "float";
    return call(fn, isFloat ? "float" : "whole", [isFloat ? cast(value, "float") : value], facts);
  }
  const digits = requireType(of[1], ["int"], fn);
  const isFew = digits.kind === "literal" && Math.abs(Number(digits.value)) <= 20;
  if (!isFew || (fn !== "round" && fn !== "trunc")) {
    unsupported(`${fn} with that second argument`, "Use round(x, n), with a number up to 20.");
  }
  return call(`${fn}_to`, "decimal", [cast(value, "decimal"), digits], facts);
}

function inexact({ fn, of }: Call): Node {
  const sides = numbers(fn, of);
  if (isInteger({ type: widest(sides) }) || widest(sides) === "float") {
    return call(
      fn,
      "float",
      sides.map((side) => cast(side, "float")),
    );
  }
  return call(`${fn}_of_decimal`, "decimal", sides, { quotient: true });
}

function formatOf({ option }: Call): { word: string } {
  return { word: timeFormat(option) };
}

/** Of text in a format, or else of a number of seconds. */
function toTimestamp(given: Call): Node {
  const { fn, of, option } = given;
  if (option) return call(fn, "instant", texts(of), formatOf(given));
  const epoch = literal("instant", "1970-01-01T00:00:00Z");
  return call("add_seconds", "instant", [epoch, ...numbers(fn, of)]);
}
