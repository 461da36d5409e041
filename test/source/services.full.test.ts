import { expect, onTestFinished, test } from "vitest";
import { startGateway } from "../../cli/gateway/gateway.ts";
import { proxyReply } from "../../cli/gateway/neon.ts";
import { readCatalog } from "../../shared/source/catalog.ts";
import { CONTEXT } from "../support/context.ts";
import { openDesk } from "../writes/desk.ts";

/* Commits against what Neon's proxy and Vitess do, and a plain database does not. */

const SETUP = `create table notes (id int primary key, tenant_id varchar(9), version int not null);
  insert into notes values (1, 'acme', 1)`;
const CONTRACT = `${CONTEXT}
CREATE CAPABILITY notes.remove
  USING CONTEXT app
  ON notes
  TENANT KEY tenant_id
  ALLOW READ id
  LOOKUP id BY id
  PROPOSE ACTION remove DELETE
  CONFLICT GUARD version
  APPROVAL ROLE lead
END`;

test("a commit that Neon turns away is tried again, even with no receipt to settle a doubt", async () => {
  const desk = await openDesk("postgres", SETUP);
  onTestFinished(desk.close);
  desk.env.AMBIT_RECEIPTS = "ledger";
  await desk.activate(CONTRACT);
  const proposal = await desk.propose("notes.remove", { id: 1 });
  desk.traffic.intercept = async ({ database, statements }, run) =>
    database === "write" && statements.some((text) => text.includes("delete from"))
      ? proxyReply(500, "Too many connections to this endpoint. Please try again later.")
      : run();
  expect((await desk.approve(proposal)).state).toBe("approved");

  desk.reconnect();
  desk.wait(600);
  await desk.cron();
  expect((await desk.show(proposal)).state).toBe("applied");
  expect(await desk.sql("select id from notes")).toEqual([]);
});

test("a delete on Vitess reads no counters of the MySQL session behind it, and sees cascades", async () => {
  const desk = await openDesk("mysql", SETUP);
  onTestFinished(desk.close);
  const gateway = await startGateway(
    {
      AMBIT_SOURCE_MAIN: { vitess: String(desk.targets.read) },
      AMBIT_WRITE_SOURCE_MAIN: { vitess: String(desk.targets.write) },
    },
    desk.traffic,
  );
  onTestFinished(gateway.close);
  Object.assign(desk.env, gateway.urls);
  await desk.activate(CONTRACT);
  expect((await desk.commit("notes.remove", { id: 1 })).state).toBe("applied");
  const sent = desk.traffic.requests.flatMap(({ statements }) => statements);
  expect(sent.filter((text) => text.includes("session_status"))).toEqual([]);

  await desk.sql(`create table pins (note integer,
    foreign key (note) references notes (id) on delete cascade on update cascade)`);
  const { tables } = await readCatalog(desk.services.readSource("main"), [{ name: "notes" }]);
  expect(tables).toMatchObject([
    {
      deleteEffects: [expect.stringContaining("of pins")],
      effects: { cascadingColumns: ["id"], hidesTriggers: false },
    },
  ]);
});
