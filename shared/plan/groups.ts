import Big from "big.js";
import { refuse } from "../base/errors.ts";
import { choices, quote } from "../base/words.ts";
import { type Fields, nameAmong } from "./fields.ts";
import { literalFor } from "./literal.ts";
import {
  isComparable,
  type Operand,
  refuseType,
  requireNumber,
  requireTime,
  requireUse,
  requireVisible,
} from "./operand.ts";
import { fetched, type Outputs } from "./outputs.ts";
import type { Calendar, FetchedTerm, Predicate } from "./query.ts";
import type { Group } from "./schema.ts";
import type { Bucket } from "./vocabulary.ts";

/** Adds one entry of `group_by` to the outputs. */
export function addGroup(group: Group, fields: Fields, outputs: Outputs, calendar: Calendar): void {
  checkOptions(group);
  const band = group.band === undefined ? undefined : contractBand(group, group.band, fields);
  const source = band?.source ?? requireUse(fields.find(group.field ?? ""), "group");
  const edges = band?.edges ?? group.bands;
  const name = group.as ?? group.field ?? group.band ?? source.name;
  const { by, n = 1 } = group;

  if (!edges && !by) {
    if (!isComparable(source)) refuseType(source, "cannot be grouped", "Group by another field.");
    if (source.wholeDays && source.value.type === "timestamp") {
      refuse(
        "NOT_ALLOWED",
        `${source.name} goes by whole days, so its instants cannot be groups.`,
        'Add "by": "day", or a longer bucket.',
      );
    }
    const term = { ...fetched("key", source.value), withheld: source.withheld };
    outputs.show(name, term, { unit: source.unit, source });
    return;
  }
  requireVisible(source, "put in buckets or bands");
  if (by === "quantile" || by === "equal_width") {
    const of = requireNumber(source, by).value;
    const term = fetched("key", { kind: "auto_band", type: "integer", of, method: by, n });
    outputs.show(name, term, { source });
  } else {
    const term = by
      ? bucketTerm(source, by, calendar)
      : bandTerm(source, edges ?? [], group.labels);
    outputs.show(name, term, { source });
  }
}

function checkOptions({ field, by, n, bands, labels, band }: Group): void {
  const isAutomatic = by === "quantile" || by === "equal_width";
  const fault = [
    field === undefined && band === undefined && "needs a field",
    [by, bands, band].filter(Boolean).length > 1 && "takes only one of by, bands and band",
    isAutomatic && n === undefined && `by ${by} needs n, the number of bands`,
    !isAutomatic && n !== undefined && "takes n only by quantile or equal_width",
    labels && !bands && "takes labels only beside bands",
  ].find(Boolean);
  if (fault) {
    refuse(
      "INVALID_ARGUMENTS",
      `A group ${fault}.`,
      "Use {field}, {field, by}, {field, bands}, {band}, or {field, by: quantile, n}.",
    );
  }
}

/** A `BAND` of the plan's resource, or of the one that `field` leads to. */
function contractBand(
  { field }: Group,
  wanted: string,
  fields: Fields,
): { source: Operand; edges: string[] } {
  const { bands: own, protection } = fields.resource.spec;
  const granted = protection ? [...protection.groups, ...protection.measures] : [];
  // A band may stand on a column that no plan can name, which must still look like no column.
  const isOwn =
    field === undefined ||
    (own.some(({ column }) => column === field) &&
      (fields.hasOwn(field) || granted.includes(field)));
  const named = isOwn ? undefined : requireUse(fields.find(field), "group");
  const place = named?.value.kind === "column" ? named.value : undefined;
  const { name, spec } = place?.table.resource ?? fields.resource;
  const column = place?.column.name ?? field;
  const bands = spec.bands.filter((band) => column === undefined || band.column === column);
  const names = bands.map((band) => band.name);
  const band = bands.find((candidate) => candidate.name === nameAmong(names, wanted));
  if (band) return { source: named ?? fields.granted(band.column), edges: band.edges };
  refuse(
    "UNKNOWN_FIELD",
    `${name} has no band ${quote(wanted)}${field ? ` on ${field}` : ""}.`,
    names.length > 0 ? `Use one of ${choices(names, wanted)}.` : 'Give the edges in "bands".',
  );
}

function bucketTerm(source: Operand, bucket: Bucket, calendar: Calendar): FetchedTerm {
  const of = requireTime(source, `a group by ${bucket}`).value;
  if (of.type === "date" && bucket.startsWith("hour")) {
    refuseType(source, "has no hours", "Group by day or a longer bucket.");
  }
  const type = bucket.includes("_of_") ? "integer" : bucket === "hour" ? "timestamp" : "date";
  return fetched("key", { kind: "bucket", type, of, bucket, calendar });
}

function bandTerm(source: Operand, raw: (string | number)[], named?: string[]): FetchedTerm {
  const left = requireNumber(source, "bands").value;
  const edges = raw.map((edge) => String(literalFor(edge, { name: "bands", type: "decimal" })));
  if (edges.some((edge, index) => index > 0 && new Big(edge).lte(edges[index - 1] ?? edge))) {
    refuse("INVALID_ARGUMENTS", "The edges of bands must rise.", "List each once, smallest first.");
  }
  const labels = named ?? [
    `<${edges[0]}`,
    ...edges.slice(1).map((edge, index) => `${edges[index]}..${edge}`),
    `>=${edges.at(-1)}`,
  ];
  if (labels.length !== edges.length + 1 || new Set(labels).size !== labels.length) {
    refuse(
      "INVALID_ARGUMENTS",
      `These edges make ${edges.length + 1} bands.`,
      "Give that many labels, all different.",
    );
  }
  const below = edges.map(
    (value): Predicate => ({
      kind: "compare",
      op: "lt",
      left,
      right: { kind: "literal", type: left.type, value },
    }),
  );
  const rest: Predicate = { kind: "not", of: { kind: "is_null", of: left } };
  return {
    ...fetched("key", { kind: "first_true", type: "integer", of: [...below, rest] }),
    labels,
  };
}
