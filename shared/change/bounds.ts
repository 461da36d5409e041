import type Big from "big.js";
import { refuse } from "../base/errors.ts";
import type { Value } from "../base/value.ts";
import { choices, quote } from "../base/words.ts";
import { labelsOf } from "../contract/implied.ts";
import { columnOf, type Resource } from "../contract/model.ts";
import { itemPath, rangeInWords } from "../contract/prose.ts";
import type { ItemTotal, ProposalPart } from "../contract/schema.ts";
import { MAX_CHANGED_ROWS } from "../contract/size.ts";
import { amountOf, isAmount, sum, sumOfSizes } from "./amounts.ts";
import { type ChangeSet, type RowChange, valueIn, valuesGiven } from "./change-set.ts";
import { withLabel } from "./shown.ts";
import { namedValue } from "./stored-value.ts";
import { visibilityOf } from "./terms.ts";
import type { Write } from "./write.ts";

/** Refuses a change that breaks the capability's bounds, transitions or totals. */
export function checkBounds(write: Write, change: ChangeSet): void {
  checkRowCount(write, change.rows.length);
  if (change.reversal) return;
  for (const row of change.rows) {
    for (const [column, after] of Object.entries(row.after ?? {})) checkBound(write, column, after);
    for (const transition of write.body.transitions) checkTransition(write, transition, row);
  }
  for (const total of write.body.maxTotals) checkTotal(write, total, change.rows);
  for (const total of write.body.itemTotals ?? []) checkItemTotal(write, total, change);
}

export function maxRowsOf({ body, spec }: Write): number {
  return body.set || body.batchArg ? Math.min(spec.maxRows ?? Infinity, MAX_CHANGED_ROWS) : 1;
}

export function checkRowCount(
  write: Write,
  count: number,
  details?: { source_queried: boolean },
): void {
  if (count <= maxRowsOf(write)) return;
  refuse(
    "OUT_OF_BOUNDS",
    `The change would touch more rows than the ${maxRowsOf(write)} allowed, and is never trimmed.`,
    "Ask a person to make this change, or to raise MAX ROWS.",
    details,
  );
}

export function checkBound(write: Write, column: string, after: Value): void {
  const bound = write.body.bounds.find((each) => each.column === column);
  if (!bound || after === null) return;
  const { min, max } = bound;
  const amount = amountOf(after);
  if (isAmount(after) && amount.gte(min ?? amount) && amount.lte(max ?? amount)) return;

  refuse(
    "OUT_OF_BOUNDS",
    `${column} must be ${rangeInWords(bound)} after the change${seen(write, column, `, not ${after}`)}.`,
    "Propose a change within that bound.",
  );
}

/** The states that a row may move to, in the form that the column stores. */
export function nextStates(
  { resource }: Write,
  { column, fromColumn, allow }: ProposalPart<"transitions">,
  row: RowChange,
): Value[] {
  const from = unpadded(resource, fromColumn, stateBefore(row, fromColumn));
  return allow
    .filter((rule) => namedValue(rule.from, resource, fromColumn) === from)
    .flatMap(({ to }) => to.map((state) => namedValue(state, resource, column)));
}

function stateBefore({ before, guard }: RowChange, column: string): Value {
  return valueIn(before, column) ?? valueIn(guard, column) ?? null;
}

function unpadded(resource: Resource, name: string, value: Value): Value {
  const isPadded = columnOf(resource, name).textKind === "padded" && value !== null;
  return isPadded ? String(value).trimEnd() : value;
}

function checkTransition(
  write: Write,
  transition: ProposalPart<"transitions">,
  row: RowChange,
): void {
  const { column, fromColumn, allow } = transition;
  const to = valueIn(row.after, column);
  if (to === undefined || row.before === null) return;
  if (nextStates(write, transition, row).includes(unpadded(write.resource, column, to))) return;

  const from = stateBefore(row, fromColumn);
  const shown = (name: string, value: Value): string =>
    quote(withLabel(labelsOf(write.resource.spec, name), unpadded(write.resource, name, value)));
  const hidesLabels = [column, fromColumn].some(
    (name) =>
      labelsOf(write.resource.spec, name) &&
      ["withheld", "kept_out"].includes(visibilityOf(write, name)),
  );
  const rules = allow.map((rule) => `${rule.from} -> ${rule.to.join("|")}`);
  const origin = seen(write, fromColumn, ` while ${fromColumn} is ${shown(fromColumn, from)}`);
  refuse(
    "OUT_OF_BOUNDS",
    `${column} may not become ${shown(column, to)}${origin}.`,
    hidesLabels ? "Propose another change." : `The allowed moves are: ${choices(rules)}.`,
  );
}

/** Sizes are added, so that a negative row cannot make room for a larger one. */
function checkTotal(
  write: Write,
  { column, of, max }: ProposalPart<"maxTotals">,
  rows: RowChange[],
): void {
  const size = (row: RowChange): Big | undefined => {
    const unchanged = valueIn(row.guard, column) ?? null;
    const side = (values: RowChange["after"]): Value =>
      values && (Object.hasOwn(values, column) ? (values[column] ?? null) : unchanged);
    const [before, after] = [side(row.before), side(row.after)];
    if ([before, after].some((value) => value !== null && !isAmount(value))) return undefined;
    if (of === "absolute_delta") return amountOf(after).minus(amountOf(before)).abs();
    return amountOf(of === "before" ? before : after).abs();
  };
  const sizes = rows.flatMap((row) => size(row) ?? []);
  const total = sum(sizes);
  if (sizes.length === rows.length && total.lte(max)) return;

  const what = { before: "before the change", after: "after it", absolute_delta: "that changes" };
  const actual = sizes.length === rows.length ? seen(write, column, `, not ${total}`) : "";
  refuse(
    "OUT_OF_BOUNDS",
    `The total of ${column} ${what[of]} may be at most ${max}${actual}.`,
    "Propose a smaller change, or ask a person to make this one.",
  );
}

function checkItemTotal(write: Write, { arg, field, max }: ItemTotal, change: ChangeSet): void {
  const values = valuesGiven(change.arguments, arg, field);
  const total = sumOfSizes(values);
  const most = max.from === "field" ? valueIn(change.rows[0]?.guard, max.column) : max.value;
  if (values.length === 0 || (isAmount(most) && total.lte(most))) return;

  const limit =
    max.from === "field" ? `the row's ${max.column}${seen(write, max.column, `, ${most}`)}` : most;
  refuse(
    "OUT_OF_BOUNDS",
    `The total of ${itemPath({ arg, field })} is ${total.toFixed()}, and may be at most ${limit}.`,
    "Propose a smaller amount, or ask a person to do this in the application.",
  );
}

/** Words that hold a column's value, if the agent may read that column. */
function seen(write: Write, column: string, words: string): string {
  return visibilityOf(write, column) === "readable" ? words : "";
}
