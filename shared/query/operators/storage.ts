import { type SQL, sql } from "drizzle-orm";
import type { Engine } from "../../contract/lock.ts";
import { call, factsOf, literal } from "../tree/build.ts";
import type { Expr, Operator } from "../tree/tree.ts";
import { baseType, isInteger } from "../tree/types.ts";
import { by, commas, define, fill, optionOf } from "./table.ts";

/* Between a value and the forms in which it is stored, compared, sorted and sent. */

/** The one collation of MySQL's that tells apart every two strings, and sorts by code point. */
export const EXACT_COLLATION = "utf8mb4_0900_bin";
export const MYSQL_EXACT_TEXT = `(convert({0} using utf8mb4) collate ${EXACT_COLLATION})`;

/** A cast to text is not always what a type shows: it adds a mask to an `inet`. */
export const SHOWN_TEXT = {
  postgres: "(case when num_nonnulls({0}) = 1 then format('%s', {0}) end)",
  mysql: "convert({0} using utf8mb4)",
};

/** Text in a form that equals only the very same characters, whatever its type and collation. */
const BINARY_TEXT = {
  postgres: '(cast({0} as text) collate "C")',
  mysql: "cast(convert({0} using utf8mb4) as binary)",
};

export function shownTextSql(engine: Engine, value: SQL): SQL {
  return fill(SHOWN_TEXT[engine], [value]);
}

export function binaryTextSql(engine: Engine, value: SQL): SQL {
  return fill(BINARY_TEXT[engine], [value]);
}

function form(name: string, spellings: Partial<Operator>): Operator {
  return define({ name, use: "same", fails: false, ...spellings });
}

export const shownText = form("shown_text", SHOWN_TEXT);
export const binaryText = form("binary_text", BINARY_TEXT);
const moneyAmount = form("money_amount", { postgres: "cast({0} as numeric)" });
/** Beside a bare YEAR, 24 would mean 2024, and a bare BIT would pass for a string. */
const plainInteger = form("plain_integer", { postgres: "{0}", mysql: "({0} + 0)" });

/** SQL compares text as Postgres does, which on MySQL is not how a column's collation does. */
export const exactText = form("exact_text", {
  postgres: "{0}",
  mysql: by((_, { collation }) => (collation === EXACT_COLLATION ? "{0}" : MYSQL_EXACT_TEXT)),
});

/** The same value as it must be sent. MySQL would print only six digits of a FLOAT. */
const sent = form("as_sent", {
  construct: "an interval as an output",
  postgres: "{0}",
  mysql: by(({ type }) => type !== "interval" && (type === "float" ? "({0} + 0e0)" : "{0}")),
});

/** MySQL sorts an enum as text once it has been computed with. A member added later goes last. */
const enumOrder = define({
  name: "enum_order",
  use: "plain",
  fails: false,
  postgres: "{0}",
  mysql: ([value], { args }) => placeSql(value, args[0]?.members),
});

/**
 * A member's position, for ordering two enum types with the same members, which Postgres will not
 * compare.
 */
export const enumPlace = define({
  ...enumOrder,
  name: "enum_place",
  postgres: ([value], { args }) =>
    sql`array_position(cast(${sql.param(args[0]?.members)} as text[]), cast(${value} as text))`,
});

/** Arrays of any ordered type have a min and a max, which use that type's own order. */
const extremeKey = define({
  name: "extreme_key",
  use: "plain",
  fails: false,
  postgres: by((_, { type }) =>
    type === "enum" ? "{0}" : "(case when {0} is not null then array[{0}] end)",
  ),
  mysql: ([value], { args }) =>
    sql`concat(lpad(${placeSql(value, args[0]?.members)}, 5, '0'), ${value})`,
});

const fromExtremeKey = define({
  name: "from_extreme_key",
  use: "plain",
  fails: false,
  postgres: by(({ type }) => (type === "enum" ? "{0}" : "({0})[1]")),
  mysql: "substring({0}, 6)",
});

/** A digest of a secret and a value. */
export const shuffled = define({
  name: "shuffled",
  use: "same",
  fails: false,
  postgres: "sha256(convert_to({option} || cast({0} as text), 'UTF8'))",
  mysql: "sha2(concat({option}, hex(concat({0}))), 256)",
});

/** A whole number below 2^32 that depends on a secret of 15 hex digits and on these values. */
export const fingerprint = define({
  name: "fingerprint",
  fails: false,
  postgres(values, node) {
    const seed = sql`cast(${BigInt(`0x${optionOf(node)}`).toString()} as bigint)`;
    // For one integer, a cast gives the same text in half the time.
    const text =
      values.length === 1 && node.args.every(isInteger)
        ? sql`coalesce(cast(${values[0]} as text), '')`
        : sql`concat_ws('|', ${commas(values)})`;
    return sql`(hashtextextended(${text} collate "C", ${seed}) & 4294967295)`;
  },
  mysql(values, node) {
    const parts = [sql`${optionOf(node)}`, ...values].map((v) => sql`cast(${v} as binary)`);
    return sql`cast(conv(left(sha2(concat_ws('|', ${commas(parts)}), 256), 8), 16, 10) as signed)`;
  },
});

function placeSql(value: SQL | undefined, members: string[] = []): SQL {
  // An empty string, which MySQL stores for a value that is no member, goes first.
  const names = commas(["", ...members].map((member) => sql`${member}`));
  const place = sql`field(${fill(MYSQL_EXACT_TEXT, [value ?? sql`null`])}, ${names})`;
  return sql`(case when ${value} is not null then coalesce(nullif(${place}, 0), 99999) end)`;
}

export function inForm(op: Operator, value: Expr): Expr {
  return call(op, value.type, [value], { ...factsOf(value), collation: undefined });
}

/** A column as a value of its type. It stays bare where it can, so that its index is used. */
export function readColumn(column: Expr): Expr {
  const { type, storedAs } = column;
  const native = storedAs ? baseType(storedAs) : "";
  if (native === "money") return { ...inForm(moneyAmount, column), digits: 19, decimals: 4 };
  if (/^(year|bit)$/.test(native) && type !== "ordinal") return inForm(plainInteger, column);
  return type === "nominal" || storedAs?.type === "json" ? inForm(shownText, column) : column;
}

/** A column as the database itself shows it, which is how a change set holds it. */
export function storedSpelling(column: Expr): Expr {
  const { storedAs } = column;
  const isShownAsText = storedAs?.type === "json" || storedAs?.textKind === "other";
  const value = isShownAsText && column.type !== "time" ? inForm(shownText, column) : column;
  return isShownAsText || column.type === "float" ? { ...value, type: "opaque" } : value;
}

const padded = form("padded", { sql: by((_, { width }) => `rpad({0}, ${width}, ' ')`) });

/** A `char(n)` as it is shown, matched against a pattern, and joined by `concat`. */
export function withPadding(value: Expr): Expr {
  return value.width ? call(padded, "text", [value]) : value;
}

export function asSent(value: Expr): Expr {
  if (value.width) return withPadding(value);
  return value.type === "interval" || value.type === "float" ? inForm(sent, value) : value;
}

/** A value that the database sorts in the order of this one's type. */
export function inOrder(value: Expr): Expr {
  return value.type === "enum" ? call(enumOrder, "int", [value]) : value;
}

/** The members by whose order in the lock this node places an enum's value. */
export function membersPlacedBy(node: Expr, engine: Engine): string[] | undefined {
  const placing = engine === "mysql" ? [enumOrder, enumPlace, extremeKey] : [enumPlace];
  return node.kind === "call" && placing.includes(node.op) ? node.args[0]?.members : undefined;
}

/** Postgres's `citext`, in a schema where its operators are not found by their names. */
export function isHiddenCitext({ type, storedAs }: Expr): boolean {
  return type === "text" && storedAs?.native.endsWith(".citext") === true;
}

/** The min or max of a value, which `reduce` takes of a key that the database orders rightly. */
export function throughExtremeKey(value: Expr, reduce: (key: Expr) => Expr): Expr {
  const needsKey = value.type === "enum" || value.type === "ordinal" || isHiddenCitext(value);
  if (!needsKey) return reduce(value);
  const extreme = reduce(call(extremeKey, "opaque", [value]));
  return call(fromExtremeKey, value.type, [extreme], { ...factsOf(value), origin: undefined });
}

export const TRUE: Expr = literal("boolean", true);
export const FALSE: Expr = literal("boolean", false);
