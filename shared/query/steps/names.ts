import { refuse, refuseUnmet, type Unmet } from "../../base/errors.ts";
import { choices, quote } from "../../base/words.ts";
import type { Boundary, Resource } from "../../contract/model.ts";
import { PLAN_LIMITS } from "../../plan/limits.ts";
import type { Step, StepTable } from "../../plan/steps.ts";
import {
  asInSql,
  isProtected,
  nameAmong,
  partsOf,
  readableNames,
  refuseReach,
} from "../fields/field.ts";
import { field, output, unsupported } from "../tree/build.ts";
import type { Derived, Expr, Node, Now, Rights, Select, Sort, Table } from "../tree/tree.ts";
import { isLateral, isRightOrFull } from "../tree/walk.ts";

/* Which table and column a name in a step stands for. */

const OUT_OF_SIGHT =
  "A subquery in FROM, a side of UNION, and a subquery under ALL or ANY cannot name " +
  "another query's tables: use LATERAL, EXISTS, or a subquery as a value.";

/** A step as later ones read it. */
export interface LoweredStep<Rel = Derived> {
  rel: Rel;
  /** The names of its visible columns. Any columns after those are only sort keys. */
  names: string[];
  /** A complete order: two rows that tie on every key are identical. */
  order: Sort<number>[];
  /** It groups, limits or combines rows, so it may be joined without a relationship. */
  isSummary: boolean;
}

/** What all the steps of one plan share. */
export interface Context {
  boundary: Boundary;
  zone: string;
  now: Now;
  shuffleKey: () => string;
  /** Each recursion makes sure, as it runs, that it reaches no row from two starts. */
  reachesOnce?: boolean;
  /** The named steps, each with the number of tables that it reads when written out in full. */
  steps: Map<string, LoweredStep & { spread: number }>;
  counts: { tables: number; selects: number; spread: number };
  lowerSelect(step: Step, names: Names): LoweredStep<Select>;
  lowerStep(step: Step, names: Names): LoweredStep;
}

/** A table of FROM, with the names that a step knows it by. */
export interface Source extends Table {
  resource?: Resource;
  step?: LoweredStep;
  /** The columns that a step may use. */
  names: string[];
  /** Columns that a name without a table does not mean, since `using` merged them. */
  merged: string[];
  /** The links that joined it. Whether their columns are NULL can be asked, though they be unlisted. */
  joinedBy: Node<"link">[];
  /** The resource's row, from which its derived fields are computed. */
  now: Now;
}

/** The tables whose columns one step can name. */
export interface Names {
  context: Context;
  sources: Source[];
  outer?: Names;
  /** The step stands in a formula, where the order of its rows means nothing. */
  isInFormula?: boolean;
}

export interface ColumnName {
  source: Source;
  name: string;
}

export function addSource(wanted: StepTable, names: Names): Source {
  const { context, sources } = names;
  const { counts } = context;
  if (counts.tables >= PLAN_LIMITS.stepTables) {
    refuse("TOO_LARGE", `More than ${PLAN_LIMITS.stepTables} tables are read.`, "Read fewer.");
  }
  const step = wanted.lateral
    ? { ...context.lowerStep(wanted.lateral, { context, sources: [], outer: names }), spread: 0 }
    : context.steps.get(wanted.name);
  const read = step ? { step, rel: step.rel } : scanOf(context.boundary, wanted.name);
  counts.spread += (step?.spread ?? 0) + 1;
  if (counts.spread > PLAN_LIMITS.spreadTables) {
    refuse("TOO_LARGE", "The steps read one another too many times.", "Read each step once.");
  }
  const own = "step" in read ? read.step.names : readableNames(read.resource);
  const name = wanted.as ?? wanted.name;
  if (sources.some((source) => source.name === name)) {
    refuse("INVALID_ARGUMENTS", `Two tables are named ${quote(name)}.`, "Give each an alias.");
  }
  if (wanted.columns && (!step || wanted.columns.length > own.length)) {
    refuse("INVALID_ARGUMENTS", `${quote(name)} cannot take those column names.`, "Use AS.");
  }
  const source: Source = {
    ...{ ...read, alias: `t${counts.tables++}`, name, join: wanted.join ?? "inner" },
    ...{ on: [], merged: [], joinedBy: [], now: context.now },
    names: own.map((column, index) => wanted.columns?.[index] ?? column),
  };
  if (isRightOrFull(source) && isLateral(source, sources)) {
    unsupported("A RIGHT or FULL join to a LATERAL table", "Use JOIN or LEFT JOIN.");
  }
  sources.push(source);
  return source;
}

function scanOf(
  { resources }: Boundary,
  wanted: string,
): { resource: Resource; rel: Table["rel"] } {
  const resource = resources.get(nameAmong(resources.keys(), wanted) ?? wanted);
  if (resource && isProtected(resource)) refuseReach(resource);
  if (resource) return { resource, rel: { kind: "scan", resource } };
  const next = `Use an earlier step, or one of ${choices(resources.keys(), wanted)}.`;
  refuseUnmet(
    { kind: "resource", name: wanted },
    "UNKNOWN_RESOURCE",
    `There is no resource ${quote(wanted)}.`,
    next,
  );
}

export function outputAt({ alias, rel, names }: Source, index: number): Expr[] {
  const columns = rel.kind === "scan" ? [] : rel.columns.slice(index, index + 1);
  return columns.map((source) => ({
    ...output(alias, index, source),
    name: names[index] ?? source.name,
  }));
}

/** A column's value, under its own rights or under these. Text is compared exactly, as in Postgres. */
export function valuesOf({ source, name }: ColumnName, instead?: Partial<Rights>): Expr[] {
  const { alias, resource } = source;
  if (!resource) return outputAt(source, source.names.indexOf(name));
  const { value, rights } = partsOf({ alias, resource }, name, source.now);
  return [field(asInSql(value), { ...rights, ...instead })];
}

/** What `select *` gives. */
export function allValues(source: Source): Expr[] {
  const { resource, names } = source;
  if (!resource) return names.flatMap((_, index) => outputAt(source, index));
  const columns = resource.table.columns.filter(({ name }) => resource.fields.has(name));
  return columns.flatMap(({ name }) => valuesOf({ source, name }));
}

/** Where a field is, in the nearest step that has it. `namesOf` says which columns count. */
export function locate(
  wanted: string,
  names: Names | undefined,
  namesOf = (source: Source): string[] => source.names,
): ColumnName | undefined {
  if (!names) return undefined;
  const owner = names.sources.find(({ name }) => wanted.startsWith(`${name}.`));
  const found = (owner ? [owner] : names.sources).flatMap((source) => {
    const name = nameAmong(namesOf(source), owner ? wanted.slice(owner.name.length + 1) : wanted);
    if (name === undefined || (!owner && source.merged.includes(name))) return [];
    return namesOf(source).flatMap((each) => (each === name ? [{ source, name }] : []));
  });
  if (found.length > 1) {
    const options = found.map(({ source, name }) => `${source.name}.${name}`);
    refuse(
      "INVALID_ARGUMENTS",
      `${quote(wanted)} is ambiguous.`,
      `Use one of ${choices(options)}.`,
    );
  }
  if (found[0] || owner) return found[0];
  const outer = locate(wanted, names.outer, namesOf);
  const shadow = outer && names.sources.find((source) => nameAmong(linkColumns(source), wanted));
  if (!outer || !shadow) return outer;
  // Postgres would take the inner table's link column, which is unlisted and only a join may name.
  const next = `Write ${outer.source.name}.${outer.name}, or join on ${shadow.name}.${wanted} in EXISTS.`;
  refuse("INVALID_ARGUMENTS", `${quote(wanted)} is ambiguous.`, next);
}

/** The columns at this table's end of a relationship. `describe_data` names them, though unlisted. */
function linkColumns({ resource }: Source): string[] {
  if (!resource) return [];
  const links = [...resource.boundary.resources.values()].flatMap(({ links }) => [
    ...links.values(),
  ]);
  const open = links.filter(({ from, to }) => !isProtected(from) && !isProtected(to));
  const columns = open.flatMap(({ from, to, spec }) => [
    ...(from === resource ? spec.columns : []),
    ...(to === resource ? resource.spec.primaryKey : []),
  ]);
  return columns.filter((name) => !resource.spec.keptOut.includes(name));
}

/** The columns by which a join may say how a table is linked. */
export function keyNames(source: Source): string[] {
  return [...new Set([...source.names, ...linkColumns(source)])];
}

/** The columns that USING has merged into a bare name, the first of them included. */
function mergedWith(wanted: string, first: ColumnName, names: Names | undefined): ColumnName[] {
  if (!names || wanted.startsWith(`${first.source.name}.`)) return [first];
  if (!names.sources.includes(first.source)) return mergedWith(wanted, first, names.outer);
  const others = names.sources.flatMap((source) => {
    const name = nameAmong(source.merged, first.name);
    return name ? [{ source, name }] : [];
  });
  return [first, ...others];
}

/** After a RIGHT or FULL join with USING, a bare name is the first of these that is not NULL. */
export function standingFor(wanted: string, first: ColumnName, names: Names): ColumnName[] {
  const [, ...others] = mergedWith(wanted, first, names);
  return others
    .filter(({ source }) => isRightOrFull(source))
    .reduce((kept, each) => [...(each.source.join === "full" ? kept : []), each], [first]);
}

/**
 * The values behind a field that the caller named, and all those whose types it takes on. A
 * kept-out column gets the same words as one that does not exist.
 */
export function findField(wanted: string, names: Names): { values: Expr[]; merged: Expr[] } {
  const found = locate(wanted, names);
  if (found) {
    const listed = mergedWith(wanted, found, names).filter((c) => c.source.names.includes(c.name));
    return {
      values: standingFor(wanted, found, names).flatMap((each) => valuesOf(each)),
      merged: listed.length > 1 ? listed.flatMap((each) => valuesOf(each)) : [],
    };
  }
  // A function's rows of one column also go by their table's name, as `item` does for `item.value`.
  const isThatTable = ({ name, rel, names }: Source): boolean =>
    name === wanted && rel.kind === "series" && names.length === 1;
  for (let level: Names | undefined = names; level; level = level.outer) {
    const source = level.sources.find(isThatTable);
    if (source) return { values: outputAt(source, 0), merged: [] };
  }
  const joining = locate(wanted, names, ({ alias, resource, joinedBy }) => {
    const own = joinedBy
      .flatMap(({ args }) => args)
      .filter((c) => "alias" in c && c.alias === alias);
    return [...new Set(own.map(({ name }) => name))].filter(
      (name) => !resource?.spec.keptOut.includes(name),
    );
  });
  if (joining) {
    const hidden = { withheld: true, testable: false, uses: ["filter", "measure"] } as const;
    // Whether a key is NULL says only whether the link found a row.
    const isKey = joining.source.resource?.spec.primaryKey.includes(joining.name);
    return { values: valuesOf(joining, isKey ? { ...hidden, cells: [] } : hidden), merged: [] };
  }
  const all = names.sources.flatMap((source) =>
    source.names.map((name) => `${source.name}.${name}`),
  );
  const isOfOther =
    wanted.includes(".") && !names.sources.some((s) => wanted.startsWith(`${s.name}.`));
  refuseUnmet(
    unmetField(wanted, names.sources),
    "UNKNOWN_FIELD",
    `There is no field ${quote(wanted)}.`,
    `Use one of ${choices(all, wanted) || "the fields that describe_data lists"}.` +
      (isOfOther ? ` ${OUT_OF_SIGHT}` : ""),
  );
}

/** `i.margin` and `margin` count as one wish, whatever the query calls its table. */
function unmetField(wanted: string, sources: Source[]): Unmet {
  const named = sources.find(({ name }) => wanted.startsWith(`${name}.`));
  const source = named ?? (sources.length === 1 ? sources[0] : undefined);
  const name = named ? wanted.slice(named.name.length + 1) : wanted;
  return { kind: "field", name, resource: source?.resource?.name };
}
