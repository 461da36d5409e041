import * as z from "zod";
import type { Scope } from "../auth/scope.ts";
import { digest } from "../base/digest.ts";
import type { Arguments } from "../contract/arguments.ts";
import type { Literal, ProposalOperation } from "../contract/schema.ts";
import type { Change, Values } from "../tools/proposal.ts";

export const MAX_CHANGE_BYTES = 1024 * 1024;

/**
 * One row's part. `key` is the primary key, or for an insert the dedup key. `before` and `after`
 * hold the columns that change.
 */
export interface RowChange extends Change {
  /** Columns that do not change, yet must still hold these values at the commit. */
  guard: Values;
  /** The row's readable fields when it was proposed, for the reviewer. */
  fields: Values;
}

/** A row of another capability that must stay as it was. */
export interface Dependency {
  capability: string;
  key: Values;
  guard: Values;
}

/** A call to the application's API. `path` has the query too, and follows the executor's URL. */
export const FrozenRequest = z.object({
  method: z.string(),
  path: z.string(),
  headers: z.record(z.string(), z.string()),
  body: z.string().optional(),
});
export type FrozenRequest = z.infer<typeof FrozenRequest>;

/** All that a proposal would do, frozen. One row is a set of one, and undo is the set reversed. */
export interface ChangeSet {
  /** 2 if it has `arguments`. */
  format: 1 | 2;
  operation: ProposalOperation;
  /** It undoes an applied change, so the capability's selection and bounds do not apply to it. */
  reversal: boolean;
  /** A `call` has the row of its `LOOKUP`, with no column that changes, or else none. */
  rows: RowChange[];
  dependencies: Dependency[];
  /** The arguments that reach no column, such as a reason. Reviewers and handlers get them. */
  remarks: Values;
  /** Every argument, for a `CALL` or a `REQUEST`. */
  arguments?: Arguments;
  request?: FrozenRequest;
}

/** What a reviewer approves: this change, in this scope, under this version of the capability. */
export function changeDigest(change: ChangeSet, scope: Scope, capabilityDigest: string): string {
  return digest({ change, scope, capability: capabilityDigest });
}

/** The columns that the change sets in any row. */
export function writtenColumns({ rows }: ChangeSet): string[] {
  return [...new Set(rows.flatMap(({ after }) => Object.keys(after ?? {})))];
}

/** Every column of the changed table of which the change holds a value. */
export function columnsIn({ rows }: ChangeSet): string[] {
  const parts = rows.flatMap((row) => [row.key, row.fields, row.before, row.after, row.guard]);
  return [...new Set(parts.flatMap((values) => Object.keys(values ?? {})))];
}

/** A column's or an argument's value, if it is there. Either may be named `constructor`. */
export function valueIn<T>(
  values: Record<string, T> | null | undefined,
  name: string,
): T | undefined {
  return values && Object.hasOwn(values, name) ? values[name] : undefined;
}

/** An argument's value, or those of one field of its items. What was left out has none. */
export function valuesGiven(args: Arguments | undefined, arg: string, field?: string): Literal[] {
  const given = valueIn(args, arg);
  if (!Array.isArray(given)) return given === undefined ? [] : [given];
  return given.flatMap((item) => valueIn(item, field ?? "") ?? []);
}

export function pick(values: Values, columns: Iterable<string>): Values {
  const wanted = new Set(columns);
  return Object.fromEntries(Object.entries(values).filter(([column]) => wanted.has(column)));
}

export function omit(values: Values, columns: Iterable<string>): Values {
  const unwanted = new Set(columns);
  return Object.fromEntries(Object.entries(values).filter(([column]) => !unwanted.has(column)));
}
