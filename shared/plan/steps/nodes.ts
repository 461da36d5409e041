import { createHash } from "node:crypto";
import { refuse } from "../../base/errors.ts";
import type { FieldUse } from "../../contract/schema.ts";
import { PLAN_LIMITS } from "../limits.ts";
import { EVERY_USE, requireUse, requireVisible } from "../operand.ts";
import type { Literal } from "../query.ts";
import type { Facts, Node, Shape, Sort, StepType } from "./tree.ts";

/* Every node is made here, so none escapes the contract's rules on the fields under it. */

/** What a plan can do to a field that it may not filter on. Anything else could stand in for a filter. */
const PLAIN =
  /^(add|subtract|multiply|divide|negate|as_\w+|part_\w+|start_of_\w+|\w+_between|coalesce|case)$/;

export function makeNode(shape: Shape, facts: Facts, of: Node[], identity: unknown): Node {
  const size = of.reduce((sum, part) => sum + part.size, 1);
  if (size > PLAN_LIMITS.stepParts || (facts.growth ?? 1) > PLAN_LIMITS.textGrowth) {
    refuse("TOO_LARGE", `${facts.name} is too large when it is written out.`, "Simplify it.");
  }
  const text = JSON.stringify([shape.kind, facts.type, identity, of.map(({ id }) => id)]);
  const id = createHash("sha256").update(text).digest("base64");
  const leaves = uniqueNodes(of.flatMap((part) => part.leaves));
  return { ...facts, ...shape, id, of, leaves, size };
}

export function uniqueNodes<Each extends Node>(nodes: Each[]): Each[] {
  return [...new Map(nodes.map((node) => [node.id, node])).values()];
}

export function literal(type: StepType, value: Literal | number | null, months = 0): Node {
  const text = typeof value === "number" ? String(value) : value;
  const facts = { name: "A value", type, uses: EVERY_USE };
  return makeNode({ kind: "literal", value: text, months }, facts, [], [text, months]);
}

/** An operation on values that the model may see. It is as restricted as all of them together. */
export function call(
  operation: string,
  type: StepType,
  of: Node[],
  more: Partial<Facts> & { word?: string } = {},
): Node {
  for (const part of of) {
    requireVisible(requirePlain(part), "compared or computed with");
    if (!PLAIN.test(operation)) requireUse(part, "filter");
  }
  return trustedCall(operation, type, of, more);
}

/** An operation that tells nothing of a withheld value, or whose result nobody sees. */
export function trustedCall(
  operation: string,
  type: StepType,
  of: Node[],
  { word, ...more }: Partial<Facts> & { word?: string } = {},
): Node {
  const facts = {
    name: of.find(({ uses }) => uses.length < EVERY_USE.length)?.name ?? "An expression",
    type,
    uses: commonUses(of),
    quotient: of.some(({ quotient }) => quotient),
    hasMonths: type === "interval" && of.some(({ hasMonths }) => hasMonths),
    growth: Math.max(1, ...of.map(({ growth = 1 }) => growth)),
    ...more,
  };
  return makeNode({ kind: "call", operation, word }, facts, of, [operation, word]);
}

export function commonUses(parts: Pick<Facts, "uses">[]): FieldUse[] {
  return EVERY_USE.filter((use) => parts.every(({ uses }) => uses.includes(use)));
}

/** The facts of a value that is passed on as it is. */
export function factsOf(node: Node): Facts {
  const { name, type, uses, withheld, testable, members, origin, unit } = node;
  const { quotient, isDifference, hasMonths, growth, apart, isRepeated } = node;
  const rest = { quotient, isDifference, hasMonths, growth, apart, isRepeated };
  return { name, type, uses, withheld, testable, members, origin, unit, ...rest };
}

/** Refuses the two values that have no spelling of their own in a statement. */
export function requirePlain(node: Node): Node {
  if (node.type === "age") {
    unsupported("age() here", "Take a part of it: extract(year from age(a, b)).");
  }
  if (node.kind === "literal" ? node.months : node.kind === "call" && node.operation === "months") {
    unsupported("An interval of months or years here", "Add it to a time, or give it in days.");
  }
  return node;
}

/** An enum sorts by the order of its members, which not every engine keeps. */
export function inOrder(node: Node): Node {
  if (node.type === "opaque") refuseType(node, "has no order");
  if (node.type !== "enum") return node;
  const cases = (node.members ?? []).flatMap((member, place) => [
    trustedCall("eq", "boolean", [node, bare(literal("enum", member))]),
    literal("int", place),
  ]);
  return trustedCall("case", "int", cases, { withheld: node.withheld });
}

export function bare(node: Node): Node {
  return node.kind === "literal" ? { ...node, isBare: true } : node;
}

/** Breaks ties. The order of withheld values would tell of them, so a keyed hash stands in. */
export function tieBreakers(nodes: Node[], shuffleKey: string): Sort[] {
  const shuffled = nodes
    .filter(({ withheld }) => withheld)
    .map((node) => trustedCall("shuffle", "opaque", [node], { word: shuffleKey }));
  const visible = nodes.filter(({ withheld }) => !withheld);
  return [...visible, ...shuffled].map((by) => ({ by, descending: false }));
}

export function unsupported(construct: string, next: string): never {
  refuse("INVALID_ARGUMENTS", `${construct} is not supported.`, next);
}

export function refuseType({ name, type }: Node, use: string): never {
  refuse(
    "INVALID_ARGUMENTS",
    `${name} is of type ${type}, which ${use}.`,
    "Use a value of another type, or cast it.",
  );
}
