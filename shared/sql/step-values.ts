import { type SQL, sql } from "drizzle-orm";
import { present } from "../base/assert.ts";
import { refuse } from "../base/errors.ts";
import type { ValueType } from "../base/value.ts";
import { isAggregate } from "../plan/steps/aggregates.ts";
import { canFail } from "../plan/steps/failure.ts";
import type { Node, Sort, StepType } from "../plan/steps/tree.ts";
import { isInteger } from "../plan/steps/types.ts";
import { commas, type Dialect, numberSql } from "./dialects/dialect.ts";
import { fillTemplate } from "./dialects/operations.ts";
import { allOf, columnSql, expressionSql, keySql, predicateSql } from "./expression.ts";
import { functionSql } from "./grouped.ts";
import { linkSql } from "./scope.ts";

/** Where a step's value is being written. */
export interface Place {
  dialect: Dialect;
  /** The keys and aggregates that a layer below has computed, by their ids. */
  computed: Map<string, SQL>;
  /** No table's row may leave its own subquery before its scope has been tested. */
  isFenced: boolean;
  subquery(node: Kind<"subquery">, place: Place): SQL;
}

type Kind<Name> = Extract<Node, { kind: Name }>;

const ARITHMETIC = /^(add|subtract|multiply|divide(_whole|_float)?|mod|abs|as_same)$/;

/** How each type's literals are spelled, and one of them, from which a NULL of the type is made. */
const LITERALS: Partial<Record<StepType, [ValueType, string | boolean]>> = {
  int: ["integer", "0"],
  bigint: ["integer", "0"],
  whole: ["decimal", "0"],
  decimal: ["decimal", "0"],
  interval: ["decimal", "0"],
  float: ["float", "0"],
  boolean: ["boolean", true],
  date: ["date", "2000-01-01"],
  timestamp: ["timestamp", "2000-01-01T00:00:00Z"],
  instant: ["timestamp", "2000-01-01T00:00:00Z"],
};

export function operationSql(name: string, args: SQL[], dialect: Dialect, word = ""): SQL {
  const operation = dialect.operations[name];
  const spelled =
    typeof operation === "string" ? fillTemplate(operation, args) : operation?.(args, word);
  if (spelled) return spelled;
  refuse(
    "INVALID_ARGUMENTS",
    `This database has no exact "${name.replaceAll("_", " ")}"${word && ` for ${word}`}.`,
    "Select the values that it needs, or ask in another way.",
  );
}

export function valueSql(node: Node, place: Place): SQL {
  const computed = node.kind === "literal" ? undefined : place.computed.get(node.id);
  if (computed) return computed;
  const { dialect } = place;
  switch (node.kind) {
    case "column": {
      const value = expressionSql(node.value, { dialect });
      if (isInteger(node)) {
        return operationSql("stored_integer", [value], dialect, node.origin?.column.native);
      }
      const isText = ["text", "enum", "time"].includes(node.type);
      return isText ? operationSql("stored_text", [value], dialect) : value;
    }
    case "output":
      return columnSql(node.table.alias, `c${node.term}`);
    case "literal":
      return literalSql(node, dialect);
    case "call": {
      const value = callSql(node, place);
      return node.type === "float" ? operationSql("float_result", [value], dialect) : value;
    }
    case "link":
      if (node.of.every(({ id }) => !place.computed.has(id))) {
        return linkSql(node.link, node.from.alias, node.to.alias);
      }
      return allOf(pairs(node.of.map((side) => valueSql(side, place))));
    case "aggregate":
      return present(place.computed.get(node.id), "an aggregate only above its group");
    case "window":
      return windowSql(node, place);
    case "subquery": {
      const rows = place.subquery(node, place);
      if (node.fn === "scalar") return sql`(${rows})`;
      if (node.fn === "exists") return sql`(exists (${rows}))`;
      return sql`(${valueSql(present(node.of[0], "a value to look for"), place)} in (${rows}))`;
    }
  }
}

/** A value that the database may put aside, in a column that must have room for it. */
export function heldSql(node: Node, value: SQL, dialect: Dialect): SQL {
  const isWhole = isInteger(node) || node.type === "whole";
  const isExact = isWhole || node.type === "decimal" || node.type === "interval";
  if (!isExact || !canFail(node)) return value;
  return dialect.held(value, isWhole ? "integer" : "decimal");
}

function pairs(sides: SQL[]): SQL[] {
  return sides.flatMap((side, index) => (index % 2 ? [] : sql`${side} = ${sides[index + 1]}`));
}

function literalSql({ type, value, isBare }: Kind<"literal">, dialect: Dialect): SQL {
  const [valueType, sample] = LITERALS[type] ?? [];
  if (!valueType) {
    const text = value === null ? sql`null` : sql`${value}`;
    return operationSql(isBare ? "bare_text" : "given_text", [text], dialect);
  }
  if (type === "float" && isBare && dialect.operations.bare_float) {
    return value === null ? sql`null` : operationSql("bare_float", [], dialect, String(value));
  }
  const spelled = dialect.literal(value ?? sample ?? "", { name: "", type: valueType });
  // Without a cast, a decimal that has no point would be divided and rounded as an integer.
  const isPointless = valueType === "decimal" && !String(value).includes(".");
  const typed = isPointless ? dialect.decimal(spelled) : spelled;
  return value === null ? sql`(case when false then ${typed} end)` : typed;
}

/** An integer as a decimal, which does not overflow. */
export function wideSql(node: Node, value: SQL, dialect: Dialect): SQL {
  return isInteger(node) ? dialect.decimal(value) : value;
}

function callSql(node: Kind<"call">, place: Place): SQL {
  const { dialect } = place;
  const { operation, of, word = "" } = node;
  const args = of.map((part) => {
    const value = valueSql(part, place);
    if (wouldRound(part, node)) return operationSql("unindexed", [value], dialect);
    return ARITHMETIC.test(operation) ? wideSql(part, value, dialect) : value;
  });
  const [first = sql`null`, second = sql`null`] = args;
  switch (operation) {
    case "is_null":
      return sql`(${dialect.isNull(first, LITERALS[of[0]?.type ?? "text"]?.[0] ?? "text")})`;
    case "shuffle":
      return dialect.hash(word, first);
    case "seconds_between":
      return dialect.secondsBetween(first, second);
    case "to_zone":
    case "from_zone":
      if (word === "UTC") return first;
      return operation === "to_zone" ? dialect.toZone(first, word) : dialect.fromZone(first, word);
    default:
      return indexedSql(node, args, place) ?? operationSql(operation, args, dialect, word);
  }
}

/** To look a fixed value up in an index, MySQL rounds it to fit, and does not compare again. */
function wouldRound(side: Node, { operation, of }: Kind<"call">): boolean {
  if (!/^(eq|in|same)$/.test(operation) || side.kind === "literal") return false;
  const keepsFractions = side.kind === "column" && /^(decimal|float)$/.test(side.type);
  return !keepsFractions && of.some((other) => other !== side && mayHaveFraction(other));
}

function mayHaveFraction(node: Node): boolean {
  if (!/^(decimal|float|timestamp|instant)$/.test(node.type)) return false;
  return node.kind !== "literal" || /\.\d*[1-9]|e-/i.test(String(node.value));
}

/** A comparison in which a column stands bare, so that its index can be used. */
function indexedSql(node: Kind<"call">, args: SQL[], place: Place): SQL | undefined {
  const { dialect } = place;
  const { operation, of } = node;
  const [subject, ...others] = of;
  if (subject?.kind !== "column" || place.computed.has(subject.id)) return undefined;
  const { column, storedIn } = subject.origin ?? {};
  if (column?.zoned && !storedIn && /^(eq|lt|lte|gt|gte)$/.test(operation)) {
    // The conversion that reads an instant as UTC's time also turns that time back.
    const instants = args.slice(1).map((time) => dialect.fromInstant(timestampSql(time, dialect)));
    const stored = keySql(subject.value, { dialect });
    const key = wouldRound(subject, node) ? operationSql("unindexed", [stored], dialect) : stored;
    return operationSql(operation, [key, ...instants], dialect);
  }
  const values = others.flatMap((each) => (each.kind === "literal" ? (each.value ?? []) : []));
  const isLookup = /^(eq|in)$/.test(operation) && values.length === others.length;
  if (!isLookup || subject.type !== "text" || !column?.looseEquality) return undefined;
  const isBare = others.every((each) => each.kind === "literal" && each.isBare);
  const loose = predicateSql({ kind: "in", of: subject.value, values }, { dialect });
  return isBare ? allOf([loose, operationSql(operation, args, dialect)]) : undefined;
}

function timestampSql(time: SQL, dialect: Dialect): SQL {
  return operationSql("as_timestamp", [time], dialect);
}

/** The mean, from a sum and a count. Postgres's own is this very quotient. */
export function meanSql(node: Node, reduce: (fn: SQL) => SQL, dialect: Dialect): SQL {
  const sum = reduce(sql`sum`);
  const count = reduce(sql`count`);
  if (node.type === "float") return operationSql("divide_float", [sum, count], dialect);
  return operationSql("divide", [sql`(${sum} + ${dialect.decimal(sql`0`)})`, count], dialect);
}

/** What an aggregate takes in. Only a sum of `real`s is as inexact as they are. */
export function inputSql(fn: string, input: Node, place: Place): SQL {
  const value = valueSql(input, place);
  if (/^(count|min|max|sum)$/.test(fn)) return value;
  const { dialect } = place;
  return input.type === "float" ? dialect.double(value) : wideSql(input, value, dialect);
}

function windowSql(node: Kind<"window">, place: Place): SQL {
  const { fn, per, order, rows } = node;
  const edge = (offset: number | null, end: string): SQL => {
    if (offset === null) return sql.raw(`unbounded ${end}`);
    if (offset === 0) return sql`current row`;
    return sql`${numberSql(Math.abs(offset))} ${sql.raw(offset < 0 ? "preceding" : "following")}`;
  };
  const varies = ({ leaves, kind }: Node): boolean => leaves.length > 0 || kind !== "literal";
  const held = (part: Node, value = valueSql(part, place)): SQL =>
    heldSql(part, value, place.dialect);
  const parts = per.filter(varies).map((key) => held(key));
  const keys = order
    .filter(({ by }) => varies(by))
    .map((sort) => sortSql(held(sort.by), sort, place.dialect));
  const clauses = [
    parts.length > 0 ? sql`partition by ${commas(parts)}` : [],
    keys.length > 0 ? sql`order by ${commas(keys)}` : [],
    rows ? sql`rows between ${edge(rows[0], "preceding")} and ${edge(rows[1], "following")}` : [],
  ];
  const args = node.args.map((arg) =>
    isAggregate(fn) ? held(arg, inputSql(fn, arg, place)) : held(arg),
  );
  const over = (name: SQL): SQL =>
    sql`${name}(${commas(args)}) over (${sql.join(clauses.flat(), sql` `)})`;
  if (fn === "avg") return meanSql(node, (name) => held(node, over(name)), place.dialect);
  return fn === "sum" ? held(node, over(sql`sum`)) : over(functionSql(fn));
}

export function sortSql(value: SQL, sort: Sort<unknown>, dialect: Dialect): SQL {
  const direction = sort.descending ? "desc" : "asc";
  if (sort.nullsFirst === undefined) return sql`${value} ${sql.raw(direction)}`;
  return operationSql(`${direction}_nulls_${sort.nullsFirst ? "first" : "last"}`, [value], dialect);
}
