import { randomUUID } from "node:crypto";
import Big from "big.js";
import { Temporal } from "temporal-polyfill";
import type { Value } from "../base/value.ts";
import { scopeKeys } from "../contract/implied.ts";
import type { Column, WriteEffects } from "../contract/lock.ts";
import { columnOf, scopeLinks } from "../contract/model.ts";
import { readLiteral } from "../query/tree/literal.ts";
import { amountOf } from "./amounts.ts";
import { currentValue } from "./stored-value.ts";
import { versionColumn, type Write } from "./write.ts";

/* An update advances its guard, so that the application's caches and optimistic locks notice it. */

/** Who gives the guard its next value. */
export type Advancer = "ambit" | "database";

/** The guard that an update advances. A key or a scope stays, and a computed guard is left alone. */
export function advancingGuard(write: Write): Column | undefined {
  const { resource } = write;
  const name = versionColumn(write);
  const fixed = [
    ...resource.spec.primaryKey,
    ...scopeKeys(resource.spec),
    ...scopeLinks(resource).flatMap(({ spec }) => spec.columns),
  ];
  const column = name === undefined || fixed.includes(name) ? undefined : columnOf(resource, name);
  return column?.generated ? undefined : column;
}

/** Ambit cannot make up the next value of a text such as an ETag. */
export function canAdvance(write: Write, guard: Column): boolean {
  const { type, textKind } = guard;
  return isCounter(write, guard) || type === "timestamp" || type === "date" || textKind === "uuid";
}

export function mayHaveUpdateTriggers({ triggers, hidesTriggers }: WriteEffects): boolean {
  return hidesTriggers || triggers.some(({ operation }) => operation === "update");
}

/**
 * Who may try to advance the guard, in order. A trigger that adds one to a counter would add to
 * Ambit's one, so it goes first. One that sets a time simply overwrites Ambit's.
 */
export function advancersOf(write: Write, effects: WriteEffects): Advancer[] {
  const guard = advancingGuard(write);
  if (!guard || !canAdvance(write, guard)) return ["database"];
  const using = write.body.advance?.using;
  if (using === "increment" || guard.type === "date") return ["ambit"];
  const isDatabaseFirst =
    using === "database" || (isCounter(write, guard) && mayHaveUpdateTriggers(effects));
  return isDatabaseFirst ? ["database", "ambit"] : ["ambit"];
}

/** The value that follows `held`. A time is the present, or one tick past `held` if that is later. */
export function nextGuard(write: Write, guard: Column, held: Value, now: Date): Value {
  if (isCounter(write, guard)) return Big(1).plus(amountOf(held)).toFixed();
  if (guard.textKind === "uuid") return randomUUID();
  const present = String(currentValue(now, write.resource, guard.name));
  // NULL, `infinity` and 0000-00-00 have no next value.
  if (held === null || readLiteral(String(held), guard) === undefined) return present;
  if (guard.type === "date") return String(held) > present ? held : present;

  // Many applications keep a time in whole milliseconds, and would not see a smaller tick.
  const milliseconds = 10 ** Math.max(0, 3 - (guard.scale ?? 6));
  const next = Temporal.Instant.from(String(held)).add({ milliseconds });
  return Temporal.Instant.compare(next, present) > 0 ? next.toString() : present;
}

function isCounter({ body }: Write, { type, scale }: Column): boolean {
  return (
    type === "integer" || (type === "decimal" && (!scale || body.advance?.using === "increment"))
  );
}
