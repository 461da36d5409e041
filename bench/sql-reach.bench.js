// Started by sql-reach.js, which says what it measures.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { attempt } from "../shared/base/errors.ts";
import { createReader } from "../test/plan/support/reader.ts";
import { agrees, askSql } from "../test/query-sql/support.ts";
import { CONTEXT } from "../test/support/context.ts";
import { createDatabase } from "../test/support/databases.ts";
import { KEYS } from "./defog-keys.js";

const OWN = "analyst-queries.sql";

const TABLES = `
  select t.relnamespace::regnamespace, t.relname,
    (select string_agg(attname, ',' order by attnum) from pg_attribute where attrelid = t.oid and attnum > 0),
    (select string_agg(attname, ',' order by attnum) from pg_constraint join pg_attribute
      on attrelid = conrelid and attnum = any(conkey) where conrelid = t.oid and contype = 'p'),
    (select string_agg(attname || '>' || (select relname from pg_class where oid = confrelid), ' ')
      from pg_constraint join pg_attribute on attrelid = conrelid and attnum = conkey[1]
      where conrelid = t.oid and contype = 'f')
  from pg_class t where relkind = 'r' and relnamespace::regnamespace::text !~ '^(pg_|information_schema)'`;

function readCsv(path) {
  const rows = [[]];
  const cells = readFileSync(path, "utf8")
    .trimEnd()
    .matchAll(/(?:"((?:[^"]|"")*)"[^,\r\n]*|([^,\r\n]*))(,|\r?\n|$)/g);
  for (const [, quoted, plain, end] of cells) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (end === "") break;
    if (end !== ",") rows.push([]);
  }
  const [names, ...records] = rows;
  return records.map((record) => Object.fromEntries(names.map((name, i) => [name, record[i]])));
}

/** A gold query's first variant. `{a, b}` offers columns, of which all are taken. */
function firstVariant(query) {
  const [sql] = query.split(";");
  const [, columns] = /\{([^}]+)\}/.exec(sql) ?? [];
  return sql.replace(/\{[^}]*\}/g, () => columns).trim();
}

function ownQuestions() {
  const [, ...parts] = readFileSync(new URL(OWN, import.meta.url), "utf8").split(/^-- (\w+)\n/m);
  return parts.flatMap((name, index) => {
    const queries = index % 2 === 0 ? parts[index + 1].split(";\n") : [];
    return queries.filter((sql) => sql.trim()).map((sql) => ({ file: OWN, name, sql }));
  });
}

/** A resource needs a key, so a table whose rows repeat gets an unlisted serial number. */
async function uniqueKey(table, key, database) {
  const repeats = await database.sql(`select from ${table} group by ${key} having count(*) > 1`);
  if (repeats.length === 0) return key;
  await database.sql(`alter table ${table} add serial_number serial`);
  return "serial_number";
}

/** One organization, every column readable, the real relationships, and no metric. */
async function contractFor(name, database) {
  const given = (KEYS[name] ?? "").split(";").map((entry) => entry.trim().split(/\s+/));
  const resources = [];
  for (const [schema, table, columns, ownKey, ownLinks] of await database.sql(TABLES)) {
    const [, key = "-", ...links] = given.find(([each]) => each === table) ?? [];
    const relationships = [...links, ...(ownLinks?.split(" ") ?? [])].map((link, index) => {
      const [column, to] = link.split(">");
      return `RELATIONSHIP link_${index} ON ${column} REFERENCES ${to} REVERSE ${table}_${index}`;
    });
    const unique = await uniqueKey(
      `${schema}.${table}`,
      key === "-" ? (ownKey ?? columns) : key,
      database,
    );
    resources.push(`CREATE RESOURCE ${table} IN data\nON ${schema}.${table}\nPRIMARY KEY ${unique}
      ALLOW READ ${columns}\n${relationships.join("\n")}\nEND`);
  }
  return `${CONTEXT}\nCREATE BOUNDARY data\nUSING CONTEXT app\nSOURCE main
    SINGLE ORGANIZATION 'acme' ACKNOWLEDGED\nALLOW SQL
    LIMITS ROWS 5000 CELLS 50000 BYTES 2000000\nEND\n${resources.join("\n")}`;
}

async function outcomeOf(sql, reader, database) {
  const answer = await attempt(() => askSql(reader, sql));
  if (!answer.ok) {
    const construct = answer.message
      .replace(/(join to|rows of) \w+/, "$1 …")
      .replace(/so \w+/, "so it");
    return { verdict: "refused", construct };
  }
  const { rows, columns } = answer.value;
  return {
    verdict: (await agrees(rows, columns.length, sql, database.sql)) ? "same" : "different",
  };
}

test("reach of query_sql", async () => {
  const folder = process.env.DEFOG ?? expect.fail("Run: node bench/sql-reach.js FOLDER");
  const files = readdirSync(folder).filter((file) => file.endsWith(".csv"));
  const published = files.flatMap((file) =>
    readCsv(join(folder, file)).map((row) => ({
      file,
      name: row.db_name,
      sql: firstVariant(row.query),
    })),
  );
  const own = ownQuestions();
  const questions = [...published, ...own];
  for (const name of new Set(questions.map((question) => question.name))) {
    const database = await createDatabase(
      "postgres",
      readFileSync(join(folder, `${name}.sql`), "utf8"),
    );
    try {
      const schemas = new Set((await database.sql(TABLES)).map(([schema]) => schema));
      await database.sql(`set time zone 'UTC'; grant usage on schema ${[...schemas]} to public;
        grant select on all tables in schema ${[...schemas]} to ${database.roles.reader}`);
      const reader = await createReader(database, await contractFor(name, database));
      for (const question of questions.filter((each) => each.name === name)) {
        Object.assign(question, await outcomeOf(question.sql, reader, database));
      }
    } finally {
      await database.close();
    }
  }

  const count = (list, key) => {
    const counts = {};
    for (const each of list) counts[each[key]] = (counts[each[key]] ?? 0) + 1;
    return counts;
  };
  const tally = (list) => ({ same: 0, refused: 0, different: 0, ...count(list, "verdict") });
  const sets = files.map((file) => [file, tally(questions.filter((each) => each.file === file))]);
  console.table(Object.fromEntries([...sets, ["all public", tally(published)], [OWN, tally(own)]]));
  for (const list of [published, own]) {
    const refused = list.filter(({ construct }) => construct);
    console.table(count(refused, "construct"));
  }
  expect(questions.filter(({ verdict }) => verdict === "different")).toEqual([]);
});
