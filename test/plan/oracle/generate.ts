import type {
  Calculation,
  Comparison,
  Derivation,
  Filter,
  Group,
  Measure,
  Plan,
  RowFilter,
} from "../../../shared/plan/schema.ts";
import { allows, type Kind, type Native, type Server, TIERS } from "./columns.ts";
import { childrenOf, shapeOf } from "./evaluate.ts";
import type { Random } from "./random.ts";
import { addDays } from "./time.ts";
import { type Boundary, columnsOn, randomCell } from "./world.ts";

/* Random plans that are all valid. */

interface Field {
  name: string;
  kind: Kind;
  /** The column whose values it has. */
  column?: string;
  native?: Native;
  /** It holds a rounded quotient, so whether it equals another or is zero is a matter of chance. */
  rounded?: boolean;
}

const STARTS = [
  "orders",
  "orders",
  "orders",
  "accounts",
  "accounts",
  "items",
  "marks",
  "notes",
  "replies",
  "kinds",
  "parts",
  "parts",
  "parts",
];
const ZONES = ["UTC", "America/New_York", "Europe/Berlin", "Australia/Sydney", "Asia/Kathmandu"];
const UNITS = ["week", "month", "quarter", "year", "fiscal_quarter", "fiscal_year"] as const;
const RELATIONS = ["eq", "neq", "lt", "lte", "gt", "gte"] as const;
const NUMERIC_MEASURES = [
  "sum",
  "sum",
  "avg",
  "median",
  "percentile",
  "stddev",
  "variance",
  "stddev_pop",
  "variance_pop",
] as const;

const isNumber = ({ kind }: Field) => kind === "integer" || kind === "decimal" || kind === "float";
const isTime = ({ kind }: Field) => kind === "date" || kind === "timestamp";
const isText = ({ kind }: Field) => kind === "text";
const isKey = ({ name }: Field) => /facts\.[^:]+$/.test(name);
const isTier = ({ native }: Field) => native?.values === TIERS;
const can = (use: Parameters<typeof allows>[1]) => (field: Field) =>
  allows(field.native ?? {}, use);

const KEYS: Field[] = [
  { name: "facts.word", kind: "text" },
  { name: "facts.list.0", kind: "text" },
  { name: "facts.price::number", kind: "decimal" },
  { name: "facts.at::timestamp", kind: "timestamp" },
];

function fieldsOn(server: Server, table: string, links = 3): Field[] {
  const own = columnsOn(server, table, "plan").map((each) => ({ ...each, name: each.column }));
  const reached = Object.entries(links > 0 ? shapeOf(table).links : {}).flatMap(([link, { to }]) =>
    fieldsOn(server, to, links - 1).map((field) => ({ ...field, name: `${link}.${field.name}` })),
  );
  const keys = own.some(({ column }) => column === "facts") ? KEYS : [];
  return [...own, ...keys, ...reached];
}

export function randomPlan(random: Random, boundary: Boundary, server: Server): Plan {
  const { chance, pick, some, int } = random;
  const fieldsOf = (table: string, links?: number) => fieldsOn(server, table, links);
  const table = pick(STARTS);
  const fields = fieldsOf(table);
  /** Near fields are likelier, since far ones are mostly NULL. */
  const pickField = (among: Field[], fits: (field: Field) => boolean = () => true) => {
    const fitting = among.filter(fits);
    const near = fitting.filter(({ name }) => !name.includes("."));
    return fitting.length === 0 ? undefined : pick(near.length > 0 && chance(0.6) ? near : fitting);
  };
  const anyField = (among: Field[], use: Parameters<typeof can>[0] = "equality") =>
    pickField(among, can(use)) as Field;
  const day = () => `${randomCell(random, "date", "")}`;
  const pair = () => [day(), day()].sort();
  const window = () =>
    pick([
      pick(["today", "yesterday"]),
      `${pick(["this", "previous"])}_${pick(UNITS)}`,
      `${pick(["last", "next"])}_${int(1, 9)}_${pick(["days", "weeks", "months"])}`,
    ]);

  function literal({ kind, column = "", native }: Field): string | number {
    if (native?.also && chance(0.3)) return pick(native.also);
    if (kind === "date") return pick([day(), day(), "today", "now", `${int(1, 3)} days ago`]);
    const cell = randomCell(random, kind, column);
    return kind === "timestamp"
      ? pick([day(), new Date(cell).toISOString(), "now", "today"])
      : cell;
  }

  function comparison(among: Field[], isOfRows = true): Comparison {
    const chosen = pickField(among) as Field;
    const { name: field, kind, column } = chosen;
    if (column === "facts" && chance(0.8)) {
      return chance(0.4)
        ? { field: `${field}.list`, op: "includes", value: pick(["ash", ["elm", "ash"]]) }
        : { field: `${field}.${pick(["n", "v"])}`, op: pick(RELATIONS), value: int(0, 4) };
    }
    if (/^(labels|sizes|levels)$/.test(`${column}`) && chance(0.8)) {
      const values =
        { labels: ["ash", "elm"], sizes: [3, -1, 1], levels: TIERS }[`${column}`] ?? [];
      return { field, op: "includes", value: some(1, 2, () => pick<string | number>(values)) };
    }
    if (chance(0.12) || !can("equality")(chosen))
      return { field, op: pick(["is_null", "not_null"]) };
    if (chance(0.15) || !can("order")(chosen))
      return { field, op: pick(["in", "not_in"]), value: some(1, 4, () => literal(chosen)) };
    if (chance(0.1))
      return {
        field,
        op: "between",
        value: isTime(chosen) ? pair() : [literal(chosen), literal(chosen)],
      };
    if (kind === "text" && isOfRows && chance(0.3)) {
      const value = pick([
        "ASH",
        "ahs",
        "dásh",
        "ashne",
        "brich",
        "cedr",
        "elmm",
        "em",
        "birches",
        "ced",
      ]);
      return { field, op: "resembles", value };
    }
    if ((kind === "text" || column === "address" || column === "code") && chance(0.4)) {
      return {
        field,
        op: pick(["contains", "starts_with", "ends_with"]),
        value: pick(["ASH", "e", "h", "%", "_sh", "", ".0.2"]),
      };
    }
    if (isTime(chosen) && chance(0.4)) {
      const toDate = `${pick(["day", "week", "month", "year"])}_to_date`;
      const hours = kind === "timestamp" ? `last_${int(1, 30)}_hours` : toDate;
      return { field, op: "within", value: pick([window(), window(), toDate, hours]) };
    }
    const isExact = (each: Field) => isNumber(each) && each.kind !== "float" && !each.rounded;
    const isAlike = (other: Field) =>
      [isExact, isTime, isText, isTier].some((is) => is(other) && is(chosen));
    const text = isTier(chosen) && chance(0.1) && pickField(among, isText);
    if (text) return { field, op: pick(["eq", "neq"]), value_of: text.name };
    // Two keys would be ordered as numbers.
    const hasOther = !isKey(chosen) && chance(isTier(chosen) ? 0.5 : 0.15);
    const other = hasOther ? pickField(among, isAlike) : undefined;
    return {
      field,
      op: pick(RELATIONS),
      ...(other ? { value_of: other.name } : { value: literal(chosen) }),
    };
  }

  const rowFilter = (among: Field[], isOfRows = true): RowFilter =>
    chance(0.25)
      ? { any: some(1, 3, () => comparison(among, isOfRows)) }
      : comparison(among, isOfRows);

  function filter(of: string, among: Field[]): Filter {
    const children = childrenOf(of);
    if (children.length === 0 || chance(0.75)) return rowFilter(among);
    const child = pick(children);
    const where = chance(0.6) ? [rowFilter(fieldsOf(child.table, 1))] : undefined;
    return chance(0.5) ? { has: child.name, where } : { has_no: child.name, where };
  }

  function derivation(index: number): Derivation {
    const as = `d${index}`;
    const [from, to] = [pickField(fields, isTime), pickField(fields, isTime)];
    if (from && to && chance(0.4)) {
      fields.push({ name: as, kind: "decimal", rounded: true });
      const fn = pick(["days_between", "hours_between", "minutes_between"] as const);
      return { as, fn, of: [from.name, chance(0.3) ? "now" : to.name] };
    }
    const float = chance(0.3) && pickField(fields, ({ column }) => column === "score");
    if (float) {
      fields.push({ name: as, kind: "float" });
      return { as, fn: pick(["add", "multiply"]), of: [float.name, pick([float.name, 3])] };
    }
    const isSmall = (field: Field) =>
      isNumber(field) && !field.rounded && !/serial|score|^d\d/.test(field.name);
    const [a, b] = [pickField(fields, isSmall) as Field, pickField(fields, isSmall) as Field];
    const fn = pick(["add", "subtract", "multiply", "divide"] as const);
    fields.push({ name: as, kind: "decimal", rounded: fn === "divide" });
    return { as, fn, of: [a.name, chance(0.4) ? pick([0, 3, -2, 0.5]) : b.name] };
  }

  const outputs: Field[] = [];
  let timeField: Field | undefined;

  function group(index: number): Group {
    const as = `g${index}`;
    const chosen = (chance(0.4) && pickField(fields, isTime)) || anyField(fields);
    const field = chosen.name;
    if (isTime(chosen) && !timeField && chance(0.85)) {
      const hours = chosen.kind === "timestamp" ? (["hour", "hour_of_day"] as const) : [];
      const by = pick(["day", "day_of_week", "month_of_year", ...UNITS, ...hours] as const);
      timeField = {
        name: as,
        kind: by.includes("_of_") ? "integer" : by === "hour" ? "timestamp" : "date",
      };
      outputs.push(timeField);
      return { as, field, by };
    }
    if (isNumber(chosen) && chance(0.25))
      return { as, field, bands: pick([[1], [0, 2.5, 10], [-1, 3]]) };
    if (isNumber(chosen) && !chosen.rounded && chance(0.3)) {
      outputs.push({ name: as, kind: "integer" });
      return { as, field, by: pick(["quantile", "equal_width"]), n: int(1, 6) };
    }
    outputs.push({ ...chosen, name: as });
    return { as, field };
  }

  function measure(index: number, overOnly: boolean, suffixes: string[]): Measure {
    const as = `m${index}`;
    const children = childrenOf(table);
    const child = children.length > 0 && (overOnly || chance(0.3)) ? pick(children) : undefined;
    const among = child ? fieldsOf(child.table, 1) : fields;
    const where = chance(0.25) ? [filter(child?.table ?? table, among)] : undefined;
    const numeric = pickField(among, isNumber) as Field;
    const [fn, field] = pick<[Measure["fn"], Field?]>([
      ["count"],
      [
        pick(["count", "count_distinct", "null_count", "completion_rate"] as const),
        anyField(among),
      ],
      [pick(["min", "max"] as const), suffixes.length > 1 ? numeric : anyField(among, "extremes")],
      [pick(NUMERIC_MEASURES), numeric],
      [pick(NUMERIC_MEASURES), numeric],
    ]);
    const isCount = /count|rate/.test(`${fn}`);
    const isExact =
      /^(count.*|null_count|sum|min|max)$/.test(`${fn}`) && (isCount || !field?.rounded);
    const kind = isCount ? "decimal" : (field?.kind ?? "integer");
    // The last bits of a float's quotient depend on the order of the rows, so nothing is built on one.
    const usable = kind !== "float" ? suffixes : isExact ? suffixes.slice(0, 3) : [];
    for (const suffix of usable) {
      const rounded = !isExact || suffix === "_percent_change";
      const own = kind === "integer" || isCount ? { kind: "decimal" as const } : { ...field, kind };
      outputs.push({ ...own, name: as + suffix, rounded });
    }
    const p = fn === "percentile" ? pick([0, 0.1, 0.25, 0.9, 1]) : undefined;
    const name = field && isKey(field) && !isCount ? `${field.name}::text` : field?.name;
    return { as, fn, field: name, over: child?.name, where, p };
  }

  function calculation(index: number, groups: string[]): Calculation[] {
    const as = `k${index}`;
    const fits = (field: Field) => isNumber(field) && field.kind !== "float";
    const [a, b] = [pickField(outputs, fits), pickField(outputs, (f) => fits(f) && !f.rounded)];
    if (!a || !b) return [];
    const per = groups.length > 0 && chance(0.5) ? [pick(groups)] : undefined;
    const inTime: Calculation[] = [
      { as, fn: pick(["running_total", "change"] as const), of: [a.name] },
      { as, fn: "percent_change", of: [b.name] },
      { as, fn: "moving_average", of: [a.name], n: int(1, 4) },
    ];
    const chosen = pick<Calculation>([
      { as, fn: pick(["ratio", "percent", "difference", "add"] as const), of: [a.name, b.name] },
      { as, fn: "share", of: [b.name], per },
      { as, fn: "rank", of: [a.name], per, dir: pick([undefined, "asc", "desc"] as const) },
      ...(timeField ? inTime : []),
    ]);
    outputs.push({ name: as, kind: "decimal", rounded: true });
    return [chosen];
  }

  const plan: Plan = { from: `${boundary.name}.${table}` };
  if (chance(0.4)) plan.time_zone = pick(ZONES);
  if (chance(0.3)) plan.derive = some(1, 2, derivation);
  if (chance(0.55)) plan.where = some(1, 2, () => filter(table, fields));
  if (chance(0.3)) {
    outputs.push(...new Set(some(1, 4, () => anyField(fields))));
    plan.select = outputs.map(({ name }) => name);
    if (childrenOf(table).length > 0 && chance(0.5))
      plan.measures = some(1, 3, (i) => measure(i, true, [""]));
  } else {
    if (chance(0.8)) plan.group_by = some(1, 2, group);
    const compared = chance(0.15) ? pickField(fields, isTime) : undefined;
    if (compared) {
      const first = day();
      const to = pick(["preceding_period", "same_period_last_year", pair()]);
      plan.compare = {
        field: compared.name,
        window: pick([window(), pair(), [first, addDays(first, 2)]]),
        to,
      };
    }
    const suffixes = compared ? ["", "_before", "_change", "_percent_change"] : [""];
    if (compared || !plan.group_by || chance(0.9))
      plan.measures = some(1, 3, (i) => measure(i, false, suffixes));
    if (timeField && chance(0.4)) plan.fill = true;
  }
  const groups = (plan.group_by ?? []).map(({ as }) => `${as}`);
  if (chance(0.4)) plan.calculate = some(1, 2, (index) => calculation(index, groups)).flat();
  if (outputs.length > 0 && chance(0.2)) plan.having = [rowFilter(outputs, false)];
  const named = plan.select ? [...outputs, ...outputs, anyField(fields)] : outputs;
  const sortable = named.filter(can("order"));
  if (sortable.length > 0 && chance(0.5)) {
    plan.order_by = some(1, 2, () => ({
      field: pick(sortable).name,
      dir: pick(["asc", "desc"] as const),
    }));
  }
  if (chance(0.3)) plan.limit = int(1, 8);
  return plan;
}
