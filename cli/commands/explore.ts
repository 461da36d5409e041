import { buffer } from "node:stream/consumers";
import type { Command } from "commander";
import * as z from "zod";
import { refuse } from "../../shared/base/errors.ts";
import { parseExactJson } from "../../shared/base/json.ts";
import { type ConnectOptions, connect } from "../api/connect.ts";
import { collect, operatorCommand } from "../command.ts";
import { print, printData, safeText, WrongUsage } from "../output.ts";
import { printAnswer } from "../print-answer.ts";
import { decodeText, readText } from "../text-file.ts";

interface Options extends ConnectOptions {
  tenant?: string;
  principal?: string;
  role?: string[];
  explain?: boolean;
}

export const exploreCommand: Command = operatorCommand(
  "explore",
  "Run a plan through the MCP endpoint, as an agent of one tenant would.",
  `ambit explore --tenant acme '{"from": "invoices", "measures": [{"fn": "count"}]}'`,
  "ambit explore --explain plan.json",
)
  .argument("<plan>", "the plan as JSON, a file that holds it, or - for standard input")
  .option("--tenant <id>", "whose rows to read")
  .option("--principal <id>", "ask as this principal, with the roles that it holds")
  .option("--role <role>", "ask with this role; repeatable. With neither, every role", collect)
  .option("--explain", "print the SQL with placeholders, and run and spend nothing")
  .action(async (given: string, options: Options) => {
    const { tenant, principal, role: roles, explain } = options;
    const plan = await readPlan(given);
    if (explain) {
      const explained = await (await connect(options)).explainPlan({ plan, roles });
      printData(options, explained, ({ words, sql }) => print(`-- ${safeText(words)}\n${sql}`));
      return;
    }
    if (tenant === undefined) throw new WrongUsage("Say whose rows to read, with --tenant.");
    const answer = await (await connect(options)).runPlan({ plan, tenant, principal, roles });
    printData(options, answer, printAnswer);
  });

async function readPlan(given: string): Promise<Record<string, unknown>> {
  const text = await planText(given);
  return (
    z.record(z.string(), z.unknown()).safeParse(parseExactJson(text)).data ??
    refuse(
      "INVALID_ARGUMENTS",
      "The plan is not a JSON object in UTF-8.",
      `Write it like {"from": "invoices", "measures": [{"fn": "count"}]}, in single quotes.`,
    )
  );
}

async function planText(given: string): Promise<string> {
  if (/^\s*[[{]/.test(given)) return given;
  return given === "-" ? decodeText(await buffer(process.stdin), "The input") : readText(given);
}
