import type { Connection, ConnectionOptions, FieldPacket } from "mysql2/promise";
import type { MysqlResult } from "./session.ts";

/* Makes the `mysql2` driver give what PlanetScale gives. Hyperdrive and the gateway both use it. */

const UNSIGNED_FLAG = 32;
/** MySQL sets it on bytes, and also on text in any `_bin` collation. */
const BINARY_FLAG = 128;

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
  242: "VECTOR",
  245: "JSON",
  246: "DECIMAL",
  255: "GEOMETRY",
};

/** Without and with the binary flag. Any other number is a VARCHAR or a VARBINARY. */
const STRINGS: Record<number, [string, string]> = {
  252: ["TEXT", "BLOB"],
  254: ["CHAR", "BINARY"],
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
    fields: fields.map((field) => ({
      name: field.name,
      type: vitessType(field),
      charset: field.characterSet,
    })),
    rows: result as unknown as MysqlResult["rows"],
    affected: 0,
  };
}

/** MySQL's number for an error that the server sent. A socket's error has an `errno` too. */
export function serverErrno(error: unknown): number | undefined {
  const { errno, sqlMessage } = Object(error);
  return sqlMessage === undefined ? undefined : errno;
}

function vitessType({ columnType = -1, flags }: FieldPacket): string {
  const integer = INTEGERS[columnType];
  if (integer) return Number(flags) & UNSIGNED_FLAG ? `U${integer}` : integer;
  const [plain, flagged] = STRINGS[columnType] ?? ["VARCHAR", "VARBINARY"];
  return SCALARS[columnType] ?? (Number(flags) & BINARY_FLAG ? flagged : plain);
}
