import { Temporal } from "temporal-polyfill";
import { refuse } from "./errors.ts";
import { quote } from "./words.ts";

/** Temporal's way to say that February has no 30th, or that a zone is unknown, is a RangeError. */
export function unlessOutOfRange<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** A plan's zone. An abbreviation is refused: EST may or may not mean New York in summer. */
export function planZone(name: string): string {
  const isNamed = /^(UTC|GMT|[a-z]+(\/[\w+-]+)+)$/i.test(name);
  const zone = isNamed ? unlessOutOfRange(() => canonicalZone(name)) : undefined;
  return (
    zone ??
    refuse(
      "INVALID_ARGUMENTS",
      `${quote(name)} is not a time zone.`,
      "Use UTC or an IANA name such as America/New_York.",
    )
  );
}

/** The spelling that databases know. They would read a bare name such as CET as a fixed offset. */
export function canonicalZone(name: string): string {
  if (/^(Etc\/)?(UTC|GMT)$/i.test(name)) return "UTC";
  if (name.includes("/") && !/^US\//i.test(name)) {
    return new Temporal.ZonedDateTime(0n, name).timeZoneId;
  }
  return new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone;
}

/** A zone's offsets from UTC. `offsets[i]` holds until `changes[i]`; all figures are seconds. */
export interface ZoneHistory {
  changes: number[];
  offsets: number[];
}

const FIRST_SECOND = Date.UTC(1900, 0) / 1000;
const LAST_SECOND = Date.UTC(2100, 0) / 1000;
/** Less than the shortest time for which any zone has kept an offset. */
const STEP_SECONDS = 6 * 86_400;

const histories = new Map<string, ZoneHistory>();

/** The offsets from 1900 to 2100, for a database that has no zone tables of its own. */
export function zoneHistory(zone: string): ZoneHistory {
  const history = histories.get(zone) ?? searchHistory(offsetReader(zone));
  histories.set(zone, history);
  return history;
}

function searchHistory(offsetAt: (second: number) => number): ZoneHistory {
  let offset = offsetAt(FIRST_SECOND);
  const history: ZoneHistory = { changes: [], offsets: [offset] };
  for (let before = FIRST_SECOND; before < LAST_SECOND; ) {
    let after = before + STEP_SECONDS;
    if (offsetAt(after) !== offset) {
      while (after - before > 1) {
        const middle = Math.floor((before + after) / 2);
        if (offsetAt(middle) === offset) before = middle;
        else after = middle;
      }
      offset = offsetAt(after);
      history.changes.push(after);
      history.offsets.push(offset);
    }
    before = after;
  }
  return history;
}

function offsetReader(timeZone: string): (second: number) => number {
  const format = new Intl.DateTimeFormat("en", {
    timeZone,
    timeZoneName: "longOffset",
    hour: "numeric",
  });
  return (second) => {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(format.format(second * 1000)) ?? [];
    const size = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
    return sign === "-" ? -size : size;
  };
}
