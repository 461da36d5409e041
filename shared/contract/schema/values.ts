import * as z from "zod";

export const Name = z.string().min(1);
export const Text = z.string();
export const Count = z.int().nonnegative();

/** A number as exact text. */
export const Decimal = z.string().regex(/^-?\d+(\.\d+)?$/);

/** Numbers are text here too: the type of the column that a literal meets gives it its meaning. */
export const Literal = z.union([z.string(), z.boolean()]);
export type Literal = z.infer<typeof Literal>;

/** A fixed filter, in the shape of a plan's. `not_true`, which plans lack, takes NULL, FALSE and 0. */
export const Condition = z.strictObject({
  field: Name,
  op: z.enum(["eq", "neq", "lt", "lte", "gt", "gte", "in", "is_null", "not_null", "not_true"]),
  value: z.union([Literal, z.array(Literal)]).optional(),
});
export type Condition = z.infer<typeof Condition>;

export const TableName = z.strictObject({ schema: Name.optional(), name: Name });
export type TableName = z.infer<typeof TableName>;

export const ResourceName = z.strictObject({ boundary: Name, resource: Name });
export type ResourceName = z.infer<typeof ResourceName>;
