import type { Connection, ConnectionOptions, FieldPacket } from "mysql2/promise";
import type { MysqlResult } from "./mysql.ts";

/* Makes the `mysql2` driver give what PlanetScale gives. Hyperdrive and the gateway both use it. */

const BINARY_CHARSET = 63;
const UNSIGNED_FLAG = 32;

/** Vitess's name for each type number of MySQL's protocol. */
const INTEGERS: Record<number, string> = {
  1: "INT8",
  2: "INT16",
  3: "INT32",
  8: "INT64",
  9: "INT24",
};
const SCALARS: Record<number, string> = {
  0: "DECIMAL",
  4: "FLOAT32",
  5: "FLOAT64",
  6: "NULL",
  7: "TIMESTAMP",
  10: "DATE",
  11: "TIME",
  12: "DATETIME",
  13: "YEAR",
  16: "BIT",
  245: "JSON",
  246: "DECIMAL",
  255: "GEOMETRY",
};

export function mysql2Options(url: URL): ConnectionOptions {
  return {
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port || 3306),
    user: decodeURIComponent(url.username),
    password: decodeURIComponent(url.password),
    database: decodeURIComponent(url.pathname.slice(1)),
    charset: "UTF8MB4_0900_AI_CI",
    // An update that changes nothing counts no rows, as on PlanetScale. No server may ask for a file.
    flags: ["-FOUND_ROWS", "-LOCAL_FILES"],
    // Workers forbid `eval`, with which the driver would build its row parsers.
    disableEval: true,
  };
}

export async function queryAsBytes(
  connection: Connection,
  text: string,
  waitMs?: number,
): Promise<MysqlResult> {
  const [result, fields] = await connection.query({
    sql: text,
    rowsAsArray: true,
    typeCast: (field) => field.buffer()?.toString("latin1") ?? null,
    timeout: waitMs,
  });
  if (!Array.isArray(result)) return { fields: [], rows: [], affected: result.affectedRows };
  return {
    fields: fields.map((field) => ({ name: field.name, type: vitessType(field) })),
    rows: result as unknown as MysqlResult["rows"],
    affected: 0,
  };
}

/** MySQL's number for an error that the server sent. A socket's error has an `errno` too. */
export function serverErrno(error: unknown): number | undefined {
  const { errno, sqlMessage } = Object(error);
  return sqlMessage === undefined ? undefined : errno;
}

function vitessType({ columnType = -1, characterSet, flags }: FieldPacket): string {
  const integer = INTEGERS[columnType];
  if (integer) return Number(flags) & UNSIGNED_FLAG ? `U${integer}` : integer;
  return SCALARS[columnType] ?? (characterSet === BINARY_CHARSET ? "VARBINARY" : "VARCHAR");
}
