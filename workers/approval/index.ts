import { app } from "./app.ts";
import { runCron } from "./cron.ts";
import type { Env } from "./env.ts";

export { ApprovalService } from "./entrypoint.ts";

export default {
  fetch: app.fetch,
  scheduled: (_controller, env) => runCron(env),
} satisfies ExportedHandler<Env>;
