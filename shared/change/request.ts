import type { Scope } from "../auth/scope.ts";
import { refuse } from "../base/errors.ts";
import { isNumeric, type Value, type ValueType } from "../base/value.ts";
import type { Arguments, Item } from "../contract/arguments.ts";
import { columnOf } from "../contract/model.ts";
import {
  type Arg,
  type BodyTemplate,
  isHeaderValue,
  type Literal,
  type Placeholder,
  type RequestTemplate,
  type UrlPart,
} from "../contract/schema.ts";
import { isAmount } from "./amounts.ts";
import { type FrozenRequest, type RowChange, valueIn } from "./change-set.ts";
import type { Write } from "./write.ts";

/** What a request's placeholders stand for. */
export interface RequestValues {
  write: Write;
  proposalId: string;
  scope: Scope;
  args: Arguments;
  row: RowChange | undefined;
}

/** Fills a capability's template, or refuses a value that would not stay in its place. */
export function freezeRequest(template: RequestTemplate, from: RequestValues): FrozenRequest {
  const path = template.path.map((part) => `/${segmentOf(part, from)}`).join("");
  const query = template.query.flatMap(({ name, value: { prefix, value, suffix } }) => {
    const text = value ? textOf(value, from) : "";
    return text === undefined ? [] : `${name}=${prefix}${percentEncoded(text)}${suffix}`;
  });
  const body = template.body && jsonOf(template.body, from);
  const headers = [
    ...(body === undefined ? [] : [["content-type", "application/json"]]),
    ...template.headers.map(({ name, value }) => [
      name,
      value.from === "literal" ? value.value : headerValue(value.from, from.scope),
    ]),
    // Some proxies repeat a request that has this header, so only an API that honours it gets it.
    ...(template.idempotentHours ? [["idempotency-key", from.proposalId]] : []),
  ];
  return {
    method: template.method,
    path: query.length > 0 ? `${path}?${query.join("&")}` : path,
    headers: Object.fromEntries(headers),
    body,
  };
}

/** As HTTP writes it, for people to read. */
export function requestText({ method, path, headers, body }: FrozenRequest): string {
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  return [`${method} ${path}`, ...lines, ...(body === undefined ? [] : ["", body])].join("\n");
}

function segmentOf({ prefix, value, suffix }: UrlPart, from: RequestValues): string {
  if (!value) return prefix + suffix;
  const text = textOf(value, from) ?? "";
  if (text.trim() === "" || mayClimb(prefix + text + suffix)) {
    unsendable(value, "is empty or has a part that is only dots, so it cannot stand in a path");
  }
  return prefix + percentEncoded(text) + suffix;
}

/** A proxy may decode `a%2F..%2Fb`, once or more, before it resolves the dots. */
function mayClimb(segment: string): boolean {
  return segment
    .replace(/%(25)*2e/gi, ".")
    .split(/[/\\]|%(?:25)*(?:2f|5c)/i)
    .some((part) => /^\.\.?(;|$)/.test(part.trim()));
}

/** All but RFC 3986's unreserved characters, so that no URL parser spells it another way. */
function percentEncoded(text: string): string {
  return encodeURIComponent(text).replace(
    /[!'()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

function headerValue(from: "tenant" | "principal", scope: Scope): string {
  if (isHeaderValue(scope[from])) return scope[from];
  return unsendable({ from }, "has a character that a header cannot carry");
}

/** A value for a URL, which names the row as it stands. Undefined for an argument that was left out. */
function textOf(value: Placeholder, from: RequestValues): string | undefined {
  if (value.from === "arg") return from.args[value.arg]?.toString();
  if (value.from !== "field") return trusted(value.from, from);
  const { fields, guard, before, key } = from.row ?? {};
  const stored = valueIn({ ...fields, ...guard, ...before, ...key }, value.column) ?? null;
  if (stored === null || Array.isArray(stored)) unsendable(value, "holds no single value");
  return String(stored);
}

/** JSON is written by hand, since a number that passed through a double could lose digits. */
function jsonOf(template: BodyTemplate, from: RequestValues): string | undefined {
  switch (template.from) {
    case "literal":
      return JSON.stringify(template.value);
    case "list":
      return `[${template.items.flatMap((item) => jsonOf(item, from) ?? []).join(",")}]`;
    case "object":
      return objectJson(template.members.map(({ key, value }) => [key, jsonOf(value, from)]));
    case "arg": {
      const arg = from.write.spec.args.find(({ name }) => name === template.arg);
      return arg && argumentJson(arg, from.args[arg.name]);
    }
    case "field":
      return fieldJson(template.column, from);
    default:
      return JSON.stringify(trusted(template.from, from));
  }
}

function objectJson(members: [key: string, json: string | undefined][]): string {
  const given = members.filter(([, json]) => json !== undefined);
  return `{${given.map(([key, json]) => `${JSON.stringify(key)}:${json}`).join(",")}}`;
}

function argumentJson(arg: Arg, value: Literal | Item[] | undefined): string | undefined {
  if (value === undefined) return undefined;
  if (arg.type === "number") return String(value);
  if (arg.type !== "rows" || !Array.isArray(value)) return JSON.stringify(value);
  const items = value.map((item) =>
    objectJson(arg.fields.map((field) => [field.name, argumentJson(field, item[field.name])])),
  );
  return `[${items.join(",")}]`;
}

/** A body describes the row as the change leaves it, so that the API is asked for what was approved. */
function fieldJson(column: string, { write, row }: RequestValues): string {
  const { type, elementType = "text" } = columnOf(write.resource, column);
  const json = (value: Value, of: ValueType): string => {
    if (value === null) return "null";
    if (Array.isArray(value)) return `[${value.map((each) => json(each, elementType)).join(",")}]`;
    if (of === "json") return String(value);
    if (!isNumeric(of)) return JSON.stringify(value);
    if (isAmount(value)) return String(value).replace(/^(-?)0+(?=\d)/, "$1");
    return unsendable({ from: "field", column }, "holds no number that JSON can carry");
  };
  const values = { ...row?.fields, ...row?.guard, ...row?.before, ...row?.key, ...row?.after };
  return json(valueIn(values, column) ?? null, type);
}

function trusted(name: "tenant" | "principal" | "proposal_id", from: RequestValues): string {
  return name === "proposal_id" ? from.proposalId : from.scope[name];
}

/** The value is not repeated, since a field may be withheld from the agent. */
function unsendable(value: Placeholder, problem: string): never {
  if (value.from === "arg") {
    refuse("INVALID_ARGUMENTS", `${value.arg} ${problem}.`, "Give another value.");
  }
  const what = value.from === "field" ? `The row's ${value.column}` : `The caller's ${value.from}`;
  refuse("NOT_ALLOWED", `${what} ${problem}.`, "Ask a person to do this in the application.");
}
