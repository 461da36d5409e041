import { present } from "../../base/assert.ts";
import { refuse } from "../../base/errors.ts";
import type { ValueType } from "../../base/value.ts";
import { quote } from "../../base/words.ts";
import type { Boundary } from "../../contract/model.ts";
import { calendarOf } from "../calendar.ts";
import { requireUse } from "../operand.ts";
import type { OutputColumn, Term } from "../query.ts";
import { resolveBlock } from "./block.ts";
import { resolveCombined } from "./combine.ts";
import { refuseInterval } from "./kept-interval.ts";
import type { Step } from "./schema.ts";
import type { Reading } from "./tables.ts";
import { isResource, type Node, type ResolvedSteps, type StepType } from "./tree.ts";

const SHOWN_AS: Partial<Record<StepType, ValueType>> = {
  int: "integer",
  bigint: "integer",
  whole: "integer",
  decimal: "decimal",
  float: "float",
  boolean: "boolean",
  date: "date",
  timestamp: "timestamp",
  instant: "timestamp",
};

export interface StepsAnswer {
  steps: ResolvedSteps;
  terms: Term[];
  columns: OutputColumn[];
  notes: string[];
  /** The most rows that there can be. */
  maxRows: number;
}

/** Checks each step against the contract. The last one's outputs are the answer's columns. */
export function resolveSteps(
  steps: Step[],
  boundary: Boundary,
  { now, shuffleKey }: Pick<Reading, "now" | "shuffleKey">,
): StepsAnswer {
  const reading: Reading = {
    ...{ boundary, now, shuffleKey, resolveBlock },
    steps: new Map(),
    tables: [],
    blockCount: 0,
    spread: 0,
    spreads: new Map(),
    notes: new Set(),
  };
  const blocks = steps.map((step, index) => {
    reading.spread = 0;
    const isAnswer = index === steps.length - 1;
    const block = step.combine
      ? resolveCombined(step, reading)
      : resolveBlock(step, { reading, tables: [], borrowed: [], isAnswer });
    if (step.as === undefined) return block;
    if (reading.steps.has(step.as)) {
      refuse("INVALID_ARGUMENTS", `Two steps are named ${quote(step.as)}.`, "Rename one.");
    }
    reading.steps.set(step.as, block);
    reading.spreads.set(block, reading.spread);
    return block;
  });

  const last = present(blocks.at(-1), "a step");
  const shown = last.terms.slice(0, last.names.length).map((node) => requireUse(node, "select"));
  const terms = shown.map(termOf);
  const columns = terms.map(({ type, withheld = false }, term): OutputColumn => {
    const { unit } = shown[term] ?? {};
    return { name: last.names[term] ?? "", type, ...(unit && { unit }), withheld, term };
  });
  return {
    steps: { blocks, tables: reading.tables },
    terms,
    columns,
    notes: [...reading.notes, ...zoneNotes(reading)],
    maxRows: last.grouping?.keys.length === 0 ? 1 : (last.limit ?? Infinity),
  };
}

function termOf(node: Node, term: number): Term {
  const { origin, withheld, quotient } = node;
  if (node.type === "interval" && !node.isDifference) refuseInterval();
  const stored = node.type === "opaque" ? origin : undefined;
  const type = stored?.type ?? SHOWN_AS[node.type] ?? "text";
  return { role: "key", type, withheld, quotient, value: stored ?? { kind: "term", type, term } };
}

function zoneNotes({ boundary, tables }: Reading): string[] {
  const { zone } = calendarOf(boundary.spec);
  const columns = tables.flatMap(({ source, read }) =>
    isResource(source) ? [...read.values()] : [],
  );
  if (zone === "UTC" || !columns.some(({ type }) => type === "timestamp" || type === "date"))
    return [];
  return [`Times and today's date are UTC's, unless AT TIME ZONE '${zone}' converts them.`];
}
