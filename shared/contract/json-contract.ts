import type { z } from "zod";
import type { Draft } from "./compile.ts";
import { type Diagnostic, diagnostic, START, Unreadable } from "./diagnostic.ts";
import { type Key, Places } from "./places.ts";
import { Contract } from "./schema.ts";
import { type Json, readJson } from "./syntax/json.ts";

const SHAPE_REMEDY = "`ambit contract compile` writes the shape that Ambit reads.";

export function isJsonContract(source: string): boolean {
  return /^\s*[{[]/.test(source);
}

/** Reads a contract's JSON, so that it can meet the same checks as the language. */
export function readJsonContract(source: string): Draft {
  const places = new Places();
  const refused = (diagnostics: Diagnostic[]): Draft => ({ places, diagnostics, damaged: [] });
  let json: Json;
  try {
    json = readJson(source, places);
  } catch (error) {
    if (error instanceof Unreadable) return refused([error.diagnostic]);
    throw error;
  }
  if (Object.hasOwn(Object(json), "spec_version")) {
    const message = "This is Synapsor Runner's compiled JSON, which Ambit does not read.";
    const remedy = "Give Ambit the .synapsor.sql file that it was compiled from.";
    return refused([diagnostic("INVALID_JSON", START, message, remedy)]);
  }
  const { error } = Contract.safeParse(json);
  if (error) return refused(error.issues.map((issue) => shapeFault(issue, json, places)));
  // The schema changes no value, and only the objects that were read have places.
  return { contract: json as Contract, places, diagnostics: [], damaged: [] };
}

function shapeFault({ path, message }: z.core.$ZodIssue, json: Json, places: Places): Diagnostic {
  let span = START;
  let node: unknown = json;
  for (const key of path as Key[]) {
    if (typeof node !== "object" || node === null) break;
    span = places.of(node, key);
    node = Reflect.get(node, key);
  }
  const where = path.length > 0 ? path.join(".") : "the top";
  return diagnostic("INVALID_JSON", span, `At ${where}: ${message}.`, SHAPE_REMEDY);
}
