import { DEFAULT_MAX_LENGTH } from "../arguments.ts";
import { explainResource } from "../explain.ts";
import * as say from "../prose.ts";
import type {
  AnswerLimits,
  Arg,
  CapabilitySpec,
  PlanBody,
  ResourceSpec,
  RowsArg,
  ScalarArg,
} from "../schema.ts";
import { requiredRolesRule } from "./access.ts";
import { proposalRule } from "./proposal.ts";
import { resourceRule, shownRule } from "./resource.ts";
import {
  both,
  ceiling,
  ELSEWHERE,
  fixed,
  floor,
  keyed,
  keyedGrants,
  members,
  narrows,
  onlyValues,
  permission,
  prose,
  type Rule,
  requirement,
  requirements,
  via,
  widens,
} from "./rules.ts";

/** The columns of a table that some proposal writes. */
export type WrittenColumns = (resource: ResourceSpec) => Set<string>;

type OwnTable = Extract<CapabilitySpec["on"], { kind: "table" }>;

export const limitsRule = members<AnswerLimits>({
  rows: ceiling("The number of rows in an answer"),
  groups: ceiling("The number of groups"),
  rankedGroups: ceiling("The number of ranked groups"),
  cells: ceiling("The number of cells in an answer"),
  bytes: ceiling("The size of an answer in bytes"),
  timeoutMs: ceiling("A query's time in milliseconds"),
});

export const scopeRule = requirement((scope: string) => `the OAuth scope ${scope}`);

export function capabilityRule(written: WrittenColumns): Rule<CapabilitySpec> {
  return both(
    shownRule,
    via(
      withheldOutputs,
      requirements((name) => `that ${name} is withheld from the model`),
    ),
    members<CapabilitySpec>({
      name: ELSEWHERE,
      description: prose("The description"),
      returnsHint: prose("The hint on what it returns"),
      context: fixed("The context"),
      requireScope: scopeRule,
      requireRoles: requiredRolesRule,
      on: targetRule(written),
      args: argsRule,
      lookup: fixed("The lookup", ({ arg, column }) => `${arg} by ${column}`),
      read: ELSEWHERE,
      withheld: ELSEWHERE,
      keptOut: requirements((column) => `that ${column} is kept out`),
      maxRows: ceiling("The number of rows"),
      body: bodyRule,
    }),
  );
}

function withheldOutputs({ body, withheld }: CapabilitySpec): string[] {
  return body.kind === "plan" ? withheld : [];
}

function targetRule(written: WrittenColumns): Rule<CapabilitySpec["on"]> {
  const ownTable = members<OwnTable>({
    kind: ELSEWHERE,
    source: fixed("The source"),
    organization: fixed("The single organization"),
    resources: keyed({
      key: ({ name }) => name,
      added: (resource) => [
        widens(`Now reads another table. ${explainResource(resource).join(" ")}`),
      ],
      removed: ({ table }) => [narrows(`No longer reads ${say.tableInWords(table)}.`)],
      changed: (resource) => resourceRule(written(resource)),
    }),
  });
  return (before, after) => {
    const isSameTable =
      before.kind === "table" &&
      after.kind === "table" &&
      before.resources[0]?.name === after.resources[0]?.name;
    return isSameTable
      ? ownTable(before, after)
      : fixed("The target", targetInWords)(before, after);
  };
}

function targetInWords(on: CapabilitySpec["on"]): string {
  if (on.kind === "resource") return `the resource ${on.boundary}.${on.resource}`;
  const tables = on.resources.map(
    ({ table, tenant }) =>
      `${say.tableInWords(table)} (tied to the tenant ${say.scopeInWords(tenant)})`,
  );
  return `${tables.join(", ")} in the source ${on.source}`;
}

const argsRule: Rule<Arg[]> = keyedGrants(
  ({ name }) => name,
  (arg) => `the argument ${say.argInWords(arg)}`,
  ({ name }) =>
    (before, after) => {
      if (before.type === "rows" && after.type === "rows") return rowsRule(name)(before, after);
      if (before.type !== "rows" && after.type !== "rows") return scalarRule(name)(before, after);
      return fixed("An argument", say.argInWords)(before, after);
    },
);

function optionalRule(name: string): Rule<boolean> {
  return via((required) => !required, permission(`leaving out ${name}`));
}

function scalarRule(name: string): Rule<ScalarArg> {
  return members<ScalarArg>({
    name: ELSEWHERE,
    type: fixed(`The type of ${name}`),
    required: optionalRule(name),
    values: onlyValues(`the argument ${name}`, say.literalInWords),
    min: floor(`The least ${name}`),
    max: ceiling(`The greatest ${name}`),
    maxLength: via((length) => length ?? DEFAULT_MAX_LENGTH, ceiling(`The length of ${name}`)),
    description: prose(`The description of ${name}`),
  });
}

function rowsRule(name: string): Rule<RowsArg> {
  return members<RowsArg>({
    name: ELSEWHERE,
    type: ELSEWHERE,
    required: optionalRule(name),
    maxRows: ceiling(`The number of ${name}`),
    fields: argsRule,
    description: prose(`The description of ${name}`),
  });
}

const bodyRule: Rule<CapabilitySpec["body"]> = (before, after) => {
  if (before.kind === "proposal" && after.kind === "proposal") return proposalRule(before, after);
  if (before.kind === "plan" && after.kind === "plan") return planRule(before, after);
  if (before.kind === "lookup" && after.kind === "lookup") {
    return requirement((column: string) => `dependents to compare ${column}`)(
      before.guard,
      after.guard,
    );
  }
  return [widens(`It is now a ${after.kind}, and was a ${before.kind}.`)];
};

const spendingRule = members<NonNullable<PlanBody["budget"]>>({
  queries: ceiling("Its number of queries a day"),
  cells: ceiling("Its number of cells a day"),
  differencing: ceiling("Its number of protected questions a day"),
  ratePerMinute: ceiling("Its number of calls a minute"),
});

const planRule = members<PlanBody>({
  kind: ELSEWHERE,
  plan: fixed("The plan"),
  outputs: fixed("The list of shown outputs", (names) => names.join(", ")),
  minGroupSize: via((size) => size ?? 1, floor("The smallest group")),
  // Without limits of its own it has its boundary's, which may be higher or lower.
  limits: (before, after) =>
    before && after ? limitsRule(before, after) : fixed("Its own set of limits")(before, after),
  budget: (before, after) =>
    before && after
      ? spendingRule(before, after)
      : requirement(() => "its own budget")(before, after),
  provenance: prose("The provenance"),
});
