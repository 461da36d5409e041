import { isNotNull, min } from "drizzle-orm";
import { newId } from "../../shared/base/ids.ts";
import { logFault } from "../../shared/base/log.ts";
import { sweepAttachments } from "../../shared/ledger/events.ts";
import { proposals } from "../../shared/ledger/tables/proposals.ts";
import { type Env, fromNow, MINUTE_MS, type Services, servicesOf } from "./base/services.ts";
import { wake } from "./base/wake.ts";
import { checkDrift } from "./contracts/check-drift.ts";
import { nextNoticeAt } from "./notices/queue.ts";
import { areNoticesOn, sendNotices } from "./notices/send.ts";
import { sweepExpired } from "./people/access.ts";
import { recoverProposals } from "./proposals/recover.ts";
import { checkIdleTenants } from "./tenants/records.ts";

/** For a job that failed, and for work that did not fit in one run. */
const RETRY_MS = MINUTE_MS;

/** The hourly backstop. It tidies, and finds any work of which the scheduler was not told. */
export async function runCron(env: Env): Promise<void> {
  const services = servicesOf(env, newId("rq", 8));
  await Promise.all([
    runJob(services, "drift", checkDrift),
    runJob(services, "sign_ins", sweepExpired),
    runJob(services, "views", ({ ledger, now }) => sweepAttachments(ledger, now())),
  ]);
  const next = await runDueWork(env);
  if (next) await wake(env, next);
}

/** Does the work that the ledger holds, and returns when there will be more. */
export async function runDueWork(env: Env): Promise<Date | undefined> {
  const services = servicesOf(env, newId("rq", 8));
  const startedAt = services.now();
  const [recovery, tenants] = await Promise.all([
    runJob(services, "proposals", recoverProposals),
    runJob(services, "tenants", checkIdleTenants),
  ]);
  // Last, so that nobody is told of an unknown commit which this very run has settled.
  const notices = await runJob(services, "notices", sendNotices);
  const due = await runJob(services, "schedule", dueTimes);

  const retryAt = fromNow(services, RETRY_MS);
  // Work that was due before this run and is still there would otherwise start the next at once.
  const times = (due?.value ?? []).map((time) => (time > startedAt ? time : retryAt));
  const hasFailed = !recovery || !tenants || !notices || !due;
  const hasMoreTenants = tenants?.value;
  if (hasFailed || hasMoreTenants) times.push(retryAt);
  return times.sort((a, b) => a.getTime() - b.getTime())[0];
}

async function dueTimes(services: Services): Promise<Date[]> {
  const [[proposal], notice] = await Promise.all([
    services.ledger
      .select({ at: min(proposals.dueAt) })
      .from(proposals)
      .where(isNotNull(proposals.dueAt)),
    areNoticesOn(services.env) ? nextNoticeAt(services) : undefined,
  ]);
  return [proposal?.at, notice].filter((time) => !!time);
}

/** Undefined if the job fails, which does not stop the others. */
async function runJob<T>(
  services: Services,
  job: string,
  run: (services: Services) => Promise<T>,
): Promise<{ value: T } | undefined> {
  try {
    return { value: await run(services) };
  } catch (error) {
    logFault("cron_failed", error, { job, request_id: services.requestId });
    return undefined;
  }
}
