import * as z from "zod";
import { refuse } from "../../shared/base/errors.ts";

const MAX_DEPTH = 32;
const MAX_SCHEMA_PARTS = 20_000;

type Schema = Record<string, unknown>;

/** One argument, at any depth of an input schema. */
export interface Argument {
  path: string;
  /** Its own name as `wordsOf` spells it. */
  words: string;
  description: string;
  /** It takes any text, or a list of texts: no enum lists the values. */
  isFreeText: boolean;
  /** It takes an object whose keys the schema does not list. */
  isFreeObject: boolean;
}

/** A tool as the rules see it. */
export interface Tool {
  name: string;
  words: string;
  description: string;
  arguments: Argument[];
  hints: Schema;
  inputSchema: Schema | undefined;
  hasOutputSchema: boolean;
}

const Schema = z.record(z.string(), z.unknown());
const maybeSchema = Schema.optional().catch(undefined);

/** The model providers' spellings are here too, since people save tool lists from there. */
const Listed = z.object({
  name: z.string(),
  description: z.string().catch(""),
  inputSchema: maybeSchema,
  input_schema: maybeSchema,
  parameters: maybeSchema,
  outputSchema: maybeSchema,
  annotations: maybeSchema,
});

export function parseTool(raw: unknown, index: number): Tool {
  const listed =
    Listed.safeParse(Object(raw).function ?? raw).data ??
    refuse("INVALID_ARGUMENTS", `Tool ${index + 1} has no name.`, "Give the result of tools/list.");
  const inputSchema = listed.inputSchema ?? listed.input_schema ?? listed.parameters;
  return {
    name: listed.name,
    words: wordsOf(listed.name),
    description: listed.description,
    arguments: inputSchema ? argumentsOf(inputSchema, index) : [],
    hints: listed.annotations ?? {},
    inputSchema,
    hasOutputSchema: listed.outputSchema !== undefined,
  };
}

/** `workspaceID`, `Workspace-Id` and `workspace_id` are all "workspace id". */
export function wordsOf(name: string): string {
  const spaced = name.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/g, " ");
  return (spaced.toLowerCase().match(/[\p{L}\d]+/gu) ?? []).join(" ");
}

function argumentsOf(root: Schema, index: number): Argument[] {
  const found: Argument[] = [];
  const opened = new Set<Schema>();
  let parts = 0;

  /** A schema with its alternatives, its items and whatever it refers to. */
  function formsOf(start: unknown): Schema[] {
    const forms = new Set([asSchema(start)]);
    for (const { $ref, items, prefixItems, anyOf, oneOf, allOf, then, else: otherwise } of forms) {
      const inner = [items, prefixItems, anyOf, oneOf, allOf, then, otherwise, target(root, $ref)];
      for (const form of inner.flat()) if (form) forms.add(asSchema(form));
    }
    parts += forms.size;
    return [...forms];
  }

  function open(forms: Schema[], path: string[]): void {
    if (path.length > MAX_DEPTH || parts > MAX_SCHEMA_PARTS) {
      refuse(
        "TOO_LARGE",
        `The input schema of tool ${index + 1} is too large or too deep to audit.`,
        `Keep it within ${MAX_DEPTH} levels and ${MAX_SCHEMA_PARTS} parts.`,
      );
    }
    for (const form of forms) {
      // A definition that is used twice, or that holds itself, is reported where it first appears.
      if (opened.has(form)) continue;
      opened.add(form);
      for (const [name, schema] of Object.entries(asSchema(form.properties))) {
        const inner = formsOf(schema);
        found.push({
          path: [...path, name].join("."),
          words: wordsOf(name),
          description: inner.map(({ description }) => textOf(description)).join(" "),
          isFreeText: !isListed(asSchema(schema)) && inner.some((one) => takes(one, "string")),
          isFreeObject: inner.some((one) => takes(one, "object") && !one.properties),
        });
        open(inner, [...path, name]);
      }
      if (form.additionalProperties) open(formsOf(form.additionalProperties), [...path, "*"]);
    }
  }

  open(formsOf(root), []);
  return found;
}

function takes(form: Schema, wanted: string): boolean {
  if (isListed(form)) return false;
  const types = [form.type].flat();
  if (types.includes(wanted)) return true;
  if (types.includes("array")) return !form.items && !form.prefixItems;
  // A schema that says nothing takes anything. A reference may lead anywhere.
  const saysMore = ["type", "properties", "items", "anyOf", "oneOf", "allOf", "$ref"];
  return !saysMore.some((key) => key in form);
}

function isListed(form: Schema): boolean {
  return "enum" in form || "const" in form;
}

/** What a `$ref` points to in this schema. One that leads elsewhere is taken to allow anything. */
function target(root: Schema, reference: unknown): unknown {
  if (typeof reference !== "string") return undefined;
  const [start, ...steps] = reference.split("/");
  let found: unknown = start === "#" ? root : undefined;
  for (const step of steps) found = asSchema(found)[step.replace(/~1/g, "/").replace(/~0/g, "~")];
  return found ?? {};
}

function asSchema(value: unknown): Schema {
  return typeof value === "object" && value !== null ? (value as Schema) : {};
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}
