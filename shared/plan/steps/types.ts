import { refuse } from "../../base/errors.ts";
import { quote } from "../../base/words.ts";
import { literalFor } from "../literal.ts";
import { requireVisible } from "../operand.ts";
import type { Expression } from "../query.ts";
import { intervalOf, withoutAge } from "./interval.ts";
import { bare, call, literal, refuseType, trustedCall, unsupported } from "./nodes.ts";
import type { Formula } from "./schema.ts";
import type { Node, StepType } from "./tree.ts";

/* Postgres's rules for types: of literals, of values that meet, and of casts. */

/** Narrowest first. Where two of a family meet, the wider wins. */
export const NUMBERS: StepType[] = ["int", "bigint", "whole", "decimal", "float"];
export const TIMES: StepType[] = ["date", "timestamp", "instant"];

/** Each stands for several of the database's own types. */
const TAKEN_FROM_NEIGHBOUR: StepType[] = ["text", "enum", "uuid", "time", "float"];

const OFFSET = /(?<=:\d\d(?:\.\d+)?)\s*(Z|[+-]\d\d(:?\d\d)?)$/i;
const TIME_OF_DAY = /^([01]\d|2[0-3]):[0-5]\d(:[0-5]\d)?$/;

export function isInteger({ type }: Pick<Node, "type">): boolean {
  return type === "int" || type === "bigint";
}

export function typeOfField(value: Expression): StepType {
  const column = value.kind === "column" ? value.column : undefined;
  switch (value.type) {
    case "integer":
      return Number(column?.range?.[1] ?? Infinity) < 2 ** 31 ? "int" : "bigint";
    case "timestamp":
      return column?.zoned || (value.kind === "column" && value.storedIn) ? "instant" : "timestamp";
    case "text":
      if (column?.textKind === "enum" || column?.textKind === "uuid") return column.textKind;
      if (column?.textKind !== "other") return "text";
      return /^time( without time zone|\(0\).*out.*)?$/.test(column.native) ? "time" : "opaque";
    case "json":
    case "array":
    case "binary":
      return "opaque";
    default:
      return value.type;
  }
}

export function literalOf({ value, type }: Formula): Node {
  if (typeof value === "boolean") return literal("boolean", value);
  const text = String(value);
  if (type && type !== "integer" && type !== "decimal") return read(text, type);
  if (type === undefined && typeof value === "string") {
    return literal("unknown", literalFor(text, { name: "a text", type: "text" }));
  }
  const exact = String(literalFor(value, { name: "a number", type: "decimal" }));
  if (type === "decimal" || exact.includes(".")) {
    // The zeros at the end of 1.50 show in an answer.
    return literal("decimal", /^-?\d{1,30}\.\d{1,30}$/.test(text) ? text : exact);
  }
  const size = BigInt(exact) < 0n ? -BigInt(exact) - 1n : BigInt(exact);
  return literal(size < 2n ** 31n ? "int" : size < 2n ** 63n ? "bigint" : "whole", exact);
}

/** Text as a value of a type. As in Postgres, whatever the type has no room for is dropped. */
function read(text: string, type: StepType, like?: Node): Node {
  const name = like?.name ?? `the type ${type}`;
  const as = (value: string, valueType: Expression["type"], more = {}): Node =>
    literal(type, literalFor(value, { name, type: valueType, ...more }));
  switch (type) {
    case "int":
    case "bigint":
      return /^\s*[+-]?\d+\s*$/.test(text) ? as(text, "decimal") : as("", "integer");
    case "whole":
    case "decimal":
      return literalOf({ value: text, type: "decimal" });
    case "float":
      // A `real` reads it as a real, so only the database can give it its type.
      return bare(as(text, "float"));
    case "boolean":
      return as(text.replace(/^t$/i, "true").replace(/^f$/i, "false"), "boolean");
    case "date": {
      const iso = withIsoDate(text);
      literalFor(iso, { name, type: iso.includes(":") ? "timestamp" : "date" });
      return as(iso.slice(0, 10), "date");
    }
    case "timestamp":
      return as(withIsoDate(text).replace(OFFSET, ""), "timestamp");
    case "instant":
      return as(withIsoDate(text).replace(OFFSET, "$1"), "timestamp");
    case "interval":
      return intervalOf(text);
    case "time":
      if (!TIME_OF_DAY.test(text)) unsupported("That time of day", "Write it as 13:00:00.");
      return literal(type, text.padEnd(8, ":00"));
    case "uuid":
      return as(text, "text", { textKind: "uuid" });
    case "enum":
      // First, since the refusal of a stranger would tell what a withheld enum's members are.
      if (like && !like.testable) requireVisible(like, "compared or computed with");
      if (like?.withheld && !like.members?.includes(text)) {
        refuse("INVALID_ARGUMENTS", `That is not a value of ${name}.`, "Use another value.");
      }
      return as(text, "text", { members: like?.members });
    case "text":
    case "unknown":
      return literal("text", text);
    default:
      return refuseType(like ?? literal(type, null), "is not compared");
  }
}

/** Postgres also reads `2026-3-1` and `20260301`. */
function withIsoDate(text: string): string {
  return text
    .trim()
    .replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3")
    .replace(/^\d{4}-\d\d?-\d\d?/, (date) => date.replace(/\b\d\b/g, "0$&"));
}

/** Gives a type to a literal that has none. Any other value stays as it is. */
export function typed(node: Node, type: StepType = "text", like?: Node): Node {
  if (node.type !== "unknown") return node;
  const isNull = node.kind !== "literal" || node.value === null;
  const value = isNull ? literal(type, null) : read(String(node.value), type, like);
  return { ...value, members: like?.members };
}

export function widest(nodes: Node[]): StepType {
  const [first, ...rest] = nodes.filter(({ type }) => type !== "unknown");
  if (!first) return "text";
  const family = [NUMBERS, TIMES].find((types) => types.includes(first.type)) ?? [first.type];
  const stranger = rest.find(
    ({ type, members }) => !family.includes(type) || `${members}` !== `${first.members}`,
  );
  if (stranger) refuseType(stranger, `does not go with ${first.type}`);
  return family.findLast((type) => nodes.some((node) => node.type === type)) ?? first.type;
}

/** Values that meet, as in a comparison, with each literal read as their common type. */
export function alike(nodes: Node[]): Node[] {
  const type = widest(nodes);
  const like = nodes.find((node) => node.type !== "unknown" && node.kind !== "literal");
  return nodes.map((node) => {
    const each = typed(node, type, like);
    return like && node.type === "unknown" && TAKEN_FROM_NEIGHBOUR.includes(type)
      ? bare(each)
      : each;
  });
}

/** Values of which any may be the result, as in a CASE, all of one type. */
export function unified(nodes: Node[]): Node[] {
  const all = alike(nodes.map(withoutAge));
  const type = widest(all);
  return all.map((node) =>
    node.type === "date" && type !== "date" ? call("as_timestamp", type, [node]) : node,
  );
}

export function requireType(node: Node, types: StepType[], use: string): Node {
  const known = typed(node, types.includes("decimal") ? "decimal" : types[0]);
  return types.includes(known.type) ? known : refuseType(known, `does not fit ${use}`);
}

/** MySQL has no boolean, and keeps true and false in a one-byte integer. */
export function asBoolean(node: Node): Node {
  const isByte = node.type === "int" && Number(node.origin?.column.range?.[1]) <= 255;
  if (isByte) return call("neq", "boolean", [node, literal("int", 0)]);
  return requireType(node, ["boolean"], "a condition");
}

export function asText(node: Node): Node {
  if (node.type === "text" || node.type === "unknown") return typed(node);
  if (isInteger(node) || ["enum", "uuid", "time", "date"].includes(node.type)) {
    return call("as_text", "text", [node]);
  }
  // `date_part` gives a float, whose text is that of the whole number.
  const [part] = node.kind === "call" && node.operation === "as_float" ? node.of : [];
  if (part?.kind === "call" && part.type === "whole" && part.operation.startsWith("part_")) {
    return asText(part);
  }
  // Only an engine that spells a decimal as Postgres does is trusted with a float.
  const from = node.type === "float" ? "decimal" : node.type;
  const isExact = ["whole", "decimal", "timestamp"].includes(from) && !node.quotient;
  if (isExact) return call(`as_text_from_${from}`, "text", [node]);
  return unsupported(`A ${node.type} as text`, "Use round(x::numeric, 2), or to_char for a time.");
}

const CASTS: StepType[] = [
  ...(["int", "bigint", "decimal", "float", "boolean", "text", "uuid"] as const),
  ...(["date", "time", "timestamp", "instant", "interval"] as const),
];

export function cast(node: Node, wanted: string): Node {
  if (wanted === "real") return call("as_real", "float", [cast(node, "float")]);
  const type = CASTS.find((each) => each === wanted);
  if (!type) unsupported(`A cast to ${quote(wanted)}`, `Cast to real, ${CASTS.join(", ")}.`);
  if (node.type === "unknown") {
    const value = typed(node, type);
    if (type === "time") return call("as_time", type, [value]);
    return value.kind === "literal" ? { ...value, isBare: type === "uuid" } : value;
  }
  if (type === "text") {
    return node.type === "text" ? trustedText(node) : asText(node);
  }
  if (node.type === type && type !== "float") return node;
  const { unit } = node;
  if (NUMBERS.includes(node.type) && NUMBERS.includes(type)) {
    if (type === "float") return call("as_float", type, [node], { unit });
    const isReal = /^(real|float)/.test(node.origin?.column.native ?? "");
    const exact =
      node.type !== "float" ? "as_same" : isReal ? "as_decimal_from_real" : "as_decimal";
    if (type === "decimal") return call(exact, type, [node], { unit });
    return call(isInteger(node) ? "as_same" : "as_integer", type, [node], { quotient: false });
  }
  if (TIMES.includes(node.type) && TIMES.includes(type)) {
    const apart = node.apart ?? (node.type === "date" ? "day" : undefined);
    return call(type === "date" ? "as_date" : "as_timestamp", type, [node], { apart });
  }
  if (type === "time" && (node.type === "timestamp" || node.type === "instant")) {
    return call("as_time", type, [node]);
  }
  if (node.type === "boolean" && type === "int") return call("as_bit", type, [node]);
  if (node.type === "text" && /^(int|bigint|decimal|float|date|timestamp)$/.test(type)) {
    return call(`text_as_${type}`, type, [node]);
  }
  return unsupported(`A cast from ${node.type} to ${type}`, "Use CASE, extract or to_char.");
}

/** A cast drops what a kind of text does of its own, such as padding or ignoring case. */
function trustedText(node: Node): Node {
  return trustedCall("as_text", "text", [node], { name: node.name, withheld: node.withheld });
}
