import { z } from "zod";

/*
 * The contract as canonical JSON. Defaults are filled in, so that two spellings of one contract
 * have one digest. A later format may add only optional keys, or an old contract's digest would move.
 */

export const CONTRACT_FORMAT = 1;

const Name = z.string().min(1);
const Text = z.string();
const Count = z.int().nonnegative();

/** A number as exact text. */
export const Decimal = z.string().regex(/^-?\d+(\.\d+)?$/);

/** Numbers are text here too: the type of the column that a literal meets gives it its meaning. */
export const Literal = z.union([z.string(), z.boolean()]);
export type Literal = z.infer<typeof Literal>;

/** A fixed filter, in the shape of a plan's. */
export const Condition = z.strictObject({
  field: Name,
  op: z.enum(["eq", "neq", "lt", "lte", "gt", "gte", "in", "is_null", "not_null"]),
  value: z.union([Literal, z.array(Literal)]).optional(),
});
export type Condition = z.infer<typeof Condition>;

export const Binding = z.strictObject({
  name: Name,
  from: z.enum([
    "http_claim",
    "environment",
    "cloud_session",
    "static_dev",
    "reviewed_organization",
    "session",
  ]),
  key: Name,
  required: z.boolean(),
});
export type Binding = z.infer<typeof Binding>;

export const Context = z.strictObject({
  name: Name,
  bindings: z.array(Binding),
  tenantBinding: Name,
  principalBinding: Name,
  rowSecurity: z.array(z.strictObject({ setting: Name, binding: Name })),
});
export type Context = z.infer<typeof Context>;

export const TableName = z.strictObject({ schema: Name.optional(), name: Name });
export type TableName = z.infer<typeof TableName>;

const ScopeKey = z.strictObject({ mode: z.literal("key"), column: Name });
const ScopeThrough = z.strictObject({ mode: z.literal("through"), relationship: Name });

export const Relationship = z.strictObject({
  name: Name,
  columns: z.array(Name).min(1),
  resource: Name,
  reverse: Name.optional(),
  unmatched: z.enum(["keep_null", "exclude"]),
});
export type Relationship = z.infer<typeof Relationship>;

export const FieldUse = z.enum(["select", "filter", "sort", "group", "measure"]);
export type FieldUse = z.infer<typeof FieldUse>;

export const FieldSpec = z.strictObject({
  column: Name,
  label: Text.optional(),
  description: Text.optional(),
  unit: Text.optional(),
  caveat: Text.optional(),
  values: z.array(Literal).optional(),
  storedIn: Name.optional(),
  only: z.array(FieldUse).optional(),
});
export type FieldSpec = z.infer<typeof FieldSpec>;

const ExpressionFn = z.enum(["add", "subtract", "multiply", "divide", "days_between"]);

export type Expression =
  | { column: string }
  | { number: string }
  | { fn: z.infer<typeof ExpressionFn>; of: [Expression, Expression] };

export const Expression: z.ZodType<Expression> = z.lazy(() =>
  z.union([
    z.strictObject({ column: Name }),
    z.strictObject({ number: Decimal }),
    z.strictObject({ fn: ExpressionFn, of: z.tuple([Expression, Expression]) }),
  ]),
);

/** One side of a metric, in the shape of a plan's measure. */
export const MeasureSpec = z.strictObject({
  fn: z.enum([
    "count",
    "count_distinct",
    "sum",
    "avg",
    "min",
    "max",
    "median",
    "stddev",
    "variance",
    "stddev_pop",
    "variance_pop",
    "null_count",
    "completion_rate",
  ]),
  field: Name.optional(),
  where: z.array(Condition),
});
export type MeasureSpec = z.infer<typeof MeasureSpec>;

export const Metric = z.strictObject({
  name: Name,
  measure: MeasureSpec,
  dividedBy: MeasureSpec.optional(),
  description: Text.optional(),
  unit: Text.optional(),
});
export type Metric = z.infer<typeof Metric>;

export const Protection = z.strictObject({
  minGroupSize: Count,
  /** The column whose distinct values are the entities. Without it, each row is one. */
  entity: Name.optional(),
  /** Dotted paths. */
  groups: z.array(Name),
  measures: z.array(Name),
});
export type Protection = z.infer<typeof Protection>;

export const ResourceSpec = z.strictObject({
  name: Name,
  description: Text.optional(),
  area: Text.optional(),
  caveat: Text.optional(),
  table: TableName,
  primaryKey: z.array(Name).min(1),
  tenant: z.discriminatedUnion("mode", [
    ScopeKey,
    ScopeThrough,
    z.strictObject({ mode: z.literal("shared") }),
    z.strictObject({ mode: z.literal("by_reference") }),
    z.strictObject({ mode: z.literal("organization") }),
  ]),
  principal: z.discriminatedUnion("mode", [ScopeKey, ScopeThrough]).optional(),
  always: z.array(Condition),
  relationships: z.array(Relationship),
  read: z.array(Name),
  withheld: z.array(Name),
  keptOut: z.array(Name),
  fields: z.array(FieldSpec),
  derived: z.array(z.strictObject({ name: Name, expression: Expression })),
  metrics: z.array(Metric),
  bands: z.array(z.strictObject({ name: Name, column: Name, edges: z.array(Decimal) })),
  protection: Protection.optional(),
});
export type ResourceSpec = z.infer<typeof ResourceSpec>;

export const AnswerLimits = z.strictObject({
  rows: Count,
  groups: Count,
  rankedGroups: Count,
  cells: Count,
  bytes: Count,
  timeoutMs: Count,
});
export type AnswerLimits = z.infer<typeof AnswerLimits>;

export const BoundarySpec = z.strictObject({
  name: Name,
  description: Text.optional(),
  context: Name,
  source: Name,
  timeZone: Name,
  weekStarts: z.enum(["monday", "sunday"]),
  fiscalYearStarts: z.int().min(1).max(12),
  /** The one tenant that the whole database belongs to. */
  organization: Name.optional(),
  requireScope: Name.optional(),
  terms: z.array(z.strictObject({ term: Text, means: Text })),
  notes: Text.optional(),
  allowSql: z.boolean(),
  explorable: z.boolean(),
  limits: AnswerLimits,
  resources: z.array(ResourceSpec),
});
export type BoundarySpec = z.infer<typeof BoundarySpec>;

export const BOUNDARY_DEFAULTS = {
  timeZone: "UTC",
  weekStarts: "monday",
  fiscalYearStarts: 1,
  terms: [],
  allowSql: false,
  explorable: true,
  limits: {
    rows: 200,
    groups: 1000,
    rankedGroups: 10_000,
    cells: 10_000,
    bytes: 262_144,
    timeoutMs: 5000,
  },
} satisfies Partial<BoundarySpec>;

/** Counts are for a rolling 24 hours, but for the rate. */
export const Allowance = z.strictObject({
  queries: Count,
  cells: Count,
  proposals: Count,
  ratePerMinute: Count,
});
export type Allowance = z.infer<typeof Allowance>;

export const Budget = z.strictObject({
  principal: Allowance,
  tenant: Allowance.extend({ differencing: Count }),
});
export type Budget = z.infer<typeof Budget>;

export const BUDGET_DEFAULTS: Budget = {
  principal: { queries: 2000, cells: 200_000, proposals: 100, ratePerMinute: 120 },
  tenant: {
    queries: 20_000,
    cells: 2_000_000,
    proposals: 1000,
    ratePerMinute: 1200,
    differencing: 300,
  },
};

export const ScalarArg = z.strictObject({
  name: Name,
  type: z.enum(["string", "number", "boolean"]),
  required: z.boolean(),
  values: z.array(Literal).optional(),
  min: Decimal.optional(),
  max: Decimal.optional(),
  maxLength: Count.optional(),
  description: Text.optional(),
});
export type ScalarArg = z.infer<typeof ScalarArg>;

export const RowsArg = z.strictObject({
  name: Name,
  type: z.literal("rows"),
  required: z.boolean(),
  maxRows: Count,
  fields: z.array(ScalarArg),
  description: Text.optional(),
});
export type RowsArg = z.infer<typeof RowsArg>;

export const Arg = z.discriminatedUnion("type", [ScalarArg, RowsArg]);
export type Arg = z.infer<typeof Arg>;

export const ResourceName = z.strictObject({ boundary: Name, resource: Name });
export type ResourceName = z.infer<typeof ResourceName>;

const FromItem = z.strictObject({ from: z.literal("item"), field: Name });
const FromLiteral = z.strictObject({ from: z.literal("literal"), value: Literal.nullable() });

export const Patch = z.strictObject({
  column: Name,
  value: z.discriminatedUnion("from", [
    z.strictObject({ from: z.literal("arg"), arg: Name }),
    z.strictObject({ from: z.literal("increment"), arg: Name, sign: z.enum(["+", "-"]) }),
    z.strictObject({ from: z.literal("now") }),
    FromItem,
    FromLiteral,
  ]),
});
export type Patch = z.infer<typeof Patch>;

const DedupPart = z.strictObject({
  column: Name,
  value: z.discriminatedUnion("from", [
    z.strictObject({ from: z.literal("tenant") }),
    z.strictObject({ from: z.literal("proposal_id") }),
    FromItem,
    FromLiteral,
  ]),
});

export const AutoApproval = z.strictObject({
  column: Name,
  max: Decimal,
  dailyLimits: z.array(
    z.strictObject({
      of: z.enum(["count", "total"]),
      per: z.enum(["tenant", "object"]),
      max: Decimal,
    }),
  ),
});
export type AutoApproval = z.infer<typeof AutoApproval>;

export const ProposalBody = z.strictObject({
  kind: z.literal("proposal"),
  action: Name,
  operation: z.enum(["update", "insert", "delete"]),
  set: z.boolean(),
  guard: z
    .discriminatedUnion("kind", [
      z.strictObject({ kind: z.literal("column"), column: Name }),
      z.strictObject({ kind: z.literal("row_hash") }),
    ])
    .optional(),
  advance: z.strictObject({ column: Name, using: z.enum(["increment", "database"]) }).optional(),
  writable: z.array(Name),
  patches: z.array(Patch),
  bounds: z.array(
    z.strictObject({ column: Name, min: Decimal.optional(), max: Decimal.optional() }),
  ),
  transitions: z.array(
    z.strictObject({
      column: Name,
      fromColumn: Name,
      allow: z.array(z.strictObject({ from: Literal, to: z.array(Literal) })),
    }),
  ),
  dedupKey: z.array(DedupPart),
  /** A reference without a target is `UNSCOPED ACKNOWLEDGED`. */
  references: z.array(z.strictObject({ column: Name, target: ResourceName.optional() })),
  dependsOn: z.array(z.strictObject({ capability: Name, arg: Name })),
  where: z.array(Condition),
  maxTotals: z.array(
    z.strictObject({
      column: Name,
      of: z.enum(["before", "after", "absolute_delta"]),
      max: Decimal,
    }),
  ),
  batchArg: Name.optional(),
  approval: z.strictObject({
    role: Name,
    quorum: Count,
    allowSelf: z.boolean(),
    applyRole: Name.optional(),
    expiresAfterHours: Count,
  }),
  autoApprove: AutoApproval.optional(),
  supervisedApply: z.boolean(),
  writeback: z.discriminatedUnion("via", [
    z.strictObject({ via: z.literal("sql") }),
    z.strictObject({ via: z.literal("handler"), executor: Name.optional() }),
    z.strictObject({ via: z.literal("none") }),
  ]),
  reversible: z.boolean(),
});
export type ProposalBody = z.infer<typeof ProposalBody>;

/** What `PLAN`, `AGGREGATE READ` and `PROTECTED READ` all compile to. */
export const PlanBody = z.strictObject({
  kind: z.literal("plan"),
  /** An `explore_data` plan, in which `{"arg": "name"}` may stand for a value. */
  plan: z.record(z.string(), z.json()),
  /** The output names that the answer shows, where the plan needs others only as steps. */
  outputs: z.array(Name).optional(),
  minGroupSize: Count.optional(),
  limits: AnswerLimits.optional(),
  budget: Budget.shape.tenant.omit({ proposals: true }).optional(),
  provenance: z
    .strictObject({ boundaryDigest: Text.optional(), generationLock: Text.optional() })
    .optional(),
});
export type PlanBody = z.infer<typeof PlanBody>;

export const CapabilitySpec = z.strictObject({
  name: Name,
  description: Text.optional(),
  returnsHint: Text.optional(),
  context: Name,
  requireScope: Name.optional(),
  on: z.discriminatedUnion("kind", [
    ResourceName.extend({ kind: z.literal("resource") }),
    /** Private resources: the capability's own table first, then the tables that it links to. */
    z.strictObject({
      kind: z.literal("table"),
      source: Name,
      organization: Name.optional(),
      resources: z.array(ResourceSpec).min(1),
    }),
  ]),
  args: z.array(Arg),
  lookup: z.strictObject({ arg: Name, column: Name }).optional(),
  read: z.array(Name),
  withheld: z.array(Name),
  keptOut: z.array(Name),
  maxRows: Count.optional(),
  body: z.discriminatedUnion("kind", [
    /** The guard is what a proposal that `DEPENDS ON` this lookup compares. */
    z.strictObject({ kind: z.literal("lookup"), guard: Name.optional() }),
    PlanBody,
    ProposalBody,
  ]),
});
export type CapabilitySpec = z.infer<typeof CapabilitySpec>;

export const Workflow = z.strictObject({
  name: Name,
  context: Name,
  capabilities: z.array(Name),
  approvalRole: Name.optional(),
});
export type Workflow = z.infer<typeof Workflow>;

export const Contract = z.strictObject({
  format: z.literal(CONTRACT_FORMAT),
  contexts: z.array(Context),
  boundaries: z.array(BoundarySpec),
  capabilities: z.array(CapabilitySpec),
  workflows: z.array(Workflow),
  budget: Budget,
});
export type Contract = z.infer<typeof Contract>;

/** The name under which a capability is published, since hosts reject dots. */
export function toolName(capability: string): string {
  return capability.replaceAll(".", "_").toLowerCase();
}
