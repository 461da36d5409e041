import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { DEMO } from "../../examples/billing/demo.ts";
import { connectAgent } from "../agent.ts";
import { EXIT, note, WrongUsage } from "../output.ts";
import { LocalPeople } from "./people.ts";
import { freePortPair } from "./ports.ts";
import { Proof } from "./proof.ts";
import { recipeFor } from "./recipe.ts";
import { startLocalStack } from "./start.ts";
import type { Teardown } from "./teardown.ts";
import { localToken } from "./token.ts";

const AGENT = "scripted-agent";

/** Starts the demo in a folder of its own, and takes a person through the proof. */
export async function prove({ yes }: { yes?: boolean }, teardown: Teardown): Promise<number> {
  const state = mkdtempSync(join(tmpdir(), "ambit-prove-"));
  teardown.add(() => rmSync(state, { recursive: true, force: true }));
  const recipe = recipeFor({ contract: DEMO.contractPath, state, port: await freePortPair() }, {});
  const running = await startLocalStack(recipe, teardown, (step) => note(`${step}…`));

  const { tenant } = DEMO;
  const url = running.stack.local_mcp_url;
  const people = new LocalPeople(running);
  const { roles } = running.stack;
  const scripted = { principal: AGENT, roles: [DEMO.fullRole] };
  const proof = new Proof({
    agent: await connectAgent(url, await localToken(running, { ...scripted, tenant })),
    outsider: await connectAgent(url, await localToken(running, { ...scripted, tenant: "globex" })),
    owner: await people.reviewer({ tenant, name: AGENT, roles }),
    reviewer: await people.reviewer({ tenant, name: "you", roles }),
    decide: yes ? async () => true : askToApprove,
  });
  return (await proof.run()) ? EXIT.ok : EXIT.refused;
}

async function askToApprove(): Promise<boolean> {
  const prompt = "\nType APPROVE or REJECT: ";
  process.stdout.write(prompt);
  // Without `terminal`, Ctrl-C stays a signal and ends the stack as it does everywhere else.
  for await (const line of createInterface({ input: process.stdin, terminal: false })) {
    const word = line.trim().toUpperCase();
    if (word === "APPROVE" || word === "REJECT") return word === "APPROVE";
    process.stdout.write(prompt);
  }
  throw new WrongUsage("The input ended before APPROVE or REJECT. Add --yes to approve.");
}
