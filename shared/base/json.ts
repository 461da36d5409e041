import Big from "big.js";
import { refuse } from "./errors.ts";

/** Fifteen digits always survive a double, so only longer numbers and exponents need a look. */
const MAY_ROUND = /[\d.]{16}|\d[eE][-+]?\d{3}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/g;

/** The value that a text spells, or undefined if it is not JSON. No number is silently rounded. */
export function parseExactJson(text: string): unknown {
  const value = parseJson(text);
  if (value !== undefined) refuseRoundedNumbers(text);
  return value;
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** As `parseJson`, with each number that a double would round as a string of its digits. */
export function parseJsonKeepingDigits(text: string): unknown {
  const value = parseJson(text);
  if (value === undefined || !MAY_ROUND.test(text)) return value;
  const kept = (token: string, digits?: string): string =>
    digits === undefined || isExact(digits) ? token : `"${digits}"`;
  return parseJson(text.replace(STRING_OR_NUMBER, kept));
}

/** `JSON.parse` takes any depth, where `JSON.stringify` and other recursive code run out of stack. */
export function nestsDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((part) => nestsDeeperThan(levels - 1, part));
}

/** Refuses valid JSON that holds a number with more digits than its parser keeps. */
export function refuseRoundedNumbers(json: string): void {
  if (!MAY_ROUND.test(json)) return;
  for (const [, digits] of json.matchAll(STRING_OR_NUMBER)) {
    if (digits === undefined || isExact(digits)) continue;
    refuse(
      "INVALID_ARGUMENTS",
      `The number ${digits.slice(0, 60)} has more digits than JSON keeps.`,
      "Send it as a string.",
    );
  }
}

function isExact(digits: string): boolean {
  const value = Number(digits);
  return Number.isFinite(value) && new Big(digits).eq(String(value));
}

/** The JSON in another server's reply, or undefined if it is none or is longer than `maxBytes`. */
export async function readJson(response: Response, maxBytes: number): Promise<unknown> {
  return parseJson((await readText(response, maxBytes)) ?? "");
}

export async function readText({ body }: Response, maxBytes: number): Promise<string | undefined> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
