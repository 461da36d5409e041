import type { Boundary, Resource } from "../../contract/model.ts";
import { BOUNDARY_DEFAULTS } from "../../contract/schema.ts";
import { isProtected } from "../../query/fields/field.ts";
import { clip, fieldNames, openChildren, openLinks, pieces, planName } from "./names.ts";
import { type Description, type Entry, PAGE_BYTES, sentBytes } from "./page.ts";

const SUMMARY_BYTES = 100;

/** The index. Where every field name fits on one page, a model needs no second call. */
export function describeAll(boundaries: Boundary[]): Description {
  const resources = boundaries.flatMap((boundary) => [...boundary.resources.values()]);
  const outlines = resources.map((resource) => outlineOf(resource, boundaries));
  const fitsOnePage = sentBytes(outlines) < PAGE_BYTES * 0.8;
  const items = fitsOnePage ? outlines : resources.map((one) => summaryOf(one, boundaries));
  return {
    head: {
      hint: fitsOnePage
        ? "A field of a link is written link.field. Pass `resource` for types, values and units."
        : "Pass `resource` for its fields, or `search` to find one.",
    },
    entries: [
      ...boundaries.map((boundary): Entry => ["boundaries", settingsOf(boundary)]),
      ...items.map((item): Entry => ["resources", item]),
      ...boundaries.flatMap(({ spec }) => spec.terms.map(termEntry)),
      ...boundaries.flatMap(notesOf),
    ],
  };
}

export function summaryOf(resource: Resource, boundaries: Boundary[]): Record<string, unknown> {
  const { area, description, tenant } = resource.spec;
  return {
    name: planName(resource, boundaries),
    area: clip(area, SUMMARY_BYTES),
    description: clip(description, SUMMARY_BYTES),
    aggregates_only: isProtected(resource) || undefined,
    through_links_only: tenant.mode === "by_reference" || undefined,
  };
}

export function termEntry({ term, means }: { term: string; means: string }): Entry {
  return ["terms", { term: clip(term), means: clip(means) }];
}

function outlineOf(resource: Resource, boundaries: Boundary[]): Record<string, unknown> {
  const name = (other: Resource): string => planName(other, boundaries);
  const links = openLinks(resource).map(([link, { to }]) => [link, name(to)]);
  const children = openChildren(resource).map(([link, { from }]) => [link, name(from)]);
  const metrics = resource.spec.metrics.map((metric) => metric.name);
  const bands = resource.spec.bands.map((band) => band.name);
  const withheld = resource.spec.withheld.filter((field) => fieldNames(resource).includes(field));
  return {
    ...summaryOf(resource, boundaries),
    description: clip(resource.spec.description),
    caveat: clip(resource.spec.caveat),
    fields: fieldNames(resource),
    links: links.length > 0 ? Object.fromEntries(links) : undefined,
    children: children.length > 0 ? Object.fromEntries(children) : undefined,
    metrics: metrics.length > 0 ? metrics : undefined,
    bands: bands.length > 0 ? bands : undefined,
    withheld: withheld.length > 0 ? withheld : undefined,
  };
}

function settingsOf({ spec }: Boundary): Record<string, unknown> {
  const unlessDefault = <T>(value: T, usual: T): T | undefined =>
    value === usual ? undefined : value;
  return {
    name: spec.name,
    description: clip(spec.description),
    time_zone: spec.timeZone,
    week_starts: spec.weekStarts,
    fiscal_year_starts: unlessDefault(spec.fiscalYearStarts, BOUNDARY_DEFAULTS.fiscalYearStarts),
    max_rows: spec.limits.rows,
  };
}

function notesOf({ spec }: Boundary): Entry[] {
  return spec.notes ? pieces(spec.notes).map((piece) => ["notes", piece]) : [];
}
