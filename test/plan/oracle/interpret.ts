import type { Calculation, Group, Plan } from "../../../shared/plan/schema.ts";
import {
  Big,
  compareItems,
  divide,
  type Evaluator,
  fieldsIn,
  type Item,
  isNumber,
  type Row,
  shapeOf,
  sum,
} from "./evaluate.ts";
import { distance } from "./resembles.ts";
import { addDays, addUnits, daysBetween, HOUR, unitStart, wallTime, windowDays } from "./time.ts";

/* What a plan means, by the slowest and plainest method: loops over rows held in memory. */

type Outputs = Record<string, Item>;

/** Every row of the answer, in order. The plan's groups and measures must all have an `as`. */
export function interpret(evaluator: Evaluator): Item[][] {
  const { plan } = evaluator;
  const table = plan.from.split(".")[1] ?? "";
  const groups = (plan.group_by ?? []).map(nameOf);
  const periods = periodsOf(evaluator, table);
  const rows = (evaluator.data[table] ?? []).filter(
    (row) =>
      !fieldsOf(plan).some((field) => evaluator.isExcluded(table, row, field)) &&
      evaluator.passes(table, row, plan.where) &&
      periods.some((isIn) => isIn(row)),
  );

  const measure = (members: Row[]): Outputs => {
    const entries = (plan.measures ?? []).flatMap((each) => {
      const name = nameOf(each);
      const [a = null, b] = periods.map((isIn) =>
        evaluator.measure(table, members.filter(isIn), each),
      );
      if (b === undefined) return [[name, a]];
      const change = isNumber(a) && isNumber(b) ? a.minus(b) : null;
      const four = {
        "": a,
        _before: b,
        _change: change,
        _percent_change: divide(change?.times(100), b),
      };
      return Object.entries(four).map(([suffix, item]) => [name + suffix, item]);
    });
    return Object.fromEntries(entries);
  };

  const ties = plan.select ? shapeOf(table).key : groups;
  const order = [...(plan.order_by ?? []), ...ties.map((field) => ({ field, dir: "asc" }))];
  const outputOf = (field: string) =>
    plan.select ? field : plan.group_by?.find((group) => group.field === field)?.as;
  const sought = (plan.order_by || plan.fill ? [] : (plan.where ?? [])).map((filter) =>
    ("any" in filter ? filter.any : "op" in filter ? [filter] : []).flatMap(
      ({ field, op, value }) => {
        const name = op === "resembles" && outputOf(field);
        return name ? [{ name, text: `${value}` }] : [];
      },
    ),
  );
  const distances = (row: Outputs) =>
    sought.map((options) =>
      Math.min(
        1e9,
        ...options.flatMap(({ name, text }) =>
          row[name] === null ? [] : distance(`${row[name]}`, text),
        ),
      ),
    );
  const calculations = plan.calculate ?? [];
  const measured = Object.keys(measure([]));
  const shown = [...(plan.select ?? groups), ...measured, ...calculations.map(nameOf)];

  let outputs: Outputs[];
  if (plan.select) {
    const sorted = order.map(({ field }) => field).filter((field) => !shown.includes(field));
    const fields = [...plan.select, ...sorted, ...sought.flat().map(({ name }) => name)];
    outputs = rows.map((row) => ({
      ...Object.fromEntries(fields.map((field) => [field, evaluator.value(table, row, field)])),
      ...measure([row]),
    }));
  } else {
    const keysOf = (row: Row) =>
      Object.fromEntries(
        (plan.group_by ?? []).map((g) => [nameOf(g), groupKey(evaluator, table, rows, row, g)]),
      );
    const keyed = rows.map((row) => ({ row, keys: keysOf(row) }));
    const distinct =
      groups.length === 0
        ? [{}]
        : unique(
            keyed.map(({ keys }) => keys),
            groups,
          );
    outputs = [...distinct, ...missingKeys(plan, distinct)].map((keys) => ({
      ...keys,
      ...measure(keyed.filter((each) => same(each.keys, keys, groups)).map(({ row }) => row)),
    }));
  }

  for (const calculation of calculations) {
    for (const row of outputs) row[calculation.as] = calculate(plan, calculation, row, outputs);
  }
  return outputs
    .filter((row) =>
      (plan.having ?? []).every((filter) =>
        ("any" in filter ? filter.any : [filter]).some((each) =>
          evaluator.holds(each, (name) => asShown(row[name])),
        ),
      ),
    )
    .sort((a, b) => {
      const signs = order.map(({ field, dir }) => {
        const [x, y] = [asShown(a[field]), asShown(b[field])];
        if (x === null || y === null) return Number(x === null) - Number(y === null);
        return compareItems(x, y) * (dir === "desc" ? -1 : 1);
      });
      const closer = distances(a).map((own, index) => own - (distances(b)[index] ?? 0));
      return [...closer, ...signs].find((sign) => sign !== 0) ?? 0;
    })
    .map((row) => shown.map((name) => labelled(plan, name, row[name] ?? null)));
}

const nameOf = ({ as }: { as?: string }) => as ?? "";
const asShown = (item: Item = null) => (isNumber(item) ? item.round(12) : item);

function same(a: Outputs, b: Outputs, names: string[]) {
  return names.every(
    (name) => JSON.stringify(a[name]) === JSON.stringify(b[name]) || isZero(a[name], b[name]),
  );
}

function isZero(...items: (Item | undefined)[]) {
  return items.every((item) => isNumber(item) && item.eq(0));
}

function unique(rows: Outputs[], names: string[]) {
  return rows.filter((row, index) => rows.findIndex((other) => same(row, other, names)) === index);
}

/** Every field that the plan names on its own rows. Each one's links are in use. */
function fieldsOf(plan: Plan) {
  const own = (plan.measures ?? []).filter(({ over }) => !over);
  return [
    ...(plan.derive ?? []).flatMap(({ of }) => of.map(String)),
    ...fieldsIn([...(plan.where ?? []), ...own.flatMap(({ where }) => where ?? [])]),
    ...(plan.select ?? []),
    ...[plan.group_by, own, plan.order_by, plan.compare].flat().map((part) => part?.field ?? ""),
  ].filter((field) => /^[a-z]/.test(field));
}

function periodsOf(evaluator: Evaluator, table: string): ((row: Row) => boolean)[] {
  const { plan, today, boundary } = evaluator;
  if (!plan.compare) return [() => true];
  const { field, window, to } = plan.compare;
  const days = (pair: unknown) => [`${Object(pair)[0]}`, addDays(`${Object(pair)[1]}`, 1)] as const;
  const [first, end] =
    typeof window === "string" ? windowDays(window, today, boundary) : days(window);
  const earlier = () => {
    if (Array.isArray(to)) return days(to);
    if (to === "same_period_last_year") {
      const yearAgo = (day: string) => `${Number(day.slice(0, 4)) - 1}${day.slice(4)}`;
      return [
        yearAgo(first).replace("2023-02-29", "2023-02-28"),
        yearAgo(end).replace("2023-02-29", "2023-03-01"),
      ];
    }
    if (typeof window === "string") return windowDays(window, today, boundary, 1);
    const isWholeMonths = first.endsWith("-01") && end.endsWith("-01");
    const months = Math.round(daysBetween(first, end) / 30.44);
    return [
      isWholeMonths ? addUnits(first, "month", -months) : addDays(first, daysBetween(end, first)),
      first,
    ];
  };
  return [[first, end], earlier()].map(([from = "", until = ""]) => (row) => {
    const time = evaluator.value(table, row, field);
    return time !== null && evaluator.day(time) >= from && evaluator.day(time) < until;
  });
}

function groupKey(evaluator: Evaluator, table: string, rows: Row[], row: Row, group: Group): Item {
  const { field = "", by, bands, n = 1 } = group;
  const item = evaluator.value(table, row, field);
  if (item === null || (!by && !bands)) return item;
  if (isNumber(item)) {
    if (bands) return new Big(bands.filter((edge) => item.gte(edge)).length);
    const all = rows
      .map((each) => evaluator.value(table, each, field))
      .filter(isNumber)
      .sort(compareItems);
    if (by === "equal_width") {
      const [low = item, high = item] = [all[0], all.at(-1)];
      const band = divide(item.minus(low).times(n), high.minus(low))?.round(0, 0).toNumber() ?? 0;
      return new Big(Math.min(n, band + 1));
    }
    // Deal the places out to the bands like cards, and then sort them.
    const dealt = all.map((_, place) => (place % n) + 1).sort((a, b) => a - b);
    return new Big(dealt[all.findIndex((other) => other.eq(item))] ?? 0);
  }
  const wall = new Date(item instanceof Date ? wallTime(+item, evaluator.zone) : item);
  if (by === "hour") return new Date(Number(item) - (+wall % HOUR));
  if (by === "hour_of_day") return new Big(wall.getUTCHours());
  if (by === "day_of_week") return new Big(wall.getUTCDay() || 7);
  if (by === "month_of_year") return new Big(wall.getUTCMonth() + 1);
  return unitStart(evaluator.day(item), by ?? "", evaluator.boundary);
}

function timeGroupOf(plan: Plan) {
  const groups = plan.group_by ?? [];
  const group = groups.find(({ by, n }) => by && !n);
  return { group, name: group?.as ?? "", others: groups.filter((g) => g !== group).map(nameOf) };
}

function missingKeys(plan: Plan, found: Outputs[]) {
  if (!plan.fill) return [];
  const { group, name, others } = timeGroupOf(plan);
  const times = found.flatMap((keys) => keys[name] ?? []).sort(compareItems);
  const next = (time: Item): Item => {
    if (isNumber(time)) return time.plus(1);
    return time instanceof Date ? new Date(+time + HOUR) : addUnits(`${time}`, group?.by ?? "", 1);
  };
  const missing: Outputs[] = [];
  const series = unique(found, others);
  for (
    let time = times[0] ?? null;
    time && compareItems(time, times.at(-1) ?? time) <= 0;
    time = next(time)
  ) {
    const wanted = series.map((keys) => ({ ...keys, [name]: time }));
    missing.push(
      ...wanted.filter((keys) => !found.some((each) => same(each, keys, [name, ...others]))),
    );
    if (missing.length > 200) throw new RangeError("Too many buckets for the interpreter");
  }
  return missing;
}

function calculate(plan: Plan, calculation: Calculation, row: Outputs, all: Outputs[]): Item {
  const { fn, of, n = 1, per = [], dir } = calculation;
  const [a, b] = of.map((name) => row[name]);
  const valuesOf = (rows: Outputs[]) => rows.map((each) => each[of[0] ?? ""]).filter(isNumber);
  if (of.length === 2) {
    if (!isNumber(a) || !isNumber(b)) return null;
    if (fn === "add" || fn === "difference") return fn === "add" ? a.plus(b) : a.minus(b);
    return divide(a.times(fn === "percent" ? 100 : 1), b);
  }
  if (fn === "share" || fn === "rank") {
    const peers = valuesOf(all.filter((other) => same(row, other, per)));
    if (fn === "share" || !isNumber(a)) return divide(a, sum(peers).round(30));
    const ahead = peers.filter(
      (peer) => peer.round(12).cmp(a.round(12)) === (dir === "asc" ? -1 : 1),
    );
    return new Big(ahead.length + 1);
  }
  const { name, others } = timeGroupOf(plan);
  const time = row[name] ?? null;
  if (time === null) return null;
  const soFar = all
    .filter(
      (other) => same(row, other, others) && other[name] && compareItems(other[name], time) <= 0,
    )
    .sort((x, y) => compareItems(x[name] ?? null, y[name] ?? null));
  if (fn === "running_total") return valuesOf(soFar).length > 0 ? sum(valuesOf(soFar)) : null;
  const recent = valuesOf(soFar.slice(-n));
  if (fn === "moving_average") return divide(sum(recent), new Big(recent.length));
  const [previous] = valuesOf(soFar.slice(-2, -1));
  const change = previous && isNumber(a) ? a.minus(previous) : null;
  return fn === "change" ? change : divide(change?.times(100), previous);
}

function labelled(plan: Plan, name: string, item: Item): Item {
  const bands = plan.group_by?.find(({ as }) => as === name)?.bands;
  if (!bands || !isNumber(item)) return item;
  const [low, high] = [bands[item.toNumber() - 1], bands[item.toNumber()]];
  if (low === undefined) return `<${high}`;
  return high === undefined ? `>=${low}` : `${low}..${high}`;
}
