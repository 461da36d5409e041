import { holdersScope } from "../../../shared/auth/scope.ts";
import { attempt } from "../../../shared/base/errors.ts";
import { log } from "../../../shared/base/log.ts";
import type { Value } from "../../../shared/base/value.ts";
import { omit, pick, valueIn } from "../../../shared/change/change-set.ts";
import { sharesScope, writtenLinks } from "../../../shared/change/links.ts";
import type { RowTitles } from "../../../shared/change/outline.ts";
import { keyColumnOf, keysGiven, referencesOf } from "../../../shared/change/references.ts";
import { reviewerSight, shownChange, shownValues } from "../../../shared/change/shown.ts";
import type { ReferenceTitle } from "../../../shared/change/shown-arguments.ts";
import type { ScopedChange } from "../../../shared/change/statements/rows.ts";
import type { Terms } from "../../../shared/change/terms.ts";
import { unfiltered, type Write } from "../../../shared/change/write.ts";
import { namesIn } from "../../../shared/contract/implied.ts";
import { exposing, type Resource } from "../../../shared/contract/model.ts";
import { resolvePlan } from "../../../shared/query/resolve.ts";
import { runQuery } from "../../../shared/source/run.ts";
import { refuseDriftedRead } from "../../../shared/tools/drifted.ts";
import type { Values } from "../../../shared/tools/proposal.ts";
import type { Services } from "../base/services.ts";
import { findTenantName } from "../people/members.ts";
import { readingIn, type TenantAuthority } from "../tenants/places.ts";

const LIMITS = { rows: 1000, cells: 10_000, bytes: 1_000_000, timeoutMs: 2000 };
const MAX_TITLE_LENGTH = 200;

/** Rows of `target`, named by these columns of the changed rows. */
interface Lookup {
  target: Resource;
  columns: string[];
  targetColumns: string[];
}

type Finder = (row: Values) => string | undefined;

/**
 * What people call a new proposal's tenant, its rows, and the rows that those point to: one read
 * for each, in the proposal's own scope. All its reviewers get the same titles, so one is kept only
 * if the grants give it to each role that may review. One that cannot be read is left out too.
 */
export async function readTitles(
  services: Services,
  authority: TenantAuthority,
  scoped: ScopedChange,
  terms: Terms,
): Promise<{ titles: RowTitles[]; tenantName?: string }> {
  const { write, scope, change } = scoped;
  const { primaryKey, tenant, title } = write.resource.spec;
  // A title would give away the kept-out key that it was found by.
  const sides = change.rows.map((row) => {
    const shown = shownChange(terms, reviewerSight, row);
    const rest = { ...shownValues(terms, reviewerSight, row.fields), ...shown.key };
    const side = (name: "before" | "after"): Values =>
      row[name]
        ? pick({ ...row.fields, ...row.key, ...row[name] }, [
            ...Object.keys(omit(rest, Object.keys(row[name]))),
            ...Object.keys(shown[name] ?? {}),
          ])
        : {};
    return { key: row.key, before: side("before"), after: side("after"), given: shown.after };
  });
  const everySide = sides.flatMap(({ before, after }) => [before, after]);
  const links = lookupsOf(write, everySide.flatMap(Object.keys));

  const reviewers = [...new Set([...terms.roles, terms.applyRole ?? []].flat())];
  const find = (lookup: Lookup, rows: Values[]): Promise<Finder> =>
    readFinder(services, authority, scoped, lookup, rows, reviewers);
  // The row of a soft delete that is being undone is outside its `ALWAYS WHERE`.
  const own = {
    target: unfiltered(write.resource),
    columns: primaryKey,
    targetColumns: primaryKey,
  };
  const isInsert = change.operation === "insert";
  const [tenantName, findOwn, finders, referenced] = await Promise.all([
    findTenantName(services, authority, scope),
    find(own, isInsert ? [] : sides.map(({ key }) => key)),
    Promise.all(links.map((link) => find(link, everySide))),
    referenceTitles(scoped, find),
  ]);

  const linkedBy = (side: Values): Record<string, string> => {
    const found = links.map(({ columns }, index) => [columns.at(-1), finders[index]?.(side)]);
    const hasTenant = tenant.mode === "key" && Object.hasOwn(side, tenant.column);
    if (hasTenant) found.push([tenant.column, tenantName]);
    return Object.fromEntries(found.filter(([, name]) => name !== undefined));
  };
  const isTitleShown = title !== undefined && !showsKeptOut(write, write.resource, title);
  const titles = sides.map(({ key, before, after, given }) => ({
    title: isInsert && isTitleShown ? titleText(valueIn(given, title)) : findOwn(key),
    before: linkedBy(before),
    after: linkedBy(after),
  }));
  if (referenced.length === 0) return { titles, tenantName };
  return { titles: [{ before: {}, after: {}, ...titles[0], referenced }], tenantName };
}

async function referenceTitles(
  { write, change }: ScopedChange,
  find: (lookup: Lookup, rows: Values[]) => Promise<Finder>,
): Promise<ReferenceTitle[]> {
  const reads = referencesOf(write).map(async (reference) => {
    const { name, target } = reference;
    const values = keysGiven(change, reference);
    const lookup = { target, columns: ["value"], targetColumns: [keyColumnOf(reference)] };
    const titleOf = await find(
      lookup,
      values.map((value) => ({ value })),
    );
    return values.flatMap((value) => {
      const title = titleOf({ value });
      return title === undefined ? [] : { name, value, title };
    });
  });
  return (await Promise.all(reads)).flat();
}

/** The scope supplies the tenant's part of a key, which a change seldom holds. */
function lookupsOf(write: Write, shown: string[]): Lookup[] {
  return writtenLinks(write, shown).flatMap(({ target, columns, targetColumns }) => {
    if (!target || !sharesScope(write.resource, target)) return [];
    const { tenant } = target.spec;
    const isKept = (_name: string, index: number): boolean =>
      tenant.mode !== "key" || targetColumns[index] !== tenant.column;
    const kept = { columns: columns.filter(isKept), targetColumns: targetColumns.filter(isKept) };
    return kept.columns.length > 0 ? [{ target, ...kept }] : [];
  });
}

async function readFinder(
  services: Services,
  authority: TenantAuthority,
  { write, scope }: ScopedChange,
  { target, columns, targetColumns }: Lookup,
  rows: Values[],
  reviewers: string[],
): Promise<Finder> {
  const { title } = target.spec;
  const keyOf = (row: Values): Value[] => columns.map((name) => valueIn(row, name) ?? null);
  const keys = rows.map(keyOf).filter((key) => !key.includes(null));
  if (title === undefined || keys.length === 0 || showsKeptOut(write, target, title))
    return () => undefined;

  const select = [...new Set([...targetColumns, title])];
  const where = targetColumns.map((field, index) => ({
    field,
    op: "in" as const,
    value: [...new Set(keys.map((key) => String(key[index])))],
  }));
  const { boundary } = target;
  const { requireRoles } = boundary.spec;
  if (requireRoles && !reviewers.every((role) => requireRoles.includes(role)))
    return () => undefined;
  // Without grants, every role sees the same.
  const roles = boundary.grantInputs ? reviewers : reviewers.slice(0, 1);
  const read = await attempt(async () => {
    const query = resolvePlan(
      { from: target.name, select, where },
      exposing(target, targetColumns),
      { now: services.now(), limits: { ...boundary.spec.limits, ...LIMITS } },
    );
    refuseDriftedRead(authority.drift, query.uses, boundary);
    const source = readingIn(services, authority, boundary).readSource(boundary.spec.source);
    return Promise.all(
      roles.map(
        async (role) => (await runQuery(query, holdersScope(scope, boundary, role), source)).rows,
      ),
    );
  });
  if (!read.ok) log("warn", "titles_unread", { code: read.code });

  const idOf = (key: Value[]): string =>
    JSON.stringify(key.map((part) => part === null || `${part}`));
  const titleOf = (row: Value[]): [string, string | undefined] => [
    idOf(row.slice(0, columns.length)),
    titleText(row[select.indexOf(title)]),
  ];
  const byRole = (read.ok ? read.value : []).map((rows) => new Map(rows.map(titleOf)));
  return (row) => {
    const id = idOf(keyOf(row));
    return byRole.every((found) => found.has(id)) ? byRole[0]?.get(id) : undefined;
  };
}

/** A capability can keep out a column that its resource shows, and a `DERIVE` can be made of one. */
function showsKeptOut(write: Write, resource: Resource, path: string): boolean {
  const { spec, table, links } = resource;
  const isSameTable = (other: Resource): boolean =>
    other.table.schema === table.schema && other.table.name === table.name;
  const keepers = [...write.model.boundaries.values()]
    .flatMap(({ resources }) => [...resources.values()].filter(isSameTable))
    .map((other) => other.spec);
  const specs = [spec, ...keepers, ...(isSameTable(write.resource) ? [write.spec] : [])];
  if (specs.some(({ keptOut }) => keptOut.includes(path))) return true;

  const derived = spec.derived.find(({ name }) => name === path);
  if (derived)
    return namesIn(derived.expression).some((name) => showsKeptOut(write, resource, name));
  const [step = "", ...rest] = path.split(".");
  const link = rest.length > 0 ? links.get(step) : undefined;
  return link !== undefined && showsKeptOut(write, link.to, rest.join("."));
}

function titleText(value: Value | undefined): string | undefined {
  const letters = [...String(value ?? "").trim()];
  const isLong = letters.length > MAX_TITLE_LENGTH;
  return letters.slice(0, MAX_TITLE_LENGTH).join("") + (isLong ? "…" : "") || undefined;
}
