import { bare, call, fixedText, literal, refuseType, unsupported } from "../tree/build.ts";
import type { Expr, Facts, Operator } from "../tree/tree.ts";
import { baseType, NUMBERS, shownType, type Type } from "../tree/types.ts";
import { anInteger, commonFacts, literalLike, oneOf, typed, unified, widest } from "./coercion.ts";
import { storedAs } from "./documents.ts";
import { by, define, optionOf } from "./table.ts";

/* Postgres's arrays. No other engine has them. */

/** The types of element that Ambit computes with. The first name of a type is the one it casts to. */
const ELEMENTS = new Map<string, Type>([
  ["text", "text"],
  ["character varying", "text"],
  ["integer", "int"],
  ["smallint", "int"],
  ["bigint", "bigint"],
  ["numeric", "decimal"],
  ["double precision", "float"],
  ["boolean", "boolean"],
  ["uuid", "uuid"],
  ["date", "date"],
]);
/** Element types that the lock calls text, but that do not compare or print as text does. */
const ODD_ELEMENTS =
  /^(character|bpchar|"char"|money|interval.*|time .*|xml|point|line|lseg|box|path|polygon|circle|(.*\.)?citext)$/;
const SIZES: Partial<Record<Type, Partial<Facts>>> = {
  int: { digits: 10, decimals: 0 },
  bigint: { digits: 19, decimals: 0 },
};

const anArray = oneOf("an array", "array");

function nativeOf({ storedAs }: Facts): string {
  return storedAs ? baseType(storedAs) : "";
}

/** What is known of each element. An enum's members are not, so only the database can order it. */
export function elementOf(array: Expr, fn: string): Facts {
  const { name, unit, storedAs: column } = anArray(array, fn);
  const [, native = ""] = /^(.*)\[\]$/s.exec(nativeOf(array)) ?? [];
  const type = ELEMENTS.get(native);
  if (type) return { name, type, unit, ...SIZES[type] };
  if (!native || column?.elementType !== "text" || ODD_ELEMENTS.test(native)) {
    refuseType(array, `does not fit ${fn}`, "Select the whole array, or take its cardinality.");
  }
  return { name, type: "ordinal", ...storedAs("text", native) };
}

function arrayOfType(type: Type): Pick<Facts, "storedAs"> {
  const wanted = type === "whole" ? "decimal" : type;
  const [native] =
    [...ELEMENTS].find(([, each]) => each === wanted) ??
    unsupported(`An array of ${type}`, "Use text, numbers, booleans, UUIDs or dates.");
  return storedAs("array", `${native}[]`, shownType({ type: wanted }));
}

/** Fixed values as an array, which takes the type of any other that it meets. */
export function arrayLiteral(values: Expr[], like: Pick<Facts, "storedAs">): Expr {
  const items = values.map((value) => {
    const text = fixedText(value)?.replace(/["\\]/g, "\\$&");
    return text === undefined ? "NULL" : `"${text}"`;
  });
  return literal("array", `{${items}}`, { storedAs: like.storedAs });
}

const arrayOp: Operator = define({
  name: "array",
  construct: "arrays",
  arity: [0, Infinity],
  lower: ({ args, zone }) => arrayOf(args, zone),
  use: "plain",
  // Ambit's whole numbers are wider than the array's may be.
  fails: ({ args }) => args.some(({ type }) => NUMBERS.includes(type)),
  postgres: by((node) => `cast(array[{*}] as ${optionOf(node)})`),
});

function arrayOf(args: Expr[], zone: string): Expr {
  const values = unified(args, zone);
  const like = arrayOfType(widest(values));
  if (values.every(({ kind }) => kind === "literal")) return arrayLiteral(values, like);
  const growth = values.reduce((total, value) => total + (value.growth ?? 1), 0);
  const { name } = commonFacts(values);
  return call(arrayOp, "array", values, {
    ...like,
    name,
    growth,
    option: nativeOf({ name, type: "array", ...like }),
  });
}

const retyped = define({
  name: "array_as",
  construct: "arrays",
  use: "plain",
  fails: false,
  postgres: by((node) => `cast({0} as ${nativeOf(node)})`),
});

/** Casts an array, but only to a type that every element fits, so the cast cannot fail. */
export function castToArray(value: Expr, type: Type): Expr {
  const like = arrayOfType(type);
  const isFixed = value.kind === "literal" && ["unknown", "array"].includes(value.type);
  if (isFixed) return literal("array", value.value, like);
  const own = elementOf(value, "a cast to an array").type;
  const isWider = NUMBERS.includes(own) && NUMBERS.indexOf(own) < NUMBERS.indexOf(type);
  if (own === type || type === "text" || (isWider && type !== "float")) {
    return call(retyped, "array", [value], { ...like, option: type });
  }
  return refuseType(value, `is not cast to ${type}[]`, "Unnest it, and cast each element.");
}

/** Arrays that meet, all of one type. A column stays as it is if it can, and keeps its index. */
export function arraysAlike(given: Expr[], fn: string): Expr[] {
  const computed = given.filter(({ kind }) => kind !== "literal");
  const like = computed[0] ?? given.find(({ type }) => type === "array");
  if (!like) return unsupported(`${fn} of two values of no type`, "Cast one of them.");
  if (computed.some((each) => nativeOf(each) !== nativeOf(like))) {
    const type = widest(computed.map((each) => ({ ...each, ...elementOf(each, fn) })));
    if (type === "ordinal") refuseType(like, "does not go with the other array");
    return given.map((each) => castToArray(each, type));
  }
  elementOf(like, fn);
  return given.map((each) => {
    if (each.kind !== "literal") return each;
    const array = literal("array", anArray(each, fn) && each.value, { storedAs: like.storedAs });
    // Its own type may be one that the read role cannot name, or have a length that would cut it.
    return computed.length > 0 ? bare(array, like) : array;
  });
}

const overlaps = define({
  name: "overlaps",
  construct: "arrays",
  arity: [2, 2],
  lower: ({ args }) => call(overlaps, "boolean", arraysAlike(args, "&&")),
  fails: false,
  postgres: "({0} && {1})",
});

const SIGNS = new Map(
  Object.entries({ eq: "=", neq: "<>", lt: "<", lte: "<=", gt: ">", gte: ">=" }),
);

/** `value = ANY(array)`. The option names the comparison. */
for (const name of ["any", "all"]) {
  const op = define({
    name,
    construct: "arrays",
    arity: [2, 2],
    lower({ args: [given, array], option, zone }) {
      const fn = name.toUpperCase();
      const relation = option || "eq";
      if (!SIGNS.has(relation)) {
        unsupported(`${relation} with ${fn} of an array`, "Use EXISTS over unnest(…).");
      }
      const element = elementOf(array, fn);
      const isOwnType = element.type === "ordinal" && nativeOf(given) === nativeOf(element);
      const value =
        given.type === "unknown" ? literalLike(fixedText(given) ?? null, element, zone) : given;
      if (!isOwnType) widest([{ ...array, storedAs: undefined, ...element }, value]);
      return call(op, "boolean", [value, array], { option: relation });
    },
    // A decimal may be too large for the float that it meets.
    fails: ({ args }) => args.some((a) => [a.type, a.storedAs?.elementType].includes("float")),
    postgres: by((node) => `({0} ${SIGNS.get(optionOf(node))} ${name}({1}))`),
  });
}

define({
  name: "cardinality",
  functions: "cardinality",
  construct: "arrays",
  arity: [1, 1],
  takes: [anArray],
  returns: "int",
  fails: false,
  postgres: "cardinality({0})",
});

const append: Operator = define({
  name: "array_append",
  functions: "array_append",
  construct: "arrays",
  arity: [2, 2],
  lower: ({ args, zone }) => appended(args[0], args[1], zone),
  use: "plain",
  fails: false,
  postgres: "({0} || {1})",
});

/** `array || value` or `array || array`, by which a recursion builds a path. */
export function appended(array: Expr, given: Expr, zone: string): Expr {
  if (given.type === "unknown") unsupported("An array joined to a bare literal", "Use ARRAY[…].");
  const other = given.type === "array" ? given : arrayOf([given], zone);
  const common = widest(
    [array, other].map((each) => ({ ...each, storedAs: undefined, ...elementOf(each, "||") })),
  );
  const parts = [array, other].map((each) => castToArray(each, common));
  const growth = parts.reduce((total, part) => total + (part.growth ?? 1), 0);
  return call(append, "array", parts, { ...arrayOfType(common), growth });
}

define({
  name: "array_to_string",
  functions: "array_to_string",
  construct: "arrays",
  arity: [2, 2],
  takes: [anArray, aSeparator],
  fails: false,
  postgres: "array_to_string({0}, {1})",
});

/** The separator must be fixed: a field there would be repeated for each element, without bound. */
function aSeparator(value: Expr): Expr {
  if (fixedText(value) !== undefined) return oneOf("text", "text")(value, "array_to_string");
  return unsupported("array_to_string with a field between", "Give a fixed text.");
}

/** No array is so long, and a larger index would be an error. */
export const MAX_INDEX = 999_999_999;
export const POSTGRES_INDEX = `(case when {1} between -${MAX_INDEX} and ${MAX_INDEX} then cast({1} as integer) end)`;

define({
  name: "array_length",
  functions: "array_length",
  construct: "arrays",
  arity: [2, 2],
  takes: [anArray, anInteger],
  returns: "int",
  fails: false,
  postgres: `array_length({0}, ${POSTGRES_INDEX})`,
});

const element = define({
  name: "array_element",
  construct: "arrays",
  use: (index) => (index === 0 ? "plain" : "test"),
  fails: false,
  postgres: `({0})[${POSTGRES_INDEX}]`,
});

export function elementAt(array: Expr, index: Expr): Expr {
  const facts = elementOf(array, "a subscript");
  return call(element, facts.type, [array, anInteger(typed(index, "int"), "a subscript")], facts);
}
