import * as z from "zod";
import { Count, Name, Text } from "./values.ts";

/* The request that an action sends to the application's API, with a place for each value. */

export const HTTP_METHODS = ["POST", "PUT", "PATCH", "DELETE", "GET"] as const;
export const JSON_TYPE = /^application\/([\w.-]+\+)?json\b/i;

/** In lower case. */
export const HEADER_NAME = /^[a-z\d!#$%&'*+.^_`|~-]+$/;

/** Printable ASCII with no space at either end, which `fetch` would drop. */
export function isHeaderValue(text: string): boolean {
  return /^[ -~]*$/.test(text) && text === text.trim();
}

/** Text that a URL holds as it is: no `?`, `#`, `\`, space or half of an escape. */
export const SEGMENT_TEXT = /^(?:[\w\-.~!$&'()*+,;=:@]|%[\dA-Fa-f]{2})*$/;
export const QUERY_TEXT = /^(?:[\w\-.~!$()*+,;=:@/?[\]]|%[\dA-Fa-f]{2})*$/;

const FromArg = z.strictObject({ from: z.literal("arg"), arg: Name });
/** A column of the row that `LOOKUP` finds, as it is when the action is proposed. */
const FromField = z.strictObject({ from: z.literal("field"), column: Name });
const FromCaller = z.strictObject({ from: z.enum(["tenant", "principal"]) });
const FromProposal = z.strictObject({ from: z.literal("proposal_id") });

export const Placeholder = z.discriminatedUnion("from", [
  FromArg,
  FromField,
  FromCaller,
  FromProposal,
]);
export type Placeholder = z.infer<typeof Placeholder>;

/** One path segment or query value: `prefix`, then the value percent-encoded, then `suffix`. */
function urlPart(text: RegExp) {
  return z.strictObject({
    prefix: Text.regex(text),
    value: Placeholder.optional(),
    suffix: Text.regex(text),
  });
}

const Segment = urlPart(SEGMENT_TEXT);
export type UrlPart = z.infer<typeof Segment>;

/** An object's members are a list, since a contract's JSON does not keep the order of keys. */
export type BodyTemplate =
  | Placeholder
  | { from: "literal"; value: string | number | boolean | null }
  | { from: "list"; items: BodyTemplate[] }
  | { from: "object"; members: { key: string; value: BodyTemplate }[] };

export const BodyTemplate: z.ZodType<BodyTemplate> = z.lazy(() =>
  z.discriminatedUnion("from", [
    ...Placeholder.options,
    z.strictObject({
      from: z.literal("literal"),
      value: z.union([Text, z.number(), z.boolean(), z.null()]),
    }),
    z.strictObject({ from: z.literal("list"), items: z.array(BodyTemplate) }),
    z.strictObject({
      from: z.literal("object"),
      members: z.array(z.strictObject({ key: Text, value: BodyTemplate })),
    }),
  ]),
);

export const HeaderTemplate = z.strictObject({
  /** In lower case. */
  name: Name,
  value: z.discriminatedUnion("from", [
    FromCaller,
    z.strictObject({ from: z.literal("literal"), value: Text }),
  ]),
});
export type HeaderTemplate = z.infer<typeof HeaderTemplate>;

export const RequestTemplate = z.strictObject({
  method: z.enum(HTTP_METHODS),
  /** Each segment follows a slash. Only the last may be empty. */
  path: z.array(Segment).min(1),
  query: z.array(z.strictObject({ name: Name.regex(QUERY_TEXT), value: urlPart(QUERY_TEXT) })),
  headers: z.array(HeaderTemplate),
  body: BodyTemplate.optional(),
  /** For this long the API answers a repeated `Idempotency-Key` without acting again. */
  idempotentHours: Count.optional(),
});
export type RequestTemplate = z.infer<typeof RequestTemplate>;

/** A part of the reply that is kept. Each step is an object's key or a list's index. */
export const Returned = z.strictObject({ name: Name, path: z.array(Name).min(1) });
export type Returned = z.infer<typeof Returned>;
