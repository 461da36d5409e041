import { quote } from "../../base/words.ts";
import { membersOf } from "../../contract/lock.ts";
import { bare, literal, refuseType, unsupported } from "../tree/build.ts";
import { readInterval, spellInterval } from "../tree/interval.ts";
import { literalFor, readDate, readDateTime, readLiteral, UnknownMember } from "../tree/literal.ts";
import type { Expr, Facts, Parameter } from "../tree/tree.ts";
import { NUMBERS, shownType, TIMES, type Type } from "../tree/types.ts";
import { flavorOf, jsonLiteral } from "./documents.ts";
import { instantAt, localTime } from "./zones.ts";

/* Postgres's rules for the types of literals, and of values that meet. */

const OFFSET = /(?<=:\d\d(?:\.\d+)?)\s*(Z|[+-]\d\d(:?\d\d)?)$/i;
/** An amount as Postgres shows `money` in English, such as `-$1,200.00`. */
const MONEY = /^(-?)\p{Sc}(\d{1,3}(?:,\d{3})*(?:\.\d+)?)$/u;

/** The zeros at the end of 1.50 stay, since they show in an answer. */
export function numberLiteral(raw: unknown, isDecimal = false, name = "a number"): Expr {
  const exact = String(literalFor(raw, { name, type: "decimal" }));
  if (isDecimal || exact.includes(".")) {
    return literal("decimal", /^-?(0|[1-9]\d{0,29})\.\d{1,30}$/.test(`${raw}`) ? `${raw}` : exact);
  }
  const size = BigInt(exact) < 0n ? -BigInt(exact) - 1n : BigInt(exact);
  return literal(size < 2n ** 31n ? "int" : size < 2n ** 63n ? "bigint" : "whole", exact);
}

export function intervalLiteral(text: string): Expr {
  const interval =
    readInterval(text) ??
    unsupported(`The interval ${quote(text)}`, "Write it as '3 months' or '1 day 12 hours'.");
  return literal("interval", spellInterval(interval));
}

/**
 * Text as a value of the same type as `like`. Whether an enum has such a member is left to the
 * field rules, since the refusal would tell of a withheld field.
 */
export function literalLike(text: string | null, like: Facts, zone: string): Expr {
  return bare(text === null ? literal(like.type, null) : read(text, like, zone), like);
}

/**
 * Reads a literal's text as a type. As in Postgres, a date drops a time, and a timestamp an offset.
 */
function read(text: string, like: Facts, zone: string): Expr {
  const { name, type, storedAs } = like;
  const as = (value: string, more = {}): Expr =>
    literal(type, literalFor(value, { name, type: shownType(like), ...more }));
  switch (type) {
    case "int":
    case "bigint":
      return as(/^\s*[+-]?\d+\s*$/.test(text) ? text : "");
    case "whole":
    case "decimal": {
      const [, sign, amount] = (storedAs?.native === "money" && MONEY.exec(text.trim())) || [];
      return numberLiteral(amount ? sign + amount.replaceAll(",", "") : text, true, name);
    }
    case "boolean":
      return as(text.replace(/^t$/i, "true").replace(/^f$/i, "false"));
    case "date": {
      const iso = withIsoDate(text);
      literalFor(iso, { name, type: iso.includes(":") ? "timestamp" : "date" });
      return as(iso.slice(0, 10));
    }
    case "timestamp":
      return as(withIsoDate(text).replace(OFFSET, ""));
    case "instant": {
      const iso = withIsoDate(text).replace(OFFSET, "$1");
      return as(`${readDateTime(readDate(iso) ? `${iso}T00:00` : iso, zone)?.toInstant() ?? text}`);
    }
    case "interval":
      return intervalLiteral(text);
    case "time":
      return as(text.trim(), { native: "time" });
    case "uuid":
      return as(text.trim(), { textKind: "uuid" });
    case "bytes":
      return as(asBase64(text.trim()));
    case "nominal":
      return as(storedAs?.native.startsWith("set(") ? inSetOrder(text, like) : text);
    case "json":
      return jsonLiteral(text, flavorOf(like));
    case "array":
      return literal(type, text, { storedAs });
    case "opaque":
      return refuseType(like, "is not compared", "Test it for NULL.");
    default:
      return as(like.width ? text.replace(/ +$/, "") : text);
  }
}

/** Postgres also reads `2026-3-1` and `20260301`. */
function withIsoDate(text: string): string {
  return text
    .trim()
    .replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3")
    .replace(/^\d{4}-\d\d?-\d\d?/, (date) => date.replace(/\b\d\b/g, "0$&"));
}

/** Bytes are given as an answer shows them, as `\x` and hex digits, or as a UUID. */
function asBase64(text: string): string {
  const uuid = readLiteral(text, { name: "", type: "text", textKind: "uuid" });
  const isUuid = uuid !== undefined && text.includes("-");
  const hex = isUuid ? text.replaceAll("-", "") : /^\\x((?:[0-9a-f]{2})*)$/i.exec(text)?.[1];
  return hex === undefined ? text : Buffer.from(hex, "hex").toString("base64");
}

/** MySQL spells a SET with its members in the order of their definition. */
function inSetOrder(text: string, { name, storedAs }: Facts): string {
  const members = membersOf(storedAs?.native ?? "");
  const given = text === "" ? [] : text.split(",").map((each) => each.trim().toLowerCase());
  const found = members.filter((member) => given.includes(member.toLowerCase()));
  if (found.length >= new Set(given).size) return found.join(",");
  const next = "List its members with commas between. describe_data names them.";
  throw new UnknownMember(members, `${quote(text)} is not a value of ${name}.`, next);
}

/** Gives a type to a literal that has none. Any other value stays as it is. */
export function typed(expr: Expr, type: Type = "text", zone = "UTC"): Expr {
  if (expr.kind !== "literal" || expr.type !== "unknown") return expr;
  if (expr.value === null) return literal(type, null);
  return read(String(expr.value), { name: `the type ${type}`, type }, zone);
}

export function widest(exprs: Expr[]): Type {
  const [first, ...rest] = exprs.filter(({ type }) => type !== "unknown");
  if (!first) return "text";
  const family = [NUMBERS, TIMES].find((types) => types.includes(first.type)) ?? [first.type];
  const stranger = rest.find((other) => !family.includes(other.type) || !isSameKind(first, other));
  if (stranger) refuseType(stranger, `does not go with ${first.name}`);
  return family.findLast((type) => exprs.some((expr) => expr.type === type)) ?? first.type;
}

function isSameKind(a: Expr, b: Expr): boolean {
  // `inet` and `cidr` compare with each other, and so do bit strings of any length.
  const kind = ({ storedAs }: Expr): string | undefined =>
    storedAs?.native.replace("cidr", "inet").replace(/^bit.*/, "bit");
  return a.type === "ordinal" ? kind(a) === kind(b) : `${a.members}` === `${b.members}`;
}

/** Values that meet, as in a comparison, with each literal read as their common type. */
export function alike(exprs: Expr[], zone = "UTC"): Expr[] {
  const type = widest(exprs);
  const like = exprs.find((expr) => expr.type === type && expr.kind !== "literal");
  return exprs.map((expr) => {
    if (like && expr.kind === "literal" && expr.type === "unknown") {
      return literalLike(expr.value === null ? null : String(expr.value), like, zone);
    }
    const known = typed(expr, type, zone);
    // In UTC, a date or a timestamp compares with an instant as it is, and keeps its index.
    const staysAsIs = type !== "instant" || (zone === "UTC" && known.kind !== "literal");
    return staysAsIs ? known : instantAt(known, zone);
  });
}

/** Values of which any may be the result, as in a CASE, all of one type. */
export function unified(exprs: Expr[], zone: string): Expr[] {
  const all = alike(exprs, zone);
  const type = widest(all);
  if (type === "instant") return all.map((expr) => instantAt(expr, zone));
  return type === "timestamp" ? all.map((expr) => localTime(expr, zone)) : all;
}

/** What holds of a value that may be any of these. */
export function commonFacts(exprs: Expr[]): Facts {
  const given = exprs.filter(({ kind }) => kind !== "literal");
  const [first = exprs[0]] = given;
  function common<Fact>(read: (expr: Expr) => Fact): Fact | undefined {
    return first && given.every((expr) => read(expr) === read(first)) ? read(first) : undefined;
  }
  const most = (read: (expr: Expr) => number | undefined, unknown: number): number =>
    exprs.reduce((size, expr) => Math.max(size, read(expr) ?? unknown), 0);
  const type = widest(exprs);
  const isNull = (expr: Expr): boolean => expr.kind === "literal" && expr.value === null;
  const widths = new Set(exprs.filter((expr) => !isNull(expr)).map(({ width }) => width));
  return {
    name: first?.name ?? "A value",
    // Beside other text, a `char(n)` is text without its padding.
    width: widths.size > 1 ? undefined : [...widths][0],
    type,
    storedAs: type === "float" && !common((e) => e.storedAs?.native) ? undefined : first?.storedAs,
    collation: common(({ collation }) => collation),
    members: first?.members,
    storedIn: common(({ storedIn }) => storedIn),
    unit: common(({ unit }) => unit),
    digits: most(({ digits }) => digits, Infinity),
    decimals: most(({ decimals }) => decimals, Infinity),
    quotient: exprs.some(({ quotient }) => quotient),
    growth: most(({ growth }) => growth, 1),
    isDifference: exprs.every((expr) => expr.isDifference || isNull(expr)),
  };
}

/** A parameter that takes these types, and reads an untyped literal as the first. */
export function oneOf(wanted: string, ...types: Type[]): Parameter {
  return (expr, fn) => {
    const known = typed(expr, types[0]);
    if (types.includes(known.type)) return known;
    return refuseType(known, `does not fit ${fn}`, `Use ${wanted}.`);
  };
}

export const aNumber: Parameter = oneOf("a number", "decimal", ...NUMBERS);
export const anInteger: Parameter = oneOf("a whole number", "int", "bigint");
export const aTime: Parameter = oneOf("a date or a timestamp", "timestamp", ...TIMES);
