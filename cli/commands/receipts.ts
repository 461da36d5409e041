import { Command, Option } from "commander";
import { receiptsScript } from "../../shared/change/statements/receipts.ts";
import { Engine } from "../../shared/contract/lock.ts";
import { commandGroup, examples } from "../command.ts";
import { print, printData } from "../output.ts";

interface SqlOptions {
  engine: Engine;
  writer: string;
  json?: boolean;
}

const sqlCommand = new Command("sql")
  .description("Print the receipt table and its grants, for the database's owner to run")
  .addOption(
    new Option("--engine <engine>", "the source's engine")
      .choices(Engine.options)
      .default("postgres"),
  )
  .option("--writer <role>", "the role of the write credential", "ambit_writer")
  .option("--json", "print JSON")
  .addHelpText("after", examples('ambit receipts sql --writer app_writer | psql "$OWNER_URL"'))
  .action((options: SqlOptions) => {
    const sql = receiptsScript(options.engine, options.writer);
    printData(options, { engine: options.engine, sql }, () => print(sql.trimEnd()));
  });

export const receiptsCommand: Command = commandGroup(
  {
    name: "receipts",
    description: "The table in your database that proves each commit",
    examples: ["ambit receipts sql --engine mysql"],
  },
  [sqlCommand],
);
