import { type SQL, sql } from "drizzle-orm";
import { Temporal } from "temporal-polyfill";
import { unlessOutOfRange, zoneHistory } from "../../base/zones.ts";
import { call } from "../tree/build.ts";
import type { Expr, Operator } from "../tree/tree.ts";
import { isCall, unwrapped } from "../tree/walk.ts";
import { define, numberSql, optionOf } from "./table.ts";

/*
 * Between dates, clocks and instants. A source's sessions are in UTC, so in a statement an instant
 * is the time on UTC's clocks, whether or not the database's own type for it has a zone.
 */

/** What MySQL's `to_seconds` gives for 1970-01-01. */
const EPOCH_SECONDS = 62_167_219_200;

/** Works a fixed time out. One outside the years 1 to 9999 is left to the database. */
export function folding(
  move: (time: Temporal.PlainDateTime, amount: string, option: string) => Temporal.PlainDateTime,
): Operator["fold"] {
  return ([text = "", amount = ""], option) => {
    const start = Temporal.PlainDateTime.from(text.replace("Z", ""));
    const time = unlessOutOfRange(() => move(start, amount, option));
    return time && time.year >= 1 && time.year <= 9999 ? `${time}Z` : undefined;
  };
}

const asTimestamp = define({
  name: "as_timestamp",
  use: "plain",
  // A date can be millions of years later than any timestamp.
  fails: "postgres",
  isOneToOne: () => true,
  fold: folding((time) => time),
  postgres: "cast({0} as timestamp)",
  mysql: "cast({0} as datetime(6))",
});

const asDate = define({
  name: "as_date",
  use: "plain",
  fails: false,
  isOneToOne: ({ apart }) => apart !== undefined,
  fold: ([text = ""]) => text.slice(0, 10),
  simplify(node) {
    // The start of a day is on that day, even where the clocks skip midnight.
    const [local] = node.args;
    const start = local?.apart && isCall(local, "to_zone") && convertedFrom(local);
    return start ? { ...node, args: [start] } : undefined;
  },
  sql: "cast({0} as date)",
});

// CONVERT_TZ gives NULL on a server without zone tables, so the offsets travel in the statement.
const toZoneOp = define({
  name: "to_zone",
  use: "plain",
  fails: "postgres",
  isOneToOne: ({ apart }) => apart !== undefined,
  fold: folding((time, _, zone) =>
    time.toZonedDateTime("UTC").withTimeZone(zone).toPlainDateTime(),
  ),
  postgres: "(cast({0} as timestamptz) at time zone cast({option} as text))",
  mysql([utc], node) {
    const { changes, offsets } = zoneHistory(optionOf(node));
    return sql`(${utc} + interval ${offsetAt(utc, changes, offsets)} second)`;
  },
});

/** A time that the zone's clocks show twice, or skip, is read as the later of its two meanings. */
const fromZoneOp = define({
  ...toZoneOp,
  name: "from_zone",
  fold: folding((time, _, zone) =>
    time.toZonedDateTime(zone, { disambiguation: "later" }).withTimeZone("UTC").toPlainDateTime(),
  ),
  postgres: "({0} at time zone cast({option} as text))",
  mysql([local], node) {
    const { changes, offsets } = zoneHistory(optionOf(node));
    const localChanges = changes.map((change, index) => change + (offsets[index + 1] ?? 0));
    return sql`(${local} - interval ${offsetAt(local, localChanges, offsets)} second)`;
  },
});

const inUtc = define({
  name: "in_utc",
  use: "plain",
  fails: false,
  isOneToOne: () => true,
  fold: ([text]) => text,
  postgres: "cast({0} as timestamp)",
  mysql: "{0}",
});

/** What a column without a zone holds, even if that is a time which its clocks skipped. */
const asStored = define({ ...toZoneOp, name: "as_stored", simplify: convertedFrom });

/** Where a conversion undoes the one under it, the time that they start from. */
function convertedFrom(node: Expr): Expr | undefined {
  const inner = unwrapped(node.args[0] ?? node);
  return isCall(inner, "from_zone") && inner.option === optionOf(node) ? inner.args[0] : undefined;
}

/** INTERVAL() finds a time's place among the changes by binary search. */
function offsetAt(time: SQL | undefined, changes: number[], offsets: number[]): SQL {
  if (changes.length === 0) return numberSql(offsets[0] ?? 0);
  const edges = sql.raw(changes.map((change) => change + EPOCH_SECONDS).join(","));
  const place = sql`interval(to_seconds(${time}), ${edges}) + 1`;
  return sql`cast(elt(${place}, ${sql.raw(offsets.join(","))}) as signed)`;
}

/** Any time as the zone's clocks show it. A date is its midnight, and never shifts. */
export function localTime(time: Expr, zone: string): Expr {
  const { type, apart } = time;
  if (type === "date") return call(asTimestamp, "timestamp", [time], { apart: apart ?? "day" });
  if (type === "timestamp") return time;
  if (zone === "UTC") return call(inUtc, "timestamp", [time], { apart });
  return call(toZoneOp, "timestamp", [time], { apart, option: zone });
}

export function localDate(time: Expr, zone: string): Expr {
  if (time.type === "date") return time;
  return call(asDate, "date", [localTime(time, zone)], { apart: time.apart });
}

/** Any time as an instant. A date or a timestamp is read on the zone's clocks. */
export function instantAt(time: Expr, zone: string, storedIn?: string): Expr {
  if (time.type === "instant") return time;
  const local = localTime(time, zone);
  const facts = { apart: local.apart, storedIn };
  if (zone === "UTC") return call(inUtc, "instant", [local], facts);
  return call(fromZoneOp, "instant", [local], { ...facts, option: zone });
}

/** An instant that is stored without a zone, as the timestamp that the database holds. */
export function storedTime(time: Expr, storedIn: string): Expr {
  if (storedIn === "UTC") return localTime(time, storedIn);
  return call(asStored, "timestamp", [time], { option: storedIn });
}
