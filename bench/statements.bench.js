// The database's time for Ambit's statement, against the same question scoped by hand.
import { sql } from "drizzle-orm";
import { expect, test } from "vitest";
import { createReader } from "../test/plan/support/reader.ts";
import { askSql, FIRM } from "../test/query-sql/support.ts";
import { createDatabase } from "../test/support/databases.ts";

const RUNS = 15;
const SIZES = { accounts: 10_000, tickets: 200_000, entries: 600_000 };

const COUNTER = `
  create table digits (d int); insert into digits values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
  create view counter as select 1 + a.d + 10 * b.d + 100 * c.d + 1000 * e.d + 10000 * f.d + 100000 * g.d as n
    from digits a, digits b, digits c, digits e, digits f, digits g;`;

const TABLES = `${COUNTER}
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

const GRANT_TABLES = `${COUNTER}
  create table projects (id int primary key, org varchar(9), name varchar(12));
  create table seats (id int primary key, org varchar(9), project_id int, user_id varchar(12));
  create table tasks (id int primary key, org varchar(9), project_id int, hours int);
  insert into projects select n, concat('t', n % 4), concat('P', n) from counter where n <= 100000;
  insert into seats select n, concat('t', n % 4), 1 + (n - 1) % 100000, concat('u', n % 1996) from counter;
  insert into tasks select n, concat('t', n % 4), 1 + (n - 1) % 100000, n % 9 from counter;
  create index of_org on projects (org); create index of_user on seats (org, user_id);
  create index seats_of on seats (project_id); create index tasks_of on tasks (project_id)`;

const GRANT_CONTRACT = [
  FIRM,
  resource("projects", [
    "TENANT KEY org\nALLOW READ id, name",
    "GRANT ALL TO ANYONE WHERE HAS seats (user_id = PRINCIPAL)",
  ]),
  resource("seats", [
    "TENANT KEY org\nALLOW READ id\nGRANT ALL TO owner",
    "RELATIONSHIP project ON project_id REFERENCES projects REVERSE seats",
  ]),
  resource("tasks", [
    "TENANT KEY org\nALLOW READ id, project_id, hours\nGRANT ALL TO ANYONE WHERE CAN SEE project",
    "RELATIONSHIP project ON project_id REFERENCES projects",
  ]),
].join("\n");

const SEATED = "(select project_id from seats where org = 't0' and user_id = 'u40')";
const GRANTED = {
  p: `p.org = 't0' and p.id in ${SEATED}`,
  k: `k.org = 't0' and k.project_id in (select id from projects where org = 't0' and id in ${SEATED})`,
};
const GRANT_QUESTIONS = {
  "A member's projects, counted": "select count(*) from projects p where {p}",
  "A page of them": "select p.id, p.name from projects p where {p} order by 1 limit 20",
  "The sum of their tasks": "select sum(k.hours) from tasks k where {k}",
  "Their ten largest":
    "select p.id, sum(k.hours) from tasks k join projects p on p.id = k.project_id where {p} and {k} group by 1 order by 2 desc, 1 limit 10",
};

test.each(["postgres", "mysql"])("statements on %s", (kind) =>
  compare(kind, TABLES, CONTRACT, QUESTIONS, (alias) => `${alias}.org = 't0'`),
);

test.each(["postgres", "mysql"])("grants on %s", (kind) =>
  compare(kind, GRANT_TABLES, GRANT_CONTRACT, GRANT_QUESTIONS, (alias) => GRANTED[alias]),
);

async function compare(kind, tables, contract, questions, scopeOf) {
  const names = [...tables.matchAll(/create table (\w+)/g)].map(([, name]) => name);
  const database = await createDatabase(
    kind,
    `${tables}; analyze ${kind === "mysql" ? `table ${names}` : ""}`,
  );
  const reader = await createReader(database, contract, { tenant: "t0", principal: "u40" });
  let spent = 0;
  database.traffic.intercept = async (_request, run) => {
    const start = performance.now();
    return run().finally(() => {
      spent = performance.now() - start;
    });
  };

  const figures = [];
  for (const [question, text] of Object.entries(questions)) {
    const byHand = sql.raw(text.replace(/\{(\w)\}/g, (_, alias) => scopeOf(alias)));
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
}
