import Big from "big.js";
import { refuse } from "../base/errors.ts";
import { choices, quote } from "../base/words.ts";
import type { Link } from "../contract/model.ts";
import type { MeasureSpec } from "../contract/schema.ts";
import { resolveComparison } from "./comparison.ts";
import { type Fields, nameAmong } from "./fields.ts";
import { resolveFilters } from "./filters.ts";
import {
  isComparable,
  isSortable,
  type Operand,
  refuseType,
  requireNumber,
  requireUse,
  requireVisible,
  typeOf,
} from "./operand.ts";
import { fetched } from "./outputs.ts";
import {
  type Aggregate,
  type Branch,
  type Expression,
  type FetchedTerm,
  numericType,
  type Predicate,
} from "./query.ts";
import type { Measure } from "./schema.ts";
import type { Timing } from "./time-filter.ts";
import { nodesOf } from "./uses.ts";
import { MEASURES, type MeasureFn } from "./vocabulary.ts";

/** They say how many, and nothing about what, so a withheld field may be measured by them. */
const COUNTS: MeasureFn[] = ["count", "count_distinct", "null_count", "completion_rate"];

export interface ResolvedMeasure {
  name: string;
  term: FetchedTerm;
  unit?: string;
}

/** The rows that a measure is taken over. */
interface Subject {
  fields: Fields;
  over?: Branch;
  where: Predicate[];
}

/** Resolves the measures of one plan. Those over the same children share their join. */
export class Measures {
  private readonly children = new Map<Link, { branch: Branch; fields: Fields }>();

  constructor(
    private readonly fields: Fields,
    private readonly timing: Timing,
  ) {}

  get branches(): Branch[] {
    return [...this.children.values()].map(({ branch }) => branch);
  }

  resolve(measure: Measure): ResolvedMeasure {
    checkOptions(measure);
    const { fn = "count", metric, over, p, as } = measure;
    const field = fn === "count" && measure.field === "*" ? undefined : measure.field;
    const { fields, branch } = over
      ? this.childrenOf(over)
      : { fields: this.fields, branch: undefined };
    const subject = {
      fields,
      over: branch,
      where: resolveFilters(measure.where, fields, this.timing),
    };
    if (metric !== undefined) {
      const resolved = this.metric(metric, subject);
      return { ...resolved, name: as ?? resolved.name };
    }
    const operand = field === undefined ? undefined : requireUse(fields.find(field), "measure");
    if (operand && !COUNTS.includes(fn)) requireVisible(operand, `measured by ${fn}`);
    const name = as ?? (field === undefined ? fn : `${fn}_${field}`);
    return { name, ...this.aggregate(fn, operand, subject, p) };
  }

  private childrenOf(name: string): { branch: Branch; fields: Fields } {
    const link = this.fields.childLink(name);
    const children = this.children.get(link) ?? this.fields.children(name);
    this.children.set(link, children);
    return children;
  }

  private metric(wanted: string, subject: Subject): ResolvedMeasure {
    const { resource } = subject.fields;
    const names = resource.spec.metrics.map(({ name }) => name);
    const metric = resource.spec.metrics.find(({ name }) => name === nameAmong(names, wanted));
    if (!metric) {
      refuse(
        "UNKNOWN_FIELD",
        `${resource.name} has no metric ${quote(wanted)}.`,
        names.length > 0
          ? `Use one of ${choices(names, wanted)}.`
          : "It has none: use {fn, field}.",
      );
    }
    const side = ({ fn, field, where }: MeasureSpec): Omit<ResolvedMeasure, "name"> => {
      const find = (name: string): Operand => ({
        ...subject.fields.granted(name),
        withheld: false,
      });
      const own = where.map((condition) => resolveComparison(condition, find, this.timing));
      const operand = field === undefined ? undefined : subject.fields.granted(field);
      return this.aggregate(fn, operand, { ...subject, where: [...subject.where, ...own] });
    };
    const { term, unit } = side(metric.measure);
    if (!metric.dividedBy) return { name: metric.name, term, unit: metric.unit ?? unit };
    const divisor = side(metric.dividedBy).term;
    const withheld = term.withheld || divisor.withheld;
    const ratio = { ...fetched("measure", quotient(term.value, divisor.value)), withheld };
    return { name: metric.name, term: ratio, unit: metric.unit };
  }

  private aggregate(
    fn: MeasureFn,
    operand: Operand | undefined,
    subject: Subject,
    p = 0.5,
  ): Omit<ResolvedMeasure, "name"> {
    const { where, over } = subject;
    const make = (type: Expression["type"], rest: Omit<Aggregate, "where">): Expression => ({
      kind: "aggregate",
      type,
      aggregate: { where, over, ...rest },
    });
    const rowCount = make("integer", { fn: "count" });
    if (!operand) return { term: fetched("measure", rowCount) };

    const { value: of, unit, withheld } = operand;
    const valueCount = make("integer", { fn: "count", of });
    const result = (value: Expression): { term: FetchedTerm; unit?: string } => ({
      term: { ...fetched("measure", value), withheld: withheld && !COUNTS.includes(fn) },
      unit: COUNTS.includes(fn) || fn.startsWith("variance") ? undefined : unit,
    });
    if (fn === "sum" || fn === "avg") this.noteRepeats(operand, subject);
    switch (fn) {
      case "count":
        return result(valueCount);
      case "count_distinct":
        if (!isComparable(operand)) refuseType(operand, "is not compared", "Use count.");
        return result(make("integer", { fn, of }));
      case "null_count": {
        const nulls: Expression = {
          kind: "first_true",
          type: "integer",
          of: [{ kind: "is_null", of }],
        };
        return result(make("integer", { fn: "count", of: nulls }));
      }
      case "completion_rate":
        return result(quotient(valueCount, rowCount));
      case "min":
      case "max": {
        const labels = typeOf(operand).members;
        const ordered = labels ? placeAmong(of, labels) : requireExtremes(operand, fn).value;
        const { term } = result(make(ordered.type, { fn, of: ordered }));
        return { term: { ...term, labels }, unit };
      }
      case "sum":
        return result(make(requireNumber(operand, fn).value.type, { fn, of }));
      default: {
        const type = numericType([requireNumber(operand, fn).value.type], true);
        if (fn !== "median" && fn !== "percentile") return result(make(type, { fn, of }));
        return result(make(type, { fn: "percentile", of, p: new Big(p).round(12).toFixed() }));
      }
    }
  }

  private noteRepeats({ name, value }: Operand, { fields }: Subject): void {
    const tables = nodesOf(value).flatMap((node) => (node.kind === "column" ? [node.table] : []));
    if (tables.length > 0 && !tables.includes(fields.rows.root)) {
      this.timing.notes.add(`${name} counts once for each row of ${fields.resource.name}.`);
    }
  }
}

/** The measure, taken over only the rows of which `condition` holds. */
export function narrowed(value: Expression, condition: Predicate): Expression {
  if (value.kind === "aggregate") {
    const { aggregate } = value;
    return { ...value, aggregate: { ...aggregate, where: [...aggregate.where, condition] } };
  }
  if (value.kind !== "arithmetic") return value;
  return {
    ...value,
    left: narrowed(value.left, condition),
    right: narrowed(value.right, condition),
  };
}

function checkOptions({ fn, field, metric, p }: Measure): void {
  const fault = [
    (fn === undefined) === (metric === undefined) && "A measure has either fn or metric",
    metric !== undefined && field !== undefined && "A metric takes no field",
    fn !== undefined && fn !== "count" && field === undefined && `${fn} needs a field`,
    fn === "percentile" && p === undefined && "percentile needs p, from 0 to 1",
    fn !== "percentile" && p !== undefined && "Only percentile takes p",
  ].find(Boolean);
  if (fault) {
    refuse(
      "INVALID_ARGUMENTS",
      `${fault}.`,
      `Use {metric}, or {fn, field} with one of ${MEASURES.join(", ")}.`,
    );
  }
}

function requireExtremes(operand: Operand, fn: string): Operand {
  const { type, textKind } = typeOf(operand);
  const hasExtremes = type !== "boolean" && type !== "binary" && textKind !== "uuid";
  if (hasExtremes && isSortable(operand)) return operand;
  refuseType(operand, `has no ${fn}`, "Count it, or group by it.");
}

/** An enum's value as its place in the enum, since engines disagree on its smallest member. */
function placeAmong(left: Expression, members: string[]): Expression {
  const of = members.map((value): Predicate => ({ kind: "in", of: left, values: [value] }));
  return { kind: "first_true", type: "integer", of };
}

function quotient(left: Expression, right: Expression): Expression {
  const type = numericType([left.type, right.type], true);
  return { kind: "arithmetic", type, fn: "divide", left, right };
}
