import { afterAll, expect } from "vitest";
import { attempt } from "../../shared/base/errors.ts";
import { createReader, type Reader } from "../plan/support/reader.ts";
import { createDatabase } from "../support/databases.ts";
import { agrees, askSql, FIRM } from "./support.ts";

/* A tree of folders with files in them, on both engines, and a Postgres that has only the caller's. */

const chain = Array.from(
  { length: 102 },
  (_, n) => `(${100 + n}, 'acme', ${n ? 99 + n : null}, 'deep', 'z', 1, null, null, 0)`,
);

const own = (kind: string) => `
create table folders (id int primary key, org varchar(9), parent_id int, name varchar(9), kind ${kind},
  size int, price decimal(8, 2), owner varchar(9), rank_ int);
create table files (id int primary key, folder_id int, bytes int, label varchar(9), made date);
insert into folders values (1, 'acme', null, 'root', 'x', 1, 1.5, 'ann', 1), (2, 'acme', 1, 'documents', 'x', 2, 0.25, 'bob', 2),
  (3, 'acme', 2, 'Taxes', 'y', 4, null, 'ann', 3), (5, 'acme', 4, 'cut off', 'y', 16, 3, null, 4), (8, 'acme', 1, 'taxes', null, 128, 2, null, 5),
  (6, 'acme', 7, 'loop', 'x', 32, 1, null, 6), (7, 'acme', 6, 'loop', 'x', 64, 1, null, 7), (9, 'acme', 7, 'off loop', 'y', 256, 1, null, 8), ${chain};
insert into files values (1, 1, 10, 'a', '2026-01-05'), (2, 2, 20, 'A', '2026-01-20'), (3, 2, 30, null, '2026-02-01'),
  (4, 2, 30, 'a', null), (5, 3, 50, 'b', '2026-02-11');
alter table folders add extra json;
update folders set extra = '{"tags": ["a", "b"]}' where id = 2;`;

/** Any formula that can fail does so on these. */
const STRANGERS = `
insert into folders values (4, 'globex', 2, 'secret', 'y', 100000, 1, 'eve', 9, '{"tags": 1}');
insert into files values (6, 4, 100000, 'secret', '2026-01-01');`;

const CONTRACT = `${FIRM}
CREATE RESOURCE folders IN firm
  ON folders
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, parent_id, name, kind, size, price, owner, rank_, extra
  MODEL WITHHELD owner
  FIELD rank_ ONLY SELECT, SORT
  RELATIONSHIP parent ON parent_id REFERENCES folders REVERSE children
END
CREATE RESOURCE files IN firm
  ON files
  PRIMARY KEY id
  RELATIONSHIP folder ON folder_id REFERENCES folders REVERSE files
  TENANT THROUGH folder
  ALLOW READ id, folder_id, bytes, label, made
END`;

export async function openFolders() {
  const onPostgres = `create type kind as enum ('y', 'x', 'z'); ${own("kind")}`;
  const oracle = await createDatabase("postgres", onPostgres);
  const databases = [
    await createDatabase("postgres", onPostgres + STRANGERS),
    await createDatabase("mysql", own("enum('y', 'x', 'z')") + STRANGERS),
  ];
  afterAll(() => Promise.all([oracle, ...databases].map((each) => each.close())));

  const checks = (reader: Reader) => ({
    reader,
    async expectSame(sql: string) {
      const { rows, columns } = await askSql(reader, sql);
      expect(await agrees(rows, columns.length, sql, oracle.sql), JSON.stringify(rows)).toBe(true);
    },
    async expectRefused(sql: string, words: string) {
      const refusal = await attempt(() => askSql(reader, sql));
      expect(refusal).toMatchObject({ message: expect.stringContaining(words) });
    },
  });
  const engines = [];
  for (const database of databases) {
    engines.push({ engine: database.engine, ...checks(await createReader(database, CONTRACT)) });
  }
  return engines;
}
