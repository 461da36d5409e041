import { newId } from "../../shared/base/ids.ts";
import { logFault } from "../../shared/base/log.ts";
import { sweepAttachments } from "../../shared/ledger/events.ts";
import { type Env, type Services, servicesOf } from "./base/services.ts";
import { checkDrift } from "./contracts/check-drift.ts";
import { sweepExpired } from "./people/access.ts";
import { recoverProposals } from "./proposals/recover.ts";
import { checkIdleTenants } from "./tenants/records.ts";

const JOBS: Record<string, (services: Services) => Promise<unknown>> = {
  proposals: recoverProposals,
  drift: checkDrift,
  tenants: checkIdleTenants,
  sign_ins: sweepExpired,
  views: (services) => sweepAttachments(services.ledger, services.now()),
};

/** Runs every minute. A job that fails does not stop the others, and is tried again next time. */
export async function runCron(env: Env): Promise<void> {
  const services = servicesOf(env, newId("rq", 8));
  const runs = Object.entries(JOBS).map(([job, run]) =>
    run(services).catch((error) =>
      logFault("cron_failed", error, { job, request_id: services.requestId }),
    ),
  );
  await Promise.all(runs);
}
