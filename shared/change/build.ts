import Big from "big.js";
import type { Scope } from "../auth/scope.ts";
import { present } from "../base/assert.ts";
import { canonicalJson } from "../base/digest.ts";
import { refuse } from "../base/errors.ts";
import type { Value } from "../base/value.ts";
import { choices } from "../base/words.ts";
import type { Arguments, Item } from "../contract/arguments.ts";
import { labelsOf } from "../contract/implied.ts";
import type { Column } from "../contract/lock.ts";
import { columnOf } from "../contract/model.ts";
import { rowFieldsOf } from "../contract/placeholders.ts";
import type { Literal, Patch, ProposalPart } from "../contract/schema.ts";
import { scopeValue } from "../query/passes/ownership.ts";
import { literalFor, readDecimal } from "../query/tree/literal.ts";
import type { Values } from "../tools/proposal.ts";
import { isAmount } from "./amounts.ts";
import { checkBound, checkBounds } from "./bounds.ts";
import {
  type ChangeSet,
  type Dependency,
  omit,
  pick,
  type RowChange,
  valueIn,
} from "./change-set.ts";
import { writtenLinks } from "./links.ts";
import { withStoredKeys } from "./references.ts";
import { chosenValue, currentValue, storedValue } from "./stored-value.ts";
import { patchedColumns, sendsArguments, versionColumn, type Write } from "./write.ts";

/** All that a change set is made from. */
export interface Ingredients {
  proposalId: string;
  scope: Scope;
  args: Arguments;
  now: Date;
  /** The rows to update, delete or call about, with their `columnsToRead`. */
  targets: Values[];
  dependencies: Dependency[];
}

/** Freezes what a call asks for, or refuses it. */
export function buildChange(write: Write, from: Ingredients): ChangeSet {
  const { operation } = write.body;
  const rows =
    operation === "insert"
      ? itemsOf(write, from.args).map((item) => insertedRow(write, from, item))
      : from.targets.map((target) => existingRow(write, from, target));
  const change: ChangeSet = {
    format: 1,
    operation,
    reversal: false,
    rows,
    dependencies: from.dependencies,
    remarks: remarksOf(write, from.args),
  };
  if (sendsArguments(write)) {
    change.format = 2;
    change.arguments = withStoredKeys(write, from.args, from.targets[0], from.dependencies);
    change.remarks = remarksOf(write, change.arguments);
  }
  checkChange(write, change);
  return change;
}

/** Refuses a change that names a row twice, or that its capability does not allow. */
export function checkChange(write: Write, change: ChangeSet): void {
  if (new Set(change.rows.map(({ key }) => canonicalJson(key))).size < change.rows.length) {
    refuse(
      "INVALID_ARGUMENTS",
      "Two of the rows have the same key.",
      "Give each item an identity of its own.",
    );
  }
  checkBounds(write, change);
}

/** What must be read of a row before it can be updated or deleted. */
export function columnsToRead(write: Write): string[] {
  const { primaryKey } = write.resource.spec;
  const columns = [...write.spec.read, ...changedColumns(write), ...guardColumns(write)];
  return [...new Set([...primaryKey, ...columns])];
}

/** A delete keeps what the reviewer sees, or, to be reversible, all that an insert would need. */
export function changedColumns(write: Write): string[] {
  const { body, resource } = write;
  if (body.operation !== "delete") return patchedColumns(write);
  const stored = resource.table.columns.filter(isRestorable);
  const kept = body.reversible ? stored.map(({ name }) => name) : write.spec.read;
  return [...new Set([...kept, ...body.maxTotals.map(({ column }) => column)])];
}

/** An insert can put a deleted row's value back, even one that the database numbered. */
export function isRestorable({ generated, identity = false }: Column): boolean {
  return !generated || identity;
}

/** The version, and every other column that the decision to allow the change rests on. */
function guardColumns(write: Write): string[] {
  const { body } = write;
  const { lookup } = write.spec;
  const version = versionColumn(write);
  const isUnguarded = body.operation === "call" && !body.guard;
  return [
    ...(version ? [version] : isUnguarded ? [] : write.spec.read),
    ...rowFieldsOf(body),
    ...(lookup && sendsArguments(write) ? [lookup.column] : []),
    ...body.transitions.map(({ fromColumn }) => fromColumn),
    ...body.maxTotals.map(({ column }) => column),
    ...writtenLinks(write, patchedColumns(write)).flatMap(({ columns }) => columns),
  ];
}

function remarksOf({ body, spec }: Write, args: Arguments): Values {
  const used = [spec.lookup?.arg, ...body.patches.map(({ value }) => "arg" in value && value.arg)];
  const entries = Object.entries(args).flatMap(([name, value]) =>
    used.includes(name) || Array.isArray(value) ? [] : [[name, value]],
  );
  return Object.fromEntries(entries);
}

function existingRow(write: Write, from: Ingredients, target: Values): RowChange {
  const { body, resource } = write;
  const after = body.operation === "delete" ? null : patched(write, from, target, {});
  if (after && body.operation === "update" && Object.keys(after).length === 0) {
    const args = body.patches.flatMap(({ value }) => ("arg" in value ? [value.arg] : []));
    refuse("INVALID_ARGUMENTS", "The call changes nothing.", `Give one of: ${choices(args)}.`);
  }
  const { advance } = body;
  if (after && advance?.using === "increment" && valueIn(target, advance.column) === null) {
    const message = `The row has no ${advance.column} to advance.`;
    refuse("CONFLICT", message, "Have the application give it one first.");
  }
  const changed = after ? Object.keys(after) : changedColumns(write);
  return {
    key: pick(target, resource.spec.primaryKey),
    guard: omit(pick(target, guardColumns(write)), after ? changed : []),
    before: pick(target, changed),
    after,
    fields: pick(target, write.spec.read),
  };
}

function itemsOf({ body }: Write, args: Arguments): Item[] {
  if (!body.batchArg) return [{}];
  const items = args[body.batchArg];
  if (Array.isArray(items) && items.length > 0) return items;
  return refuse("INVALID_ARGUMENTS", `${body.batchArg} has no items.`, "Give at least one.");
}

function insertedRow(write: Write, from: Ingredients, item: Item): RowChange {
  const key = dedupKey(write, from, item);
  const after = { ...patched(write, from, {}, item), ...key, ...ownerColumns(write, from.scope) };
  for (const { column } of write.body.patches) {
    const { nullable, hasDefault } = columnOf(write.resource, column);
    if (valueIn(after, column) === undefined && !nullable && !hasDefault) {
      refuse("INVALID_ARGUMENTS", `A new row needs a value for ${column}.`, "Give its argument.");
    }
  }
  return { key, guard: {}, before: null, after, fields: {} };
}

function dedupKey(write: Write, { scope, proposalId }: Ingredients, item: Item): Values {
  const { body, resource } = write;
  const given = ({ column, value }: ProposalPart<"dedupKey">): Literal | null => {
    if (value.from === "tenant") return scopeValue(columnOf(resource, column), scope.tenant);
    if (value.from === "proposal_id") return proposalIdFor(write, column, proposalId);
    if (value.from === "literal") return value.value;
    return (
      item[value.field] ??
      refuse("INVALID_ARGUMENTS", `An item has no ${value.field}.`, "Give one for each item.")
    );
  };
  return Object.fromEntries(
    body.dedupKey.map((part) => {
      const { column, value } = part;
      const isNamed = value.from !== "tenant" && labelsOf(resource.spec, column);
      const raw = given(part);
      return [
        column,
        isNamed ? chosenValue(raw, write, column) : storedValue(raw, resource, column),
      ];
    }),
  );
}

/** A UUID column takes the id's random digits, after eight zeros. */
export function proposalIdFor({ resource }: Write, column: string, proposalId: string): string {
  if (columnOf(resource, column).textKind !== "uuid") return proposalId;
  const digits = present(proposalId.split("_")[1], "digits in an id").padStart(32, "0");
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/** What a new row gets whatever the call says: its tenant and its principal. */
function ownerColumns({ resource }: Write, scope: Scope): Values {
  const entries = (["tenant", "principal"] as const).flatMap((owner): [string, Value][] => {
    const rule = resource.spec[owner];
    if (rule?.mode !== "key") return [];
    const id = scopeValue(columnOf(resource, rule.column), scope[owner]);
    return [[rule.column, storedValue(id, resource, rule.column)]];
  });
  return Object.fromEntries(entries);
}

/** The new values. A patch whose optional argument was left out leaves its column alone. */
function patched(write: Write, from: Ingredients, target: Values, item: Item): Values {
  const entries = write.body.patches.flatMap((patch): [string, Value][] => {
    if (patch.value.from === "now") {
      return [[patch.column, currentValue(from.now, write.resource, patch.column)]];
    }
    const raw = requested(patch, from.args, target, item);
    if (raw === undefined) return [];
    // A number past both its bound and its column's range is told of the bound, the nearer limit.
    checkBound(write, patch.column, readDecimal(String(raw)) ?? null);
    return [[patch.column, chosenValue(raw, write, patch.column)]];
  });
  return Object.fromEntries(entries);
}

function requested(
  { column, value }: Patch,
  args: Arguments,
  target: Values,
  item: Item,
): Literal | null | undefined {
  if (value.from === "literal") return value.value;
  if (value.from === "item") return item[value.field];
  const argument = "arg" in value ? args[value.arg] : undefined;
  if (typeof argument === "object" || argument === undefined) return undefined;
  if (value.from !== "increment") return argument;

  const before = valueIn(target, column) ?? null;
  if (!isAmount(before)) {
    refuse("OUT_OF_BOUNDS", `${column} holds no number to change.`, "Have it set first.");
  }
  const step = Big(String(literalFor(argument, { name: value.arg, type: "decimal" })));
  return Big(before)
    .plus(value.sign === "+" ? step : step.neg())
    .toFixed();
}
