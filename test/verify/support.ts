import { once } from "node:events";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { packagePath } from "../../cli/paths.ts";
import { WRANGLER_FILES, writeProject } from "../../cli/project.ts";
import { verify } from "../../cli/verify/verify.ts";
import type { Finding } from "../../shared/base/findings.ts";
import { scratchFolder } from "../support/cli.ts";
import type { TestStack } from "../support/stack.ts";

export async function verified(
  stack: TestStack,
  tenant: string,
  more = {},
  deadline = new Promise<undefined>(() => {}),
) {
  return (await verify({ state: stack.state, tenant, ...more }, deadline)).all;
}

/** The findings of one status, each as a line with its fix. */
export function linesOf(findings: Finding[], status: Finding["status"]) {
  return findings
    .filter((finding) => finding.status === status)
    .map((each) => `${each.check}: ${each.message}${"fix" in each ? ` Fix: ${each.fix}` : ""}`);
}

/** The `bindings` under which both Workers reach the test database through Hyperdrive's stand-in. */
export function overHyperdrive(stack: TestStack) {
  const { read, write, ledger } = stack.database.targets;
  const reading = { AMBIT_SOURCE_MAIN: read };
  const all = { ...reading, AMBIT_WRITE_SOURCE_MAIN: write };
  // MySQL holds no ledger.
  if (ledger) all.AMBIT_LEDGER_URL = ledger;
  const of = (worker, hyperdrives) => {
    const kept = Object.entries(stack.variables()[worker]).filter(([name]) => !(name in all));
    return { hyperdrives, bindings: Object.fromEntries(kept) };
  };
  return { mcp: of("mcp", reading), approval: of("approval", all) };
}

/** A project whose staging environment, set up as the manual says, is this stack. */
export function projectStagedOn({ consoleUrl }: TestStack) {
  const folder = scratchFolder();
  writeProject(folder);
  const page = readFileSync(packagePath("docs/staging.md"), "utf8");
  const [mcp, approval] = [...page.matchAll(/```toml(.*?)```/gs)].map(([, lines]) => lines);
  appendFileSync(join(folder, WRANGLER_FILES.mcp), mcp);
  appendFileSync(join(folder, WRANGLER_FILES.approval), approval);
  writeFileSync(join(folder, ".env.ambit"), "AMBIT_CONSOLE_URL=not-this-one");
  writeFileSync(join(folder, ".env.ambit.staging"), `AMBIT_CONSOLE_URL=${consoleUrl}`);
  return folder;
}

export async function serve(
  answer: (path: string, body: string, headers: object) => Promise<Response>,
) {
  const server = createServer(async (request, response) => {
    const reply = await answer(String(request.url), await text(request), request.headers);
    response
      .writeHead(reply.status, { "content-type": "application/json" })
      .end(await reply.text());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, close: () => void server.close().closeAllConnections() };
}
