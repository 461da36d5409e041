// The database's time for Ambit's statement, against the same question scoped by hand.
import { sql } from "drizzle-orm";
import { expect, test } from "vitest";
import { createReader } from "../test/plan/support/reader.ts";
import { askSql, FIRM } from "../test/query-sql/support.ts";
import { createDatabase } from "../test/support/databases.ts";

const RUNS = 15;
const SIZES = { accounts: 10_000, tickets: 200_000, entries: 600_000 };

const TABLES = `
  create table digits (d int); insert into digits values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
  create view counter as select 1 + a.d + 10 * b.d + 100 * c.d + 1000 * e.d + 10000 * f.d + 100000 * g.d as n
    from digits a, digits b, digits c, digits e, digits f, digits g;
  create table accounts (id int primary key, org varchar(9), code varchar(12), tier varchar(9));
  create table tickets (id int primary key, org varchar(9), account_id int, week int, fee decimal(8, 2));
  create table entries (id int primary key, ticket_id int, hours int, rate decimal(8, 2));
  insert into accounts select n, concat('t', n % 4), concat('A', n), concat('tier', n % 5)
    from counter where n <= ${SIZES.accounts};
  insert into tickets select n, concat('t', n % 4), 1 + (n - 1) % ${SIZES.accounts}, n % 521, n % 1999 / 4.0
    from counter where n <= ${SIZES.tickets};
  insert into entries select n, 1 + n % ${SIZES.tickets}, 1 + n % 7, n % 61 from counter where n <= ${SIZES.entries};
  create index by_code on accounts (org, code); create index by_account on tickets (account_id);
  create index by_week on tickets (org, week); create index by_fee on tickets (org, fee);
  create index by_ticket on entries (ticket_id)`;

const resource = (name, lines) =>
  `CREATE RESOURCE ${name} IN firm\nON ${name}\nPRIMARY KEY id\n${lines.join("\n")}\nEND`;
const CONTRACT = [
  FIRM,
  resource("accounts", ["TENANT KEY org", "ALLOW READ id, code, tier"]),
  resource("tickets", [
    "TENANT KEY org",
    "RELATIONSHIP account ON account_id REFERENCES accounts",
    "ALLOW READ id, account_id, week, fee",
  ]),
  resource("entries", [
    "RELATIONSHIP ticket ON ticket_id REFERENCES tickets",
    "TENANT THROUGH ticket",
    "ALLOW READ id, ticket_id, hours, rate",
  ]),
].join("\n");

const BOTH = "accounts a join tickets t on t.account_id = a.id";
const ALL = `${BOTH} join entries e on e.ticket_id = t.id`;

/** `{a}` is where a person would write the scope of the table `a`. */
const QUESTIONS = {
  "One account's entries": `select sum(e.hours) from ${ALL} where {a} and {t} and a.code = 'A40'`,
  "With arithmetic in a filter": `select sum(e.hours) from ${ALL} where {a} and {t} and a.code = 'A40' and e.hours * e.rate > 90`,
  "With a formula that can fail": `select sum(e.hours) from ${ALL} where {a} and {t} and a.code = 'A40' and exp(e.hours) > 9`,
  "A sum in a WITH query": `with s as (select t.id, sum(e.hours * e.rate) v from ${ALL} where {a} and {t} and a.code = 'A40' group by 1) select max(v) from s`,
  "Everything, grouped by text": `select a.tier, sum(e.hours) from ${ALL} where {a} and {t} group by 1 order by 1`,
  "Equality with a fraction": "select count(*) from tickets t where {t} and t.fee = 12.25",
  "A key that equals a subquery":
    "select t.week from tickets t where {t} and t.id = (select max(u.id) from tickets u where {u} and u.week = 7)",
  "IN a subquery of integers":
    "select count(*) from tickets t where {t} and t.account_id in (select a.id from accounts a where {a} and a.code = 'A40')",
  "IN a subquery of text":
    "select count(*) from accounts a where {a} and a.code in (select b.code from accounts b where {b} and b.id < 99)",
  "IN a subquery of decimals":
    "select count(*) from tickets t where {t} and t.fee in (select u.fee from tickets u where {u} and u.id < 9)",
  "A correlated subquery of joins": `select a.id, (select sum(e.hours) from tickets t join entries e on e.ticket_id = t.id
    where {t} and t.account_id = a.id) from accounts a where {a} and a.id < 200 order by 1`,
  "NOT EXISTS":
    "select count(*) from accounts a where {a} and not exists (select 1 from tickets t where {t} and t.account_id = a.id and t.week = 7)",
  "A filter on a grouped subquery":
    "select s.n from (select t.account_id, count(*) n from tickets t where {t} group by 1) s where s.account_id = 40",
  "A window":
    "select t.id, rank() over (order by t.fee) from tickets t where {t} and t.week = 7 order by 1",
  INTERSECT:
    "select t.account_id from tickets t where {t} and t.week = 7 intersect select u.account_id from tickets u where {u} and u.week < 99 order by 1",
  EXCEPT:
    "select t.account_id from tickets t where {t} and t.week = 7 except select u.account_id from tickets u where {u} and u.week > 400 order by 1",
};

test.each(["postgres", "mysql"])("statements on %s", async (kind) => {
  const analyze = kind === "mysql" ? `analyze table ${Object.keys(SIZES)}` : "analyze";
  const database = await createDatabase(kind, `${TABLES}; ${analyze}`);
  const reader = await createReader(database, CONTRACT, { tenant: "t0" });
  let spent = 0;
  database.traffic.intercept = async (_request, run) => {
    const start = performance.now();
    return run().finally(() => {
      spent = performance.now() - start;
    });
  };

  const figures = [];
  for (const [question, text] of Object.entries(QUESTIONS)) {
    const byHand = sql.raw(text.replace(/\{(\w)\}/g, "$1.org = 't0'"));
    const subjects = [
      () => askSql(reader, text.replace(/\{\w\}/g, "true")),
      () => database.read.read(byHand, { timeoutMs: 60_000 }),
    ];
    const times = subjects.map(() => []);
    for (let run = 0; run < RUNS; run++) {
      const answers = [];
      for (const [index, ask] of subjects.entries()) {
        answers.push((await ask()).rows.map((row) => row.map((v) => String(Number(v) || v))));
        times[index].push(spent);
      }
      expect(answers[0], question).toEqual(answers[1]);
    }
    const [ambit, hand] = times.map((all) => Math.min(...all));
    figures.push(
      `${question}: ${ambit.toFixed(1)} ms, by hand ${hand.toFixed(1)} ms, ${(ambit / hand).toFixed(1)}×`,
    );
  }
  console.log(`${kind}\n${figures.join("\n")}`);
  await database.close();
});
