import Big from "big.js";
import { attemptSync, refuse } from "../../base/errors.ts";
import { choices, quote } from "../../base/words.ts";
import type { FieldUse } from "../../contract/schema.ts";
import { bound } from "../fields/comparison.ts";
import { EVERY_USE } from "../fields/field.ts";
import { labelledIn, requireLabel } from "../operators/labels.ts";
import { fixedText } from "../tree/build.ts";
import { UnknownMember } from "../tree/literal.ts";
import type {
  Expr,
  Node,
  Operator,
  Rights,
  Select,
  SetOperation,
  Sort,
  Use,
} from "../tree/tree.ts";
import { NUMBERS, TIMES } from "../tree/types.ts";
import { conditionsOf, isCall, memoized, relsOf, windowParts } from "../tree/walk.ts";

/* `ONLY`, `MODEL WITHHELD` and `VALUES`: what a caller may do with a field, and with all made of it. */

const OPEN: Rights = { name: "A value", uses: EVERY_USE };

const USE_IN_WORDS: Record<FieldUse, string> = {
  select: "selected",
  filter: "filtered on",
  sort: "sorted by",
  group: "grouped by",
  measure: "measured",
};

/** Refuses a tree that uses a field against its rules. The columns of `answer` are shown. */
export function checkFieldRules(answer: Select): void {
  for (const rel of relsOf(answer)) {
    if (rel.kind === "scan") continue;
    rel.columns.forEach(rightsOf);
    if (rel.kind === "set") checkSet(rel);
    // To expand a value is to leave out the rows in which it is empty.
    if (rel.kind === "series" && rel.rows) checkCondition(rel.rows);
    if (rel.kind !== "select") continue;
    conditionsOf(rel).forEach(checkCondition);
    rel.columns.slice(0, rel.groupBy ?? 0).forEach(checkKey);
    rel.order?.forEach(checkSort);
  }
  for (const shown of answer.columns) requireUse(rightsOf(shown), "select");
}

/** What may be done with a value. It refuses one that may not be computed at all. */
export const rightsOf: (expr: Expr) => Rights = memoized((expr: Expr): Rights => {
  switch (expr.kind) {
    case "field":
      return expr.rights;
    case "output": {
      // What may be grouped by may be shown as the label of its group.
      const rights = rightsOf(expr.source);
      return expr.isGroup ? { ...rights, uses: [...rights.uses, "select"] } : rights;
    }
    case "call":
      return ofOperation(expr.op.use, expr.args);
    case "aggregate":
      return ofAggregate(expr);
    case "window": {
      const { inputs, per, order } = windowParts(expr);
      per.forEach(checkKey);
      order.forEach(checkSort);
      return ofOperation(expr.op.use, inputs);
    }
    case "subquery": {
      const value = expr.rel.columns.slice(0, 1);
      if (expr.test === "exists") return OPEN;
      return ofOperation(expr.test === "in" ? "equality" : "same", [...expr.args, ...value]);
    }
    default:
      return OPEN;
  }
});

/** A formula is as restricted as all the fields in it. */
function ofOperation(given: Operator["use"] = "test", args: Expr[]): Rights {
  if (given === "same" && args[0]) return rightsOf(args[0]);
  const parts = args.map((arg, index) => {
    const use = typeof given === "function" ? given(index, args.length) : given;
    return afterUse(arg, use, args);
  });
  checkValues(args, given === "equality");
  const { name } = parts.find(({ uses }) => uses.length < EVERY_USE.length) ?? OPEN;
  return { name, uses: EVERY_USE.filter((use) => parts.every(({ uses }) => uses.includes(use))) };
}

function afterUse(arg: Expr, use: Use, args: Expr[]): Rights {
  const rights = rightsOf(arg);
  if (use === "measure" || use === "count") {
    requireUse(rights, "measure");
    if (use === "measure") requireVisible(rights, "measured, other than by counting");
    return OPEN;
  }
  const isLookup =
    use === "equality" && args.every((each) => each === arg || each.kind === "literal");
  if (use !== "presence" && !(isLookup && rights.testable)) {
    requireVisible(rights, "compared or computed with");
  }
  if (use === "plain" || rights.uses.includes("filter")) return rights;
  // A test makes coarser groups, as a band does, and tells nothing that the field's own would not.
  if (rights.withheld || !rights.uses.includes("group")) requireUse(rights, "filter");
  return { ...rights, uses: rights.uses.filter((each) => each === "group" || each === "select") };
}

function ofAggregate({ op, args, inputs }: Node<"aggregate">): Rights {
  const countsRows = op.use === "count" && args[0]?.kind === "literal";
  for (const condition of args.slice(inputs)) {
    // To count the rows that lack a value is to measure it.
    const [missing] = countsRows && isCall(condition, "is_null") ? condition.args : [];
    if (!missing || !rightsOf(missing).uses.includes("measure")) checkCondition(condition);
  }
  return ofOperation(op.use, args.slice(0, inputs));
}

function checkCondition(condition: Expr): void {
  const rights = requireUse(rightsOf(condition), "filter");
  if (!rights.testable) requireVisible(rights, "a condition");
}

function checkKey(key: Expr): void {
  requireUse(rightsOf(key), "group");
}

function checkSort({ by, isTieBreaker }: Sort): void {
  if (!isTieBreaker) requireVisible(requireUse(rightsOf(by), "sort"), "sorted by");
}

function checkSet({ operation, sides }: SetOperation): void {
  for (const rights of sides.flatMap(({ columns }) => columns.map(rightsOf))) {
    if (operation !== "union_all") requireUse(rights, "group");
    if (operation === "intersect" || operation === "except") requireUse(rights, "filter");
    // The rows come in the order of their values, as groups do.
    if (!rights.uses.includes("group")) requireUse(rights, "sort");
  }
}

/** An enum meets only its members, and a field with `VALUES` is tested for no other value. */
function checkValues(args: Expr[], isEquality: boolean): void {
  const literals = args.filter((arg) => fixedText(arg) !== undefined);
  const fields = args.filter(({ kind }) => kind !== "literal");
  const isWithheld = fields.some((each) => rightsOf(each).withheld);
  for (const subject of isEquality && literals.length > 0 ? fields : []) {
    const listed = TIMES.includes(subject.type) ? undefined : rightsOf(subject).values;
    if (listed && labelledIn(subject)) {
      for (const each of literals) requireLabel(subject, each, isWithheld);
      continue;
    }
    const valid = listed?.flatMap((value) => {
      const read = attemptSync(() => spelling(bound(subject, value)));
      return read.ok ? read.value : [];
    });
    for (const each of valid ? literals : []) requireAmong(each, subject.name, valid, isWithheld);
  }
  for (const each of literals.filter(({ type }) => type === "enum")) {
    requireAmong(each, fields[0]?.name ?? "that enum", each.members, isWithheld);
  }
}

function spelling(value: Expr): string {
  const text = fixedText(value) ?? "";
  return NUMBERS.includes(value.type) ? new Big(text).toFixed() : text;
}

function requireAmong(value: Expr, name: string, valid: string[] = [], isWithheld = false): void {
  const text = spelling(value);
  if (valid.includes(text)) return;
  const next = isWithheld ? "Use another value." : `Use one of ${choices(valid, text)}.`;
  throw new UnknownMember(valid, `${quote(text)} is not a value of ${name}.`, next);
}

function requireUse(rights: Rights, use: FieldUse): Rights {
  if (rights.uses.includes(use)) return rights;
  const allowed = [...new Set(rights.uses)].map((other) => USE_IN_WORDS[other]).join(", ");
  refuse(
    "NOT_ALLOWED",
    `${rights.name} cannot be ${USE_IN_WORDS[use]}.`,
    allowed ? `It can only be ${allowed}.` : "Use another field.",
  );
}

/** Refuses a use from which a withheld value could be worked out. */
function requireVisible({ name, withheld }: Rights, use: string): void {
  if (!withheld) return;
  refuse(
    "NOT_ALLOWED",
    `${name} is withheld from the model, so it cannot be ${use}.`,
    "It can be selected, grouped by, counted and tested for NULL.",
  );
}

export function isWithheld(value: Expr): boolean {
  return rightsOf(value).withheld === true;
}
