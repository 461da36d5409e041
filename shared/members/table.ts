import { rolesIn } from "../auth/caller.ts";
import { memberScope, type Variables } from "../auth/scope.ts";
import { present } from "../base/assert.ts";
import { attempt, attemptSync, refuse } from "../base/errors.ts";
import { log } from "../base/log.ts";
import type { Value } from "../base/value.ts";
import type { Drift } from "../contract/lock.ts";
import { columnOf, exposing, type Model, type Resource, resourceNamed } from "../contract/model.ts";
import type { AnswerLimits, Members } from "../contract/schema.ts";
import type { Source } from "../database/source.ts";
import { scopeValue } from "../query/passes/ownership.ts";
import { resolvePlan } from "../query/resolve.ts";
import { runQuery } from "../source/run.ts";
import { refuseDriftedRead } from "../tools/drifted.ts";

/*
 * Reads the application's own table of members. Each read is an ordinary plan, on a copy of the
 * resource that `PRINCIPAL KEY` scopes, so the engine matches tenant and principal exactly and
 * applies `ALWAYS WHERE`.
 */

/** The boundary's own limits are for agents, and could cut a person's roles short. */
const LIMITS: AnswerLimits = {
  rows: 1000,
  groups: 1000,
  rankedGroups: 1000,
  cells: 4000,
  bytes: 1_000_000,
  timeoutMs: 5000,
};

const MAX_SEARCHED_ROWS = 20_000;

export interface MembersTable {
  spec: Members;
  /** Scoped by `PRINCIPAL KEY`. */
  resource: Resource;
}

/** One principal in one tenant. */
export interface Seat {
  tenant: string;
  principal: string;
}

/** What the table says of a seat. Without a role, it is no member. */
export interface Member extends Seat {
  roles: string[];
  email?: string;
  name?: string;
  tenantName?: string;
}

/** Where the table is read. */
export interface Connection {
  open(): Source;
  drift: Drift[];
  variables: Variables;
}

export function membersTable(model: Model): MembersTable | undefined {
  const spec = model.contract.members;
  if (!spec?.resource) return undefined;
  const named = resourceNamed(model, spec.resource);
  const principal = { mode: "key", column: present(spec.principalKey, "PRINCIPAL KEY") } as const;
  const resource = { ...named, spec: { ...named.spec, principal, protection: undefined } };
  return { spec, resource: exposing(resource, named.spec.primaryKey) };
}

/** Whether each tenant has the table to itself, so that one user id may name several people. */
export function hasUsersPerTenant({ resource }: MembersTable): boolean {
  const { perTenant } = resource.boundary.spec;
  return perTenant === "schema" || perTenant === "database";
}

/** An agent's call needs no names, and so does not depend on their tables. */
export async function readMember(
  { spec, resource }: MembersTable,
  seat: Seat,
  connection: Connection,
  { withNames }: { withNames: boolean },
): Promise<Member> {
  const { organization = seat.tenant } = resource.boundary.spec;
  if (organization !== seat.tenant || !canHold(resource, seat.principal)) {
    return { ...seat, roles: [] };
  }
  const names = withNames ? [spec.email, spec.name, spec.tenantName] : [];
  const paths = [spec.roleKey, ...names].filter((path) => path !== undefined);
  const rows = await readPaths(resource, paths, seat, connection);

  const valuesOf = (path: string | undefined): string[] =>
    path === undefined ? [] : rows.flatMap((row) => textsIn(row[paths.indexOf(path)]));
  const [email, name, tenantName] = names.map((path) => valuesOf(path)[0]);
  const roles = rolesIn(valuesOf(spec.roleKey)).filter((role) => spec.roles.includes(role));
  return { ...seat, roles, email, name, tenantName };
}

/** `TENANT NAME`, from any member's row in the seat's tenant: the seat itself may have none. */
export async function readTenantName(
  { spec, resource }: MembersTable,
  seat: Seat,
  connection: Connection,
): Promise<string | undefined> {
  const { organization = seat.tenant } = resource.boundary.spec;
  if (!spec.tenantName || organization !== seat.tenant) return undefined;
  const everyone = { ...resource, spec: { ...resource.spec, principal: undefined } };
  const rows = await readPaths(everyone, [spec.tenantName], seat, connection, { firstOnly: true });
  return textsIn(rows[0])[0];
}

/**
 * The tenants in which the table has a row of this principal. It is the one read that spans
 * tenants, so it only says where to look: `readMember` then reads each within its own scope.
 */
export async function searchTenants(
  { resource }: MembersTable,
  principal: string,
  connection: Connection,
): Promise<string[]> {
  const { organization } = resource.boundary.spec;
  if (organization !== undefined) return [organization];
  const search = acrossTenants(resource);
  if (!search || !canHold(resource, principal)) return [];
  const rows = await readPaths(search.resource, [search.path], { principal }, connection);
  const ids = rows.flatMap(([id]) => textsIn(id));
  return [...new Set(search.isBytes ? ids.map(uuidOfBytes) : ids)];
}

/** The principals that seem to hold one of these roles in a tenant. Like `searchTenants`, it only says where to look. */
export async function searchHolders(
  { spec, resource }: MembersTable,
  tenant: string,
  roles: string[],
  connection: Connection,
): Promise<string[]> {
  const { organization = tenant } = resource.boundary.spec;
  if (organization !== tenant) return [];
  const key = present(spec.principalKey, "PRINCIPAL KEY");
  const paths = [key, present(spec.roleKey, "ROLE KEY")];
  const everyone = { ...resource, spec: { ...resource.spec, principal: undefined } };
  const rows = await readPaths(everyone, paths, { tenant, principal: "" }, connection, {
    pageUpTo: MAX_SEARCHED_ROWS,
  });
  const ids = rows
    .filter(([, held]) => textsIn(held).some((role) => roles.includes(role)))
    .flatMap(([id]) => textsIn(id));
  return [...new Set(columnOf(resource, key).type === "binary" ? ids.map(uuidOfBytes) : ids)];
}

/** The resource without its tenant scope, and the path to its tenant's key, if it has one. */
function acrossTenants(
  scoped: Resource,
): { resource: Resource; path: string; isBytes: boolean } | undefined {
  const { tenant } = scoped.spec;
  const resource: Resource = {
    ...scoped,
    spec: { ...scoped.spec, tenant: { mode: "organization" } },
  };
  if (tenant.mode === "key") {
    return {
      resource,
      path: tenant.column,
      isBytes: columnOf(scoped, tenant.column).type === "binary",
    };
  }
  const link = tenant.mode === "through" ? scoped.links.get(tenant.relationship) : undefined;
  const owner = link && acrossTenants(link.to);
  if (!link || !owner) return undefined;
  const links = new Map(scoped.links).set(link.spec.name, { ...link, to: owner.resource });
  return { ...owner, resource: { ...resource, links }, path: `${link.spec.name}.${owner.path}` };
}

/** A person who is known by an email address is in no table whose ids are numbers. */
function canHold(resource: Resource, principal: string): boolean {
  const rule = resource.spec.principal;
  return (
    rule?.mode === "key" &&
    attemptSync(() => scopeValue(columnOf(resource, rule.column), principal)).ok
  );
}

/**
 * The paths are read as derived fields, which may use columns that no agent can. More than a page
 * is refused, unless `pageUpTo` says after how many rows to stop.
 */
async function readPaths(
  table: Resource,
  paths: string[],
  seat: Partial<Seat> & Pick<Seat, "principal">,
  { open, drift, variables }: Connection,
  { firstOnly = false, pageUpTo = 0 } = {},
): Promise<Value[][]> {
  const outputs = paths.map((column, index) => ({ name: `#${index}`, expression: { column } }));
  const derived = [...table.spec.derived, ...outputs];
  const resource = { ...table, spec: { ...table.spec, derived } };
  const select = outputs.map(({ name }) => name);
  const where = select.map((field) => ({ field, op: "not_null" as const }));
  const plan = { from: resource.name, select, ...(firstOnly && { where, limit: 1 }) };
  const source = open();
  const read = await attempt(async () => {
    const rows: Value[][] = [];
    for (;;) {
      const options = { now: new Date(), limits: LIMITS, offset: rows.length };
      const query = resolvePlan(plan, resource, options);
      refuseDriftedRead(drift, query.uses, resource.boundary);
      const page = await runQuery(query, memberScope(seat, resource.boundary, variables), source);
      rows.push(...page.rows);
      if (pageUpTo === 0) return { rows, more: page.more };
      if (!page.more || rows.length >= pageUpTo) return { rows, more: false };
    }
  });
  if (read.ok && (firstOnly || !read.value.more)) return read.value.rows;

  // The engine's own words could name a resource that this caller must not learn of.
  const code = read.ok ? "TOO_LARGE" : read.code;
  if (code === "NOT_ALLOWED" && !read.ok) refuse(code, read.message, read.next);
  log("warn", "members_unread", { code });
  return refuse(
    code,
    "Your roles could not be read from the application's table.",
    adviceFor(code),
    {
      source_queried: read.ok || read.source_queried,
    },
  );
}

function adviceFor(code: string): string {
  if (code === "TOO_LARGE") return `Ask the operator why it has over ${LIMITS.rows} rows for you.`;
  if (code !== "DRIFT") return "Try again shortly.";
  return "It has changed: ask the operator to run `ambit contract rescan` and activate the result.";
}

/** A cell as text. An array, such as a `text[]` of roles, gives each element. */
function textsIn(value: unknown): string[] {
  const isText = (one: unknown): boolean => typeof one === "number" || typeof one === "string";
  return [value].flat().filter(isText).map(String).filter(Boolean);
}

/** MySQL applications keep a UUID in `BINARY(16)`, which an answer spells in base64. */
function uuidOfBytes(base64: string): string {
  const hex = Buffer.from(base64, "base64").toString("hex");
  return hex.length === 32 ? hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-") : base64;
}
