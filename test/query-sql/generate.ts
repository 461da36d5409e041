import type { Engine } from "../../shared/contract/lock.ts";
import { allows, type Kind } from "../plan/oracle/columns.ts";
import type { Random } from "../plan/oracle/random.ts";
import { columnsOn, SHAPES, type Shape } from "../plan/oracle/world.ts";
import { type Field, formulas } from "./generate-formulas.ts";
import { withoutJsonValue } from "./generate-json.ts";
import { generateLayers } from "./generate-layers.ts";

/*
 * Random SELECTs over the oracle's world. None depends on how ties are broken, but in its own
 * order, which is by its first column if it has one.
 */

const STARTS = [
  "accounts",
  "orders",
  "orders",
  "items",
  "items",
  "marks",
  "notes",
  "kinds",
  "parts",
  "parts",
];

/** The text that means in plain Postgres what this SELECT means to Ambit at the time `now`. */
export function forPostgres(sql: string, engine: Engine, now: Date) {
  const columns = Object.keys(SHAPES).flatMap((table) => columnsOn(engine, table));
  const instant = `timestamptz '${now.toISOString()}'`;
  return withoutJsonValue(sql)
    .replace(/\ba\d+\.(\w+)\b(?! at time zone)/g, (whole, name) => {
      const { native } = columns.find(({ column }) => column === name) ?? {};
      return native?.means?.(whole, engine) ?? whole;
    })
    .replaceAll("now()", instant)
    .replaceAll("current_date", `(${instant})::date`);
}

export function generateSelect(random: Random, engine: Engine) {
  const { pick, chance, int, some } = random;
  const one = (...options: (() => string)[]) => pick(options)();
  let aliases = 0;

  function table(name: string) {
    const alias = `a${aliases++}`;
    const shape = SHAPES[name] as Shape;
    const fields = columnsOn(engine, name).map((each) => ({
      ...each,
      sql: `${alias}.${each.column}`,
    }));
    return { name, alias, shape, fields };
  }

  /** A table that a relationship joins to this one, in either direction. */
  function neighbour(of: ReturnType<typeof table>) {
    const ways = Object.entries(SHAPES).flatMap(([from, { links }]) =>
      Object.values(links).flatMap(({ on, to }) => [
        ...(from === of.name ? [{ name: to, on, isUp: true }] : []),
        ...(to === of.name && from !== "places" ? [{ name: from, on, isUp: false }] : []),
      ]),
    );
    const { name, on, isUp } = pick(ways);
    const other = table(name);
    const [child, parent] = isUp ? [of, other] : [other, of];
    const pairs = on.map((c, i) => `${child.alias}.${c} = ${parent.alias}.${parent.shape.key[i]}`);
    return { ...other, on: pairs.join(" and ") };
  }

  const expressions = (fields: Field[]) => formulas(random, engine, fields);

  const outputs = (alias: string, kinds: Kind[]): Field[] =>
    kinds.map((kind, n) => ({ sql: `${alias}.v${n}`, column: `v${n}`, kind, native: {} }));

  /** A table that is run for each row of those before it, whose fields are `outer`. */
  function lateral(inner: ReturnType<typeof neighbour>, outer: Field[]) {
    const [own, around] = [
      expressions([...inner.fields, ...inner.fields, ...outer.slice(-9)]),
      expressions(outer),
    ];
    const alias = `l${aliases++}`;
    const source = `from ${inner.name} ${inner.alias} where ${inner.on}${chance(0.5) ? ` and ${own.condition(1)}` : ""}`;
    const key = inner.shape.key.map((name) => `${inner.alias}.${name}`);
    const pair = (make: typeof own) => [make.integer(1), make.text(1)];
    const body = one(
      () =>
        `select ${named(pair(own))} ${source} order by ${own.integer(0)} + 0 desc, ${key} limit ${int(1, 3)}`,
      () => `select ${named(pair(own))} ${source} order by ${key} limit 1 offset ${int(0, 1)}`,
      () => `select ${named(pair(own))} ${source}`,
      () =>
        `select ${named(["count(*)", `max(${inner.alias}.${inner.shape.key[0]})::text`])} ${source}`,
      () => `select ${named(pair(around))}`,
      () => `values (${pair(around)}), (${pair(around)})`,
    );
    const fields = outputs(alias, ["integer", "text"]);
    const on = chance(0.3) ? expressions(fields).condition(0) : "true";
    return {
      sql: ` ${pick(["join", "left join"])} lateral (${body}) ${alias}(v0, v1) on ${on}`,
      fields,
    };
  }

  /** Up or down the folders, with a depth, a path, a running total and the start's key. */
  function recursion() {
    const [top, next] = [table("folders"), table("folders")];
    const [a, b] = [top.alias, next.alias];
    const [first, each] = [expressions(top.fields), expressions(next.fields)];
    const columns = [
      [`${a}.id`, `${b}.id`],
      [`${a}.parent_id`, `${b}.parent_id`],
      [`${a}.amount`, `${b}.amount`],
      pick([
        ["0", "t.v3 + 1"],
        [`${a}.id`, "t.v3"],
        [`${first.small()}`, `t.v3 * 2 + ${each.small()}`],
      ]),
      pick([
        [`${a}.name`, `${b}.name`],
        [`${first.text(1)}::text`, `concat(t.v4, '/', ${each.text(1)})`],
      ]),
      pick([
        [`${a}.tier`, `${b}.tier`],
        [`${a}.due`, `coalesce(${b}.due, t.v5)`],
        [`${a}.amount::numeric`, `t.v5 + ${each.decimal(1)}`],
      ]),
    ];
    const start = one(
      () => `${a}.id = ${int(1, 30)}`,
      () => `${a}.id % 7 = ${int(0, 6)}`,
      () => first.condition(1),
    );
    const on = pick([`${b}.parent_id = t.v0`, `${b}.id = t.v1`]);
    const owner = chance(0.3)
      ? ` ${pick(["join", "left join"])} accounts c on c.id = ${b}.account_id`
      : "";
    const fields = outputs("t", ["integer", "integer", "decimal", "integer", "text"]);
    const goesOn = chance(0.4)
      ? ` where ${expressions([...next.fields, ...fields]).condition(1)}`
      : "";
    const reader = expressions(fields);
    const read = one(
      () => "select * from t",
      () => `select v0, v5 from t where ${reader.condition(1)}`,
      () => `select count(*), ${reader.aggregate()} from t`,
      () => "select sum(v2), v3 from t group by 2",
      () => "select id, name from folders where id in (select v0 from t)",
      ...reader.onPostgres(() => "select array_to_string(array[v0] || v3, '/') from t"),
    );
    return `with recursive t as (select ${named(columns.map(([own = ""]) => own))} from folders ${a} where ${start} ${pick(["union", "union all"])} select ${columns.map(([, own]) => own).join(", ")} from folders ${b} join t on ${on}${owner}${goesOn}) ${read}`;
  }

  function rows(joinCounts: number[]) {
    const tables = [table(pick(STARTS))];
    let from = tables.map(({ name, alias }) => `${name} ${alias}`).join();
    for (let joins = pick(joinCounts); joins > 0; joins--) {
      const next = neighbour(pick(tables));
      const own = expressions(next.fields);
      const kinds = ["join", "join", "left join", "left join", "right join"];
      const kind = one(...kinds.map((each) => () => each), ...own.onPostgres(() => "full join"));
      const narrowed = () => `${next.on} and ${own.condition(1)}`;
      const on = one(
        ...[1, 2, 3, 4].map(() => () => next.on),
        narrowed,
        () => `(${narrowed()}) or (${narrowed()})`,
      );
      from += ` ${kind} ${next.name} ${next.alias} on ${on}`;
      tables.push(next);
    }
    const stored: Field[] = tables.flatMap((each) => each.fields);
    for (let laterals = pick([0, 0, 0, 0, 0, 0, 1, 1, 2]); laterals > 0; laterals--) {
      const added = lateral(neighbour(pick(tables)), [...stored]);
      from += added.sql;
      stored.push(...added.fields);
    }
    const expansion = () => expressions(stored).expansion(`e${aliases++}`);
    const expanded = chance(0.4) ? expansion() : undefined;
    if (expanded) {
      const on = chance(0.5) ? "true" : expressions(expanded.fields).condition(0);
      from += ` ${pick(["join", "left join"])} lateral ${expanded.sql} on ${on}`;
    }
    const make = expressions([...stored, ...(expanded?.fields ?? [])]);
    const ofElements = () => {
      const { sql, fields = [] } = expansion() ?? {};
      const own = expressions(fields);
      if (!sql) return make.condition(1);
      const rows = `from ${sql} where ${own.condition(0)}`;
      return pick([
        `${pick(["exists", "not exists"])} (select 1 ${rows})`,
        `${make.integer(0)} in (select ${own.integer(0)} ${rows})`,
        `${make.integer(0)} < (select count(*) ${rows})`,
      ]);
    };
    const correlated = (select: (inner: typeof make) => string) => {
      const inner = neighbour(pick(tables));
      const own = expressions(inner.fields);
      return `(select ${select(own)} from ${inner.name} ${inner.alias} where ${inner.on}${chance(0.5) ? ` and ${own.condition(0)}` : ""})`;
    };
    const filter = () =>
      one(
        () => make.condition(2),
        () => make.condition(1),
        () => {
          const own = pick(tables.filter(({ name }) => name !== "places"));
          const { sql, column } = pick(
            own.fields.filter(({ native }) => allows(native, "equality")),
          );
          const { alias, fields } = table(own.name);
          const test = expressions(fields).condition(0);
          return `${sql} in (select ${alias}.${column} from ${own.name} ${alias} where ${test})`;
        },
        ofElements,
        () => `${pick(["exists", "not exists"])} ${correlated(() => "1")}`,
        () =>
          `${make.integer(0)} ${pick(["in", "not in"])} (select quantity from orders where id < ${int(1, 9)})`,
        () =>
          `(${make.integer(0)} ${pick(["<", "<=", ">", ">="])} ${pick(["any", "all"])} (select quantity from orders where id < ${int(1, 9)})) is ${pick(["true", "false", "null"])}`,
        () => `(${make.integer(0)}, ${make.integer(0)}) in (select quantity, kind_id from orders)`,
        () => `${make.number(0)} < ${correlated((inner) => `max(${inner.number(0)})`)}`,
      );
    const where = chance(0.6) ? ` where ${filter()}` : "";
    return { make, correlated, clauses: `from ${from}${where}` };
  }

  const named = (values: string[]) => values.map((sql, index) => `${sql} as v${index}`).join(", ");
  const direction = () => pick(["", " desc"]) + pick(["", "", " nulls first", " nulls last"]);
  const tail = () =>
    chance(0.5) ? ` order by 1${direction()}${chance(0.5) ? ` limit ${int(0, 6)}` : ""}` : "";
  if (chance(0.25)) return generateLayers(random, engine, () => rows([0, 0, 0, 1])) + tail();
  const { make, correlated, clauses } = rows([0, 0, 1, 1, 2]);
  const perKey = () =>
    `select ${named([make.integer(1), `max(${make.decimal(1)})`, "count(*)"])} ${clauses} group by 1`;
  const select = one(
    () =>
      `select ${chance(0.3) ? "distinct " : ""}${named([make.number(2), ...some(0, 2, () => make.value(2))])} ${clauses}`,
    () => `select ${named([make.integer(0), correlated((inner) => inner.aggregate())])} ${clauses}`,
    () => `select ${named(some(1, 3, make.aggregate))} ${clauses}`,
    () => `select ${chance(0.3) ? "distinct " : ""}${named([make.sortable(1)])} ${clauses}`,
    () => {
      const values = `select ${named([make.sortable(0), make.value(0)])} ${clauses}`;
      return one(
        () => `select v0, dense_rank() over (order by v0${direction()}) from (${values}) w`,
        () =>
          `select v0, lag(v0) over (order by v0), count(*) over (partition by v0) from (${values}) w`,
        () =>
          `with w as (${values}) select v0, v1 in (select v1 from w x where x.v0 < w.v0) from w`,
      );
    },
    () =>
      `select ${named(["count(*)", make.value(1), make.aggregate()])} ${clauses} group by 2${chance(0.3) ? " having count(*) > 1" : ""}`,
    () =>
      `with w as (${perKey()}) select v0, ${pick(["rank()", "dense_rank()", "sum(v2)", "avg(v1)", "cume_dist()", "percent_rank()"])} over (${chance(0.4) ? "partition by v2 " : ""}order by v1${direction()}), v2 / sum(v2) over () from w`,
    () =>
      `select v0, ${pick(["lag(v1)", "lead(v1, 2, 0)", "row_number()", "ntile(3)", "sum(v2)", "first_value(v1)", "last_value(v1)"])} over (order by v0${direction()} rows between 1 preceding and current row) from (${perKey()}) w`,
    () =>
      `select k.id, w.v1, w.v2 from kinds k ${pick(["join", "left join"])} (${perKey()}) w on w.v0 = k.weight`,
    () =>
      `select v0, w.v2, n from (${perKey()}) w ${pick(["left", "right", "full"])} join (select weight as v0, count(*) as n from kinds group by 1) k using (v0)`,
    () =>
      `select * from (select distinct on (v2) v2, v0 from (${perKey()}) w order by v2, v0${direction()}) d`,
    () =>
      `select ${make.number(1)} ${clauses} ${pick(["union", "union all", "except", "intersect"])} select quantity from orders`,
    () => {
      const shown = named([make.number(1), make.value(1)]);
      const side = () => `select * from (select ${shown}, ${make.small()} as n ${clauses}) w`;
      return `select v0, v1 from (${side()} ${pick(["union", "except", "intersect"])} ${side()}) u`;
    },
    () => {
      const shown = named([make.integer(1), make.value(1), make.decimal(1), make.text(1)]);
      const rows = one(
        () => `select ${shown} ${clauses}`,
        () => `select distinct ${shown} ${clauses}`,
        () => `select ${shown} ${clauses} group by 1, 2, 3, 4`,
        () => `select ${shown} ${clauses} union all select ${shown} ${clauses}`,
      );
      const outside = expressions(
        Object.entries({ v0: "integer", v2: "decimal", v3: "text" } as const).map(
          ([column, kind]) => ({ sql: `w.${column}`, column, kind, native: {} }),
        ),
      );
      const read = chance(0.5) ? "v0, v1" : `count(v1), ${outside.aggregate()}`;
      return `select ${read} from (${rows}) w where ${outside.condition(1)}`;
    },
    recursion,
    () => {
      const sets = pick([
        "rollup (v0, v1)",
        "cube (v0, v1)",
        "v1, rollup (v0)",
        "grouping sets ((), v1, v0)",
      ]);
      const shown = named([make.value(1), make.value(0), make.integer(1), make.decimal(1)]);
      const measure = expressions(
        outputs("w", ["text", "text", "integer", "decimal"]).slice(2),
      ).aggregate();
      return `select grouping(v0, v1), v0, v1, ${measure} from (select ${shown} ${clauses}) w group by ${sets}`;
    },
    () => {
      const fixed = expressions([]);
      const rows = some(1, 4, () => `(${fixed.integer(1)}, ${fixed.text(1)})`).join(", ");
      return chance(0.2)
        ? `select ${named([fixed.number(2), fixed.value(2)])}`
        : `select v.n, v.word, w.v2 from (values ${rows}) v(n, word) left join (${perKey()}) w on w.v0 = v.n`;
    },
    ...make.onPostgres(() =>
      chance(0.5)
        ? `select s.n, w.v2 from generate_series(-1, ${int(0, 6)}) s(n) left join (${perKey()}) w on w.v0 = s.n`
        : `select s.t, (select count(*) from orders where placed < s.t) from generate_series(date ${make.day()}, date '2024-11-05', interval '${pick(["1 month", "5 days"])}') s(t)`,
    ),
  );
  return select + tail();
}
