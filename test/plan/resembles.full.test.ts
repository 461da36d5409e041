import { afterAll, describe, expect, test } from "vitest";
import { CONTEXT } from "../support/context.ts";
import { createDatabase } from "../support/databases.ts";
import { count, createReader, is } from "./support/reader.ts";

const NAMES = [
  "Northwind Traders",
  "Northwind",
  "North Wind Energy",
  "Café Müller GmbH",
  "Contosa",
  "Contoso Ltd.",
  "CONTOSO",
  "O''Brien & Søn",
  "Große Straße 12",
  "Jose\u0301 Ñandú",
  "ООО Ромашка",
  "株式会社東京",
  "Acme",
  "Store 1234",
  "John Smith",
  "Smith, John",
  "a.b*c (x)",
  "",
  "ŁÓDŹ 😀",
];

const SETUP = `create table firms (id int primary key, org varchar(9), name varchar(40), city varchar(9), secret varchar(9));
insert into firms values ${NAMES.map((name, id) => `(${id}, 'acme', '${name}', 'Oslo', 'x')`)},
  (90, 'acme', null, 'Contoso', 'x'), (91, 'globex', 'Northwind', 'Oslo', 'x')`;

const CONTRACT = `${CONTEXT}
CREATE BOUNDARY work
  USING CONTEXT app
  SOURCE main
END
CREATE RESOURCE firms IN work
  ON firms
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, name, city, secret
  MODEL WITHHELD secret
  FIELD secret ONLY SELECT, FILTER
  FIELD city ONLY FILTER
END`;

const databases = [await createDatabase("postgres", SETUP), await createDatabase("mysql", SETUP)];
afterAll(() => Promise.all(databases.map((each) => each.close())));

describe.each(databases)("resembles on $engine", async (database) => {
  const reader = await createReader(database, CONTRACT);
  const plan = (text: string) => ({
    from: "firms",
    select: ["id"],
    where: [is("name", "resembles", text)],
  });

  test.each([
    ["northwind", [1, 0, 2]],
    ["Nortwind", [1, 0]],
    ["Northhwind", [1, 0]],
    ["Morthwind", [1, 0]],
    ["Nrothwind", [1, 0]],
    ["traders nortwind", [0]],
    ["north wind", [2, 1, 0]],
    ["cafe muller", [3]],
    ["  CAFÉ  Mueller ", [3]],
    ["contoso", [6, 5, 4]],
    ["obrien son", [7]],
    ["O’Brian", [7]],
    ["grosse strasse", [8]],
    ["josé nandu", [9]],
    ["рамашка", [10]],
    ["東京", [11]],
    ["acne", [12]],
    ["lodz 😀", [18]],
    ["store 1234", [13]],
    ["store 1235", []],
    ["Jon Smith", [14, 15]],
    ["smith john", [15, 14]],
    ["b* (x) [c]\\", [16]],
    ["a", [16]],
    ["zzzz", []],
    ["Nortwimd", []],
  ])("%s", async (text, ids) => {
    expect((await reader.rows(plan(text))).flat()).toEqual(ids);
  });

  test("pages follow the closeness, and a given order replaces it", async () => {
    const pages = [0, 1, 2].map((offset) =>
      reader.rows({ ...plan("contoso"), limit: 1 }, { offset }),
    );
    expect((await Promise.all(pages)).flat(2)).toEqual([6, 5, 4]);
    expect((await reader.rows({ ...plan("contoso"), order_by: ["id"] })).flat()).toEqual([4, 5, 6]);
  });

  test("groups of the name come closest first, and so do the rows of any of several fields", async () => {
    const { where } = plan("contoso");
    const groups = await reader.rows({
      from: "firms",
      where,
      group_by: ["name"],
      measures: [count],
    });
    expect(groups).toEqual([
      ["CONTOSO", 1],
      ["Contoso Ltd.", 1],
      ["Contosa", 1],
    ]);
    expect(await reader.rows({ from: "firms", where, measures: [count] })).toEqual([[3]]);
    const any = [...where, is("city", "resembles", "contoso")];
    expect((await reader.rows({ ...plan(""), where: [{ any }] })).flat()).toEqual([6, 90, 5, 4]);
  });

  test.each([
    [{ where: [is("secret", "resembles", "x")] }, "withheld"],
    [{ where: [is("id", "resembles", "1")] }, "does not fit"],
    [{ where: [is("name", "resembles", " % ")] }, "words"],
    [{ select: ["name"], having: [is("name", "resembles", "x")] }, "having"],
  ])("refuses %j", async (more, words) => {
    expect((await reader.refusal({ ...plan("x"), ...more })).message).toContain(words);
  });
});
