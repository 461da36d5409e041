import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { DEMO, demoSql } from "../../../examples/billing/demo.ts";
import type { TestDatabase } from "../../support/databases.ts";
import { createReader, type Reader } from "../support/reader.ts";

const NOW = new Date("2026-06-17T12:00:00Z");

const TABLES = `with
  c as (select * from customers where tenant_id = 'acme'),
  i as (select * from invoices where tenant_id = 'acme'),
  ic as (select i.*, name, region, plan_id from i join c on c.id = customer_id),
  p as (select *, case when status = 'succeeded' then amount else 0 end as got from payments where tenant_id = 'acme'),
  t as (select * from tickets where tenant_id = 'acme')`;

/** The SQL for each question of the cookbook, in its order. */
const GOLD = [
  "select sum(got) from p where date_trunc('month', attempted_at) = '2026-05-01'",
  `select m, s, 100 * (s / lag(s) over (order by m) - 1), sum(s) over (order by m) from
    (select date_trunc('month', attempted_at)::date m, sum(got) s from p where attempted_at >= '2026-01-01' group by 1) x order by 1`,
  `select region, a, b, a - b, 100 * (a - b) / b from (select region, sum(got) filter (where attempted_at >= '2026-05-19') a,
    sum(got) filter (where attempted_at < '2026-05-19') b from p join ic on ic.id = invoice_id where attempted_at >= '2026-04-19' group by 1) x order by 1`,
  "select plans.name, sum(total), sum(total) / (select sum(total) from i) from ic join plans on plans.id = plan_id group by 1 order by 2 desc",
  `select * from (select region, name, sum(total), rank() over (partition by region order by sum(total) desc) r from ic group by 1, 2) x
    where r <= 2 order by 1, 4`,
  "select kind, sum(quantity * unit_price) from invoice_lines join i on i.id = invoice_id group by 1 order by 1",
  "select name, sum(total) from ic where status = 'overdue' group by 1 order by 2 desc, 1 limit 5",
  `select (array['<30', '30..60', '60..90', '>=90'])[b + 1], count(*), sum(total) from
    (select least((date '2026-06-17' - due_on) / 30, 3) b, total from i where status = 'overdue') x group by b order by b`,
  "select percentile_cont(0.5) within group (order by paid_on - issued_on), percentile_cont(0.9) within group (order by paid_on - issued_on) from i",
  "select count(*), sum((paid_on > due_on)::int), 100 * avg((paid_on > due_on)::int) from i where status = 'paid'",
  "select method, count(*), avg((status = 'failed')::int) from p group by 1 having count(*) >= 10 order by 3 desc",
  "select id, name, due_on, total from ic where status = 'open' and due_on between '2026-06-17' and '2026-07-01' order by 3, 1",
  `select (array['<10', '10..50', '50..100', '>=100'])[b + 1], count(*), avg((status = 'churned')::int) from
    (select width_bucket(seats, array[10, 50, 100]) b, status from c) x group by b order by b`,
  "select name, seats from c where status = 'active' and id not in (select customer_id from t where opened_at >= '2026-03-19') order by id",
  `select name, (select coalesce(sum(total), 0) from i where customer_id = c.id), (select count(*) from t where customer_id = c.id)
    from c order by 2 desc, id limit 10`,
  "select name, billing_email from c where id in (select customer_id from i where status = 'overdue') order by id",
  `select q, count(*), min(seats), max(seats) from (select seats, min(n) over (partition by seats) q from
    (select seats, ntile(4) over (order by seats) n from c) x) y group by 1 order by 1`,
  "select id, subject, priority from t where priority = 'urgent' or subject ilike '%invoice%' order by opened_at desc, id limit 20",
  "select extract(isodow from opened_at + interval '9 hours'), count(*) from t group by 1 order by 1",
  `, w as (select date_trunc('week', opened_at) d from t where opened_at >= '2026-03-30')
    select g::date, count(d), avg(count(d)) over (order by g rows 3 preceding)
    from generate_series((select min(d) from w), (select max(d) from w), '1 week') g left join w on d = g group by g order by g`,
];

const page = (name: string) =>
  readFileSync(new URL(`../../../docs/${name}`, import.meta.url), "utf8");
const recipes = [...page("cookbook.md").matchAll(/^### (.+)\s+```json([^`]+)```/gm)];

function comparable(rows: unknown[][]) {
  return rows.map((row) =>
    row.map((cell) => (/^-?[\d.]+$/.test(`${cell}`) ? Number(cell).toFixed(6) : cell)),
  );
}

export function describeCookbook(database: TestDatabase) {
  describe("the docs", () => {
    let reader: Reader;
    beforeAll(async () => {
      await database.sql(demoSql(NOW));
      reader = await createReader(database, readFileSync(DEMO.contractPath, "utf8"), {
        now: NOW,
        roles: [DEMO.fullRole],
      });
    });

    test.each(GOLD.map((gold, index) => [recipes[index]?.[1], recipes[index]?.[2], gold]))(
      "%s",
      async (_, plan, gold) => {
        const rows = await reader.rows(plan);
        expect(rows.length).toBeGreaterThan(0);
        expect(comparable(rows)).toEqual(comparable(await database.sql(`${TABLES} ${gold}`)));
      },
    );

    test("the cookbook has no other plan, and the reference's example runs", async () => {
      expect(recipes).toHaveLength(GOLD.length);
      expect(await reader.rows(/```json([^`]+)```/.exec(page("plans.md"))?.[1])).toHaveLength(10);
    });
  });
}
