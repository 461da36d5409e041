import type { Engine } from "../../shared/contract/lock.ts";
import type { Random } from "../plan/oracle/random.ts";
import { formulas } from "./generate-formulas.ts";

/* Random SELECTs of SELECTs, which is where an optimizer moves, merges and stores things. */

type Formulas = ReturnType<typeof formulas>;

/** Every layer has these columns, so that any can read any other. */
const KINDS = ["integer", "integer", "decimal", "text", "timestamp"] as const;
const ALL = KINDS.map((_, index) => index + 1).join(", ");

/** `rows` gives a FROM and a WHERE over the world's tables, and formulas over those. */
export function generateLayers(
  random: Random,
  engine: Engine,
  rows: () => { make: Formulas; clauses: string },
) {
  const { pick, chance, int } = random;
  const one = (...options: (() => string)[]) => pick(options)();
  const steps: string[] = [];
  let aliases = 0;

  const over = (...tables: string[]) =>
    formulas(
      random,
      engine,
      tables.flatMap((table) =>
        KINDS.map((kind, index) => ({ sql: `${table}.v${index}`, column: "", kind, native: {} })),
      ),
    );
  const named = (values: string[]) => values.map((sql, index) => `${sql} as v${index}`).join(", ");
  const computed = (make: Formulas) =>
    [make.integer, make.integer, make.decimal, make.text, make.zoned].map((of) =>
      of(pick([0, 0, 1])),
    );

  /** A layer in FROM: written there, or a WITH query, which may have been read before. */
  function table(depth: number) {
    const alias = `b${aliases++}`;
    const own = KINDS.map((_, index) => `${alias}.v${index}`);
    const step = () => `c${steps.push(layer(depth)) - 1}`;
    const rel = one(
      () => `(${layer(depth)})`,
      step,
      () => (steps.length > 0 ? `c${int(0, steps.length - 1)}` : step()),
    );
    return { alias, own, from: `${rel} ${alias}` };
  }

  /** Equal values, of one type or of two. */
  function match(a: string, b: string) {
    const [x, y] = pick([
      [0, 0],
      [0, 1],
      [1, 1],
      [0, 2],
      [2, 1],
      [2, 2],
      [3, 3],
      [4, 4],
    ]);
    return [`${a}.v${x}`, `${b}.v${y}`] as const;
  }

  /** A FROM of one or two layers. */
  function joined(depth: number) {
    const first = table(depth);
    if (chance(0.6)) return { ...first, make: over(first.alias) };
    const [second, alias] = [table(0), `b${aliases++}`];
    const make = over(first.alias, alias);
    const kind = pick(["join", "left join", "left join", "right join"]);
    const on = match(first.alias, alias).join(pick([" = ", " = ", " < "]));
    const more = chance(0.3) ? ` and ${make.condition(0)}` : "";
    const from = `${first.from} ${kind} (select distinct * from ${second.from}) ${alias} on ${on}${more}`;
    return { ...first, from, make };
  }

  /** The parts of a subquery, which may name the layer `outer`. */
  function subquery(outer: string) {
    const inner = joined(0);
    const tests = [
      ...(chance(0.7) ? [match(inner.alias, outer).join(pick([" = ", " = ", " > "]))] : []),
      ...(chance(0.4) ? [inner.make.condition(0)] : []),
    ];
    const [own, other] = match(inner.alias, outer);
    return {
      ...inner,
      own,
      other,
      rest: `from ${inner.from} where ${tests.join(" and ") || "true"}`,
    };
  }

  function layer(depth: number): string {
    if (depth <= 0) {
      const { make, clauses } = rows();
      return `select ${named(computed(make))} ${clauses}`;
    }
    const { alias, own, from, make } = joined(depth - 1);
    const test = () => {
      const { own: value, other, rest } = subquery(alias);
      const grouped = chance(0.25) ? ` group by ${value}` : "";
      return one(
        () => `${pick(["exists", "not exists"])} (select 1 ${rest}${grouped})`,
        () => `${other} ${pick(["in", "in", "not in"])} (select ${value} ${rest}${grouped})`,
        () => `${other} ${pick(["=", "<"])} (select max(${value}) ${rest})`,
      );
    };
    const where = one(
      () => "",
      () => ` where ${make.condition(1)}`,
      () => ` where ${test()}${chance(0.3) ? ` ${pick(["and", "or"])} ${make.condition(0)}` : ""}`,
    );
    const select = (values: string[]) => `select ${named(values)} from ${from}${where}`;
    const withSecond = (value: string) => select(own.with(1, value));
    return one(
      () => select(computed(make)),
      () => select(computed(make)).replace("select", "select distinct"),
      () => `${select(own)} order by ${ALL} limit ${int(1, 12)} offset ${int(0, 2)}`,
      () => {
        const key = pick([0, 2, 3, 4, -1]);
        const values = computed(make).map((v, i) =>
          i === key ? v : `${pick(["min", "max"])}(${v})`,
        );
        const groups = key < 0 ? "" : ` group by ${key + 1}`;
        return select(values.with(1, `count(distinct ${pick(own)})`)) + groups;
      },
      () => {
        const fn = pick(["rank()", "dense_rank()", `max(${own[0]})`, `count(${own[3]})`]);
        const per = chance(0.5) ? `partition by ${pick(own)} ` : "";
        return withSecond(`${fn} over (${per}order by ${pick(own)}${pick(["", " desc"])})`);
      },
      () => {
        const inner = subquery(alias);
        return withSecond(`(select count(distinct ${inner.own}) ${inner.rest})`);
      },
      () => withSecond(`(${test()})::int`),
      () => {
        const other = chance(0.5) ? `${from} where ${make.condition(0)}` : table(0).from;
        const shown = other.startsWith(from) ? `${alias}.*` : "*";
        const operation = pick(["union", "union all", "intersect", "except"]);
        return `${select(own)} ${operation} select ${shown} from ${other}`;
      },
    );
  }

  const last = `select * from (${layer(pick([1, 1, 2]))}) w`;
  const definitions = steps.map((sql, index) => `c${index} as (${sql})`);
  return steps.length > 0 ? `with ${definitions.join(", ")} ${last}` : last;
}
