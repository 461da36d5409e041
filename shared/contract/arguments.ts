import Big from "big.js";
import { refuse } from "../base/errors.ts";
import { parseExactJson } from "../base/json.ts";
import { isStorable } from "../base/value.ts";
import { choices, plural, quote } from "../base/words.ts";
import type { Arg, CapabilitySpec, Literal, RowsArg, ScalarArg } from "./schema.ts";

/** One row of a `ROWS` argument. */
export type Item = Record<string, Literal>;

/** Numbers are exact text. An option that was left out has no key. */
export type Arguments = Record<string, Literal | Item[]>;

export interface ArgumentsSchema {
  type: "object";
  properties: Record<string, object>;
  required: string[];
  additionalProperties: false;
}

/** Every tool takes the first, and every proposal the second. */
export const BUILT_IN_ARGS = ["trace", "idempotency_key"];
/** The limit on text whose argument has no `MAX LENGTH`. */
export const DEFAULT_MAX_LENGTH = 10_000;

const NUMBER = /^[+-]?(\d{1,100}(\.\d{0,100})?|\.\d{1,100})(e[+-]?\d{1,2})?$/i;
const EXACT_DIGITS = 15;

/** The JSON Schema of a capability's own arguments. */
export function argumentsSchema({ args }: Pick<CapabilitySpec, "args">): ArgumentsSchema {
  return {
    type: "object",
    properties: Object.fromEntries(args.map((arg) => [arg.name, propertySchema(arg)])),
    required: args.filter((arg) => arg.required).map((arg) => arg.name),
    additionalProperties: false,
  };
}

/** Checks what a model sent. It forgives a habit only where the meaning is certain. */
export function parseArguments({ args }: Pick<CapabilitySpec, "args">, raw: unknown): Arguments {
  return parseObject(args, raw ?? {}, "", (arg, value, name) =>
    arg.type === "rows" ? parseRows(arg, value) : parseScalar(arg, value, name),
  );
}

function propertySchema(arg: Arg): object {
  const { description } = arg;
  const schema =
    arg.type === "rows"
      ? {
          type: "array",
          description,
          items: argumentsSchema({ args: arg.fields }),
          minItems: 1,
          maxItems: arg.maxRows,
        }
      : {
          type: arg.type,
          description,
          enum: arg.type === "number" ? arg.values?.map(Number) : arg.values,
          minimum: arg.min && Number(arg.min),
          maximum: arg.max && Number(arg.max),
          maxLength: arg.maxLength,
        };
  return Object.fromEntries(Object.entries(schema).filter(([, value]) => value !== undefined));
}

function parseObject<A extends Arg, V>(
  args: A[],
  raw: unknown,
  prefix: string,
  parseValue: (arg: A, value: unknown, name: string) => V,
): Record<string, V> {
  const object = decoded(raw);
  const names = args.map((arg) => arg.name);
  const offered = names.length > 0 ? `Use only ${choices(names)}.` : "Send no arguments.";
  if (typeof object !== "object" || object === null || Array.isArray(object)) {
    invalid(`${prefix.slice(0, -1) || "The arguments"} must be an object.`, offered);
  }
  const given = new Map(Object.entries(object));
  const unknown = [...given.keys()].find((name) => !names.includes(name));
  if (unknown !== undefined) invalid(`There is no argument ${quote(prefix + unknown)}.`, offered);

  // No prototype, so that an argument called "constructor" is absent when it is left out.
  const parsed: Record<string, V> = Object.create(null);
  for (const arg of args) {
    const value = given.get(arg.name);
    const name = prefix + arg.name;
    if (!isLeftOut(arg, value)) parsed[arg.name] = parseValue(arg, value, name);
    else if (arg.required) invalid(`${name} is required.`, `Send ${name}: ${wanted(arg)}.`);
  }
  return parsed;
}

/** Empty text is a value only where text is required. */
function isLeftOut(arg: Arg, value: unknown): boolean {
  if (value === "") return !(arg.required && arg.type === "string");
  return value === undefined || value === null;
}

function parseRows(arg: RowsArg, raw: unknown): Item[] {
  const rows = decoded(raw);
  if (!Array.isArray(rows) || rows.length === 0 || rows.length > arg.maxRows) {
    const fault = Array.isArray(rows) ? `has ${plural(rows.length, "row")}` : "is not a list";
    invalid(`${arg.name} ${fault}.`, `Send ${wanted(arg)}.`);
  }
  return rows.map((row, index) =>
    parseObject(arg.fields, row, `${arg.name}[${index}].`, parseScalar),
  );
}

function parseScalar(arg: ScalarArg, raw: unknown, name: string): Literal {
  if (typeof raw === "number" && !isExact(raw)) {
    invalid(`${name} has more digits than a JSON number holds exactly.`, "Send it as a string.");
  }
  const value = READERS[arg.type](raw);
  if (value === undefined || !fits(arg, value)) {
    invalid(`${name} cannot be ${quote(raw)}.`, `Send ${wanted(arg)}.`);
  }
  return value;
}

const READERS: Record<ScalarArg["type"], (raw: unknown) => Literal | undefined> = {
  string(raw) {
    if (typeof raw === "number") return new Big(raw).toFixed();
    return typeof raw === "string" && isStorable(raw) ? raw : undefined;
  },
  number(raw) {
    const text = typeof raw === "string" || typeof raw === "number" ? String(raw).trim() : "";
    return NUMBER.test(text) ? new Big(text.replace(/^\+/, "")).toFixed() : undefined;
  },
  boolean(raw) {
    const text = typeof raw === "string" || typeof raw === "boolean" ? String(raw) : "";
    return /^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : undefined;
  },
};

/** JSON has already rounded a longer number, and what was meant cannot be known. */
function isExact(number: number): boolean {
  if (Number.isInteger(number)) return Number.isSafeInteger(number);
  return Number.isFinite(number) && new Big(number).c.length <= EXACT_DIGITS;
}

function fits(arg: ScalarArg, value: Literal): boolean {
  if (typeof value === "boolean") return arg.values?.includes(value) ?? true;
  if (arg.type === "string") {
    const limit = arg.maxLength ?? DEFAULT_MAX_LENGTH;
    const isShort = value.length <= 2 * limit && [...value].length <= limit;
    return isShort && (arg.values?.includes(value) ?? true);
  }
  const number = new Big(value);
  if (arg.values && !arg.values.some((member) => number.eq(String(member)))) return false;
  return number.gte(arg.min ?? number) && number.lte(arg.max ?? number);
}

/** What an argument takes, in words. */
export function wanted(arg: Arg): string {
  if (arg.type === "rows") return `a list of 1 to ${plural(arg.maxRows, "object")}`;
  if (arg.values) {
    const members = arg.values.map((value) => (arg.type === "string" ? quote(value) : `${value}`));
    return `one of ${members.join(", ")}`;
  }
  if (arg.type === "boolean") return "true or false";
  if (arg.type === "string") {
    return `text of at most ${plural(arg.maxLength ?? DEFAULT_MAX_LENGTH, "character")}`;
  }
  if (arg.min && arg.max) return `a number from ${arg.min} to ${arg.max}`;
  if (arg.min) return `a number of at least ${arg.min}`;
  return arg.max ? `a number of at most ${arg.max}` : "a number";
}

/** Models often send an object or a list as JSON text. */
function decoded(raw: unknown): unknown {
  return typeof raw === "string" ? (parseExactJson(raw) ?? raw) : raw;
}

function invalid(message: string, next: string): never {
  refuse("INVALID_ARGUMENTS", message, next);
}
