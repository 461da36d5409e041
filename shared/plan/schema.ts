import * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { refuse } from "../base/errors.ts";
import { flag, fromJsonText, list, number, object, word } from "./forgiving.ts";
import { PLAN_LIMITS } from "./limits.ts";
import { Steps } from "./steps.ts";
import { BUCKETS, CALCULATIONS, DERIVATIONS, MEASURES, OPERATORS } from "./vocabulary.ts";

export { PLAN_JSON_SCHEMA, STEPPED_PLAN_JSON_SCHEMA } from "./json-schema.ts";

/* The shape of a plan. Whether its names and values fit a resource is for `resolvePlan` to say. */

const text = (max: number): z.ZodString =>
  z.string("must be text").refine((input) => input.length <= max, {
    message: `is longer than ${max} characters`,
    params: { tooLarge: true },
  });

const Name = text(PLAN_LIMITS.nameLength).refine(
  (name) => !/[\p{Cc}\p{Cs}]/u.test(name),
  "must not hold a control character",
);

/** A name that the plan gives, for which a model may send a number, such as a year. */
const Label = z.preprocess((input) => (typeof input === "number" ? String(input) : input), Name);

const Scalar = z.union(
  [text(PLAN_LIMITS.textLength), z.number(), z.boolean()],
  "must be text, a number, true or false",
);
export type Scalar = z.infer<typeof Scalar>;

/** A half-open range of time: `from` is in it, and `until` is not. */
const Range = object({ from: Name, until: Name });
export type Range = z.infer<typeof Range>;

export type FilterValue = Scalar | Scalar[] | Range;

/** A union whose branch is picked by the input's shape, so that an error speaks of one branch. */
function oneOf<T>(pick: (input: unknown) => z.ZodType<T>): z.ZodType<T> {
  return z.unknown().transform((input, context) => {
    const result = pick(input).safeParse(input);
    for (const issue of result.error?.issues ?? []) context.addIssue({ ...issue });
    return result.success ? result.data : z.NEVER;
  });
}

const Scalars = list(Scalar, PLAN_LIMITS.listValues);
const FilterValue = oneOf<FilterValue>((input) => {
  if (Array.isArray(input)) return Scalars;
  return typeof input === "object" ? Range : Scalar;
});
const Period = z.preprocess(fromJsonText, FilterValue);

const Operator = word(OPERATORS, {
  "=": "eq",
  "==": "eq",
  "!=": "neq",
  "<>": "neq",
  ne: "neq",
  "<": "lt",
  "<=": "lte",
  ">": "gt",
  ">=": "gte",
  is_not_null: "not_null",
});
export type Operator = z.infer<typeof Operator>;

export interface Comparison {
  field: string;
  op: Operator;
  value?: FilterValue;
  value_of?: string;
}
export type RowFilter = Comparison | { any: Comparison[] };
export type Filter =
  RowFilter | { has: string; where?: RowFilter[] } | { has_no: string; where?: RowFilter[] };

/** One of several forms, told apart by a key. Keys of the other forms may be there, left out. */
function forms<T>(byKey: Record<string, z.ZodType<T>>, otherwise: z.ZodType<T>): z.ZodType<T> {
  const anyForm = object(
    Object.fromEntries(
      ["field", "op", "value", "value_of", "any", "has", "has_no", "where"].map((key) => [
        key,
        z.unknown().optional(),
      ]),
    ),
  );
  const pick = (input: unknown): z.ZodType<T> =>
    Object.entries(byKey).find(([key]) => Object.hasOwn(Object(input), key))?.[1] ?? otherwise;
  return z.preprocess(withOperand, anyForm.transform(withoutIdleValue).pipe(oneOf(pick)));
}

/** JSON text is a list or a range only where the operator takes one. Elsewhere it stays text. */
function withOperand(raw: unknown): unknown {
  const input = fromJsonText(raw);
  const { op, value } = Object(input);
  const takesMany = ["in", "not_in", "between", "within"].includes(
    Operator.safeParse(op).data ?? "",
  );
  return takesMany ? { ...Object(input), value: fromJsonText(value) } : input;
}

function withoutIdleValue(filter: Record<string, unknown>): unknown {
  const { value, ...rest } = filter;
  return value === "" && (!rest.op || rest.value_of) ? rest : filter;
}

const comparison: z.ZodType<Comparison> = object({
  field: Name,
  op: Operator,
  value: FilterValue.optional(),
  value_of: Name.optional(),
});
const any = object({ any: list(forms({}, comparison), PLAN_LIMITS.filters) });
const RowFilters = list(forms<RowFilter>({ any }, comparison), PLAN_LIMITS.filters);
const has = object({ has: Name, where: RowFilters.optional() });
const hasNo = object({ has_no: Name, where: RowFilters.optional() });
const Filters = list(forms<Filter>({ any, has, has_no: hasNo }, comparison), PLAN_LIMITS.filters);

const Direction = word(["asc", "desc"], { ascending: "asc", descending: "desc" });
const NameOrNumber = z.union([Name, z.number()], "must be a name or a number");

const Derivation = object({ as: Name, fn: word(DERIVATIONS), of: list(NameOrNumber, 2) });
export type Derivation = z.infer<typeof Derivation>;

const Group = object(
  {
    field: Name.optional(),
    as: Label.optional(),
    by: word([...BUCKETS, "quantile", "equal_width"]).optional(),
    n: number("whole", 1, PLAN_LIMITS.bands).optional(),
    bands: list(NameOrNumber, PLAN_LIMITS.bands).optional(),
    labels: list(Label, PLAN_LIMITS.bands + 1).optional(),
    band: Name.optional(),
  },
  "field",
);
export type Group = z.infer<typeof Group>;

const Measure = object({
  fn: word(MEASURES, { average: "avg", mean: "avg" }).optional(),
  field: Name.optional(),
  metric: Name.optional(),
  over: Name.optional(),
  where: Filters.optional(),
  p: number("any", 0, 1).optional(),
  as: Label.optional(),
});
export type Measure = z.infer<typeof Measure>;

const Calculation = object({
  as: Name,
  fn: word(CALCULATIONS),
  of: list(Name, 2),
  n: number("whole", 1, PLAN_LIMITS.windowUnits).optional(),
  per: list(Name, PLAN_LIMITS.groups).optional(),
  dir: Direction.optional(),
});
export type Calculation = z.infer<typeof Calculation>;

const Ordering = object({ field: Name, dir: Direction.optional() }, "field");
export type Ordering = z.infer<typeof Ordering>;

export const Plan = object({
  from: Name,
  steps: Steps.optional(),
  derive: list(Derivation, PLAN_LIMITS.derived).optional(),
  where: Filters.optional(),
  select: list(Name, PLAN_LIMITS.selected).optional(),
  group_by: list(Group, PLAN_LIMITS.groups).optional(),
  measures: list(Measure, PLAN_LIMITS.measures).optional(),
  compare: object({ field: Name, window: Period, to: Period }).optional(),
  fill: flag.optional(),
  calculate: list(Calculation, PLAN_LIMITS.calculations).optional(),
  having: RowFilters.optional(),
  order_by: list(Ordering, PLAN_LIMITS.orderKeys).optional(),
  limit: number("whole", 1, Number.MAX_SAFE_INTEGER).optional(),
  cursor: text(PLAN_LIMITS.textLength).optional(),
  time_zone: Name.optional(),
});
export type Plan = z.infer<typeof Plan>;

/** Reads the arguments of `explore_data`. A plan that it returns parses to itself. */
export function parsePlan(raw: unknown): Plan {
  const result = Plan.safeParse(raw);
  if (result.success) return result.data;

  const issues = result.error.issues.slice(0, 3);
  const message = issues
    .map((issue) => `${toDotPath(issue.path) || "The plan"} ${issue.message}.`)
    .join(" ");
  if (issues.some((issue) => issue.code === "custom" && issue.params?.tooLarge)) {
    refuse("TOO_LARGE", message, "Split the question into smaller plans.");
  }
  refuse("INVALID_ARGUMENTS", message, "Correct the plan; describe_data shows an example.");
}
