import { quote } from "../../base/words.ts";
import { call, factsOf, unsupported } from "../tree/build.ts";
import type { Expr, Operator } from "../tree/tree.ts";
import { isExact, isInteger, isReal, NUMBERS, TIMES, type Type } from "../tree/types.ts";
import { isCall } from "../tree/walk.ts";
import { castToArray } from "./arrays.ts";
import { typed } from "./coercion.ts";
import { castToJson } from "./documents.ts";
import { PARSED_TYPES, parsed } from "./parsing.ts";
import { MYSQL_EXACT_TEXT, SHOWN_TEXT } from "./storage.ts";
import { by, define } from "./table.ts";
import { instantAt, localDate, localTime } from "./zones.ts";

/** MySQL computes with 65 digits, of which 30 may be decimals. */
export const MYSQL_DIGITS = 65;
export const MYSQL_DECIMALS = 30;

const TARGETS: Type[] = [
  ...(["int", "bigint", "decimal", "float", "boolean", "text", "uuid"] as const),
  ...(["date", "time", "timestamp", "instant", "interval"] as const),
];

define({
  name: "cast",
  arity: [1, 1],
  lower: ({ args, option, zone }) => cast(args[0], option, zone),
});

function conversion(name: string, more: Partial<Operator>): Operator {
  return define({ name, use: "plain", ...more });
}

const asFloatOp = conversion("as_float", {
  fails: ({ args }) => args.some(mayNotFitFloat),
  postgres: "cast({0} as double precision)",
  mysql: "({0} + 0e0)",
});
const asReal = conversion("as_real", { construct: "::real", postgres: "cast({0} as real)" });

/** The same number under another type. A decimal must be one, or it would divide as an integer. */
const retyped = conversion("retyped", {
  fails: false,
  isOneToOne: () => true,
  postgres: by((node) => (isInteger(node) ? "{0}" : "cast({0} as numeric)")),
  mysql: by((node, { type }) =>
    isInteger(node) || type === "decimal" ? "{0}" : "cast({0} as decimal(65, 0))",
  ),
});

/** Postgres drops a float's last digits, so that 28.499999999999996 is 28.5 and rounds up. */
const floatAsDecimal = conversion("float_as_decimal", {
  postgres: "cast({0} as numeric)",
  mysql: by((_, value) => {
    const decimals = `${isReal(value) ? 5 : 14} - floor(log10(greatest(abs({0}), 1e-30)))`;
    return ifItFits(35, `round(cast({0} as decimal(65, 30)), ${decimals})`);
  }),
});

const asInteger = conversion("as_integer", {
  postgres: "cast(round({0}) as bigint)",
  mysql: ifItFits(65, "cast(round({0}) as decimal(65, 0))"),
});
const asBit = conversion("as_bit", {
  fails: false,
  sql: "(case {0} when true then 1 when false then 0 end)",
});
const asTime = conversion("as_time", {
  construct: "::time",
  fails: false,
  postgres: "cast({0} as time)",
});

/** MySQL spells a decimal, a float and a timestamp in other ways than Postgres. */
const asTextOp = conversion("cast_to_text", {
  construct: "a decimal, float or timestamp as text",
  fails: false,
  postgres: "cast({0} as text)",
  mysql: by(
    (_, { type }) =>
      !["decimal", "float", "timestamp", "interval"].includes(type) && MYSQL_EXACT_TEXT,
  ),
});

/** It drops what a kind of text does of its own, such as padding or ignoring case. */
const plainText = define({ ...asTextOp, name: "plain_text", use: "same" });
const ordinalAsText = conversion("ordinal_as_text", { fails: false, ...SHOWN_TEXT });

/** MySQL would store the largest number that fits, and only warn. `exp(1000)` is an error. */
export function ifItFits(digits: number, template: string): string {
  return `if(exp(1000 * (abs({0}) >= 1e${digits})), ${template}, null)`;
}

/** Whether an engine may have no room for such a number, however many decimals it has. */
export function mayOverflow(value: Expr): boolean {
  return !isExact(value) || (value.digits ?? Infinity) > MYSQL_DIGITS - MYSQL_DECIMALS;
}

/** A decimal that meets a float becomes one, and may be too large or too small for that. */
export function mayNotFitFloat(value: Expr): boolean {
  const { digits = Infinity, decimals = Infinity } = value;
  return isExact(value) && !isInteger(value) && Math.max(digits, decimals) > 300;
}

export function asFloat(value: Expr): Expr {
  return call(asFloatOp, "float", [value], { unit: value.unit });
}

export function asDecimal(value: Expr): Expr {
  if (value.type === "decimal") return value;
  const { unit, digits, decimals } = value;
  if (value.type === "float") return call(floatAsDecimal, "decimal", [value], { unit });
  return call(retyped, "decimal", [value], { unit, digits, decimals });
}

export function asText(value: Expr): Expr {
  const { type, quotient } = value;
  if (type === "text" || type === "unknown") return typed(value);
  // `date_part` gives a float, whose text is that of the whole number.
  const [part] = isCall(value, "as_float") ? value.args : [];
  if (part?.kind === "call" && part.type === "whole" && part.op.name.startsWith("part_")) {
    return asText(part);
  }
  const isSpelledOtherwise = ["boolean", "instant", "bytes", "json", "array", "opaque"].includes(
    type,
  );
  if (!isSpelledOtherwise && (!quotient || type === "interval")) {
    return call(asTextOp, "text", [value], { quotient: false });
  }
  return unsupported(`A ${type} as text`, "Use round(x::numeric, 2), or to_char for a time.");
}

/** The text that an answer shows, to match against. */
export function asShownText(value: Expr): Expr {
  return value.type === "ordinal" ? call(ordinalAsText, "text", [value]) : value;
}

/** As `asText`, and a timestamp without a zone is spelled as the zone's clocks show it. */
export function asLocalText(value: Expr, zone: string): Expr {
  return asText(value.storedIn ? localTime(value, zone) : value);
}

export function cast(value: Expr, wanted: string, zone: string): Expr {
  if (wanted === "real") return call(asReal, "float", [cast(value, "float", zone)]);
  if (wanted === "json" || wanted === "jsonb") return castToJson(value, wanted);
  const type = TARGETS.find((each) => each === wanted.replace(/\[\]$/, ""));
  if (!type) unsupported(`A cast to ${quote(wanted)}`, `Cast to real, ${TARGETS.join(", ")}.`);
  if (wanted.endsWith("[]")) return castToArray(value, type);
  const from = value.type;
  if (from === "unknown") return typed(value, type, zone);
  if (type === "text") {
    if (from === "json") return call(asTextOp, type, [value]);
    return from === "text" ? call(plainText, type, [value]) : asLocalText(value, zone);
  }
  if (TIMES.includes(from) && (TIMES.includes(type) || type === "time")) {
    return castTime(value, type, zone);
  }
  if (from === type && type !== "float") return value;
  if (NUMBERS.includes(from) && NUMBERS.includes(type)) return castNumber(value, type);
  if (from === "boolean" && type === "int") {
    return call(asBit, type, [value], { digits: 1, decimals: 0 });
  }
  if (from === "text" && PARSED_TYPES.includes(type)) return parsed(value, type, zone, "strict");
  if (from === "json" && (type === "boolean" || NUMBERS.includes(type))) {
    // The text of a JSON string has its quotes, so it is no number.
    const scalar = parsed(
      cast(value, "text", zone),
      type === "boolean" ? type : "decimal",
      zone,
      "strict",
    );
    return cast(scalar, type, zone);
  }
  return unsupported(`A cast from ${from} to ${type}`, "Use CASE, extract or to_char.");
}

function castNumber(value: Expr, type: Type): Expr {
  if (type === "float") return asFloat(value);
  if (type === "decimal") return asDecimal(value);
  const size = { digits: (value.digits ?? Infinity) + 1, decimals: 0, quotient: false };
  return call(isInteger(value) ? retyped : asInteger, type, [value], size);
}

const withZone = conversion("with_zone", { use: "same", fails: false, sql: "{0}" });

function castTime(value: Expr, type: Type, zone: string): Expr {
  if (type === "date") return localDate(value, zone);
  if (type === "time") return call(asTime, type, [localTime(value, zone)]);
  // A column without a zone is a `timestamp` already, as far as AT TIME ZONE goes.
  if (type === "timestamp") return value.storedIn ? value : localTime(value, zone);
  if (!value.storedIn) return instantAt(value, zone);
  return call(withZone, type, [value], { ...factsOf(value), storedIn: undefined });
}
