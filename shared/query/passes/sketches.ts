import { sql } from "drizzle-orm";
import { by, commas, define, optionOf } from "../operators/table.ts";
import { SKETCH_BUCKETS, type Sketch } from "../release/protection/disclosure.ts";
import { call } from "../tree/build.ts";

/*
 * How a database makes a sketch, and how its text is read. The text lists one number for each
 * bucket that is not empty: its sum times 256, plus the bucket.
 */

const LAST_BUCKET = SKETCH_BUCKETS - 1;
const LOW_BITS = 2 ** 32 - 1;

/** A group that fills this many buckets is well past twice the largest k, so no rule needs its exact size. */
const MANY_BUCKETS = SKETCH_BUCKETS / 2;

/** The option of a sketch whose text begins with a count of entities and a colon. Only Postgres has it. */
export const WITH_COUNT = "with count";

export const bucketOf = define({
  name: "sketch_bucket",
  fails: false,
  sql: `mod({0}, ${SKETCH_BUCKETS})`,
});

/** The sum over a group's rows in one bucket. One of those rows carries it, and the rest NULL. */
const bucketSum = define({
  name: "sum_in_bucket",
  hasWindow: true,
  fails: false,
  sql([value, ...keys]) {
    const same = sql`over (partition by ${commas(keys)})`;
    return sql`(case when row_number() ${same} = 1 then sum(${value}) ${same} end)`;
  },
});

/**
 * Postgres puts each row's hash and `tag`, which ends in the bucket, into one number, and a group's
 * numbers into an array. It builds the array once, however often a statement names it.
 */
function packedRows(tag: string): string {
  return `(select unnest(array_agg(({0} << 32) | ${tag})) as packed) as hashes`;
}

/** As `int`s the hashes have the same sum modulo 2^32, and it is added up without a `numeric`. */
function buckets(rows: string): string {
  return (
    `(select packed & ${LAST_BUCKET} as bucket, count(packed) as members, ` +
    `sum(cast(packed >> 32 as int)) & ${LOW_BITS} as total from ${rows} group by 1) as buckets`
  );
}

const SUMS = `array_agg(total * ${SKETCH_BUCKETS} + bucket) filter (where total > 0)`;

/** The tag is the entity's fingerprint. NULL is no entity, and keeps the bucket alone. */
const ENTITY_ROWS = packedRows(
  `({1} & case when {2} is null then ${LAST_BUCKET} else ${LOW_BITS} end)`,
);

/** Counting entities sorts the rows, so a group that is plainly large counts its rows instead. */
const ENTITIES =
  `case when count(bucket) >= ${MANY_BUCKETS} then sum(members) else ` +
  `(select count(distinct packed & ${LOW_BITS}) from ${ENTITY_ROWS} ` +
  `where packed & ${LOW_BITS} > ${LAST_BUCKET}) end`;

/** Its inputs are a row's hash and bucket. `WITH_COUNT`, they are the hash, the entity's, and the entity. */
export const sketch = define({
  name: "sketch",
  fails: false,
  prepare: (inputs, keys, _option, engine) =>
    engine === "mysql"
      ? call(bucketSum, "whole", [...inputs, ...keys], { digits: 20, decimals: 0 })
      : undefined,
  // A window would sort all the rows.
  postgres: by((node) =>
    optionOf(node) === WITH_COUNT
      ? `(select concat(${ENTITIES}, ':', ${SUMS}) from ${buckets(ENTITY_ROWS)})`
      : `(select ${SUMS} from ${buckets(packedRows("{1}"))})`,
  ),
  // GROUP_CONCAT would cut its text short without an error, and JSON_ARRAYAGG would list every row.
  mysql:
    "json_keys(json_objectagg(coalesce(" +
    `nullif(mod({2}, ${2 ** 32}), 0) * ${SKETCH_BUCKETS} + {1}, 'none'), null))`,
});

/** Reads a count of entities, alone or at the start of a sketch `WITH_COUNT`. */
export function entitiesIn(text: string | null): number {
  return Number.parseInt(text ?? "0", 10);
}

export function readSketch(text: string | null): Sketch {
  const sums = new Uint32Array(SKETCH_BUCKETS);
  for (const digits of text?.slice(text.indexOf(":") + 1).match(/\d+/g) ?? []) {
    const packed = Number(digits);
    sums[packed % SKETCH_BUCKETS] = Math.floor(packed / SKETCH_BUCKETS);
  }
  return sums;
}
