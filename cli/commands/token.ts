import { Command } from "commander";
import { quote } from "../../shared/base/words.ts";
import { stateOption } from "../connect.ts";
import { collect, examples, print, WrongUsage } from "../output.ts";
import { runningStack } from "../stack/running.ts";

/** Claims that the token gets from the other options, or from the stack. */
const OWN_CLAIMS = ["tenant_id", "sub", "scope", "iss", "aud", "exp", "iat", "jti"];

interface Options {
  tenant: string;
  principal: string;
  claim?: string[];
  scope?: string[];
  state: string;
}

export const tokenCommand: Command = new Command("token")
  .description("Print an agent's token for the local stack")
  .requiredOption("--tenant <id>", "whose rows the agent sees")
  .requiredOption("--principal <id>", "whom the agent acts for")
  .option("--claim <key=value>", "a further claim; repeatable", collect)
  .option("--scope <scope>", "repeatable (default: ambit.read and ambit.propose)", collect)
  .addOption(stateOption())
  .addHelpText("after", examples("ambit token --tenant acme --principal sam --scope ambit.read"))
  .action(printToken);

async function printToken({ tenant, principal, claim, scope, state }: Options): Promise<void> {
  requireId("--tenant", tenant);
  requireId("--principal", principal);
  const claims = Object.fromEntries((claim ?? []).map(parseClaim));
  const running = await runningStack(state);

  const { LocalPeople } = await import("../stack/people.ts");
  const { localToken } = await import("../stack/token.ts");
  // So that someone can sign in and decide what this agent proposes.
  await new LocalPeople(running).admitReviewer(tenant);
  print(await localToken(running, { tenant, principal, claims, scopes: scope }));
}

function requireId(flag: string, id: string): void {
  if (/^\P{Cc}{1,256}$/u.test(id)) return;
  throw new WrongUsage(`${flag} takes 1 to 256 characters, and no control character.`);
}

function parseClaim(pair: string): [string, string] {
  const [, key, value = ""] = pair.match(/^([^=]+)=(.*)$/s) ?? [];
  if (key === undefined) throw new WrongUsage(`--claim takes KEY=VALUE, not ${quote(pair)}.`);
  if (OWN_CLAIMS.includes(key)) {
    throw new WrongUsage(`--claim cannot set ${key}. Use --tenant, --principal or --scope.`);
  }
  return [key, value];
}
