import Big from "big.js";
import { attemptSync, Refused, refusal } from "../../base/errors.ts";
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

/** Of several broken rules, the first here is the one refused, so that a plan and its SQL agree. */
const RULES = ["withheld", "group", "filter", "measure", "select", "sort", "values"] as const;

interface Fault {
  rule: (typeof RULES)[number];
  error: Refused;
}

/** Refuses a tree that uses a field against its rules. The columns of `answer` are shown. */
export function checkFieldRules(answer: Select): void {
  const check = new RuleCheck();
  for (const rel of relsOf(answer)) {
    if (rel.kind === "scan") continue;
    for (const value of rel.columns) check.rightsOf(value);
    if (rel.kind === "set") check.set(rel);
    // To expand a value is to leave out the rows in which it is empty.
    if (rel.kind === "series" && rel.rows) check.condition(rel.rows);
    if (rel.kind !== "select") continue;
    for (const condition of conditionsOf(rel)) check.condition(condition);
    for (const key of rel.columns.slice(0, rel.groupBy ?? 0)) check.use(key, "group");
    for (const sort of rel.order ?? []) check.sort(sort);
  }
  for (const shown of answer.columns) check.use(shown, "select");
  if (check.fault) throw check.fault.error;
}

/** What may be done with a value. It refuses one that may not be computed at all. */
export function rightsOf(value: Expr): Rights {
  const { rights, fault } = checked(value);
  if (fault) throw fault.error;
  return rights;
}

export function isWithheld(value: Expr): boolean {
  return checked(value).rights.withheld === true;
}

const checked = memoized((value: Expr): { rights: Rights; fault?: Fault } => {
  const check = new RuleCheck();
  return { rights: check.compute(value), fault: check.fault };
});

/** It goes on past a broken rule, and keeps the fault that `RULES` puts first. */
class RuleCheck {
  fault?: Fault;

  rightsOf(value: Expr): Rights {
    const { rights, fault } = checked(value);
    if (fault) this.report(fault);
    return rights;
  }

  compute(expr: Expr): Rights {
    switch (expr.kind) {
      case "field":
        return expr.rights;
      case "output": {
        // What may be grouped by may be shown as the label of its group.
        const rights = this.rightsOf(expr.source);
        return expr.isGroup ? { ...rights, uses: [...rights.uses, "select"] } : rights;
      }
      case "call":
        return this.operation(expr.op.use, expr.args);
      case "aggregate":
        return this.aggregate(expr);
      case "window": {
        const { inputs, per, order } = windowParts(expr);
        for (const key of per) this.use(key, "group");
        for (const sort of order) this.sort(sort);
        return this.operation(expr.op.use, inputs);
      }
      case "subquery": {
        const value = expr.rel.columns.slice(0, 1);
        if (expr.test === "exists") return OPEN;
        return this.operation(expr.test === "in" ? "equality" : "same", [...expr.args, ...value]);
      }
      default:
        return OPEN;
    }
  }

  /** A formula is as restricted as all the fields in it. */
  private operation(given: Operator["use"] = "test", args: Expr[]): Rights {
    if (given === "same" && args[0]) return this.rightsOf(args[0]);
    const parts = args.map((arg, index) => {
      const use = typeof given === "function" ? given(index, args.length) : given;
      return this.afterUse(arg, use, args);
    });
    try {
      checkValues(args, given === "equality");
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      this.report({ rule: "values", error });
    }
    const { name } = parts.find(({ uses }) => uses.length < EVERY_USE.length) ?? OPEN;
    return { name, uses: EVERY_USE.filter((use) => parts.every(({ uses }) => uses.includes(use))) };
  }

  private afterUse(arg: Expr, use: Use, args: Expr[]): Rights {
    const rights = this.rightsOf(arg);
    if (use === "measure" || use === "count") {
      const isAllowed = this.use(arg, "measure");
      if (isAllowed && use === "measure") this.visible(rights, "measured, other than by counting");
      return OPEN;
    }
    const isLookup =
      use === "equality" && args.every((each) => each === arg || each.kind === "literal");
    if (use !== "presence" && !(isLookup && rights.testable)) {
      this.visible(rights, "compared or computed with");
    }
    if (use === "plain" || rights.uses.includes("filter")) return rights;
    // A test makes coarser groups, as a band does, and tells nothing that the field's own would not.
    if (rights.withheld || !rights.uses.includes("group")) {
      this.use(arg, "filter");
      return OPEN;
    }
    return { ...rights, uses: rights.uses.filter((each) => each === "group" || each === "select") };
  }

  private aggregate({ op, args, inputs }: Node<"aggregate">): Rights {
    const countsRows = op.use === "count" && args[0]?.kind === "literal";
    for (const condition of args.slice(inputs)) {
      // To count the rows that lack a value is to measure it.
      const [missing] = countsRows && isCall(condition, "is_null") ? condition.args : [];
      if (!missing || !this.rightsOf(missing).uses.includes("measure")) this.condition(condition);
    }
    return this.operation(op.use, args.slice(0, inputs));
  }

  condition(condition: Expr): void {
    const rights = this.rightsOf(condition);
    if (this.use(condition, "filter") && !rights.testable) this.visible(rights, "a condition");
  }

  sort({ by, isTieBreaker }: Sort): void {
    if (!isTieBreaker && this.use(by, "sort")) this.visible(this.rightsOf(by), "sorted by");
  }

  set({ operation, sides }: SetOperation): void {
    for (const value of sides.flatMap(({ columns }) => columns)) {
      if (operation !== "union_all") this.use(value, "group");
      if (operation === "intersect" || operation === "except") this.use(value, "filter");
      // The rows come in the order of their values, as groups do.
      if (!this.rightsOf(value).uses.includes("group")) this.use(value, "sort");
    }
  }

  /** Whether the value may be used so. If not, that is a fault. */
  use(value: Expr, use: FieldUse): boolean {
    const { name, uses } = this.rightsOf(value);
    if (uses.includes(use)) return true;
    const allowed = [...new Set(uses)].map((other) => USE_IN_WORDS[other]).join(", ");
    const next = allowed ? `It can only be ${allowed}.` : "Use another field.";
    const message = `${name} cannot be ${USE_IN_WORDS[use]}.`;
    const unmet = { kind: "field", name, use: USE_IN_WORDS[use] } as const;
    this.report({ rule: use, error: new Refused(refusal("NOT_ALLOWED", message, next), unmet) });
    return false;
  }

  /** For a use from which a withheld value could be worked out. */
  private visible({ name, withheld }: Rights, use: string): void {
    if (!withheld) return;
    const message = `${name} is withheld from the model, so it cannot be ${use}.`;
    const next = "It can be selected, grouped by, counted and tested for NULL.";
    const error = new Refused(refusal("NOT_ALLOWED", message, next), { kind: "field", name, use });
    this.report({ rule: "withheld", error });
  }

  private report(fault: Fault): void {
    const rank = ({ rule, error }: Fault): string => `${RULES.indexOf(rule)} ${error.message}`;
    if (!this.fault || rank(fault) < rank(this.fault)) this.fault = fault;
  }
}

/** An enum meets only its members, and a field with `VALUES` is tested for no other value. */
function checkValues(args: Expr[], isEquality: boolean): void {
  const literals = args.filter((arg) => fixedText(arg) !== undefined);
  const fields = args.filter(({ kind }) => kind !== "literal");
  const isHidden = fields.some(isWithheld);
  for (const subject of isEquality && literals.length > 0 ? fields : []) {
    const listed = TIMES.includes(subject.type) ? undefined : checked(subject).rights.values;
    if (listed && labelledIn(subject)) {
      for (const each of literals) requireLabel(subject, each, isHidden);
      continue;
    }
    const valid = listed?.flatMap((value) => {
      const read = attemptSync(() => spelling(bound(subject, value)));
      return read.ok ? read.value : [];
    });
    for (const each of valid ? literals : []) requireAmong(each, subject.name, valid, isHidden);
  }
  for (const each of literals.filter(({ type }) => type === "enum")) {
    requireAmong(each, fields[0]?.name ?? "that enum", each.members, isHidden);
  }
}

function spelling(value: Expr): string {
  const text = fixedText(value) ?? "";
  return NUMBERS.includes(value.type) ? new Big(text).toFixed() : text;
}

function requireAmong(value: Expr, name: string, valid: string[] = [], isHidden = false): void {
  const text = spelling(value);
  if (valid.includes(text)) return;
  const next = isHidden ? "Use another value." : `Use one of ${choices(valid, text)}.`;
  throw new UnknownMember(valid, `${quote(text)} is not a value of ${name}.`, next);
}
