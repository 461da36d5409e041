import { present } from "../../base/assert.ts";
import { quote } from "../../base/words.ts";
import { planZone } from "../zones.ts";
import { DAY_SECONDS, fixedSum } from "./interval.ts";
import { keptInterval } from "./kept-interval.ts";
import { call, literal, refuseType, unsupported } from "./nodes.ts";
import { isFixed, type Node } from "./tree.ts";
import { cast, isInteger, NUMBERS, requireType, TIMES, typed } from "./types.ts";

/* Times in steps, which behave as in a Postgres session whose zone is UTC. */

const PARTS = "year isoyear quarter month week day dow isodow doy hour minute".split(" ");
const STARTS = "year quarter month week day hour minute".split(" ");
/** How many seconds each has, and how many of it make the next. */
const CLOCK_PARTS = new Map<string, [size?: number, count?: number]>([
  ["day", [DAY_SECONDS]],
  ["hour", [3600, 24]],
  ["minute", [60, 60]],
  ["second", [undefined, 60]],
]);
const NUMBER_FORMAT = /^(FM)?\$?[09,]{1,30}(\.[09]{1,20})?%?$/;
const FORMAT_PART =
  /FM|YYYY|IYYY|YY|MM|Month|Mon|DD|Day|Dy|D|IW|WW|Q|HH24|HH12|HH|MI|SS|AM|PM|"\w"|[-/:., ]/gi;

export function timeArithmetic(fn: string, first: Node, second: Node): Node {
  const isSwapped = fn === "add" && TIMES.includes(second.type);
  const isScaled = fn === "multiply" && second.type === "interval";
  const [left, given] = isSwapped || isScaled ? [second, first] : [first, second];
  // Postgres reads untyped text after a minus as a time, and after a plus as an interval.
  const right = typed(given, fn === "subtract" ? left.type : "interval");
  const isShift = fn === "add" || fn === "subtract";

  if (left.type === "interval") {
    const fits = isShift ? right.type === "interval" : NUMBERS.includes(right.type);
    if (!fits || fn === "mod") refuseType(right, `does not fit ${fn} with an interval`);
    const sum = isShift && fixedSum(left, right, fn === "add" ? 1 : -1);
    if (sum) return sum;
    const isMonths = left.kind === "literal" && left.months && left.value === "0";
    if (isMonths && fn === "multiply" && (isInteger(right) || right.type === "whole")) {
      return call("months", "interval", [
        call(fn, "int", [right, literal("int", left.months ?? 0)]),
      ]);
    }
    return call(fn, "interval", [left, right], { quotient: fn === "divide" });
  }
  if (!isShift || !TIMES.includes(left.type)) refuseType(left, `does not fit ${fn}`);
  const signed = (node: Node): Node =>
    fn === "add" ? node : call("subtract", node.type, [literal("int", 0), node]);
  if (left.type === "date" && isInteger(right)) {
    return call("add_days", "date", [left, signed(right)], { apart: "day" });
  }
  if (right.type === "interval") {
    if (right.hasMonths) unsupported("Adding an age to a time", "Add a difference of times.");
    let time = left.type === "date" ? cast(left, "timestamp") : left;
    if (right.kind === "call" && right.operation === "months") {
      return addMonths(time, signed(present(right.of[0], "a number of months")));
    }
    if (right.kind === "literal" && right.months) {
      time = addMonths(time, signed(literal("int", right.months)));
      if (right.value === "0") return time;
    }
    const seconds = right.kind === "literal" ? literal("decimal", right.value) : right;
    return call("add_seconds", time.type, [time, signed(seconds)]);
  }
  if (fn === "add" || !TIMES.includes(right.type)) refuseType(right, `does not fit ${fn}`);
  if (left.type === "date" && right.type === "date") {
    return call("days_between", "int", [right, left]);
  }
  const ends = [right, left].map((end) => cast(end, "timestamp"));
  return call("seconds_between", "interval", ends, { isDifference: true });
}

function addMonths(time: Node, months: Node): Node {
  const isApart = isFixed(time) || (time.apart === "month" && isFixed(months));
  return call("add_months", time.type, [time, months], { apart: isApart ? "month" : undefined });
}

export function extract(node: Node, option: string): Node {
  const part = option.toLowerCase().replace(/s$/, "");
  if (node.type === "age" && ["year", "month", "day"].includes(part)) {
    return call(`age_in_${part}s`, "whole", node.of);
  }
  if (node.type === "interval" || node.type === "age") return intervalPart(node, part);
  const time = timestampOf(node, `extract(${part})`, /^(hour|minute|second)$/.test(part));
  if (part === "second") return call("part_second", "decimal", [time]);
  if (part === "epoch") {
    return call("seconds_between", "decimal", [literal("timestamp", "1970-01-01T00:00:00Z"), time]);
  }
  if (PARTS.includes(part)) return call(`part_${part}`, "whole", [time]);
  return unsupported(`extract(${quote(option)})`, `Use epoch, ${PARTS.join(", ")}, second.`);
}

/** A time of day passes for a timestamp where its date is not asked for. */
export function timestampOf(node: Node, use: string, isClockOnly = false): Node {
  if (node.type === "time" && isClockOnly) return call("time_as_timestamp", "timestamp", [node]);
  return cast(requireType(node, ["timestamp", "date", "instant"], use), "timestamp");
}

function intervalPart(node: Node, part: string): Node {
  if (part === "epoch" && node.type === "interval" && !node.hasMonths) {
    if (!node.quotient) return call("as_same", "decimal", [node]);
    // An interval holds whole microseconds.
    return call("round_to", "decimal", [node, literal("int", 6)], { quotient: false });
  }
  const type = part === "epoch" || part === "second" ? "decimal" : "whole";
  if (part === "year" || part === "month") return call(`part_${part}`, type, [keptInterval(node)]);
  if (!/^(epoch|day|hour|minute|second)$/.test(part)) {
    unsupported(
      `extract(${quote(part)}) of an interval`,
      "Use epoch, year, month, day, hour, minute or second.",
    );
  }
  if (!node.isDifference) return call(`interval_${part}`, type, [keptInterval(node)]);
  const [size, count] = CLOCK_PARTS.get(part) ?? [];
  const units = size ? call("divide_whole", type, [node, literal("int", size)]) : node;
  return count ? call("mod", type, [units, literal("int", count)]) : units;
}

export function dateTrunc(node: Node, option: string): Node {
  const unit = option.toLowerCase().replace(/s$/, "");
  if (!STARTS.includes(unit)) {
    unsupported(`date_trunc(${quote(option)})`, `Use one of ${STARTS.join(", ")}.`);
  }
  const time = requireType(node, ["timestamp", "date", "instant"], "date_trunc");
  const type = time.type === "timestamp" ? "timestamp" : "instant";
  const daily = unit === "week" || unit === "day" ? "day" : undefined;
  const apart = /^(year|quarter|month)$/.test(unit) ? "month" : daily;
  return call(`start_of_${unit}`, type, [cast(time, type)], { apart });
}

export function atTimeZone(node: Node, option: string): Node {
  // Postgres reads an offset's sign the other way round, and an abbreviation as a fixed offset.
  if (!/^(UTC|[a-z]+\/[a-z_/-]+)$/i.test(option)) {
    unsupported(`The zone ${quote(option)}`, "Use UTC, or a name such as Europe/Berlin.");
  }
  const time = requireType(node, ["instant", "timestamp"], "AT TIME ZONE");
  const word = planZone(option);
  return time.type === "instant"
    ? call("to_zone", "timestamp", [time], { word })
    : call("from_zone", "instant", [time], { word });
}

export function toChar(node: Node, option: string): Node {
  if (NUMBERS.includes(node.type) && NUMBER_FORMAT.test(option)) {
    return call("number_to_char", "text", [node], { word: option, quotient: false });
  }
  const word = timeFormat(option);
  const isClockOnly = /^(HH24|HH12|MI|SS|AM|[:. ])+$/.test(word);
  return call("to_char", "text", [timestampOf(node, "to_char", isClockOnly)], { word });
}

export function timeFormat(option: string): string {
  if (option !== "" && option.replace(FORMAT_PART, "") === "") return option;
  return unsupported(`The format ${quote(option)}`, "Use parts such as YYYY, MM, DD, HH24 and MI.");
}
