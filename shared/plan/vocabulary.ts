/* The fixed words of the plan grammar. */

export const OPERATORS = [
  "eq",
  "neq",
  "lt",
  "lte",
  "gt",
  "gte",
  "in",
  "not_in",
  "between",
  "is_null",
  "not_null",
  "within",
  "contains",
  "starts_with",
  "ends_with",
  "includes",
  "resembles",
] as const;

export const DERIVATIONS = [
  "add",
  "subtract",
  "multiply",
  "divide",
  "days_between",
  "hours_between",
  "minutes_between",
] as const;

/** Buckets that follow one another, finest first, and then the ones that come round again. */
export const BUCKETS = [
  "hour",
  "day",
  "week",
  "month",
  "quarter",
  "fiscal_quarter",
  "year",
  "fiscal_year",
  "hour_of_day",
  "day_of_week",
  "month_of_year",
] as const;
export type Bucket = (typeof BUCKETS)[number];

export const MEASURES = [
  "count",
  "count_distinct",
  "sum",
  "avg",
  "min",
  "max",
  "median",
  "percentile",
  "stddev",
  "variance",
  "stddev_pop",
  "variance_pop",
  "null_count",
  "completion_rate",
] as const;
export type MeasureFn = (typeof MEASURES)[number];

export const CALCULATIONS = [
  "ratio",
  "percent",
  "difference",
  "add",
  "share",
  "percent_share",
  "rank",
  "running_total",
  "change",
  "percent_change",
  "moving_average",
] as const;
export type CalculationFn = (typeof CALCULATIONS)[number];

/** Each gives the value of one row, or of two, so a protected resource allows none of them. */
export const SINGLING_MEASURES = ["min", "max", "median", "percentile"];
