import Big from "big.js";
import * as z from "zod";
import { Value } from "../base/value.ts";
import type { Literal } from "../contract/schema.ts";
import type { Change } from "../tools/proposal.ts";
import { amountOf, decimalsOf, isAmount, sum, sumOfSizes } from "./amounts.ts";
import { type ChangeSet, valueIn, valuesGiven } from "./change-set.ts";
import { reviewerSight, shownChange } from "./shown.ts";
import { type ArgumentTerms, ReferenceTitle } from "./shown-arguments.ts";
import type { ColumnTerms, Terms } from "./terms.ts";

/* What a reviewer is told of a change besides its values. No digest covers it, and no agent gets it. */

const MAX_FIELDS = 3;
const MAX_NAMES = 3;
const MAX_VALUE_LENGTH = 60;
const MAX_KEYWORDS_LENGTH = 4000;

/** The `TITLE` of a changed row, and by column those of the rows that it points to on each side. */
export const RowTitles = z.object({
  title: z.string().optional(),
  before: z.record(z.string(), z.string()),
  after: z.record(z.string(), z.string()),
  /** The rows that a `CALL`'s arguments name. A call without a row has one entry, for these alone. */
  referenced: z.array(ReferenceTitle).optional(),
});
export type RowTitles = z.infer<typeof RowTitles>;

/** A change in one line. It is for finding a proposal, and is too short to decide by. */
export const Outline = z.object({
  /** The first few rows, each by its `TITLE` or else its key. A new row may have neither. */
  records: z.array(z.string()),
  /** The titles of the first few rows that they point to. */
  linked: z.array(z.string()),
  /** The first few fields that change, amounts first. A long text is cut, and a set's amounts are summed. */
  fields: z.array(
    z.object({
      label: z.string(),
      unit: z.string().optional(),
      before: Value.optional(),
      after: Value.optional(),
    }),
  ),
  /** By how much the first of those changes, if it is an amount. `size` adds each row's change without its sign. */
  amount: z
    .object({ change: z.string(), size: z.string(), unit: z.string().optional() })
    .optional(),
});
export type Outline = z.infer<typeof Outline>;

export interface StoredOutline extends Outline {
  tenantName?: string;
  /** Every title, key and changed value, as far as they fit, for a search. */
  keywords: string;
}

type Line = Outline["fields"][number] & Pick<Outline, "amount">;

/** It starts from what the review page shows, and so holds no kept-out value. */
export function outlineOf(
  terms: Terms,
  change: ChangeSet,
  titles: RowTitles[] = [],
  tenantName?: string,
): StoredOutline {
  const rows = change.rows.map((row) => shownChange(terms, reviewerSight, row));
  const referenced = titles[0]?.referenced ?? [];
  const asked = change.operation === "call" ? (terms.arguments ?? []) : [];
  const lines = terms.columns
    .flatMap((column) => lineOf(column, rows, titles) ?? [])
    .concat(asked.flatMap((arg) => argumentLines(arg, change, referenced)))
    // Money has a unit where a quantity beside it seldom has.
    .sort((a, b) => rankOf(b) - rankOf(a) || sizeOf(b).cmp(sizeOf(a)));
  // A new row's key is its DEDUP KEY, which is mostly the proposal's own id.
  const keys = rows.map(({ key, before }) => (before ? Object.values(key).join(" ") : ""));
  const records = keys.map((key, index) => titles[index]?.title ?? key).filter(Boolean);
  const pointedTo = titles.flatMap(({ before, after }) => Object.values({ ...before, ...after }));
  // A call without a row of its own is known by the rows that it names.
  const named = referenced.map(({ title }) => title);
  const linked = [...new Set(rows.length > 0 ? pointedTo : named)].filter(
    (title) => title !== tenantName,
  );
  const given = Object.values(change.arguments ?? {}).flatMap((value) =>
    Array.isArray(value) ? value.flatMap(valuesIn) : value,
  );
  const values = [
    ...rows.flatMap(({ before, after }) => [before, after].flatMap(valuesIn)),
    ...named,
    ...given,
  ];
  const words = new Set([...records, ...linked, ...keys, ...values.map(clipped)]);
  return {
    records: records.slice(0, MAX_NAMES).map((text) => String(clipped(text))),
    linked: linked.slice(0, MAX_NAMES).map((text) => String(clipped(text))),
    fields: lines.slice(0, MAX_FIELDS).map(({ amount, ...field }) => field),
    amount: lines[0]?.amount,
    tenantName,
    keywords: [...words].join(" ").slice(0, MAX_KEYWORDS_LENGTH),
  };
}

export function sizeOf(outline?: Pick<Outline, "amount">): Big {
  return Big(outline?.amount?.size ?? 0);
}

function rankOf({ amount }: Line): number {
  return amount ? (amount.unit ? 2 : 1) : 0;
}

function valuesIn(values: Change["before"]): Value[] {
  return Object.values(values ?? {});
}

function lineOf(column: ColumnTerms, rows: Change[], titles: RowTitles[]): Line | undefined {
  const { name, label = name, unit } = column;
  const befores = rows.map((row) => valueIn(row.before, name));
  const afters = rows.map((row) => valueIn(row.after, name));
  const isKey = rows.some(({ key }) => Object.hasOwn(key, name));
  if (isKey || JSON.stringify(befores) === JSON.stringify(afters)) return undefined;

  const numbers = [...befores, ...afters]
    .filter(isAmount)
    .map((one) => Big(one).toFixed(placesOf(one)));
  if (column.amount && numbers.length > 0) {
    const places = Math.max(...numbers.map(decimalsOf));
    const total = (values: (Value | undefined)[]): Value | undefined =>
      values.some(isAmount) ? sum(values.map(amountOf)).toFixed(places) : shared(values);
    const steps = afters.map((after, index) => amountOf(after).minus(amountOf(befores[index])));
    const size = sum(steps.map((step) => step.abs())).toFixed(places);
    const amount = { change: sum(steps).toFixed(places), size, unit };
    return { label, unit, before: total(befores), after: total(afters), amount };
  }

  const titled = (values: (Value | undefined)[], side: "before" | "after"): Value | undefined =>
    shared(values.map((value, index) => valueIn(titles[index]?.[side] ?? null, name) ?? value));
  const isLinked = titles.some(({ before, after }) => Object.hasOwn({ ...before, ...after }, name));
  // What a new or a deleted row points to is among the linked titles already.
  if (isLinked && rows.some(({ before, after }) => !before || !after)) return undefined;
  const [before, after] = [titled(befores, "before"), titled(afters, "after")];
  return before === undefined && after === undefined ? undefined : { label, unit, before, after };
}

/** A list gives its totals and its length. The `LOOKUP`'s argument gives no line, as the record stands for it. */
function argumentLines(arg: ArgumentTerms, change: ChangeSet, titles: ReferenceTitle[]): Line[] {
  const { name, label, fields } = arg;
  const amountLine = ({ label, unit }: ArgumentTerms, values: Literal[]): Line => {
    const after = sum(values.map(amountOf)).toFixed();
    return {
      label,
      unit,
      after,
      amount: { change: after, size: sumOfSizes(values).toFixed(), unit },
    };
  };
  const given = valueIn(change.arguments, name);
  if (given === undefined || arg.findsRow) return [];
  if (Array.isArray(given)) {
    const totals = (fields ?? [])
      .filter(({ amount }) => amount)
      .map((field) => amountLine(field, valuesGiven(change.arguments, name, field.name)));
    return [...totals, { label, after: given.length }];
  }
  if (arg.amount) return [amountLine(arg, [given])];
  const title = titles.find((each) => each.name === name && each.value === given)?.title;
  return [{ label, after: clipped(title ?? given) }];
}

function placesOf(amount: string | number): number | undefined {
  return typeof amount === "string" ? decimalsOf(amount) : undefined;
}

/** The value that every row has, if there is one. */
function shared(values: (Value | undefined)[]): Value | undefined {
  const [first] = values;
  const isShared = values.every((value) => JSON.stringify(value) === JSON.stringify(first));
  return isShared && first !== undefined ? clipped(first) : undefined;
}

function clipped(value: Value): Value {
  const text = Array.isArray(value) ? JSON.stringify(value) : value;
  if (typeof text !== "string" || text.length <= MAX_VALUE_LENGTH) return value;
  return `${text.slice(0, MAX_VALUE_LENGTH).replace(/\p{Cs}$/u, "")}…`;
}
