import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { serve } from "@hono/node-server";
import { readContract } from "../../cli/contract-file.ts";
import { EXIT, note, print, printFields } from "../../cli/output.ts";
import { packagePath } from "../../cli/paths.ts";
import { ADMIN_EMAIL } from "../../cli/stack/people.ts";
import { startLocalStack } from "../../cli/stack/start.ts";
import { runThenExit, type Teardown } from "../../cli/stack/teardown.ts";
import { hashPassword } from "../../shared/auth/password.ts";
import { createApp } from "./app.ts";

/* Starts the application and Ambit's local stack on one database in memory. It leaves nothing behind. */

const PASSWORD = "planner";

async function start(teardown: Teardown): Promise<never> {
  const port = Number(process.env.PORT || 8787);
  const secret = randomBytes(32).toString("hex");

  const database = await PGlite.create();
  teardown.add(() => database.close());
  await database.exec(readFileSync(packagePath("examples/app-login/schema.sql"), "utf8"));
  await database.query("update users set password_hash = $1", [await hashPassword(PASSWORD)]);
  await database.exec(`create role reader;
    grant select on workspaces, memberships, projects to reader;
    grant select (id, email, name) on users to reader`);

  const mcpUrl = `http://127.0.0.1:${port}/mcp`;
  const ambit = { mcpUrl, consoleUrl: `http://127.0.0.1:${port + 1}`, secret };
  const app = createApp({ database, cookieSecret: randomBytes(32).toString("hex"), ambit });
  const server = serve({
    fetch: app.fetch,
    hostname: "127.0.0.1",
    port: 0,
    overrideGlobalObjects: false,
  });
  teardown.add(() => server.close());
  await once(server, "listening");
  // To a browser this is another site than 127.0.0.1, as a real application would be.
  const appUrl = `http://localhost:${(server.address() as AddressInfo).port}`;

  const state = mkdtempSync(join(tmpdir(), "ambit-app-login-"));
  teardown.add(() => rmSync(state, { recursive: true, force: true }));
  const { secrets, failure } = await startLocalStack(
    {
      ...readContract(packagePath("examples/app-login/contract.ambit.sql")),
      sources: { AMBIT_SOURCE_MAIN: { pglite: database, role: "reader" } },
      environment: {
        AMBIT_APP_LOGIN_URL: `${appUrl}/ambit/sign-in`,
        AMBIT_APP_LOGIN_SECRET: secret,
        AMBIT_APP_LOGIN_NAME: "Planner",
      },
      ...{ state, port, ledger: undefined, publicOrigins: [], remarks: [], isDemo: false },
    },
    teardown,
    (step) => note(`${step}…`),
  );

  printFields({
    Application: appUrl,
    Users: `ana@example.com, ben@example.com, cy@example.com  password ${PASSWORD}`,
    "MCP URL": mcpUrl,
    Console: `${ambit.consoleUrl}  ${ADMIN_EMAIL}  password ${secrets.admin_password}`,
  });
  print(
    `\nConnect a client, and sign in as Ana:\n\nclaude mcp add --transport http planner ${mcpUrl}`,
  );
  print("\nThe example is ready. Ctrl-C stops it.");
  return failure;
}

await runThenExit(start, EXIT.ok);
