import type { Random } from "../plan/oracle/random.ts";
import { type Kind, SHAPES, type Shape, TIERS, WORDS } from "../plan/oracle/world.ts";

/* Random SELECTs over the oracle's world. None depends on how ties are broken, but in its own order. */

interface Field {
  sql: string;
  kind: Kind;
}

const STARTS = ["accounts", "orders", "orders", "items", "notes", "kinds"];
const RELATIONS = ["=", "<>", "<", "<=", ">", ">="];

export function generateSelect(random: Random) {
  const { pick, chance, int, some } = random;
  const one = (...options: (() => string)[]) => pick(options)();
  let aliases = 0;

  function table(name: string) {
    const alias = `a${aliases++}`;
    const shape = SHAPES[name] as Shape;
    const fields = Object.entries(shape.columns)
      .filter(([column]) => column !== "packed")
      .map(([column, kind]) => ({ sql: `${alias}.${column}`, kind }));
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

  function expressions(fields: Field[]) {
    const field = (kind: Kind, otherwise: () => string) => {
      const fitting = fields.filter((each) => each.kind === kind);
      return fitting.length > 0 && chance(0.85) ? pick(fitting).sql : otherwise();
    };
    const nested =
      (leaf: () => string, options: (depth: number) => (() => string)[]) =>
      (depth: number): string =>
        depth <= 0 || chance(0.35) ? leaf() : one(...options(depth - 1));
    const day = () => `'2024-${pick(["01-01", "03-01", "03-10", "03-31", "10-27"])}'`;
    const choice = (make: (depth: number) => string, d: number) => [
      () => `case when ${condition(d)} then ${make(d)}${chance(0.7) ? ` else ${make(d)}` : ""} end`,
      () => `${pick(["coalesce", "nullif", "greatest", "least"])}(${make(d)}, ${make(d)})`,
    ];

    const integer = nested(
      () => field("integer", () => `(${int(-3, 7)})`),
      (d) => [
        () => `(${integer(d)} ${pick(["+", "-", "*"])} ${integer(d)})`,
        () => `(${integer(d)} ${pick(["/", "%"])} nullif(${integer(d)}, 0))`,
        () => `length(${text(d)})`,
        () => `(${date(d)} - ${date(d)})`,
        () => `(${decimal(d)})::bigint`,
        ...choice(integer, d),
      ],
    );
    const decimal = nested(
      () => field("decimal", () => pick(["2.50", "0.1", "100.0"])),
      (d) => [
        () =>
          `(${decimal(d)} ${pick(["+", "-", "*"])} ${one(
            () => decimal(d),
            () => integer(d),
          )})`,
        () => `round(${decimal(d)} / nullif(${integer(d)}, 0), ${int(0, 3)})`,
        () => `${pick(["abs", "floor", "ceil", "round", "trunc"])}(${decimal(d)})`,
        () =>
          `extract(${pick(["year", "month", "day", "dow", "isodow", "week", "quarter", "doy", "hour", "second"])} from ${time(d)})`,
        () => `extract(${pick(["epoch", "day", "hour", "second"])} from ${time(d)} - ${time(d)})`,
        () => `extract(year from age(${date(d)}, date '2020-02-29'))`,
        ...choice(decimal, d),
      ],
    );
    const float = () =>
      one(
        () => field("float", () => "2.5::float"),
        () => `round(${field("float", () => "3")})`,
        () => `${integer(1)}::float / 4`,
      );
    const text = nested(
      () => field("text", () => `'${pick([...WORDS, "Ash", "ash "])}'::text`),
      (d) => [
        () => `${pick(["upper", "lower", "trim"])}(${text(d)})`,
        () =>
          `(${text(d)} || ${one(
            () => text(d),
            () => field("integer", () => "1"),
          )})`,
        () => `concat(${text(d)}, '-', ${text(d)})`,
        () => `substring(${text(d)} from ${int(-1, 3)}${chance(0.6) ? ` for ${int(0, 3)}` : ""})`,
        () => `${pick(["left", "right"])}(${text(d)}, ${int(-2, 3)})`,
        () => `replace(${text(d)}, 'sh', 'X')`,
        () => `${pick(["lpad", "rpad"])}(${text(d)}, ${int(0, 7)}${pick(["", ", 'xy'"])})`,
        () => `concat_ws('-', ${text(d)}, ${integer(d)})`,
        () => `to_char(${time(d)}, 'YYYY-MM-DD HH24')`,
        ...choice(text, d),
      ],
    );
    const date = nested(
      () => field("date", () => `date ${day()}`),
      (d) => [
        () => `(${date(d)} ${pick(["+", "-"])} ${int(0, 40)})`,
        () => `(${time(d)})::date`,
        ...choice(date, d),
      ],
    );
    const time = nested(
      () => field("timestamp", () => `timestamp ${day()}`),
      (d) => [
        () =>
          `date_trunc('${pick(["year", "quarter", "month", "week", "day", "hour"])}', ${one(
            () => time(d),
            () => date(d),
          )})`,
        () =>
          `(${one(
            () => time(d),
            () => date(d),
          )} ${pick(["+", "-"])} interval '${pick(["1 month", "1 year 2 days", "90 minutes", "2 weeks"])}')`,
        () => `(${time(d)} - length(${text(0)}) * interval '${pick(["1 month", "3 days"])}')`,
        () => `(${time(d)} at time zone 'America/New_York')`,
      ],
    );
    const number = (d: number) =>
      one(
        () => integer(d),
        () => decimal(d),
        float,
      );
    const tier = () => field("enum", () => "'gold'::text");
    const value = (d: number) =>
      one(
        () => number(d),
        () => text(d),
        () => date(d),
        () => time(d),
        tier,
      );

    const comparison = (d: number) =>
      one(
        () => `${number(d)} ${pick(RELATIONS)} ${number(d)}`,
        () => `${text(d)} ${pick(["=", "<>"])} '${pick([...WORDS, "ASH", "ash "])}'`,
        () =>
          `${text(d)} ${pick(["like", "ilike", "not like"])} '${pick(["%sh%", "A%", "_sh", "%\\_%", "%n"])}'`,
        () =>
          `${one(
            () => time(d),
            () => date(d),
          )} ${pick(RELATIONS)} ${one(day, () => date(0))}`,
        () => `starts_with(${text(d)}, ${text(0)})`,
        () => `${time(d)} between '2024-01-01' and ${day()}`,
        () => `${tier()} ${pick(RELATIONS)} ${chance(0.1) ? "null" : `'${pick(TIERS)}'`}`,
        () => `${integer(d)} ${pick(["in", "not in"])} (1, 2${chance(0.3) ? ", null" : ""})`,
        () => `${value(d)} is ${pick(["null", "not null"])}`,
        () => `${integer(d)} is distinct from ${integer(d)}`,
      );
    const condition = nested(
      () => comparison(int(0, 1)),
      (d) => [
        () =>
          `(${condition(d)} ${pick(["and", "or"])} ${condition(d)} ${pick(["and", "or"])} ${condition(d)})`,
        () => `not ${condition(d)}`,
        () => `(${condition(d)}) is not ${pick(["true", "false"])}`,
      ],
    );
    const aggregate = () => {
      const call = one(
        () => "count(*)",
        () => `${pick(["bool_or", "bool_and"])}(${condition(0)})`,
        () => `count(${chance(0.6) ? "distinct " : ""}${value(1)})`,
        () => `${pick(["sum", "sum", "avg", "min", "max"])}(${number(1)})`,
        () => `${pick(["stddev", "var_pop"])}(${field("integer", () => "1")} % 7)`,
        () =>
          `${pick(["min", "max"])}(${one(
            () => date(0),
            () => time(0),
          )})`,
        () => `percentile_cont(0.25) within group (order by ${decimal(0)})`,
        () => `sum(${integer(0)}) / nullif(count(${value(0)}), 0) + count(*)`,
      );
      return chance(0.25) ? `${call} filter (where ${condition(1)})` : call;
    };
    return { integer, number, value, condition, aggregate, decimal };
  }

  function rows() {
    const tables = [table(pick(STARTS))];
    let from = tables.map(({ name, alias }) => `${name} ${alias}`).join();
    for (let joins = pick([0, 0, 1, 1, 2]); joins > 0; joins--) {
      const next = neighbour(pick(tables));
      const kind = pick(["join", "join", "left join", "left join", "right join", "full join"]);
      const more = chance(0.25) ? ` and ${expressions(next.fields).condition(1)}` : "";
      from += ` ${kind} ${next.name} ${next.alias} on ${next.on}${more}`;
      tables.push(next);
    }
    const make = expressions(tables.flatMap(({ fields }) => fields));
    const correlated = (select: (inner: typeof make) => string) => {
      const inner = neighbour(pick(tables));
      const own = expressions(inner.fields);
      return `(select ${select(own)} from ${inner.name} ${inner.alias} where ${inner.on}${chance(0.5) ? ` and ${own.condition(0)}` : ""})`;
    };
    const filter = () =>
      one(
        () => make.condition(2),
        () => make.condition(1),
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
  const { make, correlated, clauses } = rows();
  const perKey = () =>
    `select ${named([make.integer(1), `max(${make.decimal(1)})`, "count(*)"])} ${clauses} group by 1`;
  const select = one(
    () =>
      `select ${chance(0.3) ? "distinct " : ""}${named([make.number(2), ...some(0, 2, () => make.value(2))])} ${clauses}`,
    () => `select ${named([make.integer(0), correlated((inner) => inner.aggregate())])} ${clauses}`,
    () => `select ${named(some(1, 3, make.aggregate))} ${clauses}`,
    () =>
      `select ${named(["count(*)", make.value(1), make.aggregate()])} ${clauses} group by 2${chance(0.3) ? " having count(*) > 1" : ""}`,
    () =>
      `with w as (${perKey()}) select v0, ${pick(["rank()", "dense_rank()", "sum(v2)", "avg(v1)", "cume_dist()"])} over (${chance(0.4) ? "partition by v2 " : ""}order by v1${direction()}), v2 / sum(v2) over () from w`,
    () =>
      `select v0, ${pick(["lag(v1)", "lead(v1, 2, 0)", "row_number()", "ntile(3)", "sum(v2)", "first_value(v1)"])} over (order by v0${direction()} rows between 1 preceding and current row) from (${perKey()}) w`,
    () =>
      `select k.id, w.v1, w.v2 from kinds k ${pick(["join", "left join"])} (${perKey()}) w on w.v0 = k.weight`,
    () =>
      `select v0, w.v2, n from (${perKey()}) w ${pick(["left", "right", "full"])} join (select weight as v0, count(*) as n from kinds group by 1) k using (v0)`,
    () =>
      `select * from (select distinct on (v2) v2, v0 from (${perKey()}) w order by v2, v0${direction()}) d`,
    () =>
      `select ${make.number(1)} ${clauses} ${pick(["union", "union all", "except", "intersect"])} select quantity from orders`,
  );
  return select + tail();
}
