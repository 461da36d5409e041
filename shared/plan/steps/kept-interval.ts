import { call, makeNode, trustedCall, unsupported } from "./nodes.ts";
import type { Node } from "./tree.ts";

/*
 * Steps hold an interval as seconds. Postgres keeps its months, days and hours apart, which shows
 * in its text and in its parts: two halves of a day add up to 24:00:00, and not to 1 day.
 */

/** The same interval as Postgres keeps it, for an engine that has such a type. */
export function keptInterval(node: Node): Node {
  if (node.type === "age") return call("age_as_interval", "interval", node.of);
  if (node.isDifference) return call("seconds_as_interval", "interval", [node]);
  if (node.kind === "call" && /^(add|subtract|multiply|divide|case)$/.test(node.operation)) {
    const of = node.of.map((part) => (part.type === "interval" ? keptInterval(part) : part));
    return trustedCall(node.operation, "interval", of, { uses: node.uses });
  }
  if (node.kind === "aggregate" && (node.fn === "sum" || node.fn === "avg")) {
    const { name, uses, isDistinct } = node;
    const of = node.of.map(keptInterval);
    const reduced = (fn: "sum" | "count", type: Node["type"]): Node =>
      makeNode({ kind: "aggregate", fn, isDistinct }, { name, type, uses }, of, [fn, node.id]);
    const sum = reduced("sum", "interval");
    return node.fn === "sum" ? sum : call("divide", "interval", [sum, reduced("count", "bigint")]);
  }
  return refuseInterval();
}

/** An output of the answer. A plain difference stays in seconds until it has been sorted. */
export function shownInterval(node: Node): Node {
  const isKept = node.type === "age" || (node.type === "interval" && !node.isDifference);
  return isKept ? trustedCall("as_text", "text", [keptInterval(node)]) : node;
}

export function refuseInterval(): never {
  unsupported("The text or a part of such an interval", "Use extract(epoch from …), in seconds.");
}
