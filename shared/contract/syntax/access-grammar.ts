import type { Grant, GrantComparison, GrantCondition } from "../schema.ts";
import { many, once } from "./block.ts";
import { isSymbol } from "./lines.ts";
import { readComparison, readConjunction } from "./phrases.ts";
import type { Reader } from "./reader.ts";

export const ROLES = once("role, ...", (reader) => reader.list(() => readRole(reader)));

const PATH = once("column or path", (reader) => reader.path());

export const MEMBERS = {
  "ON RESOURCE": once("name", (reader) => reader.path()),
  "PRINCIPAL KEY": once("column", (reader) => reader.path()),
  "ROLE KEY": PATH,
  ROLES,
  ADMINISTRATORS: ROLES,
  EMAIL: PATH,
  NAME: PATH,
  "TENANT NAME": PATH,
};

export const GRANT = many(
  "ALL|field, ... TO ANYONE|role, ... [WHERE condition [AND condition]]",
  (reader): Grant => {
    const fields = reader.accept("ALL") ? undefined : reader.list(() => reader.path());
    reader.expect("TO");
    const roles = reader.accept("ANYONE") ? undefined : ROLES.read(reader);
    const where = reader.accept("WHERE")
      ? readConjunction(reader, readGrantCondition, "Write a second GRANT: any one is enough.")
      : [];
    return { fields, roles, where };
  },
);

function readRole(reader: Reader): string {
  if (reader.sees("ANYONE")) {
    const remedy = "It stands alone, after a GRANT's TO. Quote a role that has this name.";
    reader.fail("SYNTAX", "ANYONE is not a role.", remedy);
  }
  return reader.label();
}

function readGrantCondition(reader: Reader): GrantCondition {
  if (reader.accept("CAN SEE")) return { canSee: reader.path() };
  if (!seesHas(reader)) return readGrantComparison(reader);
  reader.expect("HAS");
  reader.usage = "HAS path (condition [AND condition])";
  const has = reader.path();
  reader.expect("(");
  const where = readConjunction(reader, readGrantComparison, "Write a second GRANT.");
  reader.expect(")");
  return { has, where };
}

/** A column may be called `has`, as in `has IN (1, 2)` or `has = TRUE`. */
function seesHas(reader: Reader): boolean {
  const next = reader.peek(1);
  const isName = next?.kind === "quoted" || (next?.kind === "word" && !/^I[NS]$/.test(next.value));
  return reader.sees("HAS") && isName;
}

function readGrantComparison(reader: Reader): GrantComparison {
  if (seesHas(reader) || reader.sees("CAN SEE")) {
    const remedy = "Compare columns or paths here, and put this beside the HAS, after an AND.";
    reader.fail("UNSUPPORTED", "HAS cannot hold another HAS, or CAN SEE.", remedy);
  }
  return readComparison(reader, (op) => {
    if (reader.accept("BINDING")) return { binding: reader.name() };
    if (op !== "in" && reader.accept("PRINCIPAL")) return { principal: true as const };
    if (op === "in" ? !isSymbol(reader.peek(), "(") : isBareName(reader)) {
      reader.expected(
        op === "in" ? "a list or BINDING name" : "a literal, PRINCIPAL or BINDING name",
      );
    }
    return undefined;
  });
}

function isBareName(reader: Reader): boolean {
  return reader.peek()?.kind === "word" && !reader.sees("TRUE") && !reader.sees("FALSE");
}
