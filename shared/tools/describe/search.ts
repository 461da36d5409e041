import { byLikeness } from "../../base/words.ts";
import type { Boundary, Resource } from "../../contract/model.ts";
import { ANY_TIME, partsAt } from "../../query/fields/field.ts";
import { fieldNames, planName } from "./names.ts";
import { summaryOf, termEntry } from "./overview.ts";
import type { Description, Entry } from "./page.ts";

const MAX_MATCHED_NAMES = 12;
const MAX_SUGGESTIONS = 5;

/** Resources and terms that hold any of the words, the best match first. */
export function searchCatalog(boundaries: Boundary[], text: string): Description {
  const wanted = wordsOf(text);
  const resources = boundaries.flatMap((boundary) => [...boundary.resources.values()]);
  const matches = matchesAmong(resources, wanted);
  const terms = boundaries.flatMap(({ spec }) => spec.terms);
  const entries: Entry[] = [
    ...terms.filter(({ term, means }) => hits(wanted, term, means) > 0).map(termEntry),
    ...matches.map(({ resource, fields, metrics }): Entry => {
      return ["resources", { ...summaryOf(resource, boundaries), fields, metrics }];
    }),
  ];
  if (entries.length > 0) return { head: {}, entries };

  const names = resources.map((resource) => planName(resource, boundaries));
  const similar = byLikeness(names, text).slice(0, MAX_SUGGESTIONS);
  return { head: { resources: [], similar }, entries };
}

/** The same search for administrators, which also finds the columns that are kept out. */
export function searchModel(boundaries: Boundary[], text: string): ModelMatches {
  const wanted = wordsOf(text);
  const resources = boundaries
    .flatMap((boundary) => [...boundary.resources.values()])
    .map((resource) => {
      const { name, description, area, keptOut } = resource.spec;
      const own = Object.entries({ name, description, "subject area": area });
      return {
        ...matchOf(resource, wanted),
        own: own.filter(([, words]) => hits(wanted, words) > 0).map(([part]) => part),
        keptOut: keptOut.filter((column) => hits(wanted, column) > 0),
      };
    })
    .filter(({ score, keptOut }) => score > 0 || keptOut.length > 0)
    .sort((a, b) => b.score - a.score);
  const terms = boundaries.flatMap(({ spec }) => spec.terms);
  return { resources, terms: terms.filter(({ term, means }) => hits(wanted, term, means) > 0) };
}

export interface ModelMatches {
  /** `own` lists the parts of the resource itself that match. */
  resources: (Match & { own: string[]; keptOut: string[] })[];
  terms: Boundary["spec"]["terms"];
}

function matchesAmong(resources: Resource[], wanted: string[]): Match[] {
  return resources
    .map((resource) => matchOf(resource, wanted))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);
}

interface Match {
  resource: Resource;
  score: number;
  fields?: string[];
  metrics?: string[];
}

function matchOf(resource: Resource, wanted: string[]): Match {
  const { name, description, area } = resource.spec;
  const fields = fieldNames(resource).filter((field) => {
    const spec = resource.spec.fields.find(({ column }) => column === field);
    const listed = spec?.labels?.map(({ label }) => label) ?? spec?.values;
    const all = listed ?? resource.fields.get(field)?.column.members;
    const isShown = all && !partsAt({ alias: "t", resource }, field, ANY_TIME).rights.withheld;
    const values = isShown ? all : [];
    return hits(wanted, field, spec?.label, spec?.description, values.join(" ")) > 0;
  });
  const metrics = resource.spec.metrics
    .filter((metric) => hits(wanted, metric.name, metric.description) > 0)
    .map((metric) => metric.name);

  const isExact = wordsOf(name).join(" ") === wanted.join(" ");
  const score =
    (isExact ? 100 : 0) +
    10 * hits(wanted, name) +
    3 * hits(wanted, description, area) +
    (fields.length + metrics.length > 0 ? 1 + hits(wanted, ...fields, ...metrics) : 0);
  const some = (names: string[]): string[] | undefined =>
    names.length > 0 ? names.slice(0, MAX_MATCHED_NAMES) : undefined;
  return { resource, score, fields: some(fields), metrics: some(metrics) };
}

/** How many of the wanted words the texts hold. */
function hits(wanted: string[], ...texts: (string | undefined)[]): number {
  const held = wordsOf(texts.join(" ")).join(" ");
  return wanted.filter((word) => held.includes(word)).length;
}

/** Lower case, without accents or a plural's ending, so that "Invoices" finds `invoice_line`. */
function wordsOf(text: string): string[] {
  const plain = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const words = plain.match(/[\p{L}\p{N}]+/gu) ?? [];
  return words.map((word) => word.replace(/(?<=...)(ies|s|y)$/, ""));
}
