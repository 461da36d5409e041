import { Hono } from "hono";
import { ActivityFilter } from "../../../../shared/api/operations/activity.ts";
import { attempt, unwrap } from "../../../../shared/base/errors.ts";
import { perform } from "../../api/perform.ts";
import type { AppContext, AppEnv } from "../../http/request.ts";
import { requirePerson } from "../../http/session.ts";
import { type Fields, queryOf, render } from "../request.ts";
import { ActivityPage } from "./activity-page.tsx";
import { EventPage } from "./event-page.tsx";
import { UnmetPage } from "./unmet-page.tsx";

const EVENTS_ON_A_PAGE = 100;

export const activityRoutes = new Hono<AppEnv>()
  .get("/activity", requirePerson, async (c) => {
    const filter = filterOf(c);
    const input = {
      ...filter,
      cursor: queryOf(c).cursor,
      limit: EVENTS_ON_A_PAGE,
      number_turns: true,
    };
    const found = await attempt(() => perform("listActivity", input, c.var));
    // A mistyped filter is shown beside its form. Any other refusal is the whole page.
    if (!found.ok && found.code !== "INVALID_ARGUMENTS") unwrap(found);
    const page = <ActivityPage person={c.var.person} filter={filter} found={found} />;
    return render(c, page, found.ok ? undefined : found);
  })
  .get("/activity/unmet", requirePerson, async (c) => {
    const { tenant, since, until } = queryOf(c);
    const filter = { tenant, since, until };
    const found = await attempt(() => perform("listUnmet", filter, c.var));
    if (!found.ok && found.code !== "INVALID_ARGUMENTS") unwrap(found);
    const page = <UnmetPage person={c.var.person} filter={filter} found={found} />;
    return render(c, page, found.ok ? undefined : found);
  })
  .get("/activity/export", requirePerson, exportActivity)
  .get("/activity/events/:id", requirePerson, async (c) => {
    const chained = await perform("getActivity", c.req.param(), c.var);
    return c.html(<EventPage person={c.var.person} chained={chained} />);
  });

function filterOf(c: AppContext): Fields {
  const query = queryOf(c);
  // The operation judges a tenant's spaces, and a conversation's id comes from a link.
  const typed = (name: string): string | undefined =>
    name === "tenant" || name === "thread" ? query[name] : query[name]?.trim() || undefined;
  return Object.fromEntries(Object.keys(ActivityFilter.shape).map((name) => [name, typed(name)]));
}

/** Streams the parts. A later part that fails breaks the download, so it never ends short unnoticed. */
async function exportActivity(c: AppContext): Promise<Response> {
  const { format = "jsonl" } = queryOf(c);
  const input = { ...filterOf(c), format, excel: true };
  let part = await perform("exportActivity", input, c.var);
  const body = new ReadableStream({
    async pull(controller) {
      controller.enqueue(new TextEncoder().encode(part.text));
      if (!part.cursor) return controller.close();
      part = await perform("exportActivity", { ...input, cursor: part.cursor }, c.var);
    },
  });
  return c.body(body, 200, {
    "content-type": format === "csv" ? "text/csv; charset=utf-8" : "application/jsonl",
    "content-disposition": `attachment; filename="ambit-activity.${format}"`,
  });
}
