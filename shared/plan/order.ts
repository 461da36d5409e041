import type { Fields } from "./fields.ts";
import {
  fieldOperand,
  isSortable,
  type Operand,
  refuseType,
  requireUse,
  requireVisible,
} from "./operand.ts";
import { fetched, type Outputs } from "./outputs.ts";
import type { SortKey } from "./query.ts";
import type { Plan } from "./schema.ts";

/** The plan's order, and after it the keys that break every tie: its groups, or the primary key. */
export function resolveOrder(
  plan: Plan,
  fields: Fields,
  outputs: Outputs,
  groups: number[],
): SortKey[] {
  const asked = (plan.order_by ?? []).map(({ field, dir }): SortKey => {
    const isHidden = plan.select !== undefined && !outputs.lookUp(field);
    const operand = requireSortable(isHidden ? fields.find(field) : outputs.find(field));
    const term = isHidden
      ? outputs.hide(fetched("key", operand.value))
      : outputs.column(field).term;
    return { term, descending: dir === "desc" };
  });

  const primaryKey = (): number[] =>
    fields.resource.spec.primaryKey.map((name) => {
      const { value, withheld } = fieldOperand(fields.rows.root, name);
      return outputs.hide({ ...fetched("key", value), withheld });
    });
  const ties = (plan.select ? primaryKey() : groups).map((term) => ({ term, descending: false }));
  // A withheld key is sorted by its hash, and only among rows that nothing visible tells apart.
  const isWithheld = ({ term }: SortKey): boolean => outputs.terms[term]?.withheld ?? false;
  return [...asked, ...ties.filter((key) => !isWithheld(key)), ...ties.filter(isWithheld)];
}

function requireSortable(operand: Operand): Operand {
  requireVisible(requireUse(operand, "sort"), "sorted by");
  if (!isSortable(operand)) refuseType(operand, "has no order", "Sort by another field.");
  return operand;
}
