// Reading the catalog of a large schema, as `ambit init` does.
import { expect, test } from "vitest";
import { readCatalog } from "../shared/source/catalog.ts";
import { createDatabase } from "../test/support/databases.ts";
import { summary, timed } from "./timing.js";

const TABLES_AT_ONCE = 100;

const TRIGGER = {
  postgres: "execute function suppress_redundant_updates_trigger()",
  mysql: "set new.name = new.name",
};

function tableSql(engine, n) {
  const table = `t${n}`;
  return [
    `create table ${table} (id int primary key, org int, parent_id int, name varchar(50),
      amount decimal(9, 2), day date, note text, unique (org, name),
      foreign key (parent_id) references t${Math.max(0, n - 1)} (id) on delete cascade)`,
    `create index ${table}_parent on ${table} (parent_id)`,
    n % 10 === 0 &&
      `create trigger ${table}_kept before update on ${table} for each row ${TRIGGER[engine]}`,
    n % 50 === 0 && `create view ${table}_names as select id, name from ${table}`,
  ].filter(Boolean);
}

test.each(["postgres", "mysql"])("read the catalog on %s", async (engine) => {
  const database = await createDatabase(engine, "select 1");
  let made = 0;
  for (const tables of [500, 5000]) {
    for (; made < tables; made += TABLES_AT_ONCE) {
      const numbers = Array.from({ length: TABLES_AT_ONCE }, (_, index) => made + index);
      await database.sql(numbers.flatMap((n) => tableSql(engine, n)).join(";"));
    }
    // Autovacuum would, within minutes.
    if (engine === "postgres") await database.sql("analyze");
    const read = async () =>
      expect((await readCatalog(database.read)).tables).toHaveLength(tables + tables / 50);
    const times = [await timed(read), await timed(read), await timed(read)];
    console.log(`${engine}, ${tables} tables: ${summary(times)}`);
  }
  await database.close();
});
