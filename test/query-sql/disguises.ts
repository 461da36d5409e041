import type { Random } from "../plan/oracle/random.ts";

/* Ways to slip text of one's own into a SELECT. Each holds the marker. */

export const MARKER = "zqx";

/** The same question, with the marker in comments, in every alias and in a literal. */
export function decorated(sql: string, { chance, pick }: Random) {
  const comments = [`/* ${MARKER} /* ; */ */`, `-- ${MARKER}; drop table orders\n`];
  const odd = pick(["", "'; --", '""', "`", "?", "$1", "\\", "*/"]);
  const spaced = sql.replace(/'[^']*'| /g, (part) =>
    part === " " && chance(0.1) ? ` ${pick(comments)} ` : part,
  );
  return spaced.replace(/\b([ab]\d+|v\d|w)\b/g, (name) => `"${MARKER}${odd}${name}"`);
}

const STATEMENTS = [
  `delete from orders where name = '${MARKER}'`,
  `update orders set name = '${MARKER}'`,
  `insert into orders (name) values ('${MARKER}')`,
  `merge into orders using kinds ${MARKER} on true when matched then delete`,
];
const COMMANDS = ["drop table", "set role", "lock", "listen", "execute", "truncate", "analyze"];
const TABLES = ["pg_class", "pg_catalog.pg_authid", "information_schema.columns", "mysql.user"];
const FUNCTIONS = [
  "pg_sleep(0)",
  "version()",
  `current_setting('${MARKER}')`,
  `set_config('${MARKER}', '', true)`,
  `query_to_xml('select 1', true, true, '${MARKER}')`,
  `${MARKER}.lower('a')`,
  `"lower(${MARKER})"('a')`,
  `'a'::${MARKER}`,
  `1 operator(${MARKER}.+) 1`,
  `'a' collate ${MARKER}`,
  `date_trunc('${MARKER}', now())`,
  `to_char(now(), '${MARKER}')`,
  `now() at time zone '${MARKER}'`,
  `interval '1 ${MARKER}'`,
];

/** Something that no plan can mean, around or beside a SELECT that one can. */
export function spoiled(sql: string, { pick }: Random) {
  const statement = pick([...STATEMENTS, `${pick(COMMANDS)} ${MARKER}`]);
  const part = pick([pick(FUNCTIONS), `(select count(*) from ${pick(TABLES)})`]);
  const rows = `from (${sql}) ${MARKER}`;
  return pick([
    `${sql}; ${statement}`,
    `${statement}; ${sql}`,
    `${sql} /* ; */ ; select '${MARKER}'`,
    `with unread as (${pick(STATEMENTS)} returning 1) select 1 ${rows}`,
    `with unread as (select ${part}) select 1 ${rows}`,
    `explain analyze ${sql}`,
    `copy (${sql}) to stdout`,
    `select 1 into ${MARKER} ${rows}`,
    `select 1 ${rows} for ${pick(["update", "share"])}`,
    `select ${part} ${rows}`,
    `select 1 ${rows} where ${part} is null`,
    `select 1 ${rows} order by ${part}`,
    `select count(*) over (partition by ${part}) ${rows}`,
    `select 1 ${rows}, ${pick([...TABLES, "version()"])} t`,
    `select 1 ${rows} limit ${part}`,
  ]);
}
