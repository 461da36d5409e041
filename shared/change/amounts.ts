import Big from "big.js";
import type { Value } from "../base/value.ts";

/** A finite number. A numeric column can also hold NULL, NaN or an infinity. */
export function isAmount(value: Value | undefined): value is string | number {
  if (typeof value === "number") return Number.isFinite(value);
  return typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value);
}

/** The value as an exact number, with NULL and a missing value as zero. */
export function amountOf(value: Value | undefined): Big {
  return Big(isAmount(value) ? value : 0);
}

export function sum(amounts: Big[]): Big {
  return amounts.reduce((total, amount) => total.plus(amount), Big(0));
}

/** The sum of absolute values, so that a negative item cannot make room for a larger one. */
export function sumOfSizes(values: Value[]): Big {
  return sum(values.map((value) => amountOf(value).abs()));
}

export function decimalsOf(number: string): number {
  return number.split(".")[1]?.length ?? 0;
}
