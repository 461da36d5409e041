import { type SQL, sql } from "drizzle-orm";
import { assert, present } from "../../base/assert.ts";
import { refuse } from "../../base/errors.ts";
import type { Engine } from "../../contract/lock.ts";
import type { Expr, Operator, Spelling } from "../tree/tree.ts";

/** Every operator, by name. Nothing else can reach a statement. Importing index.ts fills it. */
export const OPERATORS = new Map<string, Operator>();

export function define(op: Operator): Operator {
  assert(!OPERATORS.has(op.name), `one operator named ${op.name}`);
  OPERATORS.set(op.name, op);
  return op;
}

/** An operator as one engine writes it, so that it means what it does in Postgres. */
export function spell(op: Operator, engine: Engine, args: SQL[], node: Expr): SQL {
  const spelling = op[engine] ?? op.sql;
  const option = "option" in node ? node.option : undefined;
  const spelled =
    typeof spelling === "string" ? fill(spelling, args, option) : spelling?.(args, node);
  if (spelled) return spelled;
  refuse(
    "INVALID_ARGUMENTS",
    `This database has no exact form of ${constructOf(op) ?? op.name.replaceAll("_", " ")}${option ? `, for ${option}` : ""}.`,
    "Select the values that it needs, or ask in another way.",
  );
}

function constructOf({ construct, functions }: Operator): string | undefined {
  return construct ?? functions?.split(" ")[0];
}

/** What SQL can ask of Postgres, and not of this engine. */
export function lackedBy(engine: Engine): string[] {
  const lacking = [...OPERATORS.values()].filter((op) => {
    const spelling = op[engine] ?? op.sql;
    const isPartial = op.construct !== undefined && typeof spelling !== "string";
    return engine !== "postgres" && op.postgres && (!spelling || isPartial);
  });
  return [...new Set(lacking.flatMap((op) => constructOf(op) ?? []))];
}

export function fill(template: string, args: SQL[], option?: string): SQL {
  const parts = template.split(/\{(\d|\*|option)\}/).map((part, index) => {
    if (index % 2 === 0) return sql.raw(part);
    if (part === "option") return sql`${option}`;
    return part === "*" ? commas(args) : present(args[Number(part)], "an argument");
  });
  return sql.join(parts);
}

/** A spelling whose template depends on the node. Without a template, it is refused. */
export function by(template: (node: Expr, first: Expr) => string | false | undefined): Spelling {
  return (args, node) => {
    const text = template(node, node.args[0] ?? node);
    return text ? fill(text, args, optionOf(node)) : undefined;
  };
}

export function joinedBy(separator: string): Spelling {
  return (args) => sql`(${sql.join(args, sql.raw(` ${separator} `))})`;
}

export function optionOf(node: Expr): string {
  return ("option" in node && node.option) || "";
}

export function commas(parts: SQL[]): SQL {
  return sql.join(parts, sql`, `);
}

/** A number written into the statement. As a parameter it could be compared as a float, or as text. */
export function numberSql(value: string | number | boolean): SQL {
  const text = String(value);
  assert(/^-?\d+(\.\d+)?(e[+-]?\d+)?$/.test(text), "a number that has been checked");
  return sql.raw(text.startsWith("-") ? `(${text})` : text);
}
