import { readFileSync } from "node:fs";
import { afterAll, describe, expect, test } from "vitest";
import { present } from "../../shared/base/assert.ts";
import { capabilityDigest } from "../../shared/change/capability-digest.ts";
import { findWrite } from "../../shared/change/write.ts";
import { createReader } from "../plan/support/reader.ts";
import { openDesk } from "../writes/desk.ts";
import { ACCESS, replaced } from "./samples.ts";

const SCHEMA = readFileSync(new URL("access.sql", import.meta.url), "utf8");

describe.each(["postgres", "mysql"] as const)("on %s", async (kind) => {
  const desk = await openDesk(kind, SCHEMA);
  afterAll(desk.close);
  const modelOf = async (...edits: string[]) =>
    (await createReader(desk, replaced(ACCESS, ...edits))).model;

  test("the lock holds the columns that only grants and members name", async () => {
    const tables = (await modelOf()).lock.sources.flatMap((source) => source.tables);
    const names = tables.flatMap(({ name, columns }) => columns.map((c) => `${name}.${c.name}`));
    const named =
      "projects.region projects.stage projects.owner_id seats.active users.email memberships.role";
    expect(names).toEqual(expect.arrayContaining(named.split(" ")));
  });

  test.each([
    [/actve/, "active = TRUE", "actve = TRUE"],
    [/mail/, "user.email", "user.mail"],
    [/in GRANT.*late/, "stage IN (1, 2)", "stage = 'late'"],
    [/in GRANT.*soon/, "project.owner_id = PRINCIPAL", "project.due > 'soon'"],
    [/project.due is date, but a principal/, "project.owner_id", "project.due"],
    [/extra is json/, "region IN", "extra IN"],
    [/PRINCIPAL KEY joined is date/, "KEY user_id", "KEY joined"],
    [/EMAIL needs text/, "user.email", "user.id"],
  ])("activation refuses %s", async (message, ...edits) => {
    await expect(modelOf(...edits)).rejects.toThrow(message);
  });

  test("a proposal outlives only those changes that leave its rows and roles alone", async () => {
    const digestOf = async (...edits: string[]) =>
      capabilityDigest(present(findWrite(await modelOf(...edits), "work.reset"), "the write"));
    const original = await digestOf();
    for (const edit of [
      ["  REQUIRE ROLE admin\n", ""],
      [", vendor:billing", ""],
      ["GRANT id TO member", "GRANT id TO support"],
      ["active = TRUE", "active = FALSE"],
      ["  ALLOW READ id, user_id", "  ALLOW READ id, user_id\n  ALWAYS WHERE id > 0"],
    ]) {
      expect(await digestOf(...edit), edit[0]).not.toBe(original);
    }
    expect(await digestOf("  GRANT ALL TO admin\n", "  GRANT ALL TO support\n")).toBe(original);
  });
});
