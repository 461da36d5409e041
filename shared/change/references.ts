import { present } from "../base/assert.ts";
import { attemptSync } from "../base/errors.ts";
import type { Arguments, Item } from "../contract/arguments.ts";
import { labelsOf, scopeKeys } from "../contract/implied.ts";
import { type Capability, columnOf, type Resource, resourceNamed } from "../contract/model.ts";
import { itemPath } from "../contract/prose.ts";
import type { ArgReference, Literal } from "../contract/schema.ts";
import { readLiteral } from "../query/tree/literal.ts";
import type { Values } from "../tools/proposal.ts";
import { type ChangeSet, type Dependency, valueIn, valuesGiven } from "./change-set.ts";
import { writtenLinks } from "./links.ts";
import { storedValue } from "./stored-value.ts";
import { dependencyNamed, lookupColumn, settableColumns, type Write } from "./write.ts";

/* The arguments that name a row, where a `CALL` or a `REQUEST` hands them to the application. */

/** An argument, or a field of its items, that must be the key of a row that the caller can see. */
export interface Reference extends Omit<ArgReference, "target"> {
  /** `fee` or `items.fee`. */
  name: string;
  target: Resource;
  /** The target's key, less what the scope supplies. Activation refuses more than one. */
  keyColumns: string[];
}

export function referencesOf({ body, model }: Write): Reference[] {
  return (body.argReferences ?? []).map(({ arg, field, target: named }) => {
    const target = resourceNamed(model, named);
    const { primaryKey } = target.spec;
    const own = primaryKey.filter((column) => !scopeKeys(target.spec).includes(column));
    const keyColumns = own.length > 0 ? own : primaryKey;
    return { arg, field, name: itemPath({ arg, field }), target, keyColumns };
  });
}

export function keyColumnOf({ keyColumns }: Reference): string {
  return present(keyColumns[0], "a key column");
}

/** The distinct keys that a change gives for a reference. */
export function keysGiven(change: ChangeSet, { arg, field }: Reference): string[] {
  return [...new Set(valuesGiven(change.arguments, arg, field).map(String))];
}

/**
 * Respells each argument that names a row as that row's key is stored. Ambit takes "1e1" for row 10,
 * and MySQL finds "INV-1" by "inv-1", but the application might reach another row by those texts.
 */
export function withStoredKeys(
  write: Write,
  args: Arguments,
  target: Values | undefined,
  dependencies: Dependency[],
): Arguments {
  const spelled: Arguments = Object.assign(Object.create(null), args);
  const respell = (name: string, capability: Capability, row: Values): void => {
    const column = lookupColumn(capability);
    const stored = valueIn(row, column) ?? null;
    const isText = write.spec.args.some((arg) => arg.name === name && arg.type === "string");
    const isLabelled = labelsOf(capability.resource.spec, column);
    if (isText && stored !== null && !isLabelled) spelled[name] = `${stored}`;
  };
  if (target && write.spec.lookup) respell(write.spec.lookup.arg, write, target);
  const depended = write.body.dependsOn.filter(({ arg }) => args[arg] !== undefined);
  for (const [index, { capability, arg }] of depended.entries()) {
    const { key, guard } = present(dependencies[index], "a row for each dependency");
    respell(arg, dependencyNamed(write, capability), { ...guard, ...key });
  }

  for (const { arg, field = "", resource, column } of keyArguments(write)) {
    const asKey = (value: Literal): Literal => {
      const literal = readLiteral(String(value), columnOf(resource, column)) ?? value;
      const stored = attemptSync(() => storedValue(literal, resource, column));
      return String(stored.ok ? stored.value : literal);
    };
    const inItem = (item: Item): Item => {
      const value = item[field];
      if (value === undefined) return item;
      return Object.assign(Object.create(null), item, { [field]: asKey(value) });
    };
    const given = spelled[arg];
    if (given !== undefined) spelled[arg] = Array.isArray(given) ? given.map(inItem) : asKey(given);
  }
  return spelled;
}

/** An argument, or a field of its items, that is checked as a value of this column. */
interface KeyArgument extends Pick<ArgReference, "arg" | "field"> {
  resource: Resource;
  column: string;
}

/** Those that a call's `REFERENCE` names, and those that a row change writes to a foreign key. */
function keyArguments(write: Write): KeyArgument[] {
  const { body, resource } = write;
  const linked = writtenLinks(write, settableColumns(write)).flatMap(({ columns }) => columns);
  const written = [...body.patches, ...body.dedupKey].flatMap(
    ({ column, value }): KeyArgument[] => {
      if (!linked.includes(column) || labelsOf(resource.spec, column)) return [];
      if (value.from === "arg") return [{ arg: value.arg, resource, column }];
      if (value.from !== "item" || body.batchArg === undefined) return [];
      return [{ arg: body.batchArg, field: value.field, resource, column }];
    },
  );
  const referenced = referencesOf(write).map((reference) => ({
    ...reference,
    resource: reference.target,
    column: keyColumnOf(reference),
  }));
  return [...written, ...referenced];
}
