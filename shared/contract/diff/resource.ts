import { usesOf } from "../implied.ts";
import * as say from "../prose.ts";
import type {
  FieldSpec,
  FieldUse,
  Metric,
  Protection,
  Relationship,
  ResourceSpec,
} from "../schema.ts";
import { grantsRule } from "./access.ts";
import {
  both,
  compare,
  ELSEWHERE,
  fixed,
  floor,
  grants,
  keyed,
  keyedGrants,
  members,
  narrows,
  onlyValues,
  pairs,
  prose,
  type Rule,
  requirement,
  requirements,
  via,
  widens,
} from "./rules.ts";

const UNPROTECTED: Protection = { minGroupSize: 1, groups: [], measures: [] };

const USES: Record<FieldUse, string> = {
  select: "selecting",
  filter: "filtering by",
  sort: "sorting by",
  group: "grouping by",
  measure: "measuring",
};

const nameOf = ({ name }: { name: string }): string => name;

/** `written` holds the columns of this table that some proposal writes. */
export function resourceRule(written: Set<string>): Rule<ResourceSpec> {
  return both(
    columnsRule,
    members<ResourceSpec>({
      name: ELSEWHERE,
      description: prose("The description"),
      area: prose("The subject area"),
      caveat: prose("The caveat"),
      title: prose("The field by which a person knows a row"),
      table: fixed("The table", say.tableInWords),
      primaryKey: fixed("The primary key", (columns) => columns.join(", ")),
      tenant: fixed("The tie to the tenant", say.scopeInWords),
      principal: requirement((scope) => `a tie to the principal ${say.scopeInWords(scope)}`),
      always: requirements((condition) => `of every row that ${say.conditionInWords(condition)}`),
      relationships: relationshipsRule(written),
      read: ELSEWHERE,
      withheld: ELSEWHERE,
      keptOut: requirements((column) => `that ${column} is kept out`),
      fields: fieldsRule,
      derived: keyedGrants<ResourceSpec["derived"][number]>(
        nameOf,
        ({ name, expression }) => `the field ${name}, as ${say.expressionInWords(expression)}`,
        ({ name }) => via(({ expression }) => expression, fixed(name, say.expressionInWords)),
      ),
      metrics: keyedGrants(
        nameOf,
        (metric) => `the metric ${metric.name}, as ${say.formulaInWords(metric)}`,
        metricRule,
      ),
      bands: grants(
        ({ name, column, edges }) => `the band ${name}, of ${column} at ${edges.join(", ")}`,
      ),
      protection: via((protection) => protection ?? UNPROTECTED, protectionRule),
      grants: grantsRule,
    }),
  );
}

type Shown = Pick<ResourceSpec, "read" | "withheld">;

/** Which columns the model sees, and which it gets tokens for. */
export const shownRule: Rule<Shown> = (before, after) => {
  const view = ({ read, withheld }: Shown, column: string): "nothing" | "tokens" | "values" => {
    if (!read.includes(column)) return "nothing";
    return withheld.includes(column) ? "tokens" : "values";
  };
  return [...new Set([...after.read, ...before.read])].flatMap((column) => {
    const [old, current] = [view(before, column), view(after, column)];
    if (old === current) return [];
    if (current === "nothing") return [narrows(`${column} can no longer be read.`)];
    if (current === "values") return [widens(`The model can now read ${column}.`)];
    const text = `The model now gets tokens for ${column}, whose values the asker can open.`;
    return [old === "nothing" ? widens(text) : narrows(text)];
  });
};

/** A column's uses follow from three clauses: `ONLY FILTER` widens a withheld one. */
const columnsRule: Rule<ResourceSpec> = (before, after) => [
  ...shownRule(before, after),
  ...after.read
    .filter((column) => before.read.includes(column))
    .flatMap((column) =>
      compare(
        grants((use: FieldUse) => `${USES[use]} ${column}`),
        usesOf(before, column),
        usesOf(after, column),
      ),
    ),
  // A derived field can have an ONLY too.
  ...pairs(before.fields, after.fields, ({ column }) => column).flatMap(([old, current]) => {
    const column = current?.column ?? old?.column ?? "";
    if (before.read.includes(column) || after.read.includes(column)) return [];
    return compare(onlyValues(`the use of ${column}`, String), old?.only, current?.only);
  }),
];

const fieldsRule: Rule<FieldSpec[]> = (before, after) =>
  pairs(before, after, ({ column }) => column).flatMap(([old, current]) => {
    const column = current?.column ?? old?.column ?? "";
    const rule = members<FieldSpec>({
      column: ELSEWHERE,
      label: prose(`The label of ${column}`),
      description: prose(`The description of ${column}`),
      unit: prose(`The unit of ${column}`),
      caveat: prose(`The caveat on ${column}`),
      values: onlyValues(`a filter on ${column}`, say.literalInWords),
      // Conditions and patches name labels, so another list can reach other rows.
      labels: fixed<FieldSpec["labels"]>(`What ${column} shows`, say.labelsInWords),
      storedIn: fixed(`The zone in which ${column} is stored`),
      only: ELSEWHERE,
      acknowledged: prose(`The acknowledgement that ONLY does not hide ${column}`),
    });
    return rule(old ?? { column }, current ?? { column });
  });

function relationshipsRule(written: Set<string>): Rule<Relationship[]> {
  return keyed<Relationship>({
    key: nameOf,
    added: (link) => [widens(`Now allows the link ${say.relationshipInWords(link)}.`)],
    removed: (link) =>
      link.columns.some((column) => written.has(column))
        ? [widens(`The link ${link.name} is gone, and with it the check on what is written there.`)]
        : [narrows(`No longer allows the link ${say.relationshipInWords(link)}.`)],
    changed: ({ name, resource }) =>
      members<Relationship>({
        name: ELSEWHERE,
        columns: fixed(`The key of the link ${name}`, (columns) => columns.join(", ")),
        resource: fixed(`The target of the link ${name}`),
        reverse: via(
          (reverse) => (reverse === undefined ? [] : [reverse]),
          grants((reverse) => `plans on ${resource} to reach these rows as ${reverse}`),
        ),
        unmatched: fixed(`The rule for rows without a match in ${name}`),
      }),
  });
}

function metricRule({ name }: Metric): Rule<Metric> {
  return both(
    via(say.formulaInWords, fixed(`The metric ${name}`)),
    members<Metric>({
      name: ELSEWHERE,
      measure: ELSEWHERE,
      dividedBy: ELSEWHERE,
      description: prose(`The description of ${name}`),
      unit: prose(`The unit of ${name}`),
    }),
  );
}

const protectionRule = members<Protection>({
  minGroupSize: floor("The smallest group"),
  entity: fixed("The column whose values a group counts"),
  groups: grants((path) => `grouping and filtering by ${path}`),
  measures: grants((column) => `measuring ${column}`),
});
