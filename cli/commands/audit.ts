import { Command, Option } from "commander";
import { asMarkdown, asSarif, asText } from "../audit/formats.ts";
import { auditTools, type Report } from "../audit/report.ts";
import { readTarget, readToolFile } from "../audit/target.ts";
import { examples } from "../command.ts";
import { EXIT, print, printJson, WrongUsage } from "../output.ts";
import { packagePath } from "../paths.ts";

const EXAMPLE = "examples/tool-lists/risky.json";

const FORMATS = {
  text: (report: Report) => print(asText(report)),
  json: printJson,
  markdown: (report: Report) => print(asMarkdown(report)),
  sarif: (report: Report) => printJson(asSarif(report)),
};

interface Options {
  example?: boolean;
  format: keyof typeof FORMATS;
  json?: boolean;
  bearerEnv?: string;
}

export const auditCommand: Command = new Command("audit")
  .description("Review any MCP server's tool list, without calling a tool.")
  .argument("[target]", "a JSON file with the result of tools/list, a URL, or stdio:COMMAND")
  .option("--example", "review a made-up server that breaks the rules")
  .addOption(new Option("--format <format>").choices(Object.keys(FORMATS)).default("text"))
  .addOption(new Option("--json", "the same as --format json").conflicts("format"))
  .option("--bearer-env <variable>", "send this variable's value as the URL's bearer token")
  .addHelpText(
    "after",
    examples(
      "ambit audit --example",
      'ambit audit "stdio:node server.js" --format sarif',
      "ambit audit https://mcp.example.com/mcp --bearer-env MCP_TOKEN",
    ),
  )
  .action(async (target: string | undefined, options: Options) => {
    if ((target === undefined) === !options.example) {
      throw new WrongUsage("Name one target, or give --example.");
    }
    const { name, tools } =
      target === undefined
        ? { name: EXAMPLE, tools: readToolFile(packagePath(EXAMPLE)) }
        : await readTarget(target, options.bearerEnv);
    const report = auditTools(name, tools);
    FORMATS[options.json ? "json" : options.format](report);
    if (report.counts.high > 0) process.exitCode = EXIT.refused;
  });
