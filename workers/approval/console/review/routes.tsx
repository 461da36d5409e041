import { Hono } from "hono";
import { perform } from "../../api/perform.ts";
import { proposalPath } from "../../base/paths.ts";
import type { AppContext, AppEnv } from "../../http/request.ts";
import { requirePerson } from "../../http/session.ts";
import type { Markup } from "../components/markup.ts";
import { RefusalNotice, Secret } from "../components/notice.tsx";
import { RelativeTime } from "../components/time.tsx";
import { dispatch, type Fields, formOf, queryOf, type Retry, render } from "../request.ts";
import { ApprovalsPage } from "./approvals-page.tsx";
import { ReplayPage } from "./replay-page.tsx";
import { ReviewPage } from "./review-page.tsx";

type Move = "approve" | "reject" | "apply" | "cancel" | "revert" | "reconcile";

export const reviewRoutes = new Hono<AppEnv>()
  .get("/", requirePerson, async (c) => {
    const query = queryOf(c);
    const [waiting, all] = await Promise.all([
      perform("listProposals", { waiting_for: "me", cursor: query.waiting }, c.var),
      perform("listProposals", { state: query.state, cursor: query.cursor }, c.var),
    ]);
    return c.html(
      <ApprovalsPage person={c.var.person} query={query} waiting={waiting} all={all} />,
    );
  })
  .get("/r/:id", requirePerson, (c) => showProposal(c, c.req.param("id"), {}))
  .post("/r/:id", requirePerson, async (c) => {
    const id = c.req.param("id");
    const move = async (name: Move, input: Fields): Promise<Response> => {
      const { proposal_id } = await perform(`${name}Proposal`, { ...input, id }, c.var);
      return c.redirect(proposalPath(proposal_id), 303);
    };
    const sent = await formOf(c);
    const done = await dispatch(sent, {
      approve: ({ digest, reason }) => move("approve", { digest, reason }),
      reject: ({ digest, reason }) => move("reject", { digest, reason }),
      apply: () => move("apply", {}),
      cancel: ({ reason }) => move("cancel", { reason }),
      revert: ({ reason }) => move("revert", { reason }),
      reconcile: ({ outcome, reason }) => move("reconcile", { outcome, reason }),
      link: ({ reviewer }) => makeLink(c, id, reviewer),
    });
    return done.ok ? done.value : showProposal(c, id, { sent, refusal: done });
  })
  .get("/r/:id/replay", requirePerson, async (c) => {
    const replay = await perform("replayProposal", c.req.param(), c.var);
    return c.html(<ReplayPage person={c.var.person} replay={replay} />);
  });

async function makeLink(c: AppContext, id: string, reviewer?: string): Promise<Response> {
  const link = await perform("linkProposal", { id, reviewer }, c.var);
  const notice = (
    <Secret title={`A personal link for ${link.reviewer}`} value={link.url}>
      Whoever holds it decides in their name, so send it to them alone and never through an agent.
      It expires <RelativeTime at={link.expires_at} />.
    </Secret>
  );
  return showProposal(c, id, { notice });
}

async function showProposal(
  c: AppContext,
  id: string,
  { sent, refusal, notice }: Retry & { notice?: Markup },
): Promise<Response> {
  const proposal = await perform("getProposal", { id }, c.var);
  const page = (
    <ReviewPage person={c.var.person} proposal={proposal} path={proposalPath(id)} sent={sent}>
      <RefusalNotice refusal={refusal} />
      {notice}
    </ReviewPage>
  );
  return render(c, page, refusal);
}
