import { membersOf } from "../../contract/lock.ts";
import { type ColumnType, integerType, typeArguments } from "../../database/catalog.ts";
import { EXACT_COLLATION } from "../../query/operators/storage.ts";

const INTEGER_BITS = new Map([
  ["tinyint", 8],
  ["smallint", 16],
  ["mediumint", 24],
  ["int", 32],
  ["bigint", 64],
]);

/** A type, from its spelling in `information_schema`. TINYINT(1) can hold 2, so it is no boolean. */
export function mysqlType(
  native: string,
  maxLength: number,
  collation: string,
): ColumnType & { wireType: string } {
  const facts = typeOf(native, maxLength);
  const { type } = facts;
  if (type !== "text" || !collation) return { wireType: type, ...facts };
  return { wireType: type, ...facts, collation, looseEquality: collation !== EXACT_COLLATION };
}

function typeOf(native: string, maxLength: number): ColumnType {
  const name = native.replace(/[ (].*/s, "");
  const [first, second] = typeArguments(native);
  const bits = INTEGER_BITS.get(name);
  if (bits) return integerType(bits, !native.includes("unsigned"));
  if (/(binary|blob)$/.test(name)) return { type: "binary", maxLength };
  if (/^varchar$|text$/.test(name)) return { type: "text", textKind: "string", maxLength };
  switch (name) {
    case "bit":
      return integerType(first ?? 1, false);
    case "year":
      return { type: "integer", range: ["1901", "2155"] };
    case "decimal":
      return { type: "decimal", precision: first, scale: second };
    case "float":
    case "double":
      return { type: "float" };
    case "date":
    case "json":
      return { type: name };
    case "datetime":
    case "timestamp":
      return { type: "timestamp", scale: first ?? 0, zoned: name === "timestamp" };
    case "char":
      return { type: "text", textKind: "padded", maxLength };
    case "enum":
      return { type: "text", textKind: "enum", members: membersOf(native) };
    case "set":
    case "time":
      return { type: "text", textKind: "other" };
    default:
      // Geometries and vectors, which MySQL sends as bytes.
      return { type: "binary" };
  }
}
