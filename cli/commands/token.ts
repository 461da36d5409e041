import { Command } from "commander";
import { ROLES_CLAIM } from "../../shared/auth/caller.ts";
import { collect, examples, parseClaim, stateOption } from "../command.ts";
import { print, WrongUsage } from "../output.ts";
import { runningStack } from "../stack/running.ts";

/** Claims that the token gets from the other options, or from the stack. */
const OWN_CLAIMS = ["tenant_id", "sub", "scope", "iss", "aud", "exp", "iat", "jti", ROLES_CLAIM];

interface Options {
  tenant: string;
  principal: string;
  claim?: string[];
  scope?: string[];
  role?: string[];
  state: string;
}

export const tokenCommand: Command = new Command("token")
  .description("Print an agent's token for the local stack")
  .requiredOption("--tenant <id>", "whose rows the agent sees")
  .requiredOption("--principal <id>", "whom the agent acts for")
  .option("--role <role>", "a role that it holds in the tenant; repeatable", collect)
  .option("--claim <key=value>", "a further claim; repeatable", collect)
  .option("--scope <scope>", "repeatable (default: ambit.read and ambit.propose)", collect)
  .addOption(stateOption())
  .addHelpText("after", examples("ambit token --tenant acme --principal sam --scope ambit.read"))
  .action(printToken);

async function printToken({
  tenant,
  principal,
  claim,
  scope,
  role,
  state,
}: Options): Promise<void> {
  requireId("--tenant", tenant);
  requireId("--principal", principal);
  for (const held of role ?? []) requireId("--role", held);
  const claims = Object.fromEntries((claim ?? []).map(parseClaim));
  const own = Object.keys(claims).find((key) => OWN_CLAIMS.includes(key));
  if (own)
    throw new WrongUsage(
      `--claim cannot set ${own}. Use --tenant, --principal, --role or --scope.`,
    );
  const running = await runningStack(state);

  const { admitAgent } = await import("../stack/token.ts");
  print(await admitAgent(running, { tenant, principal, claims, scopes: scope, roles: role }));
}

function requireId(flag: string, id: string): void {
  if (/^\P{Cc}{1,256}$/u.test(id)) return;
  throw new WrongUsage(`${flag} takes 1 to 256 characters, and no control character.`);
}
