import * as z from "zod";
import { fromJsonText, word } from "./forgiving.ts";
import { PLAN_LIMITS } from "./limits.ts";

/* The shape of a plan's `steps`. Each step is one SELECT, and means what that does in Postgres. */

export const LITERAL_TYPES = [
  "integer",
  "decimal",
  "boolean",
  "date",
  "timestamp",
  "interval",
] as const;

/** Exactly one of `field`, `value`, `fn` and `position` says what it is. */
export interface Formula {
  /** `column`, or `table.column`. */
  field?: string;
  /** Text with no `type` takes the type of whatever it meets. */
  value?: string | number | boolean;
  type?: (typeof LITERAL_TYPES)[number];
  /** In `group_by` and `order_by`: an output, counted from 1. */
  position?: number;
  fn?: string;
  of?: Formula[];
  /** A function's fixed word: a unit, a type, a zone or a format. */
  option?: string;
  distinct?: boolean;
  /** An aggregate takes only these rows. */
  where?: Formula;
  over?: Window;
  /** For `exists`, `in` and `scalar`. It may name the fields of the steps around it. */
  step?: Step;
}

export interface Window {
  per?: Formula[];
  order_by?: StepOrdering[];
  /** The first and the last row, counted from the current one. Null is the partition's end. */
  rows?: [number | null, number | null];
}

export interface StepOrdering {
  by: Formula;
  dir?: "asc" | "desc";
  nulls?: "first" | "last";
}

export interface StepTable {
  /** An earlier step, or a resource. With `lateral`, any name. */
  name: string;
  /** The table's own step, which is run for each row of the tables before it and may name their fields. */
  lateral?: Step;
  as?: string;
  /** Other names for a step's first columns. */
  columns?: string[];
  join?: "inner" | "left" | "right" | "full";
  /** A relationship of an earlier table, or its `REVERSE` name. */
  via?: string;
  using?: string[];
  on?: Formula;
}

export interface Step {
  as?: string;
  from?: StepTable[];
  where?: Formula;
  group_by?: Formula[];
  /** The rows are grouped once for each of these lists of `group_by`'s keys, counted from 1. */
  grouping_sets?: number[][];
  having?: Formula;
  /** `all` is a table's name, or `*` for every table. */
  select?: { is?: Formula; as?: string; all?: string }[];
  distinct?: boolean;
  distinct_on?: Formula[];
  order_by?: StepOrdering[];
  limit?: number;
  offset?: number;
  /** Instead of all the above: how the rows of the two steps in `from` are put together. */
  combine?: "union" | "union_all" | "intersect" | "except";
  /** Instead of all the above: the first, the last and the step of one output, named `value`. */
  series?: Formula[];
  /** Instead of all the above: a call that makes rows of one value, such as `unnest`. */
  expand?: Formula;
  /** Beside `expand`: one more output, the place of each row from 1. */
  ordinality?: boolean;
  /** Instead of all the above: rows that are written out. The outputs are `column1`, `column2`, … */
  values?: Formula[][];
  /** Instead of all the above: a walk along a relationship from a resource to itself. */
  recursive?: RecursiveStep;
}

export interface RecursiveStep {
  first: Step;
  /** It reads the rows of the level before by the whole step's name, and gives the next level. */
  next: Step;
  /** Other names for the first outputs. */
  columns?: string[];
  /** UNION, and not UNION ALL. */
  distinct?: boolean;
}

const Name = z
  .string()
  .max(PLAN_LIMITS.nameLength)
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, "must not hold a control character");
const Count = z.int().min(0);

/** An object of optional keys. Bare text stands for its `shorthand` key. */
function part<T>(
  shape: z.ZodRawShape,
  shorthand: string,
  needed: z.ZodRawShape = {},
): z.ZodType<T> {
  const expand = (input: unknown): unknown =>
    typeof input === "string" ? { [shorthand]: input } : input;
  return z.preprocess(expand, z.strictObject(shape).partial().extend(needed)) as z.ZodType<T>;
}

const Formula: z.ZodType<Formula> = z.lazy(() =>
  part<Formula>(
    {
      field: Name,
      value: z.union([z.string().max(PLAN_LIMITS.textLength), z.number(), z.boolean()]),
      type: word(LITERAL_TYPES),
      position: Count,
      fn: Name,
      of: z.array(Formula),
      option: Name,
      distinct: z.boolean(),
      where: Formula,
      over: Window,
      step: Step,
    },
    "field",
  ),
);

const Orderings = z
  .array(
    part({ dir: word(["asc", "desc"]), nulls: word(["first", "last"]) }, "by", { by: Formula }),
  )
  .max(PLAN_LIMITS.stepKeys);
const Keys = z.array(Formula).max(PLAN_LIMITS.stepKeys);

const Window = z
  .strictObject({
    per: Keys,
    order_by: Orderings,
    rows: z.tuple([z.int().nullable(), z.int().nullable()]),
  })
  .partial();

const StepTable = part(
  {
    as: Name,
    lateral: z.lazy(() => Step),
    columns: z.array(Name),
    join: word(["inner", "left", "right", "full"]),
    via: Name,
    using: z.array(Name),
    on: Formula,
  },
  "name",
  { name: Name },
);

const Step: z.ZodType<Step> = part(
  {
    as: Name,
    from: z.array(StepTable),
    where: Formula,
    group_by: Keys,
    grouping_sets: z
      .array(z.array(Count.min(1)))
      .min(1)
      .max(PLAN_LIMITS.groupingSets),
    having: Formula,
    select: z.array(part({ is: Formula, as: Name, all: Name }, "is")),
    distinct: z.boolean(),
    distinct_on: Keys,
    order_by: Orderings,
    limit: Count,
    offset: Count,
    combine: word(["union", "union_all", "intersect", "except"]),
    series: z.array(Formula),
    expand: Formula,
    ordinality: z.boolean(),
    values: z.array(z.array(Formula).min(1).max(PLAN_LIMITS.selected)).min(1),
    recursive: z.lazy(() =>
      z.strictObject({
        first: Step,
        next: Step,
        columns: z.array(Name).optional(),
        distinct: z.boolean().optional(),
      }),
    ),
  },
  "as",
);

export const Steps = z.preprocess((raw, context) => {
  const input = fromJsonText(raw);
  const { stepParts, stepDepth } = PLAN_LIMITS;
  if (fitsWithin(input, stepParts, stepDepth)) return input;
  const message = `has more than ${stepParts} parts, or is nested more than ${stepDepth} deep`;
  context.addIssue({ code: "custom", message, params: { tooLarge: true } });
  return [];
}, z.array(Step).min(1));

/** Measures a tree without recursion, so that whatever reads it next may recurse. */
export function fitsWithin(tree: unknown, maxParts: number, maxDepth: number): boolean {
  let level = [tree];
  for (let depth = 0, parts = 0; level.length > 0; depth++) {
    const next: unknown[] = [];
    for (const node of level) {
      for (const child of Object.values(Object(node) === node ? Object(node) : {})) {
        // In a list, bare text stands for an object.
        if (typeof child !== "object" && !Array.isArray(node)) continue;
        if (++parts > maxParts || depth >= maxDepth) return false;
        next.push(child);
      }
    }
    level = next;
  }
  return true;
}
