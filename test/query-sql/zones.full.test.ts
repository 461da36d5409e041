import { afterAll, describe, expect, test } from "vitest";
import { createReader, is } from "../plan/support/reader.ts";
import { createDatabase } from "../support/databases.ts";
import { askSql, FIRM } from "./support.ts";

/* Each column holds the same two instants: 22:00 on 31 January and 07:00 on 1 February in New York. */
const setup = (instant: string, zoneless: string) => `
create table pays (id int primary key, org varchar(9), amount int, zoned ${instant}, utc ${zoneless}, tokyo ${zoneless});
insert into pays values
  (1, 'acme', 100, '2026-02-01 03:00:00+00:00', '2026-02-01 03:00:00', '2026-02-01 12:00:00'),
  (2, 'acme', 50, '2026-02-01 12:00:00+00:00', '2026-02-01 12:00:00', '2026-02-01 21:00:00')`;

const CONTRACT = `${FIRM.replace("ALLOW SQL", "ALLOW SQL\nTIME ZONE 'America/New_York'")}
CREATE RESOURCE pays IN firm
  ON pays
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, amount, zoned, utc, tokyo
  FIELD tokyo STORED IN 'Asia/Tokyo'
END`;

describe.each([
  ["postgres", setup("timestamptz", "timestamp")],
  ["mysql", setup("timestamp", "datetime")],
] as const)("in a boundary on New York's clocks, on %s", async (kind, tables) => {
  const database = await createDatabase(kind, tables);
  afterAll(database.close);
  const reader = await createReader(database, CONTRACT, { now: new Date("2026-02-01T03:00:00Z") });
  const rows = async (sql: string) => (await askSql(reader, sql)).rows;
  const first = async (outputs: string) =>
    (await rows(`select ${outputs} from pays where id = 1`))[0];

  describe.each(["zoned", "utc", "tokyo"])("%s", (field) => {
    test("February is the same in a plan and in SQL", async () => {
      const measures = [{ fn: "sum", field: "amount" }];
      const where = [is(field, "gte", "2026-02-01")];
      expect(await reader.rows({ from: "pays", where, measures })).toEqual([[50]]);
      for (const start of [
        "'2026-02-01'",
        "date '2026-02-01'",
        "timestamp '2026-02-01 00:00'",
        "current_date + 1",
      ]) {
        expect(
          await rows(`select sum(amount) from pays where ${field} >= ${start}`),
          start,
        ).toEqual([[50]]);
      }
      const months = await reader.rows({
        from: "pays",
        group_by: [{ field, by: "month" }],
        measures,
      });
      expect(months).toEqual([
        ["2026-01-01", 100],
        ["2026-02-01", 50],
      ]);
      expect(
        await rows(`select date_trunc('month', ${field})::date, sum(amount) from pays group by 1`),
      ).toEqual(months);
    });

    test("its parts are read on those clocks, and it is shown as an instant", async () => {
      const parts = `${field}::date, extract(hour from ${field})::int, to_char(${field}, 'MM-DD HH24'), ${field}, ${field} = zoned`;
      expect(await first(parts)).toEqual([
        "2026-01-31",
        22,
        "01-31 22",
        "2026-02-01T03:00:00Z",
        true,
      ]);
    });
  });

  test("AT TIME ZONE means what it does in Postgres", async () => {
    const berlin = (value: string) => `to_char(${value} at time zone 'Europe/Berlin', 'DD HH24')`;
    const outputs = [
      berlin("zoned"),
      berlin("utc at time zone 'UTC'"),
      "utc at time zone 'Europe/Berlin'",
    ];
    expect(await first(outputs.join())).toEqual(["01 04", "01 04", "2026-02-01T02:00:00Z"]);
  });
});
