import { InvalidArgumentError } from "commander";

/** Reads an option's value. `Number` alone would take "", "1e3" and "0x10". */
export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("Give a whole number, in digits.");
  return Number(text);
}
