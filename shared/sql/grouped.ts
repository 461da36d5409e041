import { type SQL, sql } from "drizzle-orm";
import type { Scope } from "../auth/scope.ts";
import type { Aggregate, Expression, FetchedTerm, Query } from "../plan/query.ts";
import { aggregatesOf, fetchedTerms } from "../plan/uses.ts";
import { commas, type Dialect, numberSql } from "./dialects/dialect.ts";
import {
  allOf,
  expressionSql,
  heldSql,
  numericSql,
  predicateSql,
  quotientSql,
  termSql,
  type Writer,
} from "./expression.ts";
import { fromSql } from "./from.ts";

/** One more value for each group, taken over the same rows as one of the query's aggregates. */
export interface Extra {
  aggregate: Aggregate;
  /** A value for each row. */
  input: SQL;
  /** If set, the values are first summed by this, which all of a query's extras must share. */
  bucket?: SQL;
  /** Aggregates those values, which are NULL for the rows that `aggregate` leaves out. */
  reduce(input: SQL, bucket: SQL): SQL;
}

const BUCKET = sql.raw("bucket");

export function extraSql(index: number): SQL {
  return sql.raw(`x${index}`);
}

/**
 * One row for each combination of the keys, built in layers: the source rows with each aggregate's
 * input, then whatever needs a window over them, then the groups.
 */
export function groupedSql(query: Query, scope: Scope, extras: Extra[]): SQL {
  const terms = fetchedTerms(query);
  const keys = terms.filter(([, term]) => term.role === "key");
  const keyNames = keys.map(([index]) => termSql(index));
  const autoBands = keys.flatMap(([index, { value }]) =>
    value.kind === "auto_band" ? [{ index, value }] : [],
  );
  const aggregates = aggregatesOf(query);
  const named = (prefix: string, aggregate: Aggregate): SQL =>
    sql.raw(prefix + aggregates.indexOf(aggregate));

  const readsOwnRows = autoBands.length > 0 || aggregates.some(({ over }) => !over);
  const from = fromSql(query, scope, [...(readsOwnRows ? [undefined] : []), ...query.branches]);
  const { writer } = from;
  const within = ({ over, where }: Pick<Aggregate, "over" | "where">, value: SQL): SQL => {
    const conditions = [...from.standsFor(over), ...where.map((p) => predicateSql(p, writer))];
    return conditions.length === 0 ? value : sql`case when ${allOf(conditions)} then ${value} end`;
  };
  const keyInput = ([index, { value }]: [number, FetchedTerm]): SQL => {
    const name = value.kind === "auto_band" ? sql.raw(`v${index}`) : termSql(index);
    return sql`${from.key(value)} as ${name}`;
  };
  const bucket = extras.find((extra) => extra.bucket)?.bucket;
  const inputs = [
    ...(bucket ? [sql`${bucket} as ${BUCKET}`] : []),
    ...keys.map(keyInput),
    ...(autoBands.length > 0 ? [sql`${within({ where: [] }, sql`1`)} as own`] : []),
    ...aggregates.map(
      (each) => sql`${within(each, inputSql(each, writer))} as ${named("a", each)}`,
    ),
    ...extras.map(({ aggregate, input }, i) => sql`${within(aggregate, input)} as ${extraSql(i)}`),
  ];

  const bands = autoBands.map(
    ({ index, value }) => sql`${autoBandSql(value, sql.raw(`v${index}`))} as ${termSql(index)}`,
  );
  const places = aggregates.flatMap((aggregate) => {
    if (aggregate.p === undefined) return [];
    const place = placeSql(named("a", aggregate), aggregate.p, keyNames);
    return [sql`${place} as ${named("d", aggregate)}`];
  });
  const sums = extras.flatMap((extra, index) =>
    extra.bucket ? sql`${bucketSumSql(extraSql(index), keyNames)} as ${sql.raw(`s${index}`)}` : [],
  );
  let rows = sql`select ${commas(inputs)} ${from.clauses}`;
  for (const windows of [bands, [...places, ...sums]].filter((layer) => layer.length > 0)) {
    rows = sql`select w.*, ${commas(windows)} from (${rows}) as w`;
  }

  const reducer: Writer = {
    dialect: writer.dialect,
    aggregate: ({ aggregate }) =>
      aggregateSql(aggregate, named("a", aggregate), named("d", aggregate), writer.dialect),
  };
  const reduced = (value: Expression): SQL =>
    heldSql(value, expressionSql(value, reducer), writer.dialect);
  const results = [
    ...terms.map(([index, { role, value }]) =>
      role === "key" ? termSql(index) : sql`${reduced(value)} as ${termSql(index)}`,
    ),
    ...extras.map(({ bucket, reduce }, index) => {
      const input = bucket ? sql.raw(`s${index}`) : extraSql(index);
      return sql`${reduce(input, BUCKET)} as ${extraSql(index)}`;
    }),
  ];
  const groupBy = keys.length > 0 ? sql` group by ${commas(keyNames)}` : sql``;
  return sql`select ${commas(results)} from (${rows}) as g${groupBy}`;
}

/** The sum over a group's rows in one bucket. One of those rows carries it, and the rest NULL. */
function bucketSumSql(input: SQL, keys: SQL[]): SQL {
  const same = sql`over (partition by ${commas([...keys, BUCKET])})`;
  return sql`case when row_number() ${same} = 1 then sum(${input}) ${same} end`;
}

function inputSql({ fn, of }: Aggregate, writer: Writer): SQL {
  if (!of) return sql`1`;
  const computes = !["count", "count_distinct", "min", "max"].includes(fn);
  return heldSql(of, computes ? numericSql(of, writer) : expressionSql(of, writer), writer.dialect);
}

/** A function by the name that means the same on every engine. MySQL's `variance` is `var_pop`. */
export function functionSql(fn: string): SQL {
  return sql.raw(fn.replace(/^(stddev|variance)$/, "$1_samp").replace("variance", "var"));
}

export function aggregateSql(
  { fn, of }: Aggregate,
  input: SQL,
  distance: SQL,
  dialect: Dialect,
): SQL {
  const count = sql`count(${input})`;
  const sum = sql`sum(${input})`;
  switch (fn) {
    case "count":
      return count;
    case "count_distinct":
      return sql`count(distinct ${input})`;
    case "sum":
      return sql`coalesce(${sum}, 0)`;
    case "avg":
      return quotientSql(sum, count);
    case "min":
    case "max":
      return sql`${sql.raw(fn)}(${input})`;
    case "percentile":
      return sql`sum(case when ${distance} < 1 then ${input} * (1 - ${distance}) end)`;
    default: {
      const isSample = !fn.endsWith("_pop");
      const isRoot = fn.startsWith("stddev");
      if (of?.type === "float") return sql`${functionSql(fn)}(${input})`;
      // Not every engine's own variance is exact, and in decimals this one is.
      const spread = sql`(${count} * sum(${input} * ${input}) - ${sum} * ${sum})`;
      const pairs = sql`(${dialect.decimal(count)} * (${count} - ${numberSql(Number(isSample))}))`;
      const variance = sql`abs(${quotientSql(spread, pairs)})`;
      return isRoot ? dialect.squareRoot(variance) : variance;
    }
  }
}

/**
 * How many places a row lies from its group's percentile. The one or two rows within a place of it
 * make the percentile, weighted by nearness. No engine's own percentile is exact for decimals.
 */
export function placeSql(input: SQL, p: string, keys: SQL[]): SQL {
  const group = sql`partition by ${commas([...keys, sql`${input} is null`])}`;
  const place = sql`row_number() over (${group} order by ${input}) * 1.0`;
  return sql`abs(${place} - 1 - ${numberSql(p)} * (count(*) over (${group}) - 1))`;
}

/** A value's band, from 1 to n. Equal values always share one. */
function autoBandSql({ method, n }: Extract<Expression, { kind: "auto_band" }>, value: SQL): SQL {
  const bands = numberSql(n);
  if (method === "equal_width") {
    const [low, high] = [sql`min(${value}) over ()`, sql`max(${value}) over ()`];
    const band = quotientSql(sql`(${value} - ${low}) * ${bands}`, sql`${high} - ${low}`);
    return sql`case when ${value} = ${low} then 1 when ${value} = ${high} then ${bands}
      else floor(${band}) + 1 end`;
  }
  // As NTILE does: bands of `size` rows, of which the first `larger` have one more.
  const counted = sql`count(case when ${value} is not null then own end)`;
  const below = sql`(${counted} over (order by ${value}) - ${counted} over (partition by ${value}))`;
  const size = sql`floor(${quotientSql(sql`${counted} over ()`, bands)})`;
  const larger = sql`mod(${counted} over (), ${bands})`;
  return sql`case when ${value} is null then null
    when ${below} < ${larger} * (${size} + 1) then floor(${quotientSql(below, sql`${size} + 1`)}) + 1
    else floor(${quotientSql(sql`(${below} - ${larger})`, size)}) + 1 end`;
}
