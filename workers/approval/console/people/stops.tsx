import { Hono } from "hono";
import type { AgentStop } from "../../../../shared/api/operations/agents.ts";
import { operations } from "../../../../shared/api/operations/index.ts";
import type { Person } from "../../../../shared/auth/person.ts";
import { perform, requireAccess } from "../../api/perform.ts";
import type { AppContext, AppEnv } from "../../http/request.ts";
import { requirePerson, saved } from "../../http/session.ts";
import { reaches } from "../../people/tenant-admins.ts";
import { Card } from "../components/card.tsx";
import { AskFirst, Button, Form } from "../components/form.tsx";
import type { Markup } from "../components/markup.ts";
import { Empty } from "../components/notice.tsx";
import { dispatch, formOf, type Retry, render } from "../request.ts";
import { PeopleFrame, StopText, TenantField } from "./frame.tsx";

export const stopRoutes = new Hono<AppEnv>()
  .get("/stops", requirePerson, (c) => showStops(c, {}))
  .post("/stops", requirePerson, async (c) => {
    const back = (message: string) => (): Response => saved(c, "/stops", message);
    const sent = await formOf(c);
    const done = await dispatch(sent, {
      stop: ({ tenant }) =>
        perform("stopAgents", { tenant }, c.var).then(back("The agents are stopped.")),
      resume: ({ tenant, side }) =>
        perform("resumeAgents", { tenant, side }, c.var).then(back("That stop is lifted.")),
    });
    return done.ok ? done.value : showStops(c, { sent, refusal: done });
  });

async function showStops(c: AppContext, { sent, refusal }: Retry): Promise<Response> {
  requireAccess(operations.stopAgents, c.var);
  const { person } = c.var;
  const all = await perform("listStops", {}, c.var);
  const stops = all.stops.filter(({ tenant }) => reaches(c.var, tenant));
  const page = (
    <PeopleFrame person={person} tab="Stop agents" refusal={refusal}>
      <div class="columns">
        <Card flush>
          {stops.length === 0 && <Empty title="No agents are stopped" />}
          <ul class="list">
            {stops.map((stop) => (
              <StopLine person={person} stop={stop} />
            ))}
          </ul>
        </Card>
        <Card title="Stop all agents">
          <Form action="/stops" hidden={{ action: "stop" }}>
            <TenantField person={person} label="Tenant" value={sent?.tenant} required />
            <AskFirst opener="Stop all agents…" label="Stop them now">
              Within 5 seconds, no agent of the tenant can read or propose, whatever its key or
              connection. Waiting proposals can still be decided. Resuming brings everything back.
            </AskFirst>
          </Form>
        </Card>
      </div>
    </PeopleFrame>
  );
  return render(c, page, refusal);
}

function StopLine({ person, stop }: { person: Person; stop: AgentStop }): Markup {
  const { tenant, side } = stop;
  return (
    <li class="entry">
      <p>
        <StopText stop={stop} />
      </p>
      {person.admin || side === "tenant" ? (
        <Form action="/stops" hidden={{ action: "resume", tenant, side }}>
          <Button aria-label={`Resume ${tenant}`}>Resume</Button>
        </Form>
      ) : (
        <span class="muted small">Ask support to resume them.</span>
      )}
    </li>
  );
}
