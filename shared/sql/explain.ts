import type { Query } from "../plan/query.ts";
import { dialectOf } from "./dialects/index.ts";
import { NOBODY } from "./scope.ts";
import { compileSelect } from "./select.ts";

/** A query's statement for an operator to read, with placeholders for the caller and for text. */
export function explainSelect(query: Query): string {
  return dialectOf(query.resource)
    .print(compileSelect(query, NOBODY))
    .replace(/\s+/g, " ")
    .replace(/(-?\d+,){20,}-?\d+/g, "/* the zone's history */")
    .replace(/ (from \(select|where (?!false)|left join|cross join|group by|limit)/g, "\n$1");
}
