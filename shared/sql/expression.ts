import { type SQL, sql } from "drizzle-orm";
import { present } from "../base/assert.ts";
import { monthsOf } from "../plan/calendar.ts";
import { isTimeOfDay, type Typed } from "../plan/literal.ts";
import type { ColumnExpression, Expression, Predicate } from "../plan/query.ts";
import { computes, nodesOf } from "../plan/uses.ts";
import { commas, type Dialect, numberSql } from "./dialects/dialect.ts";

/** Where an expression is being written. Only some layers of a statement can hold some kinds. */
export interface Writer {
  dialect: Dialect;
  exists?: (predicate: Extract<Predicate, { kind: "exists" }>) => SQL;
  aggregate?: (expression: Extract<Expression, { kind: "aggregate" }>) => SQL;
  term?: (index: number) => SQL;
}

const RELATIONS = { eq: "=", neq: "<>", lt: "<", lte: "<=", gt: ">", gte: ">=" };
const SIGNS = { add: "+", subtract: "-", multiply: "*" };

export function columnSql(alias: string, column: string): SQL {
  return sql`${sql.identifier(alias)}.${sql.identifier(column)}`;
}

/** The name under which a statement's inner layers pass a term up. */
export function termSql(term: number): SQL {
  return sql.raw(`c${term}`);
}

export function allOf(conditions: SQL[]): SQL {
  return conditions.length === 0 ? sql`true` : sql`(${sql.join(conditions, sql` and `)})`;
}

/** Both engines take a quotient's decimals from its dividend, so that is given twenty more. */
export function quotientSql(dividend: SQL, divisor: SQL): SQL {
  return sql`(${dividend} * 1.00000000000000000000 / nullif(${divisor}, 0))`;
}

export function expressionSql(expression: Expression, writer: Writer): SQL {
  const { dialect } = writer;
  switch (expression.kind) {
    case "column":
      return columnValue(expression, dialect);
    case "literal":
      return dialect.literal(expression.value, { name: "", type: expression.type });
    case "arithmetic": {
      const left = numericSql(expression.left, writer);
      const right = numericSql(expression.right, writer);
      if (expression.fn === "divide") return quotientSql(left, right);
      return sql`(${left} ${sql.raw(SIGNS[expression.fn])} ${right})`;
    }
    case "elapsed": {
      const from = timestampSql(expression.from, writer);
      const seconds = dialect.secondsBetween(from, timestampSql(expression.to, writer));
      return quotientSql(seconds, numberSql(expression.unitSeconds));
    }
    case "day_start":
      return fromZone(timestampSql(expression.of, writer), expression.zone, dialect);
    case "bucket":
      return bucketSql(expression, writer);
    case "first_true": {
      const cases = expression.of.map(
        (predicate, index) => sql`when ${predicateSql(predicate, writer)} then ${numberSql(index)}`,
      );
      return sql`(case ${sql.join(cases, sql` `)} end)`;
    }
    case "auto_band":
      // The band depends on the other rows, so a layer above puts it in this value's place.
      return numericSql(expression.of, writer);
    case "aggregate":
      return present(writer.aggregate, "an aggregate only in a measure")(expression);
    case "term":
      return present(writer.term, "an output only in having")(expression.term);
  }
}

/** A value to show, group or sort by. A column stands bare where it can, for the sake of its index. */
export function keySql(expression: Expression, writer: Writer): SQL {
  return subjectSql(expression, writer)[0];
}

/** A value that the database may put aside, in a column that must have room for it. */
export function heldSql(expression: Expression, value: SQL, dialect: Dialect): SQL {
  const { type } = expression;
  const addsDecimals = nodesOf(expression).some(
    (node) => node.kind === "aggregate" && !/^(count|sum|min|max)/.test(node.aggregate.fn),
  );
  const isExact = type === "integer" || type === "decimal";
  return isExact && (addsDecimals || computes(expression)) ? dialect.held(value, type) : value;
}

/** A number in a type wide enough to compute with. */
export function numericSql(expression: Expression, writer: Writer): SQL {
  const value = expressionSql(expression, writer);
  if (expression.kind === "arithmetic" || expression.type === "decimal") return value;
  return expression.type === "float" ? writer.dialect.double(value) : writer.dialect.decimal(value);
}

export function predicateSql(predicate: Predicate, writer: Writer): SQL {
  const { dialect } = writer;
  switch (predicate.kind) {
    case "compare": {
      const [left, right] = comparedSql(predicate.left, predicate.right, writer);
      return sql`${left} ${sql.raw(RELATIONS[predicate.op])} ${right}`;
    }
    case "in": {
      const [subject, typed] = subjectSql(predicate.of, writer);
      const values = predicate.values.map((value) => dialect.literal(value, typed));
      return sql`${subject} in (${commas(values)})`;
    }
    case "is_null": {
      const { of } = predicate;
      const isStored = of.kind === "column" && !isShownAsText(of);
      return dialect.isNull(isStored ? storedSql(of) : expressionSql(of, writer), of.type);
    }
    case "match": {
      const text = predicate.text.replace(/[!%_]/g, "!$&");
      const pattern = { contains: `%${text}%`, starts_with: `${text}%`, ends_with: `%${text}` };
      return dialect.like(expressionSql(predicate.of, writer), pattern[predicate.op]);
    }
    case "and":
      return allOf(predicate.of.map((each) => predicateSql(each, writer)));
    case "or": {
      const options = predicate.of.map((each) => predicateSql(each, writer));
      return sql`(${sql.join(options, sql` or `)})`;
    }
    case "not":
      return sql`(not (${predicateSql(predicate.of, writer)}))`;
    case "exists":
      return present(writer.exists, "has only where a scope is known")(predicate);
  }
}

function comparedSql(left: Expression, right: Expression, writer: Writer): [SQL, SQL] {
  const { dialect } = writer;
  if (right.kind === "literal") {
    const [subject, typed] = subjectSql(left, writer);
    return [subject, dialect.literal(right.value, typed)];
  }
  // Texts of different types or collations may have no comparison of their own.
  const [first, second] = [left, right].map((side) =>
    side.kind === "column"
      ? `${side.column.textKind} ${side.column.collation} ${isShownAsText(side)}`
      : "",
  );
  const isEnum = left.kind === "column" && left.column.textKind === "enum";
  const isMixed = left.type === "text" && (first !== second || isEnum);
  const side = (expression: Expression): SQL => {
    const value = expressionSql(expression, writer);
    return isMixed ? dialect.exactText(value) : value;
  };
  return [side(left), side(right)];
}

/** A value that meets literals. A column stands bare where it can, so that its index is used. */
function subjectSql(expression: Expression, writer: Writer): [SQL, Typed] {
  if (expression.kind === "column" && !expression.storedIn && !isShownAsText(expression)) {
    return [storedSql(expression), expression.column];
  }
  return [expressionSql(expression, writer), { name: "", type: expression.type }];
}

function storedSql({ table, column }: ColumnExpression): SQL {
  return columnSql(table.alias, column.name);
}

function isShownAsText({ column }: ColumnExpression): boolean {
  return column.type === "json" || (column.textKind === "other" && !isTimeOfDay(column));
}

function columnValue(expression: ColumnExpression, dialect: Dialect): SQL {
  const stored = storedSql(expression);
  if (isShownAsText(expression)) return dialect.text(stored);
  if (expression.storedIn) return fromZone(stored, expression.storedIn, dialect);
  return expression.column.zoned ? dialect.fromInstant(stored) : stored;
}

function timestampSql(time: Expression, writer: Writer): SQL {
  const value = expressionSql(time, writer);
  return time.type === "date" ? writer.dialect.fromDate(value) : value;
}

function fromZone(local: SQL, zone: string, dialect: Dialect): SQL {
  return zone === "UTC" ? local : dialect.fromZone(local, zone);
}

function bucketSql(expression: Extract<Expression, { kind: "bucket" }>, writer: Writer): SQL {
  const { dialect } = writer;
  const { of, bucket, calendar } = expression;
  const time = timestampSql(of, writer);
  const shifts = of.type === "timestamp" && calendar.zone !== "UTC";
  const local = shifts ? dialect.toZone(time, calendar.zone) : time;
  switch (bucket) {
    case "hour_of_day":
    case "day_of_week":
    case "month_of_year":
      return dialect.part(bucket, local);
    case "hour":
      return dialect.hourStart(time, local);
    case "day":
      return dialect.daysBefore(local, sql`0`);
    case "week": {
      const shift = numberSql(calendar.weekStarts === "monday" ? 6 : 0);
      return dialect.daysBefore(
        local,
        sql`mod(${dialect.part("day_of_week", local)} + ${shift}, 7)`,
      );
    }
    case "month":
      return dialect.monthsBefore(local, sql`0`);
    default: {
      const { months, firstMonth } = monthsOf(bucket, calendar);
      const month = sql`${dialect.part("month_of_year", local)} + ${numberSql(12 - firstMonth)}`;
      return dialect.monthsBefore(local, sql`mod(${month}, ${numberSql(months)})`);
    }
  }
}
