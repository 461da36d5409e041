import type { Engine } from "../../shared/contract/lock.ts";
import type { Filter, Group, Measure, Plan } from "../../shared/plan/schema.ts";
import { allows } from "../plan/oracle/columns.ts";
import { DERIVED } from "../plan/oracle/derived.ts";
import { childrenOf } from "../plan/oracle/evaluate.ts";
import type { Random } from "../plan/oracle/random.ts";
import { type Boundary, columnsOn, randomCell } from "../plan/oracle/world.ts";

/* Random questions, each both as a plan and as a SELECT, and random field rules to ask them under. */

const TABLES = ["accounts", "orders", "parts"];
const USES = [
  ...["GROUP", "GROUP", "MEASURE ACKNOWLEDGED", "MEASURE ACKNOWLEDGED", "SELECT", "SELECT"],
  ...["FILTER", "SELECT, FILTER", "SELECT, SORT", "GROUP, MEASURE", "GROUP, FILTER, SORT"],
];
const RELATIONS = { eq: "=", neq: "<>", lt: "<", lte: "<=", gt: ">", gte: ">=" };
const CYCLES = { day_of_week: "isodow", month_of_year: "month", hour_of_day: "hour" };
const SPREADS = { stddev: "stddev", variance: "variance", variance_pop: "var_pop" };

type Field = ReturnType<typeof columnsOn>[number] & { name: string; sql: string };
type Twin<Part> = [part: Part, sql: string];

const isNumber = ({ kind }: Field) => kind === "integer" || kind === "decimal" || kind === "float";
const isTime = ({ kind }: Field) => kind === "date" || kind === "timestamp";
const keysOf = <Key extends string>(map: Record<Key, string>) => Object.keys(map) as Key[];

export function randomRules(random: Random, engine: Engine) {
  const { pick, chance } = random;
  const listsValues = chance(0.4);
  function rulesOf(table: string) {
    const withheld: string[] = [];
    const rules = columnsOn(engine, table, "plan").flatMap(({ column, kind, native }) => {
      if (native.codes || DERIVED[table]?.[column]) return [];
      if (/id$|packed/.test(column)) return [];
      if (listsValues && (kind === "text" || kind === "enum")) {
        const values = [1, 2, 3].map(() => `'${randomCell(random, kind, column)}'`);
        return `FIELD ${column} VALUES (${[...new Set(values)].join(", ")})`;
      }
      if (chance(0.7)) return [];
      if (chance(0.7)) return `FIELD ${column} ONLY ${pick(USES)}`;
      withheld.push(column);
      return chance(0.5) ? [] : `FIELD ${column} ONLY ${pick(["SELECT, FILTER, GROUP", ...USES])}`;
    });
    return withheld.length > 0 ? [...rules, `MODEL WITHHELD ${withheld.join(", ")}`] : rules;
  }
  return Object.fromEntries(TABLES.map((table) => [table, rulesOf(table)]));
}

export function generateTwins(random: Random, engine: Engine, boundary: Boundary) {
  const { pick, chance, some } = random;
  const one = <Part>(...options: (() => Twin<Part>)[]) => pick(options)();
  const fieldsOf = (table: string, alias: string, path = ""): Field[] =>
    columnsOn(engine, table, "plan").map((each) => ({
      ...each,
      ...{ name: path + each.column, sql: `${alias}.${each.column}` },
    }));
  const table = pick(TABLES);
  const isJoined = table !== "accounts" && chance(0.4);
  const fields = [
    ...fieldsOf(table, "t"),
    ...(isJoined ? fieldsOf("accounts", "p", "account.") : []),
  ];
  const able = (use: Parameters<typeof allows>[1], among = fields) =>
    pick(among.filter(({ native }) => allows(native, use)));

  function comparison(among: Field[]): Twin<Extract<Filter, { op: string }>> {
    const chosen = able("equality", among);
    const { name: field, sql, kind, column, native } = chosen;
    const literal = () => `${randomCell(random, isTime(chosen) ? "date" : kind, column)}`;
    const [value, other] = isTime(chosen) ? ["2024-03-10", "2024-11-03"] : [literal(), literal()];
    if (chance(0.15)) return [{ field, op: "is_null" }, `${sql} is null`];
    if (chance(0.1)) return [{ field, op: "not_null" }, `${sql} is not null`];
    // Only these two read a day beside a timestamp alike in both forms.
    const relations = kind === "timestamp" ? (["lt", "gte"] as const) : keysOf(RELATIONS);
    if (kind !== "timestamp" && (chance(0.2) || !allows(native, "order"))) {
      const op = pick(["in", "not_in"] as const);
      return [
        { field, op, value: [value, other] },
        `${sql} ${op.replace("_", " ")} ('${value}', '${other}')`,
      ];
    }
    if (kind === "text" && chance(0.3))
      return [{ field, op: "contains", value: "sh" }, `${sql} ilike '%sh%'`];
    const op = pick(relations);
    return [{ field, op, value }, `${sql} ${RELATIONS[op]} '${value}'`];
  }

  function filter(): Twin<Filter> {
    const children = childrenOf(table).filter((child) => TABLES.includes(child.table));
    if (chance(0.15)) {
      const [[a, first], [b, second]] = [comparison(fields), comparison(fields)];
      return [{ any: [a, b] }, `(${first} or ${second})`];
    }
    if (children.length === 0 || chance(0.5)) return comparison(fields);
    const child = pick(children);
    const [where, test] = comparison(fieldsOf(child.table, "c"));
    const exists = `exists (select 1 from ${child.table} c where c.account_id = t.id and ${test})`;
    return chance(0.5)
      ? [{ has: child.name, where: [where] }, exists]
      : [{ has_no: child.name, where: [where] }, `not ${exists}`];
  }

  function group(index: number): Twin<Group> {
    const as = `g${index}`;
    const plain = able("equality");
    const time = pick(fields.filter(isTime));
    const number = pick(fields.filter(isNumber));
    return one<Group>(
      () => [{ as, field: plain.name }, plain.sql],
      () => [{ as, field: plain.name }, plain.sql],
      () => {
        const by = pick([
          "day",
          "month",
          "quarter",
          "year",
          boundary.sundays ? "day" : "week",
        ] as const);
        return [{ as, field: time.name, by }, `date_trunc('${by}', ${time.sql})::date`];
      },
      () => {
        const by = pick(keysOf(CYCLES).slice(0, time.kind === "date" ? 2 : 3));
        return [{ as, field: time.name, by }, `extract(${CYCLES[by]} from ${time.sql})`];
      },
      () => [
        { as, field: number.name, bands: [1, 2.5], labels: ["a", "b", "c"] },
        `case when ${number.sql} < 1 then 'a' when ${number.sql} < 2.5 then 'b' when ${number.sql} >= 2.5 then 'c' end`,
      ],
    );
  }

  function measure(index: number): Twin<Measure> {
    const [where, test] = chance(0.2) ? comparison(fields) : [];
    const kept = test ? ` filter (where ${test})` : "";
    const of = (fn: Measure["fn"], { name }: Field): Measure => ({ fn, field: name });
    const [any, ordered] = [able("equality"), able("extremes")];
    const number = pick(fields.filter(isNumber));
    const [extreme, spread] = [pick(["min", "max"] as const), pick(keysOf(SPREADS))];
    const [part, sql] = one<Measure>(
      () => [{ fn: "count" }, `count(*)${kept}`],
      () => [of("count", any), `count(${any.sql})${kept}`],
      () => [of("count_distinct", any), `count(distinct ${any.sql})${kept}`],
      () => [
        of("null_count", any),
        `count(*) filter (where ${any.sql} is null${test ? ` and ${test}` : ""})`,
      ],
      () => [of("sum", number), `coalesce(sum(${number.sql})${kept}, 0)`],
      () => [of("avg", number), `avg(${number.sql})${kept}`],
      () => [of(spread, number), `${SPREADS[spread]}(${number.sql})${kept}`],
      () => [
        of("median", number),
        `percentile_cont(0.5) within group (order by ${number.sql})${kept}`,
      ],
      () => [of(extreme, ordered), `${extreme}(${ordered.sql})${kept}`],
      () => [of(extreme, ordered), `${extreme}(${ordered.sql})${kept}`],
    );
    return [{ ...part, as: `m${index}`, where: where && [where] }, sql];
  }

  const filters = some(0, 1, filter);
  const shown = chance(0.3) ? [...new Set(some(1, 3, () => pick(fields)))] : [];
  const groups = shown.length > 0 ? [] : some(0, 2, group);
  const measures = shown.length > 0 ? [] : some(groups.length > 0 ? 0 : 1, 2, measure);
  const outputs = [
    ...shown.map(({ name, sql }) => ({ name, sql })),
    ...[...groups, ...measures].map(([{ as = "" }, sql]) => ({ name: as, sql })),
  ];
  const sortable = outputs.filter(({ sql }) =>
    allows(fields.find((field) => field.sql === sql)?.native ?? {}, "order"),
  );
  const sort = sortable.length > 0 && chance(0.4) ? pick(sortable) : undefined;
  const tested = shown.length === 0 && chance(0.2) ? pick(outputs) : undefined;
  const sortedBy = sort && outputs.indexOf(sort);
  const dir = pick(["asc", "desc"] as const);
  const parts = <Part>(twins: Twin<Part>[]) => twins.map(([part]) => part);

  const plan: Plan = {
    ...{ from: `${boundary.name}.${table}`, where: parts(filters) },
    ...{ select: shown.map(({ name }) => name), group_by: parts(groups) },
    ...{ measures: parts(measures), order_by: sort && [{ field: sort.name, dir }] },
    having: tested && [{ field: tested.name, op: "not_null" }],
  };
  const clauses = [
    `select ${outputs.map(({ sql }, index) => `${sql} as v${index}`).join(", ")} from ${table} t`,
    isJoined && "left join accounts p on p.id = t.account_id",
    ...filters.map(([, sql]) => `where ${sql}`),
    groups.length > 0 && `group by ${groups.map((_, index) => index + 1).join(", ")}`,
    tested && `having (${tested.sql}) is not null`,
    sort && `order by v${sortedBy} ${dir} nulls last`,
  ];
  return { plan, sql: clauses.filter(Boolean).join(" "), sortedBy };
}
