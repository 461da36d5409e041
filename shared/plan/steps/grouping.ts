import { refuse } from "../../base/errors.ts";
import type { FieldUse } from "../../contract/schema.ts";
import { isTenantKey } from "./joins.ts";
import { commonUses, uniqueNodes } from "./nodes.ts";
import { leafId } from "./tables.ts";
import { isLeaf, isResource, type Node, type Table } from "./tree.ts";

/** Checks that what a grouped step computes depends only on its keys and aggregates. */
export class Grouping {
  readonly keys: Node[];
  readonly aggregates: Node[] = [];
  private readonly asked: Set<string>;

  constructor(
    keys: Node[],
    private readonly tables: Table[],
  ) {
    this.keys = uniqueNodes(keys);
    this.asked = new Set(keys.map(({ id }) => id));
  }

  /** The node as a value of a group. What may be grouped by may then be shown. */
  admit(node: Node): Node {
    return { ...node, uses: this.usesOf(node), isRepeated: false };
  }

  private usesOf(node: Node): readonly FieldUse[] {
    if (this.asked.has(node.id)) return [...new Set([...node.uses, "select" as const])];
    if (node.kind === "aggregate") {
      if (!this.aggregates.some(({ id }) => id === node.id)) this.aggregates.push(node);
    } else if (isLeaf(node) && this.tables.includes(node.table)) {
      if (!this.isGroupedByKey(node.table)) {
        // A subquery's link brings in its tenant key, which the plan may not know by name.
        const name = node.table.names.includes(node.name) ? node.name : "A key";
        refuse(
          "INVALID_ARGUMENTS",
          `${name} is neither grouped by nor inside an aggregate.`,
          "Add it to GROUP BY, or take its min or max.",
        );
      }
      if (!this.keys.some(({ id }) => id === node.id)) this.keys.push(node);
    } else {
      const parts = node.of.map((part) => ({ uses: this.usesOf(part) }));
      if (node.kind === "call") return commonUses(parts);
    }
    return node.uses;
  }

  private isGroupedByKey(table: Table): boolean {
    const { source } = table;
    const isFixed = (key: string): boolean =>
      this.asked.has(leafId(table, key)) || (isResource(source) && isTenantKey(source, key));
    return isResource(source) && source.spec.primaryKey.every(isFixed);
  }
}
