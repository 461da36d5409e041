import * as z from "zod";
import { Condition, Name, ResourceName } from "./values.ts";

/* Who sees what inside a tenant. Role names are compared exactly, letter case included. */

/** A caller needs any one of them. */
export const Roles = z.array(Name).min(1);

/** With a `resource`, the application's own table says who holds which role. Paths are dotted. */
export const Members = z.strictObject({
  resource: ResourceName.optional(),
  principalKey: Name.optional(),
  roleKey: Name.optional(),
  /** The only roles that customers can hold by the table, or give each other. */
  roles: Roles,
  administrators: z.array(Name),
  email: Name.optional(),
  name: Name.optional(),
  tenantName: Name.optional(),
});
export type Members = z.infer<typeof Members>;

/**
 * Its field is a column or a dotted path, readable or not. In place of a value it may have the
 * principal or a binding, which under `in` holds a list.
 */
export const GrantComparison = Condition.extend({
  principal: z.literal(true).optional(),
  binding: Name.optional(),
});
export type GrantComparison = z.infer<typeof GrantComparison>;

export const GrantCondition = z.union([
  GrantComparison,
  /** A dotted path, whose last link is a `REVERSE`. */
  z.strictObject({ has: Name, where: z.array(GrantComparison) }),
  z.strictObject({ canSee: Name }),
]);
export type GrantCondition = z.infer<typeof GrantCondition>;

export const Grant = z.strictObject({
  /** Without it, `ALL`. */
  fields: z.array(Name).min(1).optional(),
  /** Without it, `ANYONE`. */
  roles: Roles.optional(),
  where: z.array(GrantCondition),
});
export type Grant = z.infer<typeof Grant>;
