import { newId } from "../../shared/base/ids.ts";
import { logFault } from "../../shared/base/log.ts";
import { sweepAttachments } from "../../shared/ledger/events.ts";
import { type Env, type Services, servicesOf } from "./base/services.ts";
import { checkDrift } from "./contracts/check-drift.ts";
import { sendNotices } from "./notices/send.ts";
import { sweepExpired } from "./people/access.ts";
import { recoverProposals } from "./proposals/recover.ts";
import { checkIdleTenants } from "./tenants/records.ts";

type Job = (services: Services) => Promise<unknown>;

const JOBS: Record<string, Job> = {
  proposals: recoverProposals,
  drift: checkDrift,
  tenants: checkIdleTenants,
  sign_ins: sweepExpired,
  views: (services) => sweepAttachments(services.ledger, services.now()),
};

/** Runs every minute. A job that fails does not stop the others, and is tried again next time. */
export async function runCron(env: Env): Promise<void> {
  const services = servicesOf(env, newId("rq", 8));
  const runJob = ([job, run]: [string, Job]): Promise<unknown> =>
    run(services).catch((error) =>
      logFault("cron_failed", error, { job, request_id: services.requestId }),
    );
  await Promise.all(Object.entries(JOBS).map(runJob));
  // Last, so that nobody is told of an unknown commit which this very run has settled.
  await runJob(["notices", sendNotices]);
}
