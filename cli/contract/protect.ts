import { existsSync } from "node:fs";
import { SCOPES } from "../../shared/auth/caller.ts";
import { printSavedPlan, type SavedPlan } from "../../shared/contract/print.ts";
import { toolName } from "../../shared/contract/schema.ts";
import { redactPlan } from "../../shared/plan/redact.ts";
import { type Plan, parsePlan, type Scalar } from "../../shared/plan/schema.ts";
import { planInWords } from "../../shared/plan/words.ts";
import { editContract } from "../contract-file.ts";
import { WrongUsage } from "../output.ts";
import { saveText } from "../text-file.ts";
import { CASES_FORMAT, type Cases, casesPathFor, readCases } from "./cases.ts";

/** One value of a plan, such as a filter's. */
export interface Slot {
  /** Its field's name, numbered from the second on: `status`, `status_2`. */
  label: string;
  field: string;
  /** It is a plain filter's, so its field is the resource's, and not a child's or an output. */
  isOwn: boolean;
  /** Its place in the plan, such as `status eq`. */
  role: string;
  value?: Scalar;
  /** The argument that takes its place. Its value is then the test case's example. */
  arg?: NonNullable<SavedPlan["args"]>[number];
}

/** A plan with its values taken out. */
export interface Template {
  slots: Slot[];
  fill(valueFor: (slot: Slot) => unknown): Plan;
}

export interface Protecting {
  /** The contract's file. */
  file: string;
  name: string;
  description?: string;
  origin: SavedPlan["origin"];
  /** Who asked, for the test case. */
  caller: { tenant: string; principal: string };
}

const HASH = /^[0-9a-f]{16}$/;
const LITERAL_KEYS = ["value", "window", "to", "of"];

/** For a plan that still has its values. */
export function templateOf(plan: unknown): Template {
  const values = new Map<string, Scalar>();
  const redacted = redactPlan(parsePlan(plan), (literal) => {
    const hash = String(values.size).padStart(16, "0");
    values.set(hash, literal);
    return hash;
  });
  return redactedTemplate(redacted, values);
}

/** For the plan of an audit event, which has a hash in place of each value. */
export function redactedTemplate(redacted: unknown, values = new Map<string, Scalar>()): Template {
  const slots: Slot[] = [];
  const ownFilters: unknown[] = Object(redacted).where ?? [];

  function visit(node: unknown, step: Record<string, unknown>, key?: string): unknown {
    if (typeof node === "string" && key && HASH.test(node)) {
      const field = String(step.field ?? step.as ?? "value");
      const stem = field.replace(/\W+/g, "_").replace(/^(?![A-Za-z])/, "value_");
      let label = stem;
      for (let n = 2; slots.some((slot) => slot.label === label); n++) label = `${stem}_${n}`;
      const role = `${field} ${step.op ?? step.fn ?? key}`;
      slots.push({ label, field, role, isOwn: ownFilters.includes(step), value: values.get(node) });
      return { slot: slots.length - 1 };
    }
    if (typeof node !== "object" || node === null) return node;
    if (Array.isArray(node)) return node.map((item) => visit(item, step, key));
    // In steps, a value goes by the field beside it or beside its formula, or else by its function.
    const { fn, of } = Object(node);
    if (Array.isArray(of) && of.some((part) => typeof part === "object")) {
      const field = of.find((part) => part.field)?.field ?? (key && step.field);
      const members = Object.entries(node).map(([name, member]) => [
        name,
        name === "of" ? visit(member, { field, as: fn, fn }, name) : visit(member, step),
      ]);
      return Object.fromEntries(members);
    }
    // Below a literal's key there is only a range, whose ends belong to the same step.
    const members = Object.entries(node).map(([name, member]) => [
      name,
      key
        ? visit(member, step, key)
        : visit(
            member,
            Object(node),
            LITERAL_KEYS.find((each) => each === name),
          ),
    ]);
    return Object.fromEntries(members);
  }

  const json = JSON.stringify(visit(redacted, {}));
  const fill: Template["fill"] = (valueFor) =>
    JSON.parse(json, (_, node) => {
      const slot = slots[node?.slot];
      return slot ? valueFor(slot) : node;
    });
  return { slots, fill };
}

/** Appends a plan to a contract as a capability, with a test case. Returns what to do next. */
export function protect(template: Template, request: Protecting): string {
  const { file, name, origin, caller } = request;
  refuseUnfilled(template.slots);
  const plan = template.fill(({ arg, value }) => (arg ? { arg: arg.name } : value));
  const words = planInWords(template.fill(({ arg, value }) => (arg ? `<${arg.name}>` : value)));
  const chosen = template.slots.flatMap(({ arg, value }) => (arg ? [{ ...arg, value }] : []));
  const args = [...new Map(chosen.map((arg) => [arg.name, arg])).values()];
  const block = printSavedPlan({
    name,
    description: request.description ?? words,
    plan,
    args,
    origin,
  });

  // The cases are read first, so that a broken file of them stops this before anything is written.
  const casesPath = casesPathFor(file);
  const cases: Cases = existsSync(casesPath)
    ? readCases(casesPath)
    : { format: CASES_FORMAT, caller, cases: [] };
  const contract = editContract(file, (text) => `${text.trimEnd()}\n\n${block}`);
  const scope = contract.capabilities.at(-1)?.requireScope;
  cases.cases.push({
    name: `${name} answers the question that it was made from`,
    tool: name,
    arguments: Object.fromEntries(args.map((arg) => [arg.name, arg.value ?? null])),
    caller: { ...caller, ...(scope && { scopes: [...SCOPES, scope] }) },
    expect: "allow",
  });
  saveText(casesPath, `${JSON.stringify(cases, null, 2)}\n`);
  return [
    block,
    `Added to ${file}, with a case in ${casesPath}. ${toolName(name)} is not served yet.`,
    `Next: Run \`ambit contract test ${file}\`, then push and activate it.`,
  ].join("\n");
}

function refuseUnfilled(slots: Slot[]): void {
  const unfilled = slots.filter(({ value }) => value === undefined);
  if (unfilled.length === 0) return;
  const lines = unfilled.map(({ label, role }) => `  ${label}  (${role})`);
  throw new WrongUsage(
    `The audit trail keeps no values, so give these:\n${lines.join("\n")}\n` +
      "Fix one with --value LABEL=VALUE, or make it an argument with --arg LABEL=EXAMPLE.",
  );
}
