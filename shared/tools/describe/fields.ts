import { present } from "../../base/assert.ts";
import type { ValueType } from "../../base/value.ts";
import { columnOf, type Field, type Resource } from "../../contract/model.ts";
import type { FieldUse, Literal } from "../../contract/schema.ts";
import { EVERY_USE, isProtected, partsOf, readableNames } from "../../query/fields/field.ts";
import { shownType, shownTypeOf } from "../../query/tree/types.ts";
import { expressionInWords } from "./formula.ts";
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
  /** A derived field's formula. */
  is?: string;
}

export function describeFields(resource: Resource): FieldDescription[] {
  if (isProtected(resource)) return protectedFields(resource);
  const visible = new Set(readableNames(resource));
  return [
    ...[...resource.fields].map(([name, field]) => describeField(name, field)),
    ...resource.spec.derived.map(({ name, expression }): FieldDescription => {
      const spec = resource.spec.fields.find(({ column }) => column === name);
      const is = clip(expressionInWords(expression, visible), MAX_TEXT_BYTES);
      const { value, rights } = partsOf({ alias: "t", resource }, name);
      const { uses, withheld } = rights;
      const only = uses.length < EVERY_USE.length ? [...uses] : undefined;
      const limits = { only, withheld: withheld || undefined };
      return { name, type: shownType(value), is, ...(spec && notesOf(spec)), ...limits };
    }),
  ];
}

function describeField(name: string, { column, spec, withheld }: Field): FieldDescription {
  return {
    name,
    type: shownTypeOf(column),
    format: ["uuid", "other"].includes(column.textKind ?? "") ? column.native : undefined,
    nullable: column.nullable || undefined,
    ...notesOf(spec),
    ...(withheld ? { withheld } : valuesOf(spec.values ?? column.members)),
  };
}

function notesOf(spec: Field["spec"]): Partial<FieldDescription> {
  return {
    label: clip(spec.label, MAX_TEXT_BYTES),
    description: clip(spec.description, MAX_TEXT_BYTES),
    unit: clip(spec.unit, MAX_TEXT_BYTES),
    caveat: clip(spec.caveat, MAX_TEXT_BYTES),
    only: spec.only,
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
    ...describeField(path, fieldAt(resource, path)),
    only: [
      ...(groups.includes(path) ? (["group", "filter"] as const) : []),
      ...(measures.includes(path) ? (["measure"] as const) : []),
    ],
  }));
}

function fieldAt(resource: Resource, path: string): Field {
  const [step = "", ...rest] = path.split(".");
  const link = rest.length > 0 ? resource.links.get(step) : undefined;
  if (link) return fieldAt(link.to, rest.join("."));
  const spec = resource.spec.fields.find(({ column }) => column === path) ?? { column: path };
  return { column: columnOf(resource, path), spec, withheld: false };
}
