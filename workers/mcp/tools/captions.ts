import type { Scope } from "../../../shared/auth/scope.ts";
import { isNumeric } from "../../../shared/base/value.ts";
import { capitalized } from "../../../shared/base/words.ts";
import { type Item, parseArguments } from "../../../shared/contract/arguments.ts";
import { coveringGrants } from "../../../shared/contract/coverage.ts";
import { type CapabilitySpec, toolName } from "../../../shared/contract/schema.ts";
import type { Plan } from "../../../shared/plan/schema.ts";
import type { Formula, Step } from "../../../shared/plan/steps.ts";
import { chosenNames, planInWords } from "../../../shared/plan/words.ts";
import type { OutputColumn, Query } from "../../../shared/query/tree/query.ts";
import { relsOf } from "../../../shared/query/tree/walk.ts";
import type { Caption, ColumnCaption } from "../../../shared/tools/caption.ts";
import { clip } from "../../../shared/tools/describe/names.ts";
import type { Question } from "../../../shared/tools/question.ts";

/** Some hosts count a caption towards the size of a result. */
const MAX_BYTES = { words: 4000, means: 120, argument: 500 };

/** For an agent's own question. The view itself says how many of its rows are there. */
export function planCaption(tool: string, plan: Plan, pages: boolean): Caption {
  const words = planInWords(pages ? { ...plan, limit: undefined } : plan);
  return { tool, words: clip(words, MAX_BYTES.words) ?? "" };
}

/** A saved plan's own filters and values are not the model's to know, so its description stands for it. */
export function capabilityCaption(spec: CapabilitySpec, sent: Record<string, unknown>): Caption {
  const name = spec.name.replace(/^.*\.(propose_)?/, "").replaceAll("_", " ");
  const described = spec.body.kind === "plan" ? spec.description : undefined;
  const given = Object.entries(parseArguments(spec, sent))
    .flatMap(([key, value]): [string, string][] =>
      Array.isArray(value)
        ? value.map((item, index) => [`${key} ${index + 1}`, itemInWords(item)])
        : [[key, String(value)]],
    )
    .map(([key, text]) => [key, clip(text, MAX_BYTES.argument) ?? ""]);
  return {
    tool: toolName(spec.name),
    words: clip(described, MAX_BYTES.words) ?? capitalized(name),
    arguments: given.length > 0 ? Object.fromEntries(given) : undefined,
  };
}

/** Text is quoted, so that a value cannot pass for a further field. */
function itemInWords(item: Item): string {
  const fields = Object.entries(item).map(([name, value]) => {
    const isPlain = /^[\w.-]+$/.test(String(value));
    return `${name} ${isPlain ? value : JSON.stringify(value)}`;
  });
  return fields.join(", ");
}

/** Adds what only the resolved question knows: each column's part, and which rows these are. */
export function answerCaption(
  caption: Caption,
  { plan, capability }: Question,
  query: Query,
  scope: Scope,
): Caption {
  const meanings = capability ? undefined : chosenNames(plan);
  const columns = query.columns.map((column, index): ColumnCaption => {
    const means = meanings?.get(column.name);
    const { value, bucket } = query.terms[column.term] ?? {};
    const stored = value?.origin;
    const isStored = stored && column.name.split(".").at(-1) === stored.column.name;
    const field =
      isStored && stored.resource.spec.fields.find((f) => f.column === stored.column.name);
    return {
      label: (field && !means && clip(field.label, MAX_BYTES.means)) || undefined,
      means: clip(means, MAX_BYTES.means),
      isKey: isKey(column, index, plan, query) || undefined,
      bucket: bucket ?? (plan.steps && truncationOf(plan.steps, column)),
      isWithheld: column.withheld || undefined,
    };
  });
  return {
    ...caption,
    chart: caption.chart ?? (isSummary(plan, query) ? undefined : "table"),
    columns,
    offset: query.offset || undefined,
    isNarrowed: isNarrowed(query, scope) || undefined,
  };
}

/** A list of records is no chart. Nor are rows among which stand their own subtotals. */
function isSummary({ steps }: Plan, { grain, tree }: Query): boolean {
  if (!steps) return grain === "groups";
  if (steps.some(({ grouping_sets }) => grouping_sets)) return false;
  return relsOf(tree).some((rel) => rel.kind === "select" && rel.groupBy !== undefined);
}

/** Outside a plan's groups, a number is a quantity unless it is grouped by or identifies a row. */
function isKey(column: OutputColumn, index: number, { steps }: Plan, query: Query): boolean {
  const term = query.terms[column.term];
  if (!steps && query.grain === "groups") return term?.role === "key";
  if (!isNumeric(column.type)) return true;

  const { resource, column: stored } = term?.value.origin ?? {};
  const ids = resource && [
    resource.spec.primaryKey,
    ...resource.spec.relationships.map((r) => r.columns),
  ];
  if (stored && ids?.flat().includes(stored.name)) return true;

  const { select = [], group_by = [] } = steps?.at(-1) ?? {};
  const formula = JSON.stringify(select[index]?.is);
  return group_by.some(
    (key) =>
      key.position === index + 1 || key.field === column.name || JSON.stringify(key) === formula,
  );
}

/** The unit to which SQL cut its times, if it names just one. */
function truncationOf(steps: Step[], { type }: OutputColumn): string | undefined {
  if (type !== "date" && type !== "timestamp") return undefined;
  const unitsOf = ({ fn, option, of = [] }: Formula): (string | undefined)[] =>
    fn === "date_trunc" ? [option] : of.flatMap(unitsOf);
  const outputs = steps.flatMap(({ select = [] }) => select.flatMap(({ is }) => is ?? []));
  const units = new Set(outputs.flatMap(unitsOf));
  return units.size === 1 ? [...units][0]?.toLowerCase().replace(/s$/, "") : undefined;
}

function isNarrowed({ tree, fieldsUsed }: Query, { roles = [] }: Scope): boolean {
  const tables = relsOf(tree).flatMap((rel) => (rel.kind === "select" ? rel.from : []));
  return tables.some(
    ({ alias, rel }) =>
      rel.kind === "scan" &&
      coveringGrants(rel.resource, roles, fieldsUsed.get(alias) ?? [])?.every(
        ({ where }) => where.length > 0,
      ),
  );
}
