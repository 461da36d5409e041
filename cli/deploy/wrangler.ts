import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify, stripVTControlCharacters } from "node:util";
import * as z from "zod";
import { refuse } from "../../shared/base/errors.ts";
import { SECRET, type Variables } from "../stack/variables.ts";
import { QUIET_WRANGLER } from "../stack/workers.ts";
import { WRANGLER } from "../stack/wrangler.ts";
import type { DeployedWorker } from "./deployment.ts";

const SecretList = z.array(z.object({ name: z.string() }));

/** The names of a Worker's secrets at Cloudflare. One that was never deployed has none. */
export async function secretsOf({ name, config, cloudflare }: DeployedWorker): Promise<string[]> {
  const args = [WRANGLER, "secret", "list", "--config", config, "--format", "json"];
  const env = { ...process.env, ...cloudflare, ...QUIET_WRANGLER };
  try {
    const { stdout } = await promisify(execFile)(process.execPath, args, { env });
    // Wrangler may print a notice first.
    return SecretList.parse(JSON.parse(stdout.slice(stdout.search(/^\[/m)))).map((s) => s.name);
  } catch (error) {
    const said = stripVTControlCharacters(Reflect.get(Object(error), "stderr") ?? "").trim();
    // Any other failure must not read as "no secrets", or keys that are in use would be replaced.
    if (said.includes(`Worker "${name}" not found`)) return [];
    return refuse(
      "UNAVAILABLE",
      `Wrangler could not list the secrets of ${name}.\n${said}`,
      "Run `npx wrangler login`, or set CLOUDFLARE_API_TOKEN and CLOUDFLARE_ACCOUNT_ID.",
    );
  }
}

/** Uploads code, variables and secrets as one version. Secrets that are not named here stay. */
export async function upload(
  { name, config, cloudflare }: DeployedWorker,
  variables: Variables,
  isDryRun: boolean,
): Promise<void> {
  const entries = Object.entries(variables);
  const plain = entries.filter(([key]) => !SECRET.test(key));
  const secrets = entries.filter(([key]) => SECRET.test(key));

  // Wrangler takes secrets only from a file. This one is private, and goes however this ends.
  const folder = mkdtempSync(join(tmpdir(), "ambit-deploy-"));
  const remove = (): void => rmSync(folder, { recursive: true, force: true });
  process.once("exit", remove);
  const file = join(folder, "secrets.json");
  writeFileSync(file, JSON.stringify(Object.fromEntries(secrets)), { mode: 0o600 });

  const args = [
    ...[WRANGLER, "deploy", "--config", config, "--secrets-file", file],
    ...plain.map(([key, value]) => `--var=${key}:${value}`),
    ...(isDryRun ? ["--dry-run"] : []),
  ];
  const report = join(folder, "report.jsonl");
  const env = {
    ...process.env,
    ...cloudflare,
    ...QUIET_WRANGLER,
    WRANGLER_OUTPUT_FILE_PATH: report,
  };
  // It keeps the terminal, since it asks before it takes over a domain that is in use.
  const child = spawn(process.execPath, args, { env, stdio: ["inherit", 2, 2] });
  const [status] = await once(child, "exit");
  // When a question is answered with no, wrangler uploads nothing and still exits with 0.
  const isDone =
    status === 0 && (isDryRun || readFileSync(report, "utf8").includes('"version_id":"'));
  remove();
  if (!isDone) {
    const next = "Fix what it reports above, and run `ambit deploy` again.";
    refuse("UNAVAILABLE", `Wrangler could not ${isDryRun ? "build" : "deploy"} ${name}.`, next);
  }
}
