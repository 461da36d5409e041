import { elementOf } from "../operators/arrays.ts";
import { parsed } from "../operators/parsing.ts";
import { inOrder, shuffled } from "../operators/storage.ts";
import { call, refuseType, selectAll } from "../tree/build.ts";
import type { Derived, Expr, Select, Sort } from "../tree/tree.ts";
import { has } from "../tree/types.ts";
import { isWithheld } from "./field-rules.ts";

/* Every order is complete, so that pages add up, and none tells of a withheld value. */

export function tieBreaker<By>(by: By): Sort<By> {
  return { by, descending: false, isTieBreaker: true };
}

/** An order in which withheld values break only the ties that nothing visible does. */
export function withheldLast<By>(order: Sort<By>[], read: (by: By) => Expr): Sort<By>[] {
  const isLast = (sort: Sort<By>): boolean => !!sort.isTieBreaker && isWithheld(read(sort.by));
  return [...order.filter((sort) => !isLast(sort)), ...order.filter(isLast)];
}

/** What the database sorts by. In place of a withheld value, that is a keyed hash of it. */
export function sortKeys(order: Sort[], shuffleKey: () => string): Sort[] {
  return withheldLast(order, (by) => by).flatMap((sort) => {
    const { by, isTieBreaker } = sort;
    if (isTieBreaker && isWithheld(by)) {
      return { ...sort, by: call(shuffled, "opaque", [by], { option: shuffleKey() }) };
    }
    // Postgres sorts arrays by their elements, which puts a tree's paths in the order of an outline.
    if (!isTieBreaker && !has(by.type === "array" ? elementOf(by, "a sort") : by, "order"))
      refuseType(by, "has no order", "Sort by another field.");
    // As text, 10 would come before 9.
    if (by.isJsonKey)
      return [{ ...sort, by: parsed(by, "decimal", "UTC"), nullsFirst: false }, sort];
    return { ...sort, by: inOrder(by) };
  });
}

/** An order by the places of columns, as one by their values. */
export function orderOf(order: Sort<number>[], columns: Expr[]): Sort[] {
  return order.flatMap((sort) =>
    columns.slice(sort.by, sort.by + 1).map((by) => ({ ...sort, by })),
  );
}

/** The rows of `rel` in the order of some of its columns, and perhaps only some of them. */
export function sorted(
  rel: Derived,
  order: Sort<number>[],
  shuffleKey: () => string,
  cut: Pick<Select, "limit" | "offset">,
): Select {
  return selectAll("q", rel, (outputs) => ({
    ...cut,
    order: sortKeys(orderOf(order, outputs), shuffleKey),
  }));
}
