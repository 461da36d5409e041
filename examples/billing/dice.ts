import { present } from "../../shared/base/assert.ts";

const MODULUS = 2 ** 31 - 1;
const MULTIPLIER = 48_271;

/** Seeded chance (the Lehmer generator), so that everyone's demo gives the same answers. */
export class Dice {
  constructor(private state: number) {}

  /** A whole number from `least` to `most`, both included. */
  between(least: number, most: number): number {
    this.state = (this.state * MULTIPLIER) % MODULUS;
    return least + Math.floor((this.state / MODULUS) * (most - least + 1));
  }

  chance(percent: number): boolean {
    return this.between(1, 100) <= percent;
  }

  /** One of the options. Listing one twice makes it twice as likely. */
  pick<T>(options: readonly T[]): T {
    return present(options[this.between(0, options.length - 1)], "an option to pick");
  }
}
