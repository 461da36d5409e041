import { present } from "../../base/assert.ts";
import type { ValueType } from "../../base/value.ts";
import { typeName } from "../../contract/lock.ts";
import { columnOf, type Resource } from "../../contract/model.ts";
import type { FieldSpec, FieldUse, Literal } from "../../contract/schema.ts";
import {
  ANY_TIME,
  EVERY_USE,
  isProtected,
  partsOf,
  readableNames,
} from "../../query/fields/field.ts";
import { shownType } from "../../query/tree/types.ts";
import { derivationInWords, quotable } from "./formula.ts";
import { clip } from "./names.ts";
import { sentBytes } from "./page.ts";

const MAX_TEXT_BYTES = 500;
const MAX_VALUES_BYTES = 3500;

export interface FieldDescription {
  name: string;
  type: ValueType;
  /** The database's own type, for text that is not plain: a UUID, a time of day. */
  format?: string;
  nullable?: true;
  label?: string;
  description?: string;
  unit?: string;
  caveat?: string;
  values?: Literal[];
  more_values?: true;
  only?: FieldUse[];
  /** Answers hold one-time tokens in place of its values. */
  withheld?: true;
  /** How a plan looks inside JSON or an array. */
  use?: string;
  /** A derived field's formula. */
  is?: string;
}

export function describeFields(resource: Resource): FieldDescription[] {
  if (isProtected(resource)) return protectedFields(resource);
  const names = readableNames(resource);
  const visible = quotable(resource, names);
  return names.map((name) => describeField(resource, name, visible));
}

function describeField(resource: Resource, name: string, visible: Set<string>): FieldDescription {
  const { value, rights } = partsOf({ alias: "t", resource }, name, ANY_TIME);
  const spec = resource.spec.fields.find(({ column }) => column === name) ?? { column: name };
  const { expression } = resource.spec.derived.find((each) => each.name === name) ?? {};
  const { uses, withheld, values = value.members } = rights;
  const { textKind = "", native = "" } = value.storedAs ?? {};
  return {
    name,
    type: shownType(value),
    format:
      ["uuid", "other"].includes(textKind) || value.type === "array"
        ? typeName({ native })
        : undefined,
    use: withheld || isProtected(resource) ? undefined : insideOf(name, value.type),
    nullable: (!expression && columnOf(resource, name).nullable) || undefined,
    is: expression && clip(derivationInWords(resource, expression, visible), MAX_TEXT_BYTES),
    ...notesOf(spec),
    only: uses.length < EVERY_USE.length ? [...uses] : spec.only,
    ...(withheld ? { withheld } : valuesOf(values)),
  };
}

function insideOf(name: string, type: string): string | undefined {
  if (type === "array") return "Filter with includes";
  if (type !== "json") return undefined;
  return `Keys are fields: ${name}.a.b, read as text, number or time as its use needs, or as in ${name}.a::date`;
}

function notesOf(spec: FieldSpec): Partial<FieldDescription> {
  return {
    label: clip(spec.label, MAX_TEXT_BYTES),
    description: clip(spec.description, MAX_TEXT_BYTES),
    unit: clip(spec.unit, MAX_TEXT_BYTES),
    caveat: clip(spec.caveat, MAX_TEXT_BYTES),
  };
}

function valuesOf(all: Literal[] | undefined): Partial<FieldDescription> {
  if (!all) return {};
  let bytes = 0;
  const values = all.filter((value) => {
    bytes += sentBytes(value);
    return bytes <= MAX_VALUES_BYTES;
  });
  return { values, more_values: values.length < all.length || undefined };
}

function protectedFields(resource: Resource): FieldDescription[] {
  const { groups, measures } = present(resource.spec.protection, "a protected resource");
  return [...new Set([...groups, ...measures])].map((path) => ({
    ...describeField(...endOf(resource, path), new Set()),
    name: path,
    only: [
      ...(groups.includes(path) ? (["group", "filter"] as const) : []),
      ...(measures.includes(path) ? (["measure"] as const) : []),
    ],
  }));
}

function endOf(resource: Resource, path: string): [Resource, string] {
  const [step = "", ...rest] = path.split(".");
  const link = rest.length > 0 ? resource.links.get(step) : undefined;
  return link ? endOf(link.to, rest.join(".")) : [resource, path];
}
