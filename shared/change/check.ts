import { attemptSync, refuse } from "../base/errors.ts";
import { isNumeric, isTime, type ValueType } from "../base/value.ts";
import { choices } from "../base/words.ts";
import { labelsOf, scopeKeys } from "../contract/implied.ts";
import { columnOf, type Model, scopeLinks } from "../contract/model.ts";
import { rowFieldsOf } from "../contract/placeholders.ts";
import type { Literal } from "../contract/schema.ts";
import { writeDialectOf } from "../engines/writes.ts";
import { lowerConditions } from "../query/fields/comparison.ts";
import { changedColumns, columnsToRead, isRestorable, proposalIdFor } from "./build.ts";
import { advancingGuard, canAdvance } from "./guard.ts";
import { sharesScope, writtenLinks } from "./links.ts";
import { keyColumnOf, referencesOf } from "./references.ts";
import { chosenValue, namedValue } from "./stored-value.ts";
import { dependencyNamed, findWrite, settableColumns, versionColumn, type Write } from "./write.ts";

const SAMPLE_ID = `pr_${"0".repeat(24)}`;
/** One statement checks them all, with a column for each. */
const MAX_REFERENCES = 400;

/** What is wrong, and how to mend it. */
type Problem = [message: string, next: string];

/** Refuses a contract whose proposals could not be made safely against its lock. */
export function checkWrites(model: Model): void {
  const problems = [...model.capabilities.keys()].flatMap((name) => {
    const write = findWrite(model, name);
    const found = write ? problemsOf(write) : [];
    return found.map(([message, next]): Problem => [`${name}: ${message}`, next]);
  });
  if (problems.length === 0) return;
  const messages = problems.map(([message]) => message);
  const remedies = new Set(problems.map(([, next]) => next));
  refuse("INVALID_ARGUMENTS", messages.join(" "), [...remedies].join(" "));
}

function problemsOf(write: Write): Problem[] {
  const isDirect = write.body.writeback.via === "sql";
  return [
    ...typeProblems(write),
    ...literalProblems(write),
    ...argumentProblems(write),
    ...linkProblems(write),
    ...referenceProblems(write),
    ...(isDirect
      ? [...tableProblems(write), ...insertProblems(write), ...undoProblems(write)]
      : []),
  ];
}

function* tableProblems(write: Write): Generator<Problem> {
  const { resource, body } = write;
  const { name, kind, transactional } = resource.table;
  if (!transactional || kind === "materialized_view" || kind === "foreign") {
    yield [
      `${name} cannot be changed in one transaction with its receipt.`,
      "Write to an ordinary transactional table, or use WRITEBACK APP HANDLER.",
    ];
  }
  const advanced = body.advance?.using === "increment" ? [body.advance.column] : [];
  for (const column of [...settableColumns(write), ...advanced]) {
    if (columnOf(resource, column).generated) {
      yield [`the database computes ${column}, so it cannot be written.`, "Leave that column out."];
    }
  }
}

function* typeProblems(write: Write): Generator<Problem> {
  const { resource, body } = write;
  const typeOf = (name: string): ValueType =>
    labelsOf(resource.spec, name) ? "text" : columnOf(resource, name).type;
  const increments = body.patches.filter(({ value }) => value.from === "increment");
  const judged = body.autoApprove && body.operation !== "call" ? [body.autoApprove] : [];
  const limits = (body.itemTotals ?? []).flatMap(({ max }) => (max.from === "field" ? max : []));
  const numbers = [...body.bounds, ...body.maxTotals, ...increments, ...judged, ...limits];
  for (const column of new Set(numbers.map(({ column }) => column))) {
    if (!isNumeric(typeOf(column))) {
      yield [
        `${column} is not a number.`,
        "Use BOUND, MAX TOTAL, AUTO APPROVE, + and - on numbers.",
      ];
    }
  }
  for (const { column, value } of body.patches) {
    if (value.from === "now" && !isTime(typeOf(column))) {
      yield [`${column} is not a date or a time.`, "Use NOW on a date or a timestamp."];
    }
  }
  const { advance } = body;
  if (advance?.using === "increment" && !["integer", "decimal"].includes(typeOf(advance.column))) {
    yield [`${advance.column} is not an integer.`, "Advance it USING DATABASE GENERATED."];
  }
  const guard = body.operation === "update" && advancingGuard(write);
  if (guard && canAdvance(write, guard) && labelsOf(resource.spec, guard.name)) {
    yield [`${guard.name} has labels, so it has no next value.`, "Guard by another column."];
  }

  const restored = body.reversible ? changedColumns(write) : [];
  const exact = [
    ...restored,
    ...rowFieldsOf(body),
    ...increments.map(({ column }) => column),
    versionColumn(write) ?? [],
  ];
  for (const column of new Set(exact.flat())) {
    if (writeDialectOf(resource).readsInexactly(columnOf(resource, column))) {
      yield [
        `${column} is read with fewer digits than it holds.`,
        "Make it a DOUBLE or a DECIMAL before it is a guard, incremented, sent or reverted.",
      ];
    }
  }
  if ([...columnsToRead(write), ...settableColumns(write)].includes("__proto__")) {
    yield ["a proposal cannot carry a column named __proto__.", "Leave that column out."];
  }
}

/** The contract's own values must fit their columns, or every call would be refused. */
function* literalProblems(write: Write): Generator<Problem> {
  const { resource, body } = write;
  const fixed = [...body.patches, ...body.dedupKey].flatMap(
    ({ column, value }): [string, Literal | null][] => {
      if (value.from === "proposal_id") return [[column, proposalIdFor(write, column, SAMPLE_ID)]];
      return value.from === "literal" ? [[column, value.value]] : [];
    },
  );
  const states = body.transitions.flatMap(({ column, fromColumn, allow }) =>
    allow.flatMap(({ from, to }): [string, Literal][] => [
      [fromColumn, from],
      ...to.map((state): [string, Literal] => [column, state]),
    ]),
  );
  for (const [column, value] of fixed) {
    const isLabelled = labelsOf(resource.spec, column);
    yield* refusalOf(() =>
      isLabelled ? chosenValue(value, write, column) : namedValue(value, resource, column),
    );
  }
  for (const [column, value] of states) yield* refusalOf(() => namedValue(value, resource, column));
  yield* refusalOf(() => lowerConditions(body.where, { alias: "t", resource }));
}

/** An argument that is written to a labelled column is one of its labels, or no call could succeed. */
function* argumentProblems(write: Write): Generator<Problem> {
  const { resource, body, spec } = write;
  const scalars = spec.args.flatMap((arg) => (arg.type === "rows" ? [] : arg));
  const fields = spec.args.flatMap((arg) => (arg.type === "rows" ? arg.fields : []));
  for (const { column, value } of [...body.patches, ...body.dedupKey]) {
    const arg =
      value.from === "item"
        ? fields.find(({ name }) => name === value.field)
        : scalars.find(({ name }) => value.from === "arg" && name === value.arg);
    if (!arg || !labelsOf(resource.spec, column)) continue;
    if (arg.type !== "string") {
      yield [`${column} takes labels, and ${arg.name} is a ${arg.type}.`, "Make it a STRING."];
    } else {
      for (const each of arg.values ?? []) yield* refusalOf(() => chosenValue(each, write, column));
    }
  }
}

function* linkProblems(write: Write): Generator<Problem> {
  const { resource, body } = write;
  const links = writtenLinks(write, settableColumns(write));
  for (const { columns, table, target, targetColumns } of links) {
    const named = columns.join(", ");
    const acknowledge = `REFERENCE ${columns.at(-1)} UNSCOPED ACKNOWLEDGED`;
    if (!target || !sharesScope(resource, target)) {
      yield [
        `${named} points to ${table}, whose rows this capability's source and context do not scope.`,
        `Add a resource on ${table}, or accept any tenant's row with ${acknowledge}.`,
      ];
    } else if (columns.length !== targetColumns.length) {
      yield [
        `${named} alone does not name a row of ${table}.`,
        "Declare a RELATIONSHIP with a column for each part of that key.",
      ];
    }
  }
  for (const column of body.adjustable ?? []) {
    if (links.some(({ columns }) => columns.includes(column))) {
      yield [
        `${column} is a foreign key, which the database could adjust to another tenant's row.`,
        "Take it out of DATABASE MAY ADJUST.",
      ];
    }
  }
  for (const { capability } of body.dependsOn) {
    if (!sharesScope(resource, dependencyNamed(write, capability).resource)) {
      yield [
        `it cannot hold the row of ${capability} in its own transaction.`,
        "Let DEPENDS ON name a capability with the same source and context.",
      ];
    }
  }
}

function* referenceProblems(write: Write): Generator<Problem> {
  const { resource, spec } = write;
  let values = 0;
  for (const reference of referencesOf(write)) {
    const { name, arg, field, target, keyColumns } = reference;
    const { boundary } = target;
    // A proposal keeps only the roles that its own boundary asks about.
    const needsOtherRoles =
      boundary.spec.name !== resource.boundary.spec.name &&
      (boundary.spec.requireRoles || target.spec.grants);
    if (
      !sharesScope(resource, target) ||
      needsOtherRoles ||
      target.spec.tenant.mode === "by_reference"
    ) {
      yield [
        `it cannot tell which rows of ${target.name} the caller may name in ${name}.`,
        "Let REFERENCE name a resource of the same boundary that has a scope of its own.",
      ];
    } else if (keyColumns.length > 1) {
      yield [
        `${name} alone does not name a row of ${target.name}.`,
        "Let REFERENCE name a resource whose key is one column, beside the tenant's.",
      ];
    }
    const given = spec.args.find((each) => each.name === arg);
    const scalar = given?.type === "rows" ? given.fields.find((f) => f.name === field) : given;
    const { type } = columnOf(target, keyColumnOf(reference));
    if (scalar?.type !== "string" && !(scalar?.type === "number" && isNumeric(type))) {
      yield [`${name} cannot hold a key of ${target.name}, which is ${type}.`, "Make it a STRING."];
    }
    values += given?.type === "rows" ? given.maxRows : 1;
  }
  if (values > MAX_REFERENCES) {
    yield [
      `one call could refer to more than ${MAX_REFERENCES} rows.`,
      "Lower the MAX of its ROWS.",
    ];
  }
}

/** Other columns without a default may be filled by a trigger, which the catalog can hide. */
function* insertProblems(write: Write): Generator<Problem> {
  const { resource, body } = write;
  if (body.operation !== "insert") return;
  const given = [...settableColumns(write), ...scopeKeys(resource.spec)];
  const owners = scopeLinks(resource).flatMap(({ spec }) => spec.columns);
  const missing = owners.filter((name) => !given.includes(name));
  if (missing.length > 0) {
    yield [
      `a new row of ${resource.table.name} needs ${choices(missing)}.`,
      "PATCH the link that says whose row it is.",
    ];
  }
}

function* undoProblems({ resource, body }: Write): Generator<Problem> {
  if (!body.reversible || body.operation !== "delete") return;
  for (const column of resource.spec.primaryKey) {
    if (!isRestorable(columnOf(resource, column))) {
      yield [`a deleted row could not get its ${column} back.`, "Remove REVERSIBLE."];
    }
  }
}

function refusalOf(check: () => unknown): Problem[] {
  const outcome = attemptSync(check);
  return outcome.ok ? [] : [[outcome.message, outcome.next]];
}
