import { describe, expect, test } from "vitest";
import { compileContract, contractOf } from "../../shared/contract/compiler/compile.ts";
import { formatContract } from "../../shared/contract/compiler/format.ts";
import { diffContracts } from "../../shared/contract/diff/diff.ts";
import { explainContract } from "../../shared/contract/explain.ts";
import { RAW_LOOKUP, SECOND_BOUNDARY } from "./faults/access.ts";
import { ACCESS, replaced } from "./samples.ts";

const SEATS = "  GRANT ALL TO admin\n";
const edited = (...pairs: string[]) => replaced(ACCESS, ...pairs);
const codesOf = (text: string) => compileContract(text).diagnostics.map(({ code }) => code);
const seatsOf = (clause: string) =>
  contractOf(edited(SEATS, `${clause}\n`)).boundaries[1]?.resources[1]?.grants;

test("a column or a role may have a keyword's name", () => {
  const clause = `GRANT "id" TO 'anyone' WHERE has IN (1) AND can = 2 AND principal = PRINCIPAL`;
  expect(seatsOf(clause)).toEqual([
    {
      fields: ["id"],
      roles: ["anyone"],
      where: [
        { field: "has", op: "in", value: ["1"] },
        { field: "can", op: "eq", value: "2" },
        { field: "principal", op: "eq", principal: true },
      ],
    },
  ]);
});

test("formatting raises the keywords, and leaves roles and the digest alone", () => {
  const typed = ACCESS.replace(
    /\b(GRANT|ALL|TO|ANYONE|WHERE|HAS|CAN SEE|PRINCIPAL|BINDING|MEMBERS|ROLES?)\b/g,
    (word) => word.toLowerCase(),
  ).replace("seats (user_id", "seats(  user_id");
  expect(formatContract(typed).text).toBe(ACCESS);
  expect(compileContract(typed).digest).toBe(compileContract(ACCESS).digest);
});

test("JSON meets the same checks, and cannot give a comparison two operands", () => {
  const json = JSON.stringify(contractOf(ACCESS));
  expect(compileContract(json).digest).toBe(compileContract(ACCESS).digest);
  const twice = replaced(json, '"principal":true', '"principal":true,"value":"1"');
  expect(codesOf(twice)).toEqual(["INVALID_VALUE"]);
  expect(codesOf(replaced(json, ',"principal":true', ""))).toEqual(["INVALID_VALUE"]);
});

test.each([
  ["a role that is granted every row", `${RAW_LOOKUP}\n  REQUIRE ROLE admin, 'Finance lead'`],
  ["a scope of its own", `${RAW_LOOKUP}\n  REQUIRE SCOPE 'budgets'`],
  ["grants of its own", `${SECOND_BOUNDARY}\n  GRANT ALL TO ANYONE`],
  ["no tool at all", SECOND_BOUNDARY.replace("END", "  NOT EXPLORABLE\nEND")],
])("another way to a granted table is fine with %s", (_, block) => {
  expect(codesOf(`${ACCESS}${block}\nEND`)).toEqual([]);
});

test("a role outside ROLES that resembles none of them is the vendor's own", () => {
  const text = edited(
    "ROLES admin,",
    "ROLES tier_1, hr, admin,",
    SEATS,
    "  GRANT ALL TO tier_2, pr\n",
  );
  expect(codesOf(text)).toEqual([]);
});

describe("the diff", () => {
  const said = (before: string, after: string, effect: string) =>
    diffContracts(contractOf(before), contractOf(after))
      .filter((change) => change.effect === effect)
      .map(({ subject, text }) => `${subject}: ${text}`);

  test.each([
    [
      "Now grants every field to the role support, in every row.",
      SEATS,
      "  GRANT ALL TO admin, support\n",
    ],
    ["Now grants every field to anyone, in every row.", SEATS, "  GRANT ALL TO ANYONE\n"],
    [
      "Now grants id, name, spend, budget to the role support",
      "name, spend",
      "name, spend, budget",
    ],
    ["in rows where region is one of the binding regions.", " AND stage IN (1, 2)", ""],
    ["work.reset: No longer requires the role admin.", "  REQUIRE ROLE admin\n", ""],
    ["work: Now allows callers with the role guest.", "vendor:billing", "vendor:billing, guest"],
    ["Members: Now allows customers to hold the role guest.", "ROLES admin", "ROLES guest, admin"],
    [
      "Now allows the role member to administer",
      "ADMINISTRATORS admin",
      "ADMINISTRATORS admin, member",
    ],
  ])("widens: %s", (text, ...edits) => {
    const wider = edited(...edits);
    expect(said(ACCESS, wider, "widens")).toEqual([expect.stringContaining(text)]);
    expect(said(wider, ACCESS, "widens")).toEqual([]);
    expect(said(wider, ACCESS, "narrows")).toHaveLength(1);
  });

  test("sees no change in one GRANT split in two", () => {
    const split = edited("TO admin, 'Finance lead'", "TO 'Finance lead'\n  GRANT ALL TO admin");
    expect(diffContracts(contractOf(ACCESS), contractOf(split))).toEqual([]);
  });

  test("widens where all grants go, or the members do", () => {
    const open = ACCESS.replace(/^ {2}GRANT.*\n/gm, "");
    expect(said(ACCESS, open, "widens")).toHaveLength(3);
    expect(said(open, ACCESS, "widens")).toEqual([]);
    const nobody = ACCESS.replace(/CREATE MEMBERS.*?END/s, "").replace(/FIELD role.*/, "");
    expect(said(ACCESS, nobody, "widens")).toContain("Members: Is removed.");
  });

  test("widens where a path that a grant tests may come to find other rows", () => {
    const moved = edited(
      "ON project_id REFERENCES projects REVERSE seats",
      "ON id REFERENCES projects REVERSE seats",
    );
    expect(said(ACCESS, moved, "widens")).toHaveLength(1);
  });
});

describe("explain", () => {
  const linesOf = (title: string, roles?: string[]) =>
    explainContract(contractOf(ACCESS), { roles }).find((each) => each.title === title)?.lines;

  test("says every grant, and who the members are", () => {
    expect(linesOf("Resource work.projects")).toEqual(
      expect.arrayContaining([
        "Grants every field to the role admin or Finance lead, in every row.",
        "Grants every field to anyone, in rows where some row of seats fits (user_id is the principal and active is TRUE).",
      ]),
    );
    expect(linesOf("Members")?.[0]).toBe(
      "A row of people.memberships gives the principal in user_id the role in role.",
    );
  });

  test("for some roles, says only what they hold", () => {
    const projects = linesOf("Resource work.projects", ["support"])?.join(" ");
    expect(projects).toContain("Grants id, name, spend to the role support");
    expect(projects).not.toContain("admin");
    expect(linesOf("Resource work.seats", ["support"])).toEqual(["Is hidden: no grant is held."]);
    expect(linesOf("Capability work.reset", ["support"])).toEqual([
      "Is refused: it needs the role admin.",
    ]);
    expect(linesOf("Capability work.reset", ["admin"])?.length).toBeGreaterThan(3);
    expect(linesOf("Boundary work", ["guest"])?.[0]).toContain("Is refused");
    expect(linesOf("Resource work.tasks", ["guest"])).toBeUndefined();
  });

  test("for some roles, leaves out the tools and the fields that their grants do not cover", () => {
    const text = edited(
      ...["GRANT ALL TO ANYONE WHERE CAN SEE project", "GRANT ALL TO admin"],
      ...["  REQUIRE ROLE admin\n", ""],
    );
    const contract = contractOf(`${text}
      CREATE CAPABILITY work.show\nON RESOURCE tasks\nLOOKUP id BY id\nEND`);
    const toolFor = (name: string, role: string) =>
      explainContract(contract, { roles: [role] }).find(({ title }) => title.endsWith(name))?.lines;
    expect(toolFor("work.reset", "member")).toEqual(["Is hidden: no one grant covers its fields."]);
    expect(toolFor("work.reset", "admin")).toContain("Shows id, hours.");
    expect(toolFor("work.show", "member")).toContain("Shows id.");
  });
});
