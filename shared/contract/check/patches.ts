import { quote } from "../../base/words.ts";
import { scopeKeys } from "../implied.ts";
import type { Arg, Patch, ProposalPart, ScalarArg } from "../schema.ts";
import { checkRange, findScalar, isInRange } from "./args.ts";
import { type At, byName, type Checker } from "./checker.ts";
import type { Proposal } from "./proposal.ts";
import { scopeColumns } from "./scope.ts";

type Written = Patch | ProposalPart<"dedupKey">;

/** Which columns a proposal writes, and where their values come from. */
export function checkPatches(checker: Checker, proposal: Proposal): void {
  const { body } = proposal;
  if (body.operation !== "delete" && body.patches.length === 0) {
    const message = `This ${body.operation} writes no column.`;
    checker.report("MISSING_CLAUSE", [body, "patches"], message, "Add: PATCH column = ARG name");
  }
  if (body.operation === "delete" && body.patches.length === 0 && body.writable.length > 0) {
    checker.report(
      "MISPLACED_CLAUSE",
      [body, "writable"],
      "DELETE writes no column.",
      "Remove it.",
    );
  }
  checker.unique(body.writable, "column");
  checker.unique(body.patches, "patched column", ({ column }) => column);
  checkColumns(checker, proposal);
  checkValues(checker, proposal);
  checkRules(checker, proposal);
  if (body.operation !== "delete") checkAdjustable(checker, proposal);
  if (body.operation === "insert") checkDedupKey(checker, proposal);
}

/** Finds the argument or item field that gives a written value. */
export function sourceOf(
  { capability, body }: Proposal,
  { value }: Written,
): ScalarArg | undefined {
  const batch = capability.args.find(({ name }) => name === body.batchArg);
  const fields = batch?.type === "rows" ? batch.fields : [];
  if (value.from === "item") return fields.find(({ name }) => name === value.field);
  const arg = "arg" in value ? capability.args.find(({ name }) => name === value.arg) : undefined;
  return arg?.type === "rows" ? undefined : arg;
}

function checkColumns(checker: Checker, proposal: Proposal): void {
  const { body } = proposal;
  const writable = new Set(body.writable);
  const fixed = fixedColumns(checker, proposal);
  for (const patch of body.patches) {
    const { column } = patch;
    const role = fixed.get(column);
    if (role) {
      const isNewKey = body.operation === "insert" && role === "a key";
      const remedy = isNewKey ? "Set it in DEDUP KEY, or let the database." : "Remove this patch.";
      const message = `${column} is ${role}, so it cannot be patched.`;
      checker.report("NOT_WRITABLE", [patch], message, remedy);
    } else if (!writable.has(column)) {
      const message = `${column} is patched, but is not in ALLOW WRITE.`;
      checker.report("NOT_WRITABLE", [patch], message, "Add it there, or remove this patch.");
    }
  }
}

/** The columns that no patch may write, with the reason. */
function fixedColumns(checker: Checker, proposal: Proposal): Map<string, string> {
  const { body, resource } = proposal;
  // A new row that is scoped through a link has to be given that link, which is then checked.
  const scopes = body.operation === "insert" ? scopeKeys(resource) : scopeColumns(proposal);
  const roles: [string, string[]][] = [
    ["a link to rows that are scoped by reference", unscopedLinks(checker, proposal)],
    ["the guard", body.guard?.kind === "column" ? [body.guard.column] : []],
    ["a key", resource.primaryKey],
    ["part of the scope", scopes],
  ];
  return new Map(roles.flatMap(([role, columns]) => columns.map((column) => [column, role])));
}

/** Writing such a link would bring any tenant's row into reach, through whichever resource has it. */
function unscopedLinks(checker: Checker, { graph, resource }: Proposal): string[] {
  const columns: string[] = [];
  for (const other of checker.resourcesOn(graph.boundary.source, resource.table)) {
    for (const link of other.resource.relationships) {
      const target = other.graph.resources.get(link.resource);
      if (target?.tenant.mode === "by_reference") columns.push(...link.columns);
    }
  }
  return columns;
}

function checkValues(checker: Checker, proposal: Proposal): void {
  const { capability, body } = proposal;
  const args = byName(capability.args);
  const bounded = new Set(body.bounds.map(({ column }) => column));
  for (const patch of body.patches) {
    const { column, value } = patch;
    const arg = findSource(checker, proposal, args, patch);
    if (value.from === "increment" && body.operation === "insert") {
      const message = "A new row has no earlier value to change.";
      checker.report("MISPLACED_CLAUSE", [patch], message, `Write: PATCH ${column} = ARG name`);
    } else if (value.from === "increment" && arg && arg.type !== "number") {
      const message = `${arg.name} is added or subtracted, but is not a NUMBER.`;
      checker.report("ARGUMENT_TYPE", [patch], message, "Declare it as a NUMBER.");
    }
    const hasLimit = (arg?.min ?? arg?.max ?? arg?.values) !== undefined;
    if (arg?.type === "number" && !hasLimit && !bounded.has(column)) {
      const message = `The model can put any number in ${column}.`;
      const remedy = `Give ${arg.name} a MIN and a MAX, or add: BOUND ${column} min..max`;
      checker.report("UNBOUNDED_NUMBER", [patch], message, remedy);
    }
  }
}

function findSource(
  checker: Checker,
  { body }: Proposal,
  args: Map<string, Arg>,
  written: Written,
): ScalarArg | undefined {
  const { value } = written;
  if ("arg" in value) return findScalar(checker, args, value.arg, [written]);
  if (value.from !== "item") return undefined;
  const batch = args.get(body.batchArg ?? "");
  const fields = byName(batch?.type === "rows" ? batch.fields : []);
  return checker.find(fields, "ITEM FIELD", value.field, [written]);
}

/** A rule on a column that is never written is a slip, and the intended column goes unchecked. */
function checkRules(checker: Checker, proposal: Proposal): void {
  const { bounds, transitions, references, patches, dedupKey, writable } = proposal.body;
  const written = new Map([...dedupKey, ...patches].map(({ column, value }) => [column, value]));
  const known = new Set([...written.keys(), ...writable]);
  for (const rules of [bounds, transitions, references] as { column: string }[][]) {
    checker.unique(rules, "rule for the column", ({ column }) => column);
    for (const rule of rules.filter(({ column }) => !known.has(column))) {
      const remedy = checker.suggest(known, rule.column, "Remove it.");
      checker.report("UNKNOWN_NAME", [rule], `Nothing writes ${quote(rule.column)}.`, remedy);
    }
  }
  for (const bound of bounds) {
    checkRange(checker, bound, [bound]);
    const patch = written.get(bound.column);
    if (patch?.from !== "literal" || patch.value === null || isInRange(patch.value, bound)) {
      continue;
    }
    const message = `${bound.column} is always set to ${patch.value}, which is outside this bound.`;
    checker.report("INVALID_VALUE", [bound], message, "Change the bound or the patch.");
  }
  for (const { allow } of transitions) checker.unique(allow, "state", ({ from }) => String(from));
  for (const reference of references) checkReference(checker, proposal, reference);
}

function checkReference(
  checker: Checker,
  { graph }: Proposal,
  reference: ProposalPart<"references">,
): void {
  const at: At = [reference];
  const target = reference.target && checker.findResource(reference.target, at);
  if (!target) return;
  const { name, tenant } = target.resource;
  if (tenant.mode === "by_reference") {
    const message = `${name} is SCOPED BY REFERENCE, so a link to it cannot be written.`;
    checker.report("NOT_WRITABLE", at, message, `Do not write ${reference.column}.`);
  } else if (target.graph.boundary.source !== graph.boundary.source) {
    const message = `${name} is in another source, so the commit cannot check it.`;
    checker.report("RELATIONSHIP", at, message, "Name a resource of the same source.");
  }
}

/** The commit checks identity, scope and links on the approved values, so those must be stored. */
function checkAdjustable(checker: Checker, proposal: Proposal): void {
  const { body, graph, resource } = proposal;
  const { adjustable, references, dedupKey, patches, writeback } = body;
  if (!adjustable) return;
  checker.unique(adjustable, "column");
  const links = [
    ...references.map(({ column }) => column),
    ...checker
      .resourcesOn(graph.boundary.source, resource.table)
      .flatMap((other) => other.resource.relationships.flatMap(({ columns }) => columns)),
  ];
  const fixed = new Map([
    ...links.map((column) => [column, "a link to another row"] as const),
    ...dedupKey.map(({ column }) => [column, "in the DEDUP KEY"] as const),
    ...fixedColumns(checker, proposal),
  ]);
  const patched = new Set(patches.map(({ column }) => column));
  for (const [index, column] of adjustable.entries()) {
    const at: At = [adjustable, index];
    const role = fixed.get(column);
    if (role) {
      const message = `${column} is ${role}, so the database may not adjust it.`;
      checker.report("NOT_WRITABLE", at, message, "Remove it from this list.");
    } else if (!patched.has(column)) {
      const remedy = "Name a patched column. A trigger may set any other without this clause.";
      checker.report("UNKNOWN_NAME", at, `Nothing patches ${quote(column)}.`, remedy);
    }
  }
  if (writeback.via !== "sql") {
    const message = "Only a change that Ambit writes itself is compared with what was stored.";
    checker.report("NO_EFFECT", [body, "adjustable"], message, "Remove this line.");
  }
}

function checkDedupKey(checker: Checker, proposal: Proposal): void {
  const { capability, body, resource } = proposal;
  const { dedupKey } = body;
  const lacks = (what: string, part: string): void =>
    checker.report("DEDUP_KEY", [body, "dedupKey"], `The DEDUP KEY lacks ${what}.`, `Add: ${part}`);
  const tenantKey = resource.tenant.mode === "key" ? resource.tenant.column : undefined;
  const isTenant = ({ column, value }: Written): boolean =>
    column === tenantKey && value.from === "tenant";
  if (tenantKey && !dedupKey.some(isTenant)) {
    lacks("the tenant", `DEDUP KEY ${tenantKey} = TRUSTED TENANT, ...`);
  }
  if (!dedupKey.some(({ value }) => value.from === (body.set ? "item" : "proposal_id"))) {
    if (body.set) lacks("an identity for each item", "DEDUP KEY ..., column = ITEM field");
    else lacks("the proposal's identity", "DEDUP KEY ..., column = PROPOSAL ID");
  }

  checker.unique(dedupKey, "column", ({ column }) => column);
  const args = byName(capability.args);
  const fixed = new Set([...scopeKeys(resource), ...unscopedLinks(checker, proposal)]);
  const patches = new Map(body.patches.map(({ column, value }) => [column, JSON.stringify(value)]));
  for (const part of dedupKey) {
    const { column, value } = part;
    const field = findSource(checker, proposal, args, part);
    if (field && !field.required) {
      const message = `${field.name} identifies an item, but may be left out.`;
      checker.report("DEDUP_KEY", [part], message, "Make that ITEM FIELD REQUIRED.");
    }
    if (fixed.has(column) && !isTenant(part)) {
      const message = `${column} decides which rows are in scope, so it cannot be set this way.`;
      checker.report("NOT_WRITABLE", [part], message, "Remove it from the DEDUP KEY.");
    } else if (patches.has(column) && patches.get(column) !== JSON.stringify(value)) {
      const message = `${column} gets one value here and another from its PATCH.`;
      checker.report("DUPLICATE_NAME", [part], message, "Keep one of them.");
    }
  }
}
