import { type Block, type Node, windowsIn } from "./tree.ts";

/* Which formulas can make the database raise an error. */

const NEVER_FAILS = new RegExp(
  "^(and|or|not|eq|neq|lt|lte|gt|gte|same|in|is_null|case|coalesce|nullif\\w*|lower|upper|length|" +
    "shuffle|as_(date|timestamp|text|same)|(part|start_of)_\\w+)$",
);
const SAFE_WHOLE_DIGITS = 30;
const MOVES_TIME = /^(add_\w+|subtract|as_(date|timestamp)|start_of_\w+|(to|from)_zone)$/;

/**
 * Whether an error could come before every row's scope has been tested. What the answer only shows
 * or measures is computed after that. Anything else runs when the database likes, even if only to
 * serve a row that it will drop, so whether it failed would tell of that row.
 */
export function canFailEarly(blocks: Block[]): boolean {
  return blocks.some((block, index) => {
    if (index < blocks.length - 1 || block.combined) return blockCanFail(block);
    const subqueries = valuesOf(block).flatMap(subqueriesIn);
    const early = [...conditionsOf(block), ...sortKeysOf(block)];
    return early.some(canFail) || subqueries.some(blockCanFail);
  });
}

/** A database may sort one table before it joins it to the table that holds its scope. */
function sortKeysOf({ grouping, terms, order }: Block): Node[] {
  const sorted = order.flatMap(({ by }) => terms[by] ?? []);
  return grouping ? grouping.keys : [...sorted, ...terms.flatMap(windowsIn)];
}

export function canFail(node: Node): boolean {
  if (isFixedTime(node)) return false;
  return failsItself(node) || node.of.some(canFail);
}

export function subqueriesIn(node: Node): Block[] {
  return [...(node.kind === "subquery" ? [node.block] : []), ...node.of.flatMap(subqueriesIn)];
}

function failsItself(node: Node): boolean {
  switch (node.kind) {
    case "column":
      return node.value.kind !== "column";
    case "call":
      if (turnsIntoFloat(node.of)) return true;
      return !NEVER_FAILS.test(node.operation) && !isSoundMatch(node.operation, node.of[1]);
    case "aggregate":
    case "window":
      return (
        node.type === "float" || /^(stddev|variance)/.test(node.fn) || node.leaves.some(isWide)
      );
    case "subquery": {
      const { grouping, limit } = node.block;
      const isOneRow = grouping?.keys.length === 0 || limit === 1;
      if (node.fn === "in" && turnsIntoFloat([...node.of, ...node.block.terms])) return true;
      return (node.fn === "scalar" && !isOneRow) || blockCanFail(node.block);
    }
    default:
      return false;
  }
}

/** A decimal that meets a float becomes one, and may be too large for that. */
function turnsIntoFloat(nodes: Node[]): boolean {
  const isDecimal = ({ kind, type }: Node): boolean =>
    kind !== "literal" && (type === "decimal" || type === "whole");
  return nodes.some(({ type }) => type === "float") && nodes.some(isDecimal);
}

/** A sum or a mean of such a column may have more digits than an engine has room for. */
function isWide({ origin }: Node): boolean {
  const { precision = 0, scale = 0 } = origin?.column ?? {};
  return precision - scale > SAFE_WHOLE_DIGITS;
}

/** A pattern fails only if it ends in its escape character. */
function isSoundMatch(operation: string, pattern: Node | undefined): boolean {
  const isFixed = /^i?like$/.test(operation) && pattern?.kind === "literal";
  return isFixed && !String(pattern.value).endsWith("\\");
}

/** Such as 30 days before now, which the database works out before it reads a row. */
function isFixedTime(node: Node): boolean {
  if (node.type === "float") return false;
  if (node.kind !== "call") return node.kind === "literal";
  return MOVES_TIME.test(node.operation) && node.of.every(isFixedTime);
}

function blockCanFail(block: Block): boolean {
  if (block.combined) return block.combined.sides.some(blockCanFail);
  return [...conditionsOf(block), ...valuesOf(block)].some(canFail);
}

export function conditionsOf({ where, tables }: Pick<Block, "where" | "tables">): Node[] {
  return [...where, ...tables.flatMap(({ on }) => on)];
}

function valuesOf({ terms, having, grouping }: Block): Node[] {
  return [...terms, ...having, ...(grouping?.keys ?? [])];
}
