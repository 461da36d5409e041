import { present } from "../../base/assert.ts";
import { call, makeNode, trustedCall, unsupported } from "./nodes.ts";
import { outputLeaf } from "./tables.ts";
import { type AggregateFn, isResource, type Node } from "./tree.ts";

/*
 * Steps hold an interval as seconds. Postgres keeps its months, days and hours apart, which shows
 * in its text and in its parts: two halves of a day add up to 24:00:00, and not to 1 day.
 */

const SAME_WHEN_KEPT = /^(add|subtract|multiply|divide|case|coalesce|nullif|greatest|least)$/;

/** The same interval as Postgres keeps it, for an engine that has such a type. */
export function keptInterval(node: Node): Node {
  if (node.isDifference || (node.kind === "literal" && node.value === null)) {
    return call("seconds_as_interval", "interval", [node]);
  }
  const { uses, isRepeated } = node;
  switch (node.kind) {
    case "call":
      if (node.operation.startsWith("age")) return call("age_as_interval", "interval", node.of);
      if (!SAME_WHEN_KEPT.test(node.operation)) return refuseInterval();
      return trustedCall(node.operation, "interval", node.of.map(keptPart), { uses });
    case "aggregate":
    case "window":
      if (node.fn !== "avg") return keptMeasure(node, node.fn);
      return call("divide", "interval", [keptMeasure(node, "sum"), keptMeasure(node, "count")]);
    case "output": {
      const { source } = node.table;
      if (isResource(source) || !source.addTerm) return refuseInterval();
      const kept = keptInterval(present(source.terms[node.term], "a term for each output"));
      return { ...outputLeaf(node.table, source, source.addTerm(kept)), uses, isRepeated };
    }
    default:
      return refuseInterval();
  }
}

function keptPart(node: Node): Node {
  return node.type === "interval" ? keptInterval(node) : node;
}

/** The function `fn` over the same rows, of kept intervals. */
function keptMeasure(node: Extract<Node, { kind: "aggregate" | "window" }>, fn: string): Node {
  const { name, uses } = node;
  const facts = { name, uses, type: fn === "count" ? "bigint" : "interval" } as const;
  if (node.kind === "aggregate") {
    const shape = { kind: node.kind, fn: fn as AggregateFn, isDistinct: node.isDistinct };
    return makeNode(shape, facts, node.of.map(keptPart), [fn, node.id]);
  }
  const { kind, per, order, rows } = node;
  const args = node.args.map(keptPart);
  const of = [...args, ...node.of.slice(args.length)];
  return makeNode({ kind, fn, args, per, order, rows }, facts, of, [fn, node.id]);
}

/** An output of the answer. A plain difference stays in seconds until it has been sorted. */
export function shownInterval(node: Node): Node {
  const isKept = node.type === "age" || (node.type === "interval" && !node.isDifference);
  return isKept ? trustedCall("as_text", "text", [keptInterval(node)]) : node;
}

export function refuseInterval(): never {
  unsupported("The text or a part of such an interval", "Use extract(epoch from …), in seconds.");
}
