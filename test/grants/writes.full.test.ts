import { afterAll, describe, expect, test } from "vitest";
import { visibleModel } from "../../shared/tools/visible.ts";
import { activeModel } from "../../workers/approval/contracts/authority.ts";
import { agent, codeOf, openDesk } from "../writes/desk.ts";
import { TABLES, TEAM } from "./team.ts";

const ONE = "LOOKUP id BY id; CONFLICT GUARD version; APPROVAL ROLE lead; WRITEBACK DIRECT SQL";
const CAPABILITIES = {
  rename: `ON RESOURCE firm.projects; ${ONE}; PROPOSE ACTION put; ARG name STRING REQUIRED; PATCH name = ARG name; REVERSIBLE`,
  hand_over: `ON RESOURCE firm.projects; ${ONE}; PROPOSE ACTION put; ARG to STRING REQUIRED; PATCH owner = ARG to`,
  fund: `ON RESOURCE firm.projects; ${ONE}; PROPOSE ACTION put; PATCH budget = 5`,
  move: `ON RESOURCE firm.projects; ${ONE}; PROPOSE ACTION put; ARG to NUMBER REQUIRED; PATCH team_id = ARG to`,
  drop: `ON RESOURCE firm.tasks; ${ONE}; PROPOSE ACTION remove DELETE`,
  start: `ON RESOURCE firm.projects; PROPOSE ACTION add INSERT; ARG owner STRING REQUIRED
    PATCH owner = ARG owner; DEDUP KEY org = TRUSTED TENANT, id = FIXED 8, origin = PROPOSAL ID; APPROVAL ROLE lead; WRITEBACK DIRECT SQL`,
  show: "ON RESOURCE firm.projects; LOOKUP id BY id",
};
const CONTRACT = Object.entries(CAPABILITIES).reduce(
  (text, [name, lines]) =>
    `${text}\nCREATE CAPABILITY firm.${name}\nUSING CONTEXT app\n${lines.replaceAll(";", "\n")}\nEND`,
  TEAM,
);

const holding = (subject: string, ...roles: string[]) => ({ ...agent("acme", subject), roles });
const [MO, OLGA] = [holding("mo", "member"), holding("olga", "lead")];

describe.each(["postgres", "mysql"] as const)("on %s", async (kind) => {
  const desk = await openDesk(kind, TABLES);
  afterAll(desk.close);
  await desk.activate(CONTRACT);

  test("a tool exists only for those whose grants cover its fields", async () => {
    const { capabilities } = visibleModel(await activeModel(desk.services), ["support"]);
    expect([...capabilities.keys()].sort()).toEqual(["firm.drop", "firm.rename", "firm.show"]);
    expect(capabilities.get("firm.show")?.spec.read).toEqual(["id", "name"]);
    expect(await codeOf(desk.propose("firm.fund", { id: 1 }, OLGA))).toBe("NOT_ALLOWED");
  });

  test("a change needs a row that the grant covers", async () => {
    expect(await codeOf(desk.propose("firm.rename", { id: 2, name: "Beech" }, OLGA))).toBe(
      "NOT_FOUND",
    );
    expect(await codeOf(desk.propose("firm.drop", { id: 3 }, MO))).toBe("NOT_FOUND");
    const proposal = await desk.propose("firm.rename", { id: 1, name: "Alder" }, OLGA);
    expect(await desk.approve(proposal)).toMatchObject({ state: "applied" });
    expect(await desk.approve(await desk.propose("firm.drop", { id: 2 }, MO))).toMatchObject({
      state: "applied",
    });
  });

  test("and must leave it there", async () => {
    expect(await codeOf(desk.propose("firm.hand_over", { id: 1, to: "ida" }, OLGA))).toBe(
      "NOT_ALLOWED",
    );
    expect(await codeOf(desk.propose("firm.hand_over", { id: 1, to: "OLGA" }, OLGA))).toBe(
      "NOT_ALLOWED",
    );
    expect(await codeOf(desk.propose("firm.move", { id: 1, to: 1 }, MO))).toBe("NOT_FOUND");
    expect(await codeOf(desk.propose("firm.start", { owner: "ida" }, OLGA))).toBe("NOT_ALLOWED");
    const own = await desk.propose("firm.start", { owner: "olga" }, OLGA);
    expect(await desk.approve(own)).toMatchObject({ state: "applied" });
  });

  test("a grant that ends before the commit stops it", async () => {
    const proposal = await desk.propose("firm.fund", { id: 1 }, MO);
    await desk.sql("update seats set active = false where project_id = 1");
    const stale = { status: "stale", reason: expect.stringContaining("grants") };
    expect((await desk.show(proposal)).freshness).toMatchObject(stale);
    await codeOf(desk.approve(proposal));
    expect(await desk.status(proposal, MO)).toMatchObject({ state: "conflict" });
    expect(await desk.one("select budget from projects where id = 1")).toEqual(["100"]);
  });
});
