import { Hono } from "hono";
import type { OutputOf } from "../../../../shared/api/client.ts";
import type { AgentStop } from "../../../../shared/api/operations/agents.ts";
import type { Person } from "../../../../shared/auth/person.ts";
import { actionInWords } from "../../../../shared/change/terms.ts";
import { approvalRoles } from "../../../../shared/contract/implied.ts";
import { perform } from "../../api/perform.ts";
import { activeAuthority } from "../../contracts/authority.ts";
import type { AppContext, AppEnv } from "../../http/request.ts";
import { requirePerson } from "../../http/session.ts";
import { Card } from "../components/card.tsx";
import { LinkButton } from "../components/form.tsx";
import type { Markup } from "../components/markup.ts";
import { Empty } from "../components/notice.tsx";
import { RelativeTime } from "../components/time.tsx";
import { Prose } from "../components/value.tsx";
import { Heading, isAnyAdmin, Page } from "../layout.tsx";
import { StateBadge } from "../review/state.tsx";
import { StopNotices } from "./frame.tsx";

export const agentRoutes = new Hono<AppEnv>()
  .get("/agents", requirePerson, showAgents)
  // Anyone else goes on to the inbox.
  .get("/", requirePerson, async (c, next) => ((await onlyAsks(c)) ? showAgents(c) : next()));

/** Whether this person administers nothing and has nothing to review, today or from before. */
async function onlyAsks({ var: call }: AppContext): Promise<boolean> {
  const { person, services } = call;
  if (isAnyAdmin(person)) return false;
  const contract = (await activeAuthority(services))?.model.contract;
  const deciding = contract?.capabilities.flatMap(({ name, body }) =>
    body.kind === "proposal"
      ? [...approvalRoles(contract, name, body.approval.role), body.approval.applyRole]
      : [],
  );
  if (person.roles.some(({ role }) => deciding?.includes(role))) return false;
  return (await perform("listProposals", { limit: 1 }, call)).proposals.length === 0;
}

async function showAgents(c: AppContext): Promise<Response> {
  const { person, session } = c.var;
  const [own, { stops }] = await Promise.all([
    perform("listOwnProposals", {}, c.var),
    perform("listStops", {}, c.var),
  ]);
  const ofTheirs = stops.filter(({ tenant }) => session.tenants.some(({ id }) => id === tenant));
  return c.html(
    <AgentsPage person={person} mcpUrl={c.env.AMBIT_MCP_URL} stops={ofTheirs} {...own} />,
  );
}

interface AgentsProps extends OutputOf<"listOwnProposals"> {
  person: Person;
  mcpUrl: string;
  stops: AgentStop[];
}

function AgentsPage({ person, mcpUrl, stops, proposals }: AgentsProps): Markup {
  return (
    <Page title="Your agents" person={person} section="Your agents">
      <Heading
        title="Your agents"
        lead="Let an AI assistant answer from your data, and propose changes to it."
      >
        <LinkButton href="/connections">Connections</LinkButton>
      </Heading>
      <StopNotices stops={stops} />
      <div class="columns even">
        <Card title="How to connect">
          <p>Your MCP URL:</p>
          <pre>{mcpUrl}</pre>
          <p>
            1. In your assistant's settings, add a custom connector or a remote MCP server with this
            URL.
          </p>
          <p>2. It opens this site. Sign in, and choose whether it may propose changes.</p>
          <p>3. Ask it a question. It sees only what you may see.</p>
        </Card>
        <Card title="Your proposals" flush>
          {proposals.length === 0 && (
            <Empty title="None yet">
              When your agent proposes a change, you can follow it here.
            </Empty>
          )}
          <ul class="list">
            {proposals.map(({ action, question, rejected_because, state, created_at }) => (
              <li class="entry">
                <div>
                  <strong>{actionInWords(action)}</strong>
                  {question && (
                    <p class="muted small">
                      <Prose text={question} />
                    </p>
                  )}
                  {rejected_because && (
                    <p class="small">
                      Reason: <Prose text={rejected_because} />
                    </p>
                  )}
                </div>
                <div class="row muted small">
                  <StateBadge state={state} />
                  <RelativeTime at={created_at} />
                </div>
              </li>
            ))}
          </ul>
        </Card>
      </div>
    </Page>
  );
}
