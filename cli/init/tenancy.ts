import { groupBy } from "../../shared/base/group-by.ts";
import type { Column } from "../../shared/contract/lock.ts";
import { canJoin, canScope } from "../../shared/source/fit.ts";
import { referentOf, snakeCase, stemOf } from "./names.ts";
import { isPolymorphic } from "./plumbing.ts";
import { isAboutPeople, lastWord } from "./sensitive.ts";
import { columnIn, type Drafted, type DraftedLink } from "./tables.ts";

/* Whose rows are whose. Whatever the catalog leaves in doubt becomes a question for a person. */

/** The column that names a row's tenant, the one tenant of the whole database, or a schema for each. */
export type Tenancy = { column: string } | { organization: string } | TenantSchemas;

export interface TenantSchemas {
  /** The one that the contract names. It may be a tenant's too. */
  template: string;
  tenants: string[];
}

export type Scope =
  | { mode: "key"; column: string }
  | { mode: "through"; link: DraftedLink }
  | { mode: "shared" | "by_reference" | "organization" };

export interface Placement {
  /** Missing while a person has to choose among `options`. */
  scope?: Scope;
  /** The likeliest first. */
  options: Scope[];
  /** A tenant's table that it points to by a foreign key which no relationship can follow. */
  rival?: Drafted;
  /** A tenant's table that points to it, and may be what its rows belong to. */
  owner?: Drafted;
  /** What shows that its rows are tenants' own, though no link leads to a tenant. */
  ownedSign?: string;
}

export interface TenantCandidate {
  column: string;
  tables: number;
  /** Its name is one that products give to their tenants. */
  isUsual: boolean;
}

const USUAL =
  /^(tenant|org|organi[sz]ation|workspace|account|company|team|store|shop|merchant|site|project|business|realm)(_(id|uuid|key|slug))?$/;

const ROLE =
  /^(current|default|last|active|selected|primary|assign\w*|creator|updater|editor|approver|reviewer|inviter|referrer)(_|$)|(^|_)by(_|$)/;

const SETTINGS = lastWord("setting config(uration)? preference");
/** Each row is a part of some other row. */
const PARTS = lastWord("profile detail address(es)?");
const HAPPENINGS = lastWord(
  "log event histor(y|ie) activit(y|ie) notification message deliver(y|ie)",
);

/** The columns that could be the tenant key, the likeliest first. */
export function tenantCandidates(tables: Drafted[]): TenantCandidate[] {
  const found = new Map<string, TenantCandidate>();
  for (const { name } of tables.flatMap(({ columns }) => columns.filter(canScope))) {
    const spelling = snakeCase(name);
    const isUsual = USUAL.test(spelling);
    if (!isUsual && !referentOf(name)) continue;
    const candidate = found.get(spelling) ?? { column: name, tables: 0, isUsual };
    found.set(spelling, { ...candidate, tables: candidate.tables + 1 });
  }
  return [...found.values()].sort(
    (a, b) => Number(b.isUsual) - Number(a.isUsual) || b.tables - a.tables,
  );
}

/** The tenant key, if no other column comes near. A bare `company` may be only a label. */
export function evidentTenantKey([first, second]: TenantCandidate[]): string | undefined {
  const isNamed = first?.isUsual && (referentOf(first.column) || /^tenant/i.test(first.column));
  if (!isNamed) return undefined;
  return !second?.isUsual || first.tables >= 2 * second.tables ? first.column : undefined;
}

export function tenantColumnIn({ columns }: Drafted, wanted: string): Column | undefined {
  return columns.find((column) => snakeCase(column.name) === snakeCase(wanted) && canScope(column));
}

export function placeTables(tables: Drafted[], tenancy: Tenancy): Map<Drafted, Placement> {
  if (!("column" in tenancy)) {
    return new Map(tables.map((each) => [each, settled({ mode: "organization" })]));
  }
  const keyed = tenantKeys(tables, tenancy.column);
  const inbound = groupBy(
    tables.flatMap((from) => from.links.map((link) => ({ from, link }))),
    ({ link }) => link.to,
  );
  return new Map(
    tables.map((each) => {
      const column = keyed.get(each);
      const placement = column
        ? settled({ mode: "key", column })
        : placeUnkeyed(each, tenancy.column, keyed, inbound.get(each) ?? []);
      return [each, placement];
    }),
  );
}

interface Pointer {
  from: Drafted;
  link: DraftedLink;
}

function placeUnkeyed(
  each: Drafted,
  tenantKey: string,
  keyed: Map<Drafted, string>,
  inbound: Pointer[],
): Placement {
  const leadsOn = (to: Drafted): boolean => reaches(to, keyed, new Set([each]));
  const rival = each.unlinked.find(leadsOn);
  const paths = each.links
    .filter(({ to }) => leadsOn(to))
    .sort((a, b) => doubtOf(each, a, keyed) - doubtOf(each, b, keyed))
    .map((link) => ({ mode: "through" as const, link }));
  const unlike = tenantColumnIn(each, tenantKey);
  const options: Scope[] = [
    ...paths,
    ...(unlike ? [{ mode: "key" as const, column: unlike.name }] : []),
  ];
  const pointers = inbound.filter(({ from, link }) => !ROLE.test(link.name) && leadsOn(from));
  const byReference: Scope[] = inbound.length > 0 ? [{ mode: "by_reference" }] : [];

  if (options.length === 0 && !rival) {
    const owner = pointers.find(hasItToItself)?.from;
    const ownedSign = owner ? `${owner.name} points to its rows` : signOfOwners(each, new Set());
    return ownedSign ? { options: byReference, ownedSign } : { options: unownedOptions(each) };
  }
  // From here on its rows are tenants' rows, so it is never offered as shared.
  // Beside `stores.settings_id`, a `settings.logo_id` does not say whose the settings are.
  const isIncidental = ({ link }: (typeof paths)[number]): boolean =>
    !isNamedAfter(each, link) &&
    !pointers.some(({ from }) => from === link.to) &&
    (isOptional(each, link) || SETTINGS.test(snakeCase(each.table.name)));
  const owner = (pointers.find(hasItToItself) ?? pointers[0])?.from;
  if (owner && paths.length > 0 && paths.every(isIncidental)) {
    return { options: [...byReference, ...options], rival, owner };
  }
  const [only] = paths;
  const isSure = only && options.length === 1 && !rival && !isDoubtful(each, only.link);
  return isSure ? settled(only) : { options, rival };
}

function hasItToItself({ from, link }: Pointer): boolean {
  const isUnique = from.table.uniqueKeys.some((key) => `${key}` === `${link.columns}`);
  const name = snakeCase(link.to.table.name);
  return isUnique || SETTINGS.test(name) || PARTS.test(name);
}

/** As `invoice_lines` is after `invoices`. */
function isNamedAfter({ table }: Drafted, { name, to }: DraftedLink): boolean {
  const stems = snakeCase(table.name)
    .split("_")
    .map((_, end, parts) => stemOf(parts.slice(0, end + 1).join("_")));
  return stems.includes(stemOf(name)) || stems.includes(stemOf(to.table.name));
}

function signOfOwners(each: Drafted, seen: Set<Drafted>): string | undefined {
  const { table, leftOut, links } = each;
  seen.add(each);
  const names = table.columns.map(({ name }) => name);
  const owning = names.find((name) => {
    const referent = referentOf(name) ?? "";
    return (
      USUAL.test(referent) || /^(owner|customer|client)$/.test(referent) || isAboutPeople(referent)
    );
  });
  if (leftOut) return `it looks like plumbing (${leftOut})`;
  if (isPolymorphic(names)) return "each row is about a row of some other table";
  if (isAboutPeople(table.name)) return "it is about people";
  if (HAPPENINGS.test(snakeCase(table.name))) return "it records what happened";
  if (owning) return `it has ${owning}`;
  const parent = links.find(
    ({ name, to }) => !ROLE.test(name) && !seen.has(to) && signOfOwners(to, seen),
  );
  return parent && `it links to ${parent.to.name}`;
}

/** The tables that go into the contract: each is settled, and so is all that its scope rests on. */
export function readyTables(placements: Map<Drafted, Placement>): Set<Drafted> {
  const isReady = (each: Drafted, depth: number): boolean => {
    const scope = placements.get(each)?.scope;
    if (!scope || !each.keyIsSure || each.leftOut || depth > placements.size) return false;
    // A chain of TENANT THROUGH must end at a key.
    if (depth > 0 && scope.mode === "by_reference") return false;
    return scope.mode !== "through" || isReady(scope.link.to, depth + 1);
  };
  return new Set([...placements.keys()].filter((each) => isReady(each, 0)));
}

export function isOptional(from: Drafted, { columns }: DraftedLink): boolean {
  return columns.some((name) => columnIn(from, name)?.nullable);
}

function settled(scope: Scope): Placement {
  return { scope, options: [scope] };
}

/** Who last edited a row, or which team its user has open, does not say whose the row is. */
function isDoubtful(from: Drafted, link: DraftedLink): boolean {
  const { guessed, name, to } = link;
  const [ours, theirs] = [stemOf(name), stemOf(to.table.name)];
  const isPlain = theirs.includes(ours) || USUAL.test(name);
  const isAside =
    SETTINGS.test(snakeCase(from.table.name)) && !isNamedAfter(from, link) && !USUAL.test(name);
  return guessed || ROLE.test(name) || (isOptional(from, link) && (!isPlain || isAside));
}

function doubtOf(from: Drafted, link: DraftedLink, keyed: Map<Drafted, string>): number {
  const signs = [isDoubtful(from, link), !keyed.has(link.to), isOptional(from, link)];
  return signs.reduce((doubt, sign) => 2 * doubt + Number(sign), 0);
}

/** Each table's tenant column. The table of tenants itself is keyed by what the others point to. */
function tenantKeys(tables: Drafted[], wanted: string): Map<Drafted, string> {
  const holders = tables.flatMap((each) => {
    const column = tenantColumnIn(each, wanted);
    return column ? { each, column, target: targetOf(each, column) } : [];
  });
  const root = commonest(
    holders.flatMap(({ target }) => target ?? []),
    ({ table }) => table.name,
  );
  const usual = commonest(holders, ({ column }) => kindOf(column))?.column;
  // A column of this name that points elsewhere, or is of another kind, may mean something else.
  const keyed = new Map(
    holders
      .filter(({ target }) => !target || target.table === root?.table)
      .filter(({ column }) => usual && (kindOf(column) === kindOf(usual) || canJoin(column, usual)))
      .map(({ each, column }) => [each, column.name]),
  );
  if (root) keyed.set(root.table, root.column);
  return keyed;
}

function targetOf(from: Drafted, { name }: Column): { table: Drafted; column: string } | undefined {
  const declared = from.table.foreignKeys.find(({ columns }) => `${columns}` === name);
  const table = declared
    ? [...from.links.map(({ to }) => to), ...from.unlinked].find(
        ({ table }) => table.name === declared.table.name && table.schema === declared.table.schema,
      )
    : from.links.find(({ columns }) => `${columns}` === name)?.to;
  const column = table && columnIn(table, (declared?.targetColumns ?? table.key)[0]);
  return table && column && canScope(column) ? { table, column: column.name } : undefined;
}

function kindOf({ type, textKind }: Column): string {
  return textKind === "uuid" ? textKind : type;
}

function commonest<T>(items: T[], keyOf: (item: T) => string): T | undefined {
  const groups = [...groupBy(items, keyOf).values()];
  return groups.sort((a, b) => b.length - a.length)[0]?.[0];
}

function reaches(from: Drafted, keyed: Map<Drafted, string>, seen: Set<Drafted>): boolean {
  if (seen.has(from)) return false;
  seen.add(from);
  const targets = [...from.links.map(({ to }) => to), ...from.unlinked];
  return keyed.has(from) || targets.some((to) => reaches(to, keyed, seen));
}

/** A table about people is seldom the same for every tenant. */
function unownedOptions({ keptOut }: Drafted): Scope[] {
  const options: Scope[] = [{ mode: "shared" }, { mode: "by_reference" }];
  const isPrivate = [...keptOut.values()].some(
    (reason) => reason === "personal" || reason === "secret",
  );
  return isPrivate ? options.reverse() : options;
}
