import Big from "big.js";
import { type SQL, sql } from "drizzle-orm";
import type { Value } from "../../base/value.ts";
import type { Column } from "../../contract/lock.ts";
import { readLiteral } from "../../plan/literal.ts";
import { commas, numberSql } from "../dialects/dialect.ts";
import { mysql } from "../dialects/mysql.ts";
import type { WriteDialect } from "./dialect.ts";

/** The digits with which MySQL shows a FLOAT. */
const FLOAT_DIGITS = 6;

const RECEIPTS = `create table ambit_receipts (
  proposal_id varchar(64) primary key,
  format smallint not null,
  tenant text not null,
  capability text not null,
  digest varchar(80) not null,
  rows_affected integer not null,
  row_versions json not null,
  applied_at datetime(6) not null
) engine = InnoDB, character set utf8mb4, collate utf8mb4_bin`;

export const mysqlWrites: WriteDialect = {
  value,

  same(stored, held, column) {
    if (isSingle(column))
      return sql`concat(${stored}) + 0e0 = ${numberSql(Number(held).toExponential())}`;
    if (isOddDate(held, column)) return sql`concat(${stored}) = ${String(held)}`;
    const given = value(held, column);
    if (column.type !== "text" || (column.textKind !== "other" && !column.looseEquality)) {
      return sql`${stored} = ${given}`;
    }
    const isExact = sql`${mysql.exactText(stored)} = ${mysql.exactText(given)}`;
    return column.textKind === "other" ? isExact : sql`(${stored} = ${given} and ${isExact})`;
  },

  wireText(held, { type }) {
    if (type === "binary") return sql`concat(${"\\x"}, hex(${held}))`;
    return mysql.text(type === "integer" ? sql`${held} + 0` : held);
  },
  jsonArray: (items) => sql`json_array(${commas(items)})`,
  jsonObject: (entries) =>
    sql`json_object(${commas(entries.map(([key, item]) => sql`${key}, ${item}`))})`,

  abortUnless,
  /** A number out of range. SIGNAL cannot stand in an expression. */
  abortCode: "1690",
  holdRow: (table, where) =>
    sql`select ${abortUnless(sql`count(*) = 1`)} from ${table} where ${where} for share`,
  // An update that changes nothing reports no rows, so the rows are counted while they are locked.
  guarded: ({ statement, table, where, count, altered }) => [
    sql`select ${abortUnless(sql`count(*) = ${numberSql(count)}`)} from ${table} where ${where} for update`,
    statement,
    sql`select ${abortUnless(sql`row_count() >= ${numberSql(altered)}`)}`,
  ],

  receipts: {
    table: sql`ambit_receipts`,
    now: sql`utc_timestamp(6)`,
    ddl: [
      {
        exists: sql`select 1 from information_schema.tables where table_schema = database() and table_name = 'ambit_receipts'`,
        create: RECEIPTS,
      },
    ],
    grants: (role) => [
      `grant select, insert on ambit_receipts to \`${role.replaceAll("`", "``")}\``,
    ],
  },

  keepsFloat: (number, column) =>
    !isSingle(column) || Number(Math.fround(number).toPrecision(FLOAT_DIGITS)) === number,
  decimalsKept({ native }) {
    const decimals =
      native === "time" ? "0" : native.match(/^(?:time\(|(?:float|double)\(\d+,)(\d+)/)?.[1];
    return decimals === undefined ? undefined : Number(decimals);
  },
  /** Inside JSON, a number is a 64-bit integer or a double. */
  keepsJsonNumber(text) {
    const isInteger =
      /^-?\d+$/.test(text) && BigInt(text) >= -(2n ** 63n) && BigInt(text) < 2n ** 64n;
    return isInteger || (Number.isFinite(Number(text)) && Big(text).eq(Number(text)));
  },
  readsInexactly: isSingle,
  measuresBytes: ({ native }) => /^(tiny|medium|long)?text/.test(native),
};

/** The largest unsigned integer overflows when one is added. */
function abortUnless(condition: SQL): SQL {
  return sql`18446744073709551615 + ((${condition}) is not true)`;
}

function value(held: NonNullable<Value>, column: Column): SQL {
  if (column.type === "json") return sql`cast(${String(held)} as json)`;
  if (isOddDate(held, column)) return sql`${String(held)}`;
  return mysql.literal(typeof held === "boolean" ? held : String(held), column);
}

function isSingle({ type, native }: Column): boolean {
  return type === "float" && native.startsWith("float");
}

/** Such as 0000-00-00, which a column can hold and CAST turns into NULL. */
function isOddDate(held: Value, column: Column): boolean {
  const isTime = column.type === "date" || column.type === "timestamp";
  return isTime && readLiteral(String(held), column) === undefined;
}
