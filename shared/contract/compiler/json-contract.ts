import * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { type Diagnostic, diagnostic, ParseError, START } from "../diagnostic.ts";
import { Contract } from "../schema.ts";
import { type Key, SourceMap } from "../source-map.ts";
import { type Json, readJson } from "../syntax/json.ts";
import type { Draft } from "./compile.ts";

interface Shaped {
  json?: Json;
  sourceMap: SourceMap;
  /** If there are none, the JSON fits the schema. */
  diagnostics: Diagnostic[];
}

/** The shape of a contract's JSON. A value that fits it must still pass `validateContract`. */
export function contractJsonSchema(): object {
  return { title: "Ambit contract", ...z.toJSONSchema(Contract, { reused: "ref" }) };
}

export function isJsonContract(source: string): boolean {
  return /^\s*[{[]/.test(source);
}

/** Reads a contract's JSON, so that it can meet the same checks as the language. */
export function readJsonContract(source: string): Draft {
  const remedy = "Follow `ambit contract schema`, or let `ambit contract compile` write the JSON.";
  const { json, sourceMap, diagnostics } = readShaped(source, Contract, remedy);
  if (Object.hasOwn(Object(json), "spec_version")) {
    const message = "This is Synapsor Runner's compiled JSON, which Ambit does not read.";
    const next = "Give Ambit the .synapsor.sql file that it was compiled from.";
    return {
      sourceMap,
      diagnostics: [diagnostic("INVALID_JSON", START, message, next)],
      unparsed: [],
    };
  }
  // The schema changes no value, and only the objects that were read have places.
  const contract = diagnostics.length === 0 ? (json as Contract) : undefined;
  return { contract, sourceMap, diagnostics, unparsed: [] };
}

/** Reads JSON against a schema, and gives each misfit its line and column. */
export function readShaped(source: string, schema: z.ZodType, remedy: string): Shaped {
  const sourceMap = new SourceMap();
  try {
    const json = readJson(source, sourceMap);
    const issues = schema.safeParse(json).error?.issues ?? [];
    return {
      json,
      sourceMap,
      diagnostics: issues.map((issue) => misfit(issue, json, sourceMap, remedy)),
    };
  } catch (error) {
    if (error instanceof ParseError) return { sourceMap, diagnostics: [error.diagnostic] };
    throw error;
  }
}

function misfit(
  issue: z.core.$ZodIssue,
  json: Json,
  sourceMap: SourceMap,
  remedy: string,
): Diagnostic {
  const stray = issue.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : [];
  let span = START;
  let node: unknown = json;
  for (const key of [...issue.path, ...stray] as Key[]) {
    if (typeof node !== "object" || node === null) break;
    span = sourceMap.of(node, key);
    node = Reflect.get(node, key);
  }
  const where = toDotPath(issue.path) || "the top";
  return diagnostic("INVALID_JSON", span, `At ${where}: ${issue.message}.`, remedy);
}
