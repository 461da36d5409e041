import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import type { Client } from "../../shared/api/client.ts";
import { Id } from "../../shared/auth/caller.ts";
import { attempt, Refusal, Refused, refuse, unwrap } from "../../shared/base/errors.ts";
import { type Finding, Findings, type Report } from "../../shared/base/findings.ts";
import { plural } from "../../shared/base/words.ts";
import { ProbePage, runProbes, VERIFY_TOOL } from "../../shared/tools/probes.ts";
import { type Agent, connectAgent } from "../agent.ts";
import type { ConnectOptions } from "../api/connect.ts";
import { parseClaim } from "../command.ts";
import { checkWorkers } from "../deploy/check-workers.ts";
import type { DeploymentOptions } from "../deploy/options.ts";
import { note, WrongUsage } from "../output.ts";
import { type Addresses, checkDiscovery } from "./discovery.ts";
import { foldResults } from "./fold.ts";
import { hostProbes } from "./hosts.ts";
import { connectTarget } from "./target.ts";

export type VerifyOptions = ConnectOptions &
  DeploymentOptions & { tenant: string; principal?: string; claim?: string[] };

const PATIENCE_MS = 50_000;

const ToolPage = ProbePage.extend({ evidence_id: z.string() });

/** Some checks that follow one another. The stages run side by side, so a slow one holds up no other. */
type Stage = [
  name: string,
  run: (findings: Findings, results: ProbePage["results"]) => Promise<unknown>,
];

/** Tests a running stack or deployment through its two public addresses. */
export async function verify(
  options: VerifyOptions,
  deadline: Promise<undefined> = sleep(PATIENCE_MS, undefined, { ref: false }),
): Promise<Findings> {
  const tenant = options.tenant.trim();
  if (!Id.safeParse(tenant).success) {
    throw new WrongUsage("--tenant takes 1 to 256 characters, and no control character.");
  }
  const claims = Object.fromEntries((options.claim ?? []).map(parseClaim));
  const api = await connectTarget(options);
  const started =
    (await Promise.race([deadline, api.startVerification({ tenant })])) ??
    refuse("TIMEOUT", "The approval Worker did not answer.", "Run `ambit doctor`.");
  const { token } = started;
  const urls = { mcp: started.mcp_url, console: started.console_url };
  note(`Verifying ${urls.mcp} for the tenant ${tenant}…`);

  const connecting = attempt(() => connectAgent(urls.mcp, token));
  /** Without a connection these checks would all fail for the one reason. */
  const connected = (
    name: string,
    run: (agent: Agent, ...stage: Parameters<Stage[1]>) => Promise<unknown>,
  ): Stage => [
    name,
    async (findings, results) => {
      const agent = await connecting;
      if (agent.ok) return run(agent.value, findings, results);
      return findings.check(name, "", (report) =>
        report.skip("The endpoint did not take the token."),
      );
    },
  ];
  const ask = async (agent: Agent, part: string, page: number): Promise<z.infer<typeof ToolPage>> =>
    pageOf(await agent.call(VERIFY_TOOL, { part, page, principal: options.principal, claims }));

  const stages: Stage[] = [
    ["Workers", (findings) => checkWorkers(urls, findings)],
    ["discovery", (findings) => checkDiscovery(urls, findings)],
    [
      "token",
      (findings) =>
        findings.check(
          "token",
          "The endpoint takes one that the approval Worker signed.",
          async () => {
            const agent = await connecting;
            if (agent.ok) return;
            const fix =
              agent.code === "NOT_ALLOWED"
                ? "If the Workers' keys differ, run `ambit deploy --new-keys`. For HTTP 403, see the zone's bot rules."
                : agent.next;
            refuse(agent.code, agent.message, `${fix} \`ambit doctor\` checks the settings.`);
          },
        ),
    ],
    connected("user agents", (_, __, results) =>
      gather(results, (page) => runProbes(hostProbes(urls, token), page)),
    ),
    connected("read", (agent, _, results) =>
      gather(results, (page) => ask(agent, "resources", page)),
    ),
    connected("known values and time limit", (agent, _, results) =>
      gather(results, (page) => ask(agent, "engine", page)),
    ),
    connected("refusal", (agent, findings) =>
      findings.check(
        "refusal",
        "A forged token is refused, and so is a read without the scope.",
        (report) => checkRefusals(agent, urls, token, report),
      ),
    ),
    connected("ledger", (agent, findings) =>
      findings.check("ledger", "A call's event arrives.", async (report) => {
        const pastTheEnd = await attempt(() => ask(agent, "engine", Number.MAX_SAFE_INTEGER));
        if (pastTheEnd.ok) await checkArrival(api, pastTheEnd.value.evidence_id, report);
        else report.skip(`No call could be made: ${pastTheEnd.message}`);
      }),
    ),
    [
      "commit's grants and receipt table",
      async (findings, results) => {
        await gather(results, (page) => api.verifyCommits({ tenant, page }));
        if (results.length > 0) return;
        await findings.check("commit's grants and receipt table", "", (report) =>
          report.skip("The contract proposes no change for this tenant."),
        );
      },
    ],
  ];
  const all = new Findings();
  all.all.push(...(await Promise.all(stages.map((stage) => runStage(stage, deadline)))).flat());
  return all;
}

/** What a stage found by the deadline. One that stopped short has failed, whatever it had passed. */
async function runStage([name, run]: Stage, deadline: Promise<undefined>): Promise<Finding[]> {
  const [findings, results] = [new Findings(), [] as ProbePage["results"]];
  const outcome = await Promise.race([deadline, attempt(() => run(findings, results))]);
  const found = [...findings.all, ...foldResults(results)];
  if (outcome?.ok) return found;
  const done = results.length > 0 ? `, after ${plural(results.length, "check")}` : "";
  const { message, next } = outcome ?? {
    message: `It ran out of time${done}, so the rest were not made.`,
    next: "Run `ambit doctor`, which finds a database that does not answer or lacks an index.",
  };
  return [...found, { check: name, status: "failed", message, fix: next }];
}

async function gather(
  results: ProbePage["results"],
  pageAt: (page: number) => Promise<ProbePage>,
): Promise<void> {
  for (let page = 0, left = 1; left > 0; page++) {
    const found = await pageAt(page);
    results.push(...found.results);
    ({ left } = found);
  }
}

function pageOf(reply: unknown): z.infer<typeof ToolPage> {
  const refused = Refusal.safeParse(reply).data;
  if (refused) throw new Refused(refused);
  return (
    ToolPage.safeParse(reply).data ??
    refuse(
      "UNAVAILABLE",
      "The MCP Worker's answer is not one that this version knows.",
      "Run `ambit deploy`.",
    )
  );
}

async function checkRefusals(
  agent: Agent,
  urls: Addresses,
  token: string,
  report: Report,
): Promise<void> {
  const fix =
    "Take out whatever caches /mcp or replaces its Authorization header, and run `ambit deploy`.";
  const unsigned = token.replace(/[^.]+$/, (signature) => "A".repeat(signature.length));
  const forged = await attempt(async () => (await connectAgent(urls.mcp, unsigned)).close());
  if (forged.ok) report.fail("A token with a false signature was taken.", fix);
  else if (forged.code !== "NOT_ALLOWED") unwrap(forged);

  const read = await attempt(() => agent.call("explore_data", {}));
  if (!read.ok && read.code !== "NOT_ALLOWED") unwrap(read);
  if (read.ok || !read.message.includes("lacks the scope")) {
    report.fail("A read with a token that lacks ambit.read was not refused for that.", fix);
  }
}

async function checkArrival(api: Client, id: string, report: Report): Promise<void> {
  // Each look waits about five seconds, and a ledger that was asleep may need a second delivery.
  for (let looks = 0; looks < 2; looks++) {
    if ((await api.verifyEvent({ id })).arrived) return;
  }
  report.fail(
    `The event ${id} did not arrive within ten seconds.`,
    "Check that the MCP Worker's APPROVAL binding names this approval Worker, and that the ledger takes writes. The Workers' logs have the cause.",
  );
}
