import { inArray, sql } from "drizzle-orm";
import { present } from "../../../shared/base/assert.ts";
import { digest } from "../../../shared/base/digest.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { plural } from "../../../shared/base/words.ts";
import { throttles } from "../../../shared/ledger/tables/people.ts";
import { fromNow, MINUTE_MS, type Services } from "../base/services.ts";

const WINDOW_MS = 15 * MINUTE_MS;

export interface Limit {
  counts: string[];
  most: number;
  windowMs?: number;
}

/**
 * Counts an attempt before it is made, so that parallel ones cannot slip past. The first full limit
 * refuses it and the later ones are not charged: put the narrowest first.
 */
export async function throttle(services: Services, limits: Limit[]): Promise<void> {
  for (const limit of limits) {
    const { count, leftMs } = await charge(services, limit);
    if (count > limit.most) refuseFor(leftMs);
  }
}

/** Adds one to a limit's count, and says how much of its window is left. */
async function charge(
  services: Services,
  { counts, windowMs = WINDOW_MS }: Limit,
): Promise<{ count: number; leftMs: number }> {
  const now = services.now();
  const over = sql`${throttles.expiresAt} <= ${now.toISOString()}`;
  const [window] = await services.ledger
    .insert(throttles)
    .values({ key: digest(counts), count: 1, expiresAt: fromNow(services, windowMs) })
    .onConflictDoUpdate({
      target: throttles.key,
      set: {
        count: sql`case when ${over} then 1 else ${throttles.count} + 1 end`,
        expiresAt: sql`case when ${over} then excluded.expires_at else ${throttles.expiresAt} end`,
      },
    })
    .returning();
  const { count, expiresAt } = present(window, "the row that was written");
  return { count, leftMs: expiresAt.getTime() - now.getTime() };
}

/** True for exactly one of all the calls that name the same thing within `ms`, however they overlap. */
export async function spendOnce(services: Services, what: string[], ms: number): Promise<boolean> {
  const spent = await services.ledger
    .insert(throttles)
    .values({ key: digest(what), count: 1, expiresAt: fromNow(services, ms) })
    .onConflictDoNothing()
    .returning();
  return spent.length > 0;
}

/** Takes a successful attempt off the counts, so that only failures add up. */
export async function refund({ ledger }: Services, limits: Limit[]): Promise<void> {
  const keys = limits.map(({ counts }) => digest(counts));
  await ledger
    .update(throttles)
    .set({ count: sql`greatest(${throttles.count} - 1, 0)` })
    .where(inArray(throttles.key, keys));
}

/** Runs work of which only so many may be under way. Work that is cut off counts until the window ends. */
export async function limitAtOnce<T>(
  services: Services,
  limit: Limit & { what: string },
  work: () => Promise<T>,
): Promise<T> {
  const { count } = await charge(services, limit);
  try {
    if (count <= limit.most) return await work();
    const message = `The limit of ${limit.most} ${limit.what} at once is reached.`;
    return refuse("RATE_LIMITED", message, "Try again in a few seconds.", { retry_after_ms: 2000 });
  } finally {
    await refund(services, [limit]);
  }
}

function refuseFor(waitMs: number): never {
  const wait = plural(Math.ceil(waitMs / MINUTE_MS), "minute");
  return refuse("RATE_LIMITED", "There were too many attempts.", `Try again in ${wait}.`, {
    retry_after_ms: waitMs,
  });
}
