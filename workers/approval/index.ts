import { app } from "./app.ts";
import type { Env } from "./base/services.ts";
import { runCron } from "./cron.ts";

export { ApprovalService } from "./entrypoint.ts";

export default {
  fetch: app.fetch,
  scheduled: (_controller, env) => runCron(env),
} satisfies ExportedHandler<Env>;
