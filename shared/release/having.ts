import { assert } from "../base/assert.ts";
import type { Value } from "../base/value.ts";
import { readDateTime } from "../plan/literal.ts";
import type { Expression, Predicate, Relation, Term, TextMatch } from "../plan/query.ts";
import { compareValues, type Row, shownValue } from "./row.ts";

const RELATIONS: Record<Relation, (sign: number) => boolean> = {
  eq: (sign) => sign === 0,
  neq: (sign) => sign !== 0,
  lt: (sign) => sign < 0,
  lte: (sign) => sign <= 0,
  gt: (sign) => sign > 0,
  gte: (sign) => sign >= 0,
};

const MATCHES = {
  contains: "includes",
  starts_with: "startsWith",
  ends_with: "endsWith",
} as const satisfies Record<TextMatch, string>;

/** Tests a row's outputs as they will be shown. As in SQL, the result may be unknown: null. */
export function holds(predicate: Predicate, row: Row, terms: Term[]): boolean | null {
  const read = (expression: Expression): Value => outputValue(expression, row, terms);
  const verdict = row.verdicts?.get(predicate);
  switch (predicate.kind) {
    case "compare": {
      const [left, right] = [read(predicate.left), read(predicate.right)];
      if (left === null || right === null) return null;
      return verdict ?? RELATIONS[predicate.op](compareValues(left, right, predicate.left.type));
    }
    case "in": {
      const value = read(predicate.of);
      if (value === null) return null;
      return (
        verdict ??
        predicate.values.some((each) => compareValues(value, each, predicate.of.type) === 0)
      );
    }
    case "is_null":
      return read(predicate.of) === null;
    case "match": {
      const value = read(predicate.of);
      if (value === null) return null;
      return `${value}`.toLowerCase()[MATCHES[predicate.op]](predicate.text.toLowerCase());
    }
    case "not": {
      const result = holds(predicate.of, row, terms);
      return result === null ? null : !result;
    }
    default: {
      assert(predicate.kind !== "exists", "no has among the filters on outputs");
      const results = predicate.of.map((each) => holds(each, row, terms));
      const decisive = predicate.kind === "or";
      if (results.includes(decisive)) return decisive;
      return results.includes(null) ? null : !decisive;
    }
  }
}

function outputValue(expression: Expression, row: Row, terms: Term[]): Value {
  if (expression.kind === "literal") return expression.value;
  if (expression.kind === "term") return shownValue(row, terms, expression.term);
  assert(expression.kind === "bucket", "an output, or the day on which one falls");
  const time = readDateTime(`${outputValue(expression.of, row, terms)}`, expression.calendar.zone);
  return time?.toPlainDate().toString() ?? null;
}
