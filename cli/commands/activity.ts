import { once } from "node:events";
import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import * as z from "zod";
import type { Client, OutputOf } from "../../shared/api/client.ts";
import {
  type ActivityFilter,
  Anchor,
  type ChainedEvent,
  type ChainFault,
  MAX_ANCHORS,
} from "../../shared/api/operations/activity.ts";
import { refuse } from "../../shared/base/errors.ts";
import { parseJson } from "../../shared/base/json.ts";
import { plural } from "../../shared/base/words.ts";
import { type ConnectOptions, connect } from "../api/connect.ts";
import { commandGroup, operatorCommand, wholeNumber } from "../command.ts";
import { EXIT, note, print, printData, printFields, printTable } from "../output.ts";
import { readText, replaceFile } from "../text-file.ts";

type FilterOptions = ConnectOptions & ActivityFilter;
type ExportOptions = FilterOptions & { format: "jsonl" | "csv"; excel?: boolean };

const AnchorFile = z.object({ format: z.literal(1), anchors: z.array(Anchor) });

const list = withFilters(
  operatorCommand("list", "list events, newest first", "ambit activity list --outcome refused"),
)
  .option("--limit <n>", "how many, up to 1000", wholeNumber, 50)
  .option("--cursor <cursor>", "go on from an earlier list")
  .action(async ({ state, json, ...input }: FilterOptions & { limit: number; cursor?: string }) => {
    const page = await (await connect({ state })).listActivity(input);
    printData({ json }, page, ({ events, cursor }) => {
      if (events.length === 0) return print("No event matches.");
      printTable(["Time", "Id", "Tenant", "Actor", "What", "Outcome", "Rows"], events.map(rowOf));
      if (cursor) note(`There are more. Add --cursor ${cursor}`);
    });
  });

const show = operatorCommand("show", "show one event", "ambit activity show ev_3f9c1a")
  .argument("<id>", "an event's id, or an answer's evidence_id")
  .action(async (id: string, options: ConnectOptions) => {
    printData(options, await (await connect(options)).getActivity({ id }), printEvent);
  });

const exportEvents = withFilters(
  operatorCommand(
    "export",
    "write events to standard output, oldest first",
    "ambit activity export --format csv --since 2026-01-01 > activity.csv",
  ),
)
  .addOption(new Option("--format <format>").choices(["jsonl", "csv"]).default("jsonl"))
  .option("--excel", "write CSV that Excel opens with its accents, and with ids as text")
  .action(async ({ state, json: _, ...options }: ExportOptions) => {
    const input = options.excel ? { ...options, format: "csv" as const } : options;
    const client = await connect({ state });
    let cursor: string | undefined;
    let count = 0;
    do {
      const part = await client.exportActivity({ ...input, cursor });
      if (process.stdout.isTTY) print(part.text.replaceAll("\r\n", "\n").trimEnd());
      else if (!process.stdout.write(part.text)) await once(process.stdout, "drain");
      count += part.events;
      cursor = part.cursor;
      if (cursor && count % 50_000 === 0) note(`${plural(count, "event")} so far`);
    } while (cursor);
    note(`Exported ${plural(count, "event")}.`);
  });

const verify = operatorCommand(
  "verify",
  "check that no event has been edited, removed or reordered",
  "ambit activity verify --anchors anchors.json",
)
  .option("--anchors <file>", "check the chains' ends saved there, then save the new ones")
  .action(async (options: ConnectOptions & { anchors?: string }) => {
    const saved = options.anchors === undefined ? [] : readAnchors(options.anchors);
    const { events, faults, anchors } = await verifyAll(await connect(options), saved);
    const ok = faults.length === 0;
    if (ok && options.anchors !== undefined) writeAnchors(options.anchors, anchors);
    if (!ok) process.exitCode = EXIT.refused;
    printData(options, { ok, events, chains: anchors.length, faults }, () => {
      const checked = `${plural(events, "event")} in ${plural(anchors.length, "chain")}`;
      if (ok) return print(`Verified ${checked}.`);
      const rows = faults.map(({ chain, sequence, fault }) => [chain, sequence, fault]);
      printTable(["Chain", "Event", "Fault"], rows);
      print(`Found ${plural(faults.length, "fault")} among ${checked}.`);
    });
  });

const prune = operatorCommand(
  "prune",
  "delete old events for good; the rest still verify",
  "ambit activity prune --before 2026-01-01",
)
  .requiredOption("--before <time>", "a date in UTC, or an ISO 8601 time")
  .action(async (options: ConnectOptions & { before: string }) => {
    const client = await connect(options);
    let part = await client.pruneActivity({ before: options.before });
    let { events } = part;
    while (part.more) {
      note(`${plural(events, "event")} so far`);
      part = await client.continuePrune({ id: part.id });
      events += part.events;
    }
    printData(options, { events }, () => print(`Pruned ${plural(events, "event")}.`));
  });

export const activityCommand: Command = commandGroup(
  {
    name: "activity",
    description: "read, export, verify and prune the audit trail",
    examples: ["ambit activity list --tenant acme", "ambit activity verify"],
  },
  [list, show, exportEvents, verify, prune],
);

function withFilters(command: Command): Command {
  return command
    .option("--tenant <id>", "of this tenant")
    .option("--actor <name>", "by this principal or person, by id or name")
    .option("--kind <kind>", "such as call, proposal or proposal.approved")
    .option("--tool <name>", "calls of this tool")
    .option("--outcome <outcome>", "ok, refused, or a refusal's code")
    .option("--subject <id>", "about this proposal, key, person or contract")
    .option("--thread <id>", "calls with this trace.thread_id")
    .option("--search <text>", "with this text anywhere")
    .option("--since <time>", "from this date in UTC, or ISO 8601 time")
    .option("--until <time>", "up to and including this date or time");
}

function rowOf({ event }: ChainedEvent): unknown[] {
  const { at, id, tenant, actor, kind, outcome, call } = event;
  return [at, id, tenant, actor.name ?? actor.id, call?.tool ?? kind, outcome, call?.rows];
}

function printEvent({ event, chain, sequence, hash }: ChainedEvent): void {
  const { format: _, call, ...facts } = event;
  printFields({ ...facts, ...call, chain, sequence, hash });
}

async function verifyAll(
  client: Client,
  saved: Anchor[],
): Promise<{ events: number; faults: ChainFault[]; anchors: Anchor[] }> {
  const faults: ChainFault[] = [];
  let events = 0;
  let part: OutputOf<"verifyActivity"> | undefined;
  do {
    part = await client.verifyActivity({ cursor: part?.cursor });
    events += part.events;
    faults.push(...part.faults);
    if (part.cursor) note(`${plural(events, "event")} so far`);
  } while (part.cursor);

  for (let first = 0; first < saved.length; first += MAX_ANCHORS) {
    const anchors = saved.slice(first, first + MAX_ANCHORS);
    faults.push(...(await client.checkAnchors({ anchors })).faults);
  }
  return { events, faults, anchors: part.anchors };
}

function readAnchors(file: string): Anchor[] {
  if (!existsSync(file)) {
    note(`${file} does not exist yet, so there are no anchors to check.`);
    return [];
  }
  return (
    AnchorFile.safeParse(parseJson(readText(file))).data?.anchors ??
    refuse(
      "INVALID_ARGUMENTS",
      `${file} is not a file of anchors.`,
      "Name one that `ambit activity verify --anchors` wrote, or a new file.",
    )
  );
}

function writeAnchors(file: string, anchors: Anchor[]): void {
  replaceFile(file, `${JSON.stringify({ format: 1, anchors }, null, 2)}\n`, 0o666);
}
