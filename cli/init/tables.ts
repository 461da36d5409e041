import { groupBy } from "../../shared/base/group-by.ts";
import type { Column } from "../../shared/contract/lock.ts";
import { isPrintable } from "../../shared/contract/print.ts";
import type { Catalog, CatalogTable } from "../../shared/database/catalog.ts";
import { canJoin } from "../../shared/source/fit.ts";
import { claimName, referentOf, snakeCase, stemOf } from "./names.ts";
import { type Plumbing, plumbingOf } from "./plumbing.ts";
import { type Reason, reasonToKeepOut, UUID_LENGTH } from "./sensitive.ts";

/** A table on its way to being a resource. The review changes the last four fields. */
export interface Drafted {
  name: string;
  table: CatalogTable;
  columns: Column[];
  key: string[];
  links: DraftedLink[];
  /** The targets of the foreign keys that cannot be links, such as those onto a slug. */
  unlinked: Drafted[];
  /** By column. Only `--sample` finds any. */
  suggestions: Map<string, Suggestion>;
  /** Why the contract does not hold it at all. */
  leftOut?: Plumbing | "by choice";
  /** The catalog shows the key unique, or a person has said that it is. */
  keyIsSure: boolean;
  keptOut: Map<string, Reason | "by choice">;
  /** An agent may read it row by row. Otherwise a tenant's table is protected. */
  rows: boolean;
}

export interface DraftedLink {
  name: string;
  columns: string[];
  to: Drafted;
  /** It rests on names, with no foreign key. */
  guessed: boolean;
  /** It is a guess, and no sampled row has it. A join along it would answer with no rows. */
  isUnused?: boolean;
}

/** What the rows of one column suggest. */
export interface Suggestion {
  values?: string[];
  keys?: JsonKey[];
}

export interface JsonKey {
  path: string[];
  type: "text" | "numeric" | "boolean";
}

/** The last word of an integer that stands for one of a few meanings. */
const CODE =
  /(^|_)(status|state|type|kind|category|role|mode|method|source|reason|channel|stage|severity|priority|visibility|frequency|model|format|direction|trigger)(_(code|cd))?$|(^|_)(status|state|type)_id$|^((billing|plan)_)?interval$/;

/** What migration tools keep for themselves. */
const BOOKKEEPING =
  /(^|_)migrations?(_lock)?$|^(ar_internal_metadata|flyway_schema_history|alembic_version|goose_db_version|databasechangelog(lock)?|sequelize_meta|spatial_ref_sys)$/;

/** What the catalog says of each table: its key, its links, and the columns to keep out. */
export function draftTables(catalog: Catalog, rows: boolean): Drafted[] {
  const taken = new Set<string>();
  const isHome = ({ schema }: CatalogTable): number => Number(schema === catalog.defaultSchema);
  const tables = catalog.tables
    .filter(({ schema, name }) => isPrintable(schema + name) && !BOOKKEEPING.test(snakeCase(name)))
    .sort((a, b) => isHome(b) - isHome(a))
    .map((table): Drafted => {
      const columns = table.columns.filter(
        ({ name }) => isPrintable(name) && !table.unreadable.includes(name),
      );
      const name = claimName(taken, table.name, `${table.schema}_${table.name}`);
      return {
        name,
        table,
        columns,
        ...keyOf(table, columns),
        links: [],
        unlinked: [],
        suggestions: new Map(),
        keptOut: new Map(),
        rows,
      };
    })
    .filter(({ columns }) => columns.length > 0);

  const byStem = groupBy(tables, ({ table }) => stemOf(table.name));
  const natives = tables.flatMap(({ columns }) => columns.map(({ native }) => native));
  const countOf = (kind: RegExp): number => natives.filter((native) => kind.test(native)).length;
  const textIsLong = countOf(/^(character varying|varchar)/) > countOf(/^text$/);
  for (const each of tables) addLinks(each, byStem);
  const referenced = new Set(tables.flatMap(({ links }) => links.map(({ to }) => to)));
  for (const each of tables) {
    const { schema, name } = each.table;
    each.leftOut = plumbingOf({
      // Some job queues keep plainly named tables in a schema of their own.
      name: /^(pgboss|graphile_worker|hangfire)$/i.test(schema) ? schema : name,
      columns: each.table.columns.map((column) => column.name),
      isReferenced: referenced.has(each),
    });
  }
  for (const each of tables) keepOut(each, textIsLong);
  return tables;
}

export function columnIn({ columns }: Drafted, name: string | undefined): Column | undefined {
  return columns.find((column) => column.name === name);
}

export function isView({ table }: Drafted): boolean {
  return table.kind === "view" || table.kind === "materialized_view";
}

export function readableOf({ columns, keptOut }: Drafted): Column[] {
  return columns.filter(({ name }) => !keptOut.has(name));
}

/** An integer such as `status`, which tells an agent nothing without labels. */
export function isCode({ key, links }: Drafted, { name, type }: Column): boolean {
  const isId = [...key, ...links.flatMap(({ columns }) => columns)].includes(name);
  const isHttp = /^(http|response)_/.test(snakeCase(name));
  return type === "integer" && CODE.test(snakeCase(name)) && !isId && !isHttp;
}

function keyOf(table: CatalogTable, columns: Column[]): Pick<Drafted, "key" | "keyIsSure"> {
  const usable = columns.filter(({ type }) => type !== "json" && type !== "array");
  const neverNull = usable.filter(({ nullable }) => !nullable).map(({ name }) => name);
  const shown = table.uniqueKeys.find((key) => key.every((name) => neverNull.includes(name)));
  if (shown) return { key: shown, keyIsSure: true };
  const names = usable.map(({ name }) => name);
  const id = names.find(
    (name) => snakeCase(name) === "id" || stemOf(referentOf(name) ?? "") === stemOf(table.name),
  );
  // A table that joins two others is usually keyed by its links.
  const links = names.filter(referentOf);
  return { key: id ? [id] : links.length > 0 ? links : names.slice(0, 1), keyIsSure: false };
}

function addLinks(from: Drafted, byStem: Map<string, Drafted[]>): void {
  const taken = new Set(from.table.columns.map(({ name }) => name));
  const add = (to: Drafted, names: (string | undefined)[], guessed: boolean): void => {
    const columns = to.key.flatMap((key, position) => {
      const [ours, theirs] = [columnIn(from, names[position]), columnIn(to, key)];
      return ours && theirs && canJoin(ours, theirs) ? ours.name : [];
    });
    const isKnown = from.links.some((link) => link.to === to && `${link.columns}` === `${columns}`);
    if (columns.length === 0 || columns.length < to.key.length || isKnown) return;
    // Of (tenant_id, customer_id) onto (tenant_id, id), the column that differs names the link.
    const telling = columns.findLast((name) => !to.key.includes(name)) ?? columns.at(-1) ?? "";
    const wanted = referentOf(telling) ?? snakeCase(telling);
    const name = claimName(taken, wanted === "id" ? to.name : wanted, `${wanted}_${to.name}`);
    from.links.push({ name, columns, to, guessed });
  };

  const { foreignKeys } = from.table;
  for (const { columns, table, targetColumns } of foreignKeys) {
    const to = byStem
      .get(stemOf(table.name))
      ?.find((t) => t.table.name === table.name && t.table.schema === table.schema);
    if (!to) continue;
    const names = to.key.map((key) => columns[targetColumns.indexOf(key)]);
    add(to, names, false);
    if (!from.links.some((link) => link.to === to && `${link.columns}` === `${names}`)) {
      from.unlinked.push(to);
    }
  }
  const constrained = foreignKeys.flatMap(({ columns }) => columns);
  for (const { name } of from.columns.filter((column) => !constrained.includes(column.name))) {
    const to = likelyTarget(from, name, byStem);
    // In `connectors`, a bare `connector_id` is some other id of the row itself.
    if (!to || (to === from && stemOf(referentOf(name) ?? "") === stemOf(from.table.name))) {
      continue;
    }
    const own = to.key.filter(
      (key) => snakeCase(key) === "id" || key === name || !columnIn(from, key),
    );
    const names = to.key.map((key) => (own.includes(key) ? name : key));
    if (own.length === 1) add(to, names, true);
  }
}

/** `billing_customer_id` may point to `billing_customers`, or else to `customers`. */
function likelyTarget(
  from: Drafted,
  column: string,
  byStem: Map<string, Drafted[]>,
): Drafted | undefined {
  const referent = referentOf(column);
  if (referent === undefined) return undefined;
  // Beside `owner_type`, `owner_id` points to a different table in each row.
  if (from.columns.some(({ name }) => snakeCase(name) === `${referent}_type`)) return undefined;
  if (/^(stripe|external|remote|legacy|provider|github|google|slack)_/.test(referent)) {
    return undefined;
  }
  if (referent === "parent") return byStem.get("parent")?.[0] ?? from;
  const parts = referent.split("_");
  const stems = parts.map((_, start) => stemOf(parts.slice(start).join("_")));
  const aliases = referent === "org" ? ["organization", "organisation"] : [];
  const found = [...stems, ...aliases].map((stem) => byStem.get(stem)).find(Boolean) ?? [];
  return found.find(({ table }) => table.schema === from.table.schema) ?? found[0];
}

function keepOut(drafted: Drafted, textIsLong: boolean): void {
  const { table, columns, links, keptOut } = drafted;
  for (const column of columns) {
    const { name, type } = column;
    // A link shows as much as the key that it copies, such as an email address or a session's id.
    const link = links.find((each) => each.columns.includes(name));
    const home = link?.to ?? drafted;
    const original = (link && columnIn(home, home.key[link.columns.indexOf(name)])) ?? column;
    const isSerial = type === "integer" && (link || drafted.key.includes(name));
    const reason = reasonToKeepOut(
      isOwnId(home, original) ? { ...original, name: "id" } : original,
      {
        table: home.table.name,
        comment: table.columnComments.get(name) ?? "",
        columns: home.table.columns.map((each) => snakeCase(each.name)),
        holdsCredentials: home.leftOut === "keys and tokens" || home.leftOut === "sign-in sessions",
        textIsLong,
      },
    );
    if (reason && !(isSerial && snakeCase(name).endsWith("id"))) keptOut.set(name, reason);
  }
}

/** `link_id` in `links` is no link, and `session_id` in a table of visits is no secret. */
function isOwnId({ table, key }: Drafted, { name, textKind, maxLength }: Column): boolean {
  const isUuid = textKind === "uuid" || maxLength === UUID_LENGTH;
  const referent = referentOf(name) ?? "";
  return (
    isUuid && `${key}` === name && referent !== "share" && stemOf(referent) === stemOf(table.name)
  );
}
