import type * as z from "zod";
import { refuse } from "../../../shared/base/errors.ts";
import { nameInWords, plural, quote } from "../../../shared/base/words.ts";
import { typedTenant } from "../people/known-tenants.ts";
import type { Call } from "../people/sessions.ts";

/* An operation's input as people type it. */

export type Input = Record<string, unknown>;

const MAX_FAULTS = 5;
/** No operation takes more, and each costs a query. */
const MAX_ROLES = 100;

/** The console's labels, where they are not the input's own name. */
const LABELS: Partial<Record<string, string>> = {
  expires_in_days: "Days to last",
  since: "From",
  until: "To",
  actor: "Who",
  subject: "About",
  thread: "Conversation",
  text: "Contract",
  ratePerMinute: "Calls a minute",
};

const TYPES: Partial<Record<string, string>> = {
  string: "text",
  int: "a whole number",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  object: "an object",
  record: "an object",
};

/** Checks the input against its schema. Each fault names its field as the caller knows it. */
export function parseInput(schema: z.ZodObject, input: unknown, { session }: Call): Input {
  const parsed = schema.safeParse(input, { error: inPlainWords });
  if (!parsed.success) {
    const faults = parsed.error.issues.slice(0, MAX_FAULTS).map(({ path, message }) => {
      const field = session?.kind === "browser" ? labelOf(path) : path.join(".");
      return field ? `${field}: ${message}` : message;
    });
    refuse("INVALID_ARGUMENTS", `${faults.join("; ")}.`, "Correct it and try again.");
  }
  if (!isStorable(parsed.data)) {
    refuse("INVALID_ARGUMENTS", "The input holds a NUL or half a character.", "Remove it.");
  }
  return parsed.data;
}

/** The input with each `tenant`, its own and its roles', as the caller means it. */
export async function withTypedTenants(input: unknown, call: Call): Promise<unknown> {
  if (typeof input !== "object" || input === null) return input;
  const meant: Input = { ...input };
  const { tenant, roles } = meant;
  if (typeof tenant === "string" && isStorable(tenant)) {
    meant.tenant = await typedTenant(call, tenant);
  }
  if (Array.isArray(roles) && roles.length <= MAX_ROLES) {
    const each = [];
    for (const role of roles) each.push(await withTypedTenants(role, call));
    meant.roles = each;
  }
  return meant;
}

function labelOf(path: PropertyKey[]): string | undefined {
  const name = path.findLast((key) => typeof key === "string");
  return name && (LABELS[name] ?? nameInWords(name));
}

/** A schema's own message comes before these. */
function inPlainWords(issue: z.core.$ZodRawIssue): string {
  if (issue.input === undefined || issue.input === "") return "This is needed";
  switch (issue.code) {
    case "invalid_type":
      return `This must be ${TYPES[issue.expected] ?? "of another kind"}`;
    case "too_small":
      if (issue.origin === "array" && issue.minimum === 1) return "Choose at least one";
      return bound(issue.inclusive ? "at least" : "more than", issue.minimum, issue.origin);
    case "too_big":
      return bound(issue.inclusive ? "at most" : "less than", issue.maximum, issue.origin);
    case "invalid_value":
      return `This must be ${issue.values.map(String).join(" or ")}`;
    case "unrecognized_keys":
      return `There is no field ${issue.keys.slice(0, MAX_FAULTS).map(quote).join(" or ")}`;
    default:
      return "This is not written as it must be";
  }
}

function bound(side: string, limit: number | bigint, origin: string): string {
  const unit = { string: "character", array: "item" }[origin];
  return unit
    ? `This must have ${side} ${plural(Number(limit), unit)}`
    : `This must be ${side} ${limit.toLocaleString("en-US")}`;
}

/** Postgres keeps neither NUL nor a lone surrogate in text. JSON writes both as escapes. */
function isStorable(input: unknown): boolean {
  const json = JSON.stringify(input).replaceAll("\\\\", "");
  return !/\\u(0000|d[89a-f])/.test(json);
}
