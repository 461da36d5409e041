import type { ValueType } from "../base/value.ts";
import { isNumeric } from "../base/value.ts";
import { capitalized } from "../base/words.ts";
import { coveringGrants, covers, fieldsChanged } from "../contract/coverage.ts";
import { approvalRoles, scopeKeys } from "../contract/implied.ts";
import { columnOf } from "../contract/model.ts";
import { handlerOf, requestOf } from "../contract/placeholders.ts";
import type { Label } from "../contract/schema.ts";
import { type ChangeSet, columnsIn } from "./change-set.ts";
import { writtenLinks } from "./links.ts";
import { type ArgumentTerms, argumentTermsOf } from "./shown-arguments.ts";
import { receiptColumns, settableColumns, versionColumn, type Write } from "./write.ts";

/** How much of a column's stored value a proposal may show. */
export type Visibility = "readable" | "withheld" | "unlisted" | "kept_out";

export interface ColumnTerms {
  name: string;
  type: ValueType;
  elementType?: ValueType;
  label?: string;
  unit?: string;
  labels?: Label[];
  visibility: Visibility;
  /** Its new value follows from the old one, so it shows as much as that does. */
  derived: boolean;
  /** A sum of it means something, as a sum of keys does not. */
  amount: boolean;
}

/** What the contract said when a proposal was made, so that the ledger alone can tell its story. */
export interface Terms {
  action: string;
  description?: string;
  source: string;
  schema: string;
  table: string;
  columns: ColumnTerms[];
  /** An approver holds every one of these. */
  roles: string[];
  quorum: number;
  allowSelf: boolean;
  applyRole?: string;
  writeback: "sql" | "handler" | "none";
  executor?: string;
  /** For a `CALL` or a `REQUEST`. */
  arguments?: ArgumentTerms[];
  /** It sends a `REQUEST` in place of the envelope. */
  request?: { idempotentHours?: number };
  /** The capability's half of the consent to apply a policy approval without a person. */
  supervised: boolean;
  reversible: boolean;
  /** The columns of `DATABASE MAY ADJUST`. */
  adjustable?: string[];
}

export function termsOf(write: Write, change: ChangeSet, roles: string[] = []): Terms {
  const { body, spec, resource } = write;
  const names = new Set([...columnsIn(change), ...receiptColumns(write)]);
  const request = requestOf(body);
  return {
    action: body.action,
    description: spec.description,
    source: resource.boundary.source.name,
    schema: resource.table.schema,
    table: resource.table.name,
    columns: [...names].map((name) => underGrants(columnTerms(write, change, name), write, roles)),
    roles: rolesOf(write),
    quorum: body.approval.quorum,
    allowSelf: body.approval.allowSelf,
    applyRole: body.approval.applyRole,
    writeback: body.writeback.via,
    executor: handlerOf(body)?.executor,
    arguments: change.arguments && argumentTermsOf(write),
    request: request && { idempotentHours: request.idempotentHours },
    supervised: body.supervisedApply,
    reversible: body.reversible && !change.reversal,
    adjustable: body.adjustable,
  };
}

export function rolesOf({ body, spec, model }: Write): string[] {
  return approvalRoles(model.contract, spec.name, body.approval.role);
}

export function visibilityOf(write: Write, column: string): Visibility {
  const specs = [write.spec, write.resource.spec];
  if (specs.some(({ keptOut }) => keptOut.includes(column))) return "kept_out";
  if (specs.some(({ withheld }) => withheld.includes(column))) return "withheld";
  // The agent knows the key by which it named the row.
  const isNamed =
    !write.body.set &&
    write.spec.lookup?.column === column &&
    write.resource.spec.primaryKey.includes(column);
  if (isNamed || write.spec.read.includes(column)) return "readable";
  return isReviewed(write, column) ? "unlisted" : "kept_out";
}

/** A column's name for a message that the agent reads, unless the contract keeps it from the agent. */
export function columnInWords(write: Write, column: string): string {
  const { spec, resource } = write;
  const isKeptOut = [...spec.keptOut, ...resource.spec.keptOut].includes(column);
  const isScope = scopeKeys(resource.spec).includes(column);
  if (isScope) return isKeptOut ? "its scope key" : column;
  const isKnown = visibilityOf(write, column) !== "kept_out" || resource.fields.has(column);
  const isGranted = isCoveredByAll(write, column, resource.boundary.grantInputs?.roles ?? []);
  return isKnown && isGranted && !isKeptOut ? column : "a column that is not shown";
}

/** A reversible insert or delete carries the whole row, most of which is no part of the decision. */
function isReviewed(write: Write, column: string): boolean {
  const { body, resource } = write;
  return [
    ...resource.spec.primaryKey,
    ...settableColumns(write),
    ...body.maxTotals.map((total) => total.column),
    ...(body.operation === "insert" ? scopeKeys(resource.spec) : []),
    versionColumn(write),
  ].includes(column);
}

/** Any grant that covers the change may be the one for its row, so the agent is shown what all cover. */
function isCoveredByAll(write: Write, name: string, roles: string[]): boolean {
  const grants = coveringGrants(write.resource, roles, fieldsChanged(write)) ?? [];
  return grants.every((grant) => covers(write.resource.spec, grant, { name }));
}

function underGrants(column: ColumnTerms, write: Write, roles: string[]): ColumnTerms {
  return isCoveredByAll(write, column.name, roles) || column.visibility === "kept_out"
    ? column
    : { ...column, visibility: "unlisted" };
}

function columnTerms(write: Write, change: ChangeSet, name: string): ColumnTerms {
  const { resource, body } = write;
  const { type, elementType, textKind, maxLength = 0 } = columnOf(resource, name);
  const field = resource.spec.fields.find(({ column }) => column === name);
  const patch = body.patches.find(({ column }) => column === name);
  const identifiers = [
    ...resource.spec.primaryKey,
    versionColumn(write),
    body.advance?.column,
    ...scopeKeys(resource.spec),
    ...body.dedupKey.map(({ column }) => column),
    ...writtenLinks(write, [name]).flatMap(({ columns }) => columns),
  ];
  return {
    name,
    type,
    elementType,
    label: field?.label,
    unit: field?.unit,
    // Postgres gives a `char(n)` back with its padding.
    labels: field?.labels?.flatMap((each) =>
      textKind === "padded" ? [each, { ...each, code: each.code.padEnd(maxLength) }] : each,
    ),
    visibility: visibilityOf(write, name),
    derived: change.reversal || patch?.value.from === "increment",
    amount: isNumeric(type) && !field?.labels && !identifiers.includes(name),
  };
}

/** `billing.waive_late_fee` as "Waive late fee". */
export function actionInWords(action: string): string {
  return capitalized(action.slice(action.lastIndexOf(".") + 1).replace(/[_:-]+/g, " ") || action);
}
