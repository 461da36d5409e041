import Big from "big.js";
import { present } from "../../base/assert.ts";
import { choices, quote } from "../../base/words.ts";
import { EVERY_USE, requireUse, requireVisible } from "../operand.ts";
import { requireCount, requireOwnOrder } from "./functions.ts";
import { withoutAge } from "./interval.ts";
import {
  call,
  literal,
  makeNode,
  refuseType,
  requirePlain,
  trustedCall,
  unsupported,
} from "./nodes.ts";
import type { AggregateFn, Facts, Frame, Node, Sort } from "./tree.ts";
import { cast, NUMBERS, requireType, typed, unified, widest } from "./types.ts";

/* Functions of many rows: aggregates, and those that look over a window. */

const SPREADS = ["stddev", "stddev_pop", "variance", "variance_pop"];
const BASICS = ["count", "sum", "avg", "min", "max"];
const AGGREGATES = [...BASICS, "percentile", ...SPREADS];
const RANKS = ["row_number", "rank", "dense_rank", "percent_rank", "cume_dist"];
const PICKS = ["lag", "lead", "first_value", "last_value"];

export function isAggregate(fn: string | undefined): fn is AggregateFn {
  return AGGREGATES.includes(fn ?? "");
}

export interface Measuring {
  of: Node[];
  where?: Node;
  isDistinct: boolean;
}

/** `block` tells one step's `count` from another's. */
export function aggregate(fn: AggregateFn, measuring: Measuring, block: string): Node {
  const { of, isDistinct } = measuring;
  if (isDistinct && !BASICS.includes(fn))
    unsupported(`${fn} of DISTINCT values`, "Use a subquery.");
  const [input, facts] = measured(fn, measuring);
  const p = fn === "percentile" ? fractionOf(of[1]) : undefined;
  return makeNode(
    { kind: "aggregate", fn, isDistinct, p },
    facts,
    [input],
    [fn, isDistinct, p, block],
  );
}

/** An aggregate's input, and what is known of its result. */
function measured(fn: AggregateFn, { of, where, isDistinct }: Measuring): [Node, Facts] {
  const count = fn === "percentile" ? 2 : 1;
  requireCount(fn, of, fn === "count" ? 0 : count, count);
  let input = requireUse(requirePlain(withoutAge(typed(of[0] ?? literal("int", 1)))), "measure");
  if (fn !== "count") requireVisible(input, `measured by ${fn}`);
  if (isDistinct && input.type === "opaque") refuseType(input, "is not compared");

  const facts: Facts = { name: fn, type: "bigint", uses: EVERY_USE };
  if (fn === "min" || fn === "max") {
    const { type, unit, quotient, isDifference, growth } = requireOwnOrder(input);
    Object.assign(facts, { type, unit, quotient, isDifference, growth });
  } else if (fn !== "count") {
    const addsUp = fn === "sum" || fn === "avg";
    input = requireType(input, addsUp ? [...NUMBERS, "interval"] : NUMBERS, fn);
    if (fn === "percentile") input = cast(input, "float");
    facts.type = resultType(fn, input);
    facts.quotient = fn !== "sum" || input.quotient;
    facts.unit = fn.startsWith("variance") ? undefined : input.unit;
  }
  facts.hasMonths = fn !== "count" && input.hasMonths;
  return [where ? trustedCall("case", input.type, [where, input]) : input, facts];
}

function resultType(fn: AggregateFn, { type }: Node): Node["type"] {
  if (type === "float" || type === "interval") return type;
  if (fn !== "sum" || type === "decimal") return "decimal";
  return type === "int" ? "bigint" : "whole";
}

function fractionOf(node: Node | undefined): string {
  const isNumber = node?.kind === "literal" && node.value !== null && NUMBERS.includes(node.type);
  const p = new Big(isNumber ? String(node.value) : -1);
  if (p.lt(0) || p.gt(1)) unsupported("That percentile", "Give a number from 0 to 1.");
  return p.toFixed();
}

export interface Looking {
  per: Node[];
  order: Sort[];
  rows?: Frame;
  /** Puts the rows that `order` leaves tied in an order that tells nothing withheld. */
  ties: () => Sort[];
}

export function windowed(fn: string, measuring: Measuring, looking: Looking): Node {
  const { per, rows } = looking;
  if (measuring.isDistinct) unsupported("DISTINCT over a window", "Group in a subquery first.");
  const [first, last] = [rows?.[0] ?? -Infinity, rows?.[1] ?? Infinity];
  if (first > last) unsupported("A frame that ends before it starts", "Swap its ends.");
  if (fn === "last_value" && !rows) {
    // The frame ends with the rows that tie with this one, so it is the last of those.
    const peers = [...per, ...looking.order.map(({ by }) => by)];
    return windowed(fn, measuring, { ...looking, per: peers, order: [], rows: [null, null] });
  }
  const isExact = measuring.of[0]?.type !== "float";
  if (SPREADS.includes(fn) && isExact) return windowedSpread(fn, measuring, looking);
  const [args, facts] = windowResult(fn, measuring);
  const countsRows = fn === "row_number" || fn === "ntile" || PICKS.includes(fn);
  const isPlaced = countsRows || (rows !== undefined && isAggregate(fn));
  const order = [...looking.order, ...(isPlaced ? looking.ties() : [])];
  const parts = [...args, ...per, ...order.map(({ by }) => by)];
  const directions = order.map(({ descending, nullsFirst }) => [descending, nullsFirst]);
  const identity = [fn, args.length, per.length, directions, rows];
  return makeNode({ kind: "window", fn, args, per, order, rows }, facts, parts, identity);
}

/** From a count and two sums, which are exact in decimals. */
function windowedSpread(fn: string, measuring: Measuring, looking: Looking): Node {
  requireCount(fn, measuring.of, 1, 1);
  const given = requireType(present(measuring.of[0], "an argument"), NUMBERS, fn);
  const value = cast(given, "decimal");
  const times = (a: Node, b: Node): Node => call("multiply", "decimal", [a, b]);
  const minus = (a: Node, b: Node): Node => call("subtract", "decimal", [a, b]);
  const over = (basic: string, of: Node): Node =>
    windowed(basic, { ...measuring, of: [of] }, looking);
  const [count, sum] = [over("count", value), over("sum", value)];
  const spread = minus(times(count, over("sum", times(value, value))), times(sum, sum));
  const pairs = times(count, fn.endsWith("_pop") ? count : minus(count, literal("int", 1)));
  const variance = call("divide", "decimal", [spread, pairs], { quotient: true });
  return fn.startsWith("stddev") ? call("sqrt_of_decimal", "decimal", [variance]) : variance;
}

function windowResult(fn: string, measuring: Measuring): [Node[], Facts] {
  const { of } = measuring;
  if (isAggregate(fn) && fn !== "percentile") {
    const [input, facts] = measured(fn, measuring);
    return [[input], facts];
  }
  if (measuring.where) unsupported(`FILTER on ${fn}`, "Filter in a subquery first.");
  if (RANKS.includes(fn)) {
    requireCount(fn, of, 0, 0);
    const isShare = fn === "percent_rank" || fn === "cume_dist";
    return [[], { name: fn, type: isShare ? "float" : "bigint", uses: EVERY_USE }];
  }
  if (fn === "ntile") {
    requireCount(fn, of, 1, 1);
    return [of.map((node) => fixedCount(fn, node, 1)), { name: fn, type: "int", uses: EVERY_USE }];
  }
  if (!PICKS.includes(fn)) {
    const names = [...RANKS, "ntile", ...PICKS, ...BASICS, ...SPREADS];
    unsupported(`${quote(fn)} over a window`, `Use one of ${choices(names, fn)}.`);
  }
  requireCount(fn, of, 1, fn.endsWith("_value") ? 1 : 3);
  const values = unified(of.filter((_, index) => index !== 1));
  const { uses, quotient, growth, hasMonths } = call("coalesce", widest(values), values);
  const [value = literal("int", null), ...otherwise] = values;
  if (value.type === "opaque") refuseType(value, `does not fit ${fn}`);
  const args = [value, ...of.slice(1, 2).map((node) => fixedCount(fn, node, 0)), ...otherwise];
  const { name, members, unit } = value;
  const isDifference = values.every((each) => each.isDifference);
  const facts = { name, members, unit, quotient, growth, isDifference, type: widest(values) };
  return [args, { ...facts, uses, hasMonths }];
}

function fixedCount(fn: string, node: Node, least: number): Node {
  const isFixed = node.kind === "literal" && node.type === "int" && node.value !== null;
  if (isFixed && Number(node.value) >= least) return node;
  return unsupported(`${fn} with that count`, `Give a whole number of at least ${least}.`);
}
