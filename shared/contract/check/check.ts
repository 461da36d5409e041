import { quote } from "../../base/words.ts";
import type { Diagnostic } from "../diagnostic.ts";
import { UNNAMED } from "../lower/lowering.ts";
import { type BoundarySpec, type Contract, toolName, type Workflow } from "../schema.ts";
import type { SourceMap } from "../source-map.ts";
import { checkCapability } from "./capability.ts";
import { type At, Checker, checkLimits } from "./checker.ts";
import { checkContexts, type Target } from "./context.ts";
import { checkFields } from "./fields.ts";
import { checkGrants } from "./grants.ts";
import { checkMembers } from "./members.ts";
import { checkProtection } from "./protection.ts";
import { checkScopes } from "./scope.ts";
import { checkTiers } from "./tiers.ts";

const SOURCE_NAME = /^[A-Za-z0-9_][\w.:-]{0,62}$/;

/** Every rule that needs no database. Activation checks the rest against the catalog. */
export function check(contract: Contract, sourceMap: SourceMap, target: Target): Diagnostic[] {
  const checker = new Checker(contract, sourceMap);
  checkContexts(checker, target);
  checkSources(checker);
  checkToolNames(checker);
  checker.named(contract.boundaries, "boundary");
  for (const boundary of contract.boundaries) checkBoundary(checker, boundary);
  for (const graph of checker.graphs) {
    checkScopes(checker, graph);
    for (const resource of graph.boundary.resources) {
      checkFields(checker, { graph, resource });
      checkProtection(checker, { graph, resource });
    }
  }
  checkGrants(checker);
  checkMembers(checker);
  checkPerTenant(checker);
  checkTiers(checker);
  for (const capability of contract.capabilities) checkCapability(checker, capability);
  for (const workflow of contract.workflows) checkWorkflow(checker, workflow);
  return checker.diagnostics;
}

function checkBoundary(checker: Checker, boundary: BoundarySpec): void {
  checker.find(checker.contexts, "context", boundary.context, [boundary, "context"]);
  checker.timeZone(boundary.timeZone, [boundary, "timeZone"]);
  checker.oauthScope(boundary.requireScope, [boundary, "requireScope"]);
  checker.unique(boundary.terms, "term", ({ term }) => term.toLowerCase());
  checker.named(boundary.resources, "resource");
  checkLimits(checker, boundary.limits);
  if (boundary.allowSql && !boundary.explorable) {
    const message = "ALLOW SQL offers nothing on a boundary that is NOT EXPLORABLE.";
    checker.report("NO_EFFECT", [boundary, "allowSql"], message, "Remove one of the two.");
  }
}

/** A source's credential is found by a variable that knows no case and no punctuation. */
function checkSources(checker: Checker): void {
  const { boundaries, capabilities } = checker.contract;
  const owners = [...boundaries, ...capabilities.flatMap(({ on }) => ("source" in on ? [on] : []))];
  const byVariable = new Map<string, string>();
  for (const owner of owners.filter(({ source }) => source !== UNNAMED)) {
    const { source } = owner;
    const at: At = [owner, "source"];
    const variable = source.toUpperCase().replace(/[^A-Z0-9]/g, "_");
    const earlier = byVariable.get(variable) ?? source;
    byVariable.set(variable, earlier);
    if (!SOURCE_NAME.test(source)) {
      const remedy = "Use ASCII letters, digits, underscores, dots, hyphens and colons.";
      checker.report("INVALID_NAME", at, `${quote(source)} cannot name a source.`, remedy);
    } else if (earlier !== source) {
      const message = `The sources ${earlier} and ${source} would share AMBIT_SOURCE_${variable}.`;
      checker.report("DUPLICATE_NAME", at, message, "Spell them alike, or rename one.");
    }
  }
}

/** Activation checks again, since only the lock knows the schema of a table that names none. */
function checkPerTenant(checker: Checker): void {
  const { boundaries } = checker.contract;
  for (const boundary of boundaries) {
    const { source, perTenant, organization, resources } = boundary;
    if (!perTenant) continue;
    const clause = `${perTenant.toUpperCase()} PER TENANT`;
    const first = boundaries.find((other) => other.source === source && other.perTenant);
    if (first && first.perTenant !== perTenant) {
      const message = `${first.name} gives each tenant a ${first.perTenant} of the source ${source}.`;
      const remedy = "Say the same here, or name another SOURCE.";
      checker.report("PER_TENANT", [boundary, "perTenant"], message, remedy);
    }
    if (organization !== undefined) {
      const message = `SINGLE ORGANIZATION cannot stand beside ${clause}.`;
      checker.report("PER_TENANT", [boundary, "organization"], message, "Keep one of them.");
    }
    if (perTenant !== "schema") continue;
    const template = resources.find(({ table }) => table.schema !== undefined)?.table.schema;
    for (const { table } of resources) {
      const shared = checker
        .resourcesOn(source, table)
        .find(
          (other) =>
            !other.graph.boundary.perTenant && other.resource.table.schema === table.schema,
        );
      if (table.schema !== undefined && table.schema !== template) {
        const message = `Under ${clause}, every table is in the one template schema, here ${template}.`;
        const remedy = "Put a table that tenants share in another boundary.";
        checker.report("PER_TENANT", [table], message, remedy);
      } else if (shared) {
        const message = `Each tenant has its own ${table.name} in ${boundary.name}, and this would read the template's.`;
        const remedy = `Use a resource of ${boundary.name}, or name the shared table's schema.`;
        checker.report("PER_TENANT", [shared.resource], message, remedy);
      }
    }
  }
}

function checkWorkflow(checker: Checker, workflow: Workflow): void {
  const { name, context, capabilities } = workflow;
  checker.find(checker.contexts, "context", context, [workflow, "context"]);
  checker.unique(capabilities, "capability");
  for (const [index, capability] of capabilities.entries()) {
    checker.find(checker.capabilities, "capability", capability, [capabilities, index]);
  }
  if (capabilities.length === 0) {
    const message = `The workflow ${name} has no tools.`;
    checker.report("MISSING_CLAUSE", [workflow], message, "Add: ALLOW CAPABILITY area.name");
  }
}

const DOTTED_NAME = /^[A-Za-z_]\w*\.[A-Za-z_]\w*$/;
const PUBLISHED_NAME = /^[a-z][a-z0-9_]{0,47}$/;
const BUILT_IN_TOOLS = ["describe_data", "explore_data", "query_sql", "proposal_status"];

function checkToolNames(checker: Checker): void {
  const { capabilities, workflows } = checker.contract;
  for (const named of [...capabilities, ...workflows]) {
    const fault = formFault(named.name);
    if (fault) checker.report("INVALID_NAME", [named], ...fault);
  }
  checker.unique(capabilities, "capability", ({ name }) => name);
  checker.unique(workflows, "workflow", ({ name }) => name.toLowerCase());

  const owners = builtInOwners();
  for (const capability of capabilities.filter(({ name }) => DOTTED_NAME.test(name))) {
    const fault = publish(capability.name, owners);
    if (fault) checker.report("TOOL_NAME", [capability], ...fault);
  }
}

type Fault = [message: string, remedy: string];

/** Why a new capability of this contract could not have this name. */
export function capabilityNameFault(name: string, { capabilities }: Contract): Fault | undefined {
  if (capabilities.some((capability) => capability.name === name)) {
    return [`The contract already has a capability ${name}.`, "Choose another name."];
  }
  const owners = builtInOwners();
  for (const capability of capabilities) publish(capability.name, owners);
  return formFault(name) ?? publish(name, owners);
}

function formFault(name: string): Fault | undefined {
  if (DOTTED_NAME.test(name)) return undefined;
  const remedy = "Use two parts of ASCII letters, digits and underscores, with a dot between.";
  return [`${quote(name)} is not of the form area.name.`, remedy];
}

/** A built-in tool also answers to "app." and its name. */
function builtInOwners(): Map<string, string> {
  const taken = BUILT_IN_TOOLS.flatMap((name) => [name, `app_${name}`]);
  return new Map(taken.map((name) => [name, "a built-in tool"]));
}

/** Takes the name under which hosts will see this capability, unless another owns it. */
function publish(name: string, owners: Map<string, string>): Fault | undefined {
  const published = toolName(name);
  const owner = owners.get(published) ?? name;
  owners.set(published, owner);
  const fault = `${name} would be published as ${published}`;
  if (!PUBLISHED_NAME.test(published)) {
    const remedy = "Choose a name of at most 48 characters that begins with a letter.";
    return [`${fault}, which hosts reject.`, remedy];
  }
  return owner === name ? undefined : [`${fault}, as ${owner} is.`, "Rename it."];
}
