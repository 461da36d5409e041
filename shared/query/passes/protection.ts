import { assert, present } from "../../base/assert.ts";
import { columnOf, type Resource } from "../../contract/model.ts";
import type { Row } from "../fields/field.ts";
import { count, sum, sumOfSquares } from "../operators/aggregates.ts";
import { coalesced, isNull, negated, onlyIf, RELATIONS } from "../operators/logic.ts";
import { fingerprint } from "../operators/storage.ts";
import { define } from "../operators/table.ts";
import {
  aggregate,
  call,
  column,
  idOf,
  integer,
  literal,
  outputsOf,
  unique,
} from "../tree/build.ts";
import type { Expr, Node, Select, Table } from "../tree/tree.ts";
import { NUMBERS, type Type } from "../tree/types.ts";
import { leavesOf } from "../tree/walk.ts";
import { bucketOf, sketch, WITH_COUNT } from "./sketches.ts";

/*
 * Adds to a grouped plan what the tenant's object needs to decide on its groups: how many entities
 * each measure covers, and a sketch of them. Sketches are stored, so what is hashed cannot change.
 */

const HASH = { digits: 10, decimals: 0 };

/** Two values of these types are equal just when their texts are, which 1.0 and 1.00 are not. */
const SPELLED_ONE_WAY: Type[] = ["int", "bigint", "uuid", "text"];

const looseText = define({ name: "loose_text", fails: false, sql: "lower(rtrim({0}))" });

export interface Evidence {
  /** The same tree, with the counts and then the sketches as further columns. */
  tree: Select;
  /** With none, each sketch carries its own. */
  counts: number;
  /** What each sketch is of. */
  fields: string[];
  /** Equal for plans that differ only in what is done with their groups. */
  question: string;
}

/** `key` must be the same for every question of a tenant, or their sketches would not compare. */
export function withEvidence(tree: Select, resource: Resource, key: string): Evidence {
  const grouped = present(tree.from[0], "a plan's groups");
  const { rel: groups, alias } = grouped;
  assert(groups.kind === "select", "a plan's groups");
  const hash = (values: Expr[]): Expr =>
    call(fingerprint, "bigint", values, { ...HASH, option: key });
  const root = rowOf(groups.from[0]);
  const entity = entityOf(root);
  // Two keys with one fingerprint count as one entity, which can only withhold more.
  const [only = hash(entity)] = entity.length === 1 ? entity : [];

  const measured = groups.columns.filter((each) => each.kind === "aggregate");
  // A list of groups with no measure still says which groups exist.
  const everyRow = aggregate(count, { name: "count", type: "bigint" }, [integer(1)], {});
  const measures = measured.length > 0 ? measured : [everyRow as Node<"aggregate">];

  const hasEntity = !!resource.spec.protection?.entity;
  // Beside a `count(distinct …)`, Postgres sorts all the rows in order to group them.
  const countsInSketch =
    resource.boundary.source.engine === "postgres" &&
    hasEntity &&
    only.kind === "column" &&
    SPELLED_ONE_WAY.includes(only.type);
  const ofEntity = countsInSketch
    ? [hash(entity), only]
    : [call(bucketOf, "int", [hash(entity)], HASH)];

  const counts = (countsInSketch ? [] : measures).map((measure) => {
    const isOnePerRow = !hasEntity && measure.over === undefined;
    const options = { where: takenRows(measure), isDistinct: !isOnePerRow };
    return aggregate(
      count,
      { name: "entities", type: "bigint" },
      [isOnePerRow ? integer(1) : only],
      options,
    );
  });

  const sketches = measures.flatMap((measure) => {
    const rows = rowOf(groups.from.find((each) => each.alias === measure.over) ?? groups.from[0]);
    const sketchOf = (value?: Expr): Expr => {
      const columns = unique(leavesOf(value ? [value] : [])).filter(
        (leaf) => leaf.kind === "column",
      );
      const own = [...new Map(columns.map((leaf) => [leaf.column, leaf])).values()];
      const countsZero = !!measure.isDistinct && own.length > 0;
      // A zero adds nothing to a sum, so it must not make two sums look further apart than they are.
      const skipsZero = value && own.length > 0 && NUMBERS.includes(value.type) && !countsZero;
      const isNotZero = skipsZero ? [call(RELATIONS.neq, "boolean", [value, integer(0)])] : [];
      const names = own.map(
        ({ origin, column }) => `${tableName(origin?.resource)}.${column.name}`,
      );
      const name = JSON.stringify([
        resource.boundary.source.name,
        tableName(rows.resource),
        names,
        countsZero,
      ]);
      const row = hash([literal("text", "row"), ...keyOf(rows), ...own]);
      const input = skipsZero ? coalesced(onlyIf(isNotZero, row), integer(0)) : row;
      return aggregate(sketch, { name, type: "opaque" }, [input, ...ofEntity], {
        where: takenRows(measure),
        option: countsInSketch ? WITH_COUNT : undefined,
      });
    };
    const { op, isDistinct, args } = measure;
    if (op === count && !isDistinct) return [sketchOf()];
    // Anything but a sum tells of the count as well as of the values.
    return [...(op === sum || op === sumOfSquares ? [] : [sketchOf()]), sketchOf(args[0])];
  });

  const [counted, sketched] = [unique(counts), unique(sketches)];
  const rel = { ...groups, columns: [...groups.columns, ...counted, ...sketched] };
  const added = outputsOf(alias, rel).slice(groups.columns.length);
  const computed = tree.columns.filter(({ kind }) => kind !== "literal");
  return {
    tree: { ...tree, from: [{ ...grouped, rel }], columns: [...tree.columns, ...added] },
    counts: counted.length,
    fields: sketched.map(({ name }) => name),
    question: idOf({ ...tree, columns: computed }),
  };
}

function takenRows({ args, inputs }: Node<"aggregate">): Expr[] {
  const values = args.slice(0, 1).filter(({ kind }) => kind !== "literal");
  return [...args.slice(inputs), ...values.map((value) => negated(isNull(value)))];
}

function rowOf(table: Table | undefined): Row {
  assert(table?.rel.kind === "scan", "a measure over the rows of a resource");
  return { alias: table.alias, resource: table.rel.resource };
}

function entityOf(row: Row): Expr[] {
  const { alias, resource } = row;
  const name = resource.spec.protection?.entity;
  if (name === undefined) return keyOf(row);
  const value = column(alias, resource, name);
  return [columnOf(resource, name).looseEquality ? call(looseText, "text", [value]) : value];
}

function keyOf({ alias, resource }: Row): Expr[] {
  return resource.spec.primaryKey.map((name) => column(alias, resource, name));
}

function tableName(resource: Resource | undefined): string {
  return `${resource?.table.schema}.${resource?.table.name}`;
}
