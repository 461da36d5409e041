import { present } from "../../base/assert.ts";
import { refuse } from "../../base/errors.ts";
import { choices, quote } from "../../base/words.ts";
import type { Boundary, Resource } from "../../contract/model.ts";
import { derivedOperand } from "../derive.ts";
import { nameAmong } from "../fields.ts";
import { PLAN_LIMITS } from "../limits.ts";
import { fieldOperand } from "../operand.ts";
import { fetched } from "../outputs.ts";
import { isProtected, refuseReach } from "../protected.ts";
import { nodesOf } from "../uses.ts";
import { factsOf } from "./nodes.ts";
import type { Step, StepTable } from "./schema.ts";
import {
  type Block,
  isResource,
  keepsOwnRows,
  type Leaf,
  type Node,
  type StepType,
  type Table,
} from "./tree.ts";
import { typeOfField } from "./types.ts";

const OUT_OF_SIGHT =
  "A subquery or series in FROM, a side of UNION, and a subquery under ALL or ANY cannot name " +
  "another query's tables: use EXISTS, or a subquery as a value.";

/** What all the steps of one plan share. */
export interface Reading {
  boundary: Boundary;
  now: Date;
  shuffleKey: string;
  steps: Map<string, Block>;
  tables: Table[];
  blockCount: number;
  /** How many tables the present step reads, if each step in it is written out as MySQL does. */
  spread: number;
  /** The same of each earlier step. */
  spreads: Map<Block, number>;
  notes: Set<string>;
  resolveBlock(step: Step, outer: Names): Block;
}

/** The tables whose columns one step can name. */
export interface Names {
  reading: Reading;
  tables: Table[];
  outer?: Names;
  /** The columns of outer steps that this one has named. */
  borrowed: Leaf[];
  /** Its outputs are those of the answer. */
  isAnswer?: boolean;
}

export function addTable(wanted: StepTable, { reading, tables }: Names): Table {
  if (reading.tables.length >= PLAN_LIMITS.stepTables) {
    refuse("TOO_LARGE", `More than ${PLAN_LIMITS.stepTables} tables are read.`, "Read fewer.");
  }
  const source = reading.steps.get(wanted.name) ?? resourceOf(reading.boundary, wanted.name);
  const spread = (isResource(source) ? 0 : (reading.spreads.get(source) ?? 0)) + 1;
  reading.spread += spread;
  if (reading.spread > PLAN_LIMITS.spreadTables) {
    refuse("TOO_LARGE", "The steps read one another too many times.", "Read each step once.");
  }
  const own = isResource(source)
    ? [...source.fields.keys(), ...source.spec.derived.map(({ name }) => name)]
    : source.names;
  const name = wanted.as ?? wanted.name;
  if (tables.some((table) => table.name === name)) {
    refuse("INVALID_ARGUMENTS", `Two tables are named ${quote(name)}.`, "Give each an alias.");
  }
  if (wanted.columns && (isResource(source) || wanted.columns.length > own.length)) {
    refuse("INVALID_ARGUMENTS", `${quote(name)} cannot take those column names.`, "Use AS.");
  }
  const table: Table = {
    alias: `t${reading.tables.length}`,
    name,
    source,
    names: own.map((column, index) => wanted.columns?.[index] ?? column),
    join: wanted.join ?? "inner",
    on: [],
    merged: [],
    joinedBy: [],
    read: new Map(),
  };
  reading.tables.push(table);
  tables.push(table);
  return table;
}

function resourceOf({ resources }: Boundary, wanted: string): Resource {
  const resource = resources.get(nameAmong(resources.keys(), wanted) ?? wanted);
  if (resource && isProtected(resource)) refuseReach(resource);
  if (resource) return resource;
  const next = `Use an earlier step, or one of ${choices(resources.keys(), wanted)}.`;
  refuse("UNKNOWN_RESOURCE", `There is no resource ${quote(wanted)}.`, next);
}

export function leafId({ alias }: Table, column: string | number): string {
  return `${alias}.${column}`;
}

/** A column of a resource, whether or not the plan may name it. */
export function columnLeaf(table: Table, resource: Resource, name: string): Leaf {
  const ref = { alias: table.alias, resource };
  const operand = derivedOperand(ref, name) ?? fieldOperand(ref, name);
  const { value, uses, withheld, testable, unit } = operand;
  for (const part of nodesOf(value)) {
    if (part.kind === "column") table.read.set(part.column.name, part);
  }
  const origin = value.kind === "column" ? value : undefined;
  const facts = { name, uses, withheld, testable, unit, origin, type: typeOfField(value) };
  const rest = { members: origin?.column.members, quotient: fetched("key", value).quotient };
  return leaf({ ...facts, ...rest, kind: "column", table, value, id: leafId(table, name) });
}

export function outputLeaf(table: Table, block: Block, term: number): Leaf {
  const facts = factsOf(present(block.terms[term], "a term for each output"));
  const name = table.names[term] ?? facts.name;
  return leaf({ ...facts, name, kind: "output", table, term, id: leafId(table, term) });
}

type Unfinished<Each> = Each extends Leaf ? Omit<Each, "of" | "leaves" | "size"> : never;

function leaf(parts: Unfinished<Leaf>): Leaf {
  const node: Leaf = { ...parts, of: [], leaves: [], size: 1 };
  node.leaves.push(node);
  return node;
}

/** What `select *` gives. */
export function allLeaves(table: Table): Leaf[] {
  const { source } = table;
  if (!isResource(source)) return table.names.map((_, term) => outputLeaf(table, source, term));
  const columns = source.table.columns.filter(({ name }) => source.fields.has(name));
  return columns.map(({ name }) => columnLeaf(table, source, name));
}

/** What tells the rows of a table apart, in the order in which it has them. */
export function rowKeys(table: Table): Node[] {
  const { source } = table;
  return isResource(source)
    ? source.spec.primaryKey.map((name) => columnLeaf(table, source, name))
    : source.order.map(({ by }) => outputLeaf(table, source, by));
}

export interface Place {
  table: Table;
  name: string;
}

/** Where a field is, in the nearest step that has it. `namesOf` says which columns count. */
export function placeOf(
  field: string,
  names: Names | undefined,
  namesOf = (table: Table): string[] => table.names,
): Place | undefined {
  if (!names) return undefined;
  const owner = names.tables.find(({ name }) => field.startsWith(`${name}.`));
  const places = (owner ? [owner] : names.tables).flatMap((table) => {
    const name = nameAmong(namesOf(table), owner ? field.slice(owner.name.length + 1) : field);
    if (name === undefined || (!owner && table.merged.includes(name))) return [];
    return namesOf(table).flatMap((each) => (each === name ? [{ table, name }] : []));
  });
  if (places.length > 1) {
    const options = places.map(({ table, name }) => `${table.name}.${name}`);
    refuse("INVALID_ARGUMENTS", `${quote(field)} is ambiguous.`, `Use one of ${choices(options)}.`);
  }
  if (places[0] || owner) return places[0];
  const outer = placeOf(field, names.outer, namesOf);
  const shadow = outer && names.tables.find((table) => nameAmong(linkColumns(table), field));
  if (!outer || !shadow) return outer;
  // SQL would take the nearer column, which only a join may name.
  const next = `Write ${outer.table.name}.${outer.name}, or join on ${shadow.name}.${field} in EXISTS.`;
  refuse("INVALID_ARGUMENTS", `${quote(field)} is ambiguous.`, next);
}

/** The columns at this table's end of a relationship. `describe_data` names them, though unlisted. */
export function linkColumns({ source }: Table): string[] {
  if (!isResource(source)) return [];
  const links = [...source.boundary.resources.values()].flatMap(({ links }) => [...links.values()]);
  const open = links.filter(({ from, to }) => !isProtected(from) && !isProtected(to));
  const columns = open.flatMap(({ from, to, spec }) => [
    ...(from === source ? spec.columns : []),
    ...(to === source ? source.spec.primaryKey : []),
  ]);
  return columns.filter((name) => !source.spec.keptOut.includes(name));
}

export function leafAt({ table, name }: Place, names: Names): Leaf {
  const { source } = table;
  const found = isResource(source)
    ? columnLeaf(table, source, name)
    : outputLeaf(table, source, table.names.indexOf(name));
  for (let at: Names | undefined = names; at && !at.tables.includes(table); at = at.outer) {
    at.borrowed.push(found);
  }
  return found;
}

/** After a RIGHT or FULL join with USING, a bare name is the first of these that is not NULL. */
export function mergedPlaces(field: string, place: Place, names: Names | undefined): Place[] {
  if (!names || field.startsWith(`${place.table.name}.`)) return [place];
  if (!names.tables.includes(place.table)) return mergedPlaces(field, place, names.outer);
  let places = [place];
  for (const table of names.tables.filter(keepsOwnRows)) {
    const name = nameAmong(table.merged, place.name);
    if (name) places = [...(table.join === "full" ? places : []), { table, name }];
  }
  return places;
}

/** The types of all the columns that USING merged into a bare name. */
export function mergedTypes(field: string, names: Names | undefined): StepType[] {
  const place = placeOf(field, names);
  if (!names || !place || field.startsWith(`${place.table.name}.`)) return [];
  if (!names.tables.includes(place.table)) return mergedTypes(field, names.outer);
  const others = names.tables.flatMap((table) => {
    const name = nameAmong(table.merged, place.name);
    return name && table.names.includes(name) ? [{ table, name }] : [];
  });
  return [place, ...others].map((each) => leafAt(each, names).type);
}

/**
 * The columns behind a field that the caller named. A kept-out one gets the same words as one that
 * does not exist.
 */
export function findField(field: string, names: Names): Leaf[] {
  const place = placeOf(field, names);
  if (place) return mergedPlaces(field, place, names).map((each) => leafAt(each, names));
  const linked = placeOf(field, names, (table) => {
    const keptOut = isResource(table.source) ? table.source.spec.keptOut : [];
    const own = table.joinedBy.flatMap(({ leaves }) => leaves).filter((l) => l.table === table);
    return own.map(({ name }) => name).filter((name) => !keptOut.includes(name));
  });
  if (linked) {
    const hidden = { withheld: true, testable: false, uses: ["filter", "measure"] } as const;
    return [{ ...leafAt(linked, names), ...hidden }];
  }
  const all = names.tables.flatMap((table) => table.names.map((name) => `${table.name}.${name}`));
  const isOfOther =
    field.includes(".") && !names.tables.some((t) => field.startsWith(`${t.name}.`));
  refuse(
    "UNKNOWN_FIELD",
    `There is no field ${quote(field)}.`,
    `Use one of ${choices(all, field) || "the fields that describe_data lists"}.` +
      (isOfOther ? ` ${OUT_OF_SIGHT}` : ""),
  );
}
