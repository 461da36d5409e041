import { quote } from "../../base/words.ts";
import type { Expression } from "../../contract/schema.ts";
import type { Derivation } from "../../plan/schema.ts";
import type { Formula } from "../../plan/steps.ts";
import { aNumber, aTime, numberLiteral, typed } from "../operators/coercion.ts";
import { apply, operatorNamed, requireCount, SQL_FUNCTIONS } from "../operators/index.ts";
import { secondsBetween } from "../operators/intervals.ts";
import { difference, exactQuotient, numbers, sum, times } from "../operators/numbers.ts";
import { integer, literal, unsupported } from "../tree/build.ts";
import { literalFor } from "../tree/literal.ts";
import type { Expr, Request } from "../tree/tree.ts";
import { NUMBERS } from "../tree/types.ts";

/* Formulas of one row: what SQL, steps, a plan's `derive` and a contract's `DERIVE` have in common. */

const ARITHMETIC = { add: sum, subtract: difference, multiply: times, divide: exactQuotient };
const UNIT_SECONDS = { days_between: 86_400, hours_between: 3600, minutes_between: 60 };

export function lowerLiteral({ value, type }: Formula): Expr {
  if (typeof value === "boolean") return literal("boolean", value);
  if (type === "integer" || type === "decimal" || (!type && typeof value === "number")) {
    return numberLiteral(value, type === "decimal");
  }
  const text = literal("unknown", literalFor(String(value), { name: "a text", type: "text" }));
  return type ? typed(text, type) : text;
}

/** A call of one of Postgres's functions as a step's formula, if Ambit has that function. */
export function functionCall(name: string, of: Formula[]): Formula | undefined {
  const textOf = ({ value, type }: Formula = {}): string | undefined =>
    typeof value === "string" && !type ? value : undefined;
  if (name === "to_timestamp" && of.length === 1) return { fn: name, of };
  if (name === "date" && of.length === 1) return { fn: "cast", of, option: "date" };
  if (name === "age" && of.length === 1) return { fn: name, of: [{ fn: "today" }, ...of] };
  if (name === "starts_with" && of.length === 2) {
    const [text = {}, start = {}] = of;
    return { fn: "eq", of: [{ fn: "left", of: [text, { fn: "length", of: [start] }] }, start] };
  }
  if (name === "date_trunc" && of.length === 3) {
    const [unit = {}, time = {}, zone = {}] = of;
    // In the hour that the clocks show twice, a shorter unit would need the offset as well.
    if (!textOf(zone) || !/^(day|week|month|quarter|year)s?$/i.test(textOf(unit) ?? "")) {
      unsupported("That date_trunc in a zone", "Give a day or longer, and the zone, as text.");
    }
    const inZone = (value: Formula): Formula => functionCall("timezone", [zone, value]) ?? {};
    const local = inZone({ fn: "cast", of: [time], option: "instant" });
    return inZone(functionCall(name, [unit, local]) ?? {});
  }
  if (name === "substring" && of.slice(1).some((arg) => textOf(arg) !== undefined)) {
    unsupported("substring with a pattern", "Give its start and length as numbers.");
  }
  const { name: fn, optionAt: place } = SQL_FUNCTIONS.get(name) ?? {};
  if (!fn) return undefined;
  if (place === undefined) return of.length > 0 ? { fn, of } : { fn };
  const option = of.length === 2 ? textOf(of[place]) : undefined;
  if (option === undefined) unsupported(`That call of ${name}`, "Give its unit or format as text.");
  const formula = { fn, of: of.filter((_, index) => index !== place), option };
  return name === "date_part" ? { fn: "cast", of: [formula], option: "float" } : formula;
}

/** `(a, b) = (1, 2)` and the other comparisons of two rows, as those of their values. */
export function rowComparison(fn: string, left: Formula[], right: Formula[] = []): Formula {
  if (left.length !== right.length || !/^(n?eq|[lg]te?)$/.test(fn)) {
    unsupported("That use of a row of values", "Compare it with a row of the same length.");
  }
  const pairs = left.map((value, index) => [value, right[index] ?? {}]);
  const equal = pairs.map((of): Formula => ({ fn: "eq", of }));
  if (fn === "eq") return { fn: "and", of: equal };
  if (fn === "neq") return { fn: "not", of: [{ fn: "and", of: equal }] };
  // The first pair that differs decides.
  const deciding = pairs.map((of, index): Formula => {
    const order = { fn: index === pairs.length - 1 ? fn : fn.slice(0, 2), of };
    return { fn: "and", of: [...equal.slice(0, index), order] };
  });
  return { fn: "or", of: deciding };
}

/** `(n || ' days')::interval` as that many days. Undefined for any other value. */
export function countedInterval({ fn = "", of = [] }: Formula): Formula | undefined {
  const [count, unit] = /^(append|concat)$/.test(fn) && of.length === 2 ? of : [];
  const option = String(unit?.value ?? "");
  if (!count || !/^ ?[a-z]+$/i.test(option)) return undefined;
  return { fn: "make_interval", of: [count], option: option.trim() };
}

/** A contract's formula, whose names `find` resolves. It means what it does in SQL, but `/` is exact. */
export function lowerExpression(
  expression: Expression,
  find: (path: string) => Expr,
  clock: Pick<Request, "zone" | "now">,
): Expr {
  const lower = (formula: Formula): Expr => {
    const { field, fn, of = [], option = "" } = formula;
    if (field !== undefined) return find(field);
    if (fn === undefined) return lowerLiteral(formula);
    const args = of.map(lower);
    const isNumbers = args.every(({ type }) => type === "unknown" || NUMBERS.includes(type));
    if (fn === "days_between" || (fn === "divide" && isNumbers)) {
      requireCount(fn, args, 2, 2);
      const [left, right] = (fn === "divide" ? numbers(fn, args) : args) as Request["args"];
      return derive(fn, left, right, clock.zone);
    }
    const op = operatorNamed(fn);
    const reduce = (): never =>
      unsupported(`${quote(fn)}, which takes many rows, in a formula of one row`, "Use a METRIC.");
    return op.over ? reduce() : apply(op, args, { ...clock, option, reduce });
  };
  return lower(formulaOf(expression));
}

function formulaOf(expression: Expression): Formula {
  if ("column" in expression) return { field: expression.column };
  if ("value" in expression) return expression;
  if ("number" in expression) return { value: expression.number, type: "integer" };
  const { fn, option } = expression;
  const of = expression.of.map(formulaOf);
  const [first, ...rest] = of;
  if (first?.fn === "row") {
    const tests = rest.map((other) =>
      rowComparison(fn === "in" ? "eq" : fn, first.of ?? [], other.fn === "row" ? other.of : []),
    );
    if (tests.length > 0) return { fn: "or", of: tests };
  }
  const counted = fn === "cast" && option === "interval" && first && countedInterval(first);
  if (counted) return counted;
  return (option === undefined && functionCall(fn, of)) || { fn, of, option };
}

/** The arithmetic of a plan's `derive`, whose division is exact. */
export function derive(fn: Derivation["fn"], left: Expr, right: Expr, zone: string): Expr {
  if (fn === "days_between" || fn === "hours_between" || fn === "minutes_between") {
    const seconds = secondsBetween(aTime(left, fn), aTime(right, fn), zone);
    return exactQuotient(seconds, integer(UNIT_SECONDS[fn]));
  }
  return ARITHMETIC[fn](aNumber(left, fn), aNumber(right, fn));
}
