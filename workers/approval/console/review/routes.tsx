import { Hono } from "hono";
import type { OutputOf } from "../../../../shared/api/client.ts";
import type { ProposalSummary } from "../../../../shared/api/operations/proposal.ts";
import { refuse } from "../../../../shared/base/errors.ts";
import { plural } from "../../../../shared/base/words.ts";
import type { Step } from "../../../../shared/change/step.ts";
import { perform } from "../../api/perform.ts";
import { pathWith, proposalPath } from "../../base/paths.ts";
import type { AppContext, AppEnv } from "../../http/request.ts";
import { requirePerson, saved } from "../../http/session.ts";
import type { Markup } from "../components/markup.ts";
import { Notice, RefusalNotice, Secret } from "../components/notice.tsx";
import { RelativeTime } from "../components/time.tsx";
import { dispatch, type Fields, formOf, queryOf, type Retry, render } from "../request.ts";
import { ApprovalsPage, PICK } from "./approvals-page.tsx";
import { settledProposal, wasTaken } from "./repeats.ts";
import { ReplayPage } from "./replay-page.tsx";
import { NextProposal, ReviewPage } from "./review-page.tsx";

type Move = "approve" | "reject" | "apply" | "cancel" | "revert" | "reconcile";
type Shown = Retry & { notice?: Markup };

export const reviewRoutes = new Hono<AppEnv>()
  .get("/", requirePerson, (c) => showInbox(c, {}))
  .post("/", requirePerson, async (c) => {
    const sent = await formOf(c);
    const done = await dispatch(sent, { reject: () => rejectPicked(c, sent) });
    return done.ok ? done.value : showInbox(c, { sent, refusal: done });
  })
  .get("/r/:id", requirePerson, (c) => showProposal(c, c.req.param("id"), {}))
  .post("/r/:id", requirePerson, async (c) => {
    const id = c.req.param("id");
    const move = async (name: Move, input: Fields): Promise<Response> => {
      const { proposal_id } = await perform(`${name}Proposal`, { ...input, id }, c.var);
      return c.redirect(pathWith(proposalPath(proposal_id), viewOf(c)), 303);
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

/** The part of the address that says which list the reviewer is working through. */
function viewOf(c: AppContext): Fields {
  const { search, state, tenant, capability, sort } = queryOf(c);
  return { search: search?.trim() || undefined, state, tenant, capability, sort };
}

function list(c: AppContext, more: Record<string, unknown>): Promise<OutputOf<"listProposals">> {
  const { state, ...view } = viewOf(c);
  const byState = state === "stale" ? { stale: true } : { state };
  return perform("listProposals", { ...view, ...byState, ...more }, c.var);
}

async function showInbox(c: AppContext, { sent, refusal, notice }: Shown): Promise<Response> {
  const query = queryOf(c);
  const [waiting, rest] = await Promise.all([
    list(c, { waiting_for: "me", cursor: query.waiting }),
    list(c, { waiting_for: "not_me", cursor: query.cursor }),
  ]);
  const page = (
    <ApprovalsPage person={c.var.person} view={viewOf(c)} waiting={waiting} rest={rest} sent={sent}>
      <RefusalNotice refusal={refusal} />
      {notice}
    </ApprovalsPage>
  );
  return render(c, page, refusal);
}

async function rejectPicked(c: AppContext, sent: Fields): Promise<Response> {
  const ids = Object.keys(sent).flatMap((name) =>
    name.startsWith(PICK) ? name.slice(PICK.length) : [],
  );
  if (ids.length === 0) {
    refuse("INVALID_ARGUMENTS", "No proposal is selected.", "Tick the ones to reject.");
  }
  const { rejected, refused } = await perform(
    "rejectProposals",
    { ids, reason: sent.reason },
    c.var,
  );
  const summary = `Rejected ${plural(rejected.length, "proposal")}.`;
  if (refused.length === 0) {
    return saved(c, pathWith("/", viewOf(c)), summary);
  }
  const notice = (
    <>
      {rejected.length > 0 && <Notice tone="good" title={summary} />}
      <Notice tone="bad" title={`${plural(refused.length, "proposal")} could not be rejected`}>
        <ul>
          {refused.map(({ proposal_id, message }) => (
            <li>
              <a href={proposalPath(proposal_id)}>{proposal_id}</a>: {message}
            </li>
          ))}
        </ul>
      </Notice>
    </>
  );
  return showInbox(c, { sent, notice });
}

async function showProposal(c: AppContext, id: string, shown: Shown): Promise<Response> {
  const { sent, refusal, notice } = shown;
  const { person } = c.var;
  const view = viewOf(c);
  const path = pathWith(proposalPath(id), view);
  const proposal = await settledProposal(c.var, id);
  const isMine = ({ by }: Step): boolean => by?.id === person.id;
  if (sent && wasTaken(proposal, sent, isMine)) return c.redirect(path, 303);

  const hasDecided = proposal.steps.some((step) => step.action !== "proposed" && isMine(step));
  const isDone = !proposal.waits_for_me && (hasDecided || refusal !== undefined);
  const onward = isDone && <NextProposal next={await nextAfter(c, id)} view={view} />;
  const page = (
    <ReviewPage person={person} proposal={proposal} path={path} sent={sent} onward={onward}>
      <RefusalNotice refusal={refusal} />
      {notice}
    </ReviewPage>
  );
  return render(c, page, refusal);
}

/** At the end of the list it starts again, for those that were passed over. */
async function nextAfter(c: AppContext, id: string): Promise<ProposalSummary | undefined> {
  const first = async (after?: string): Promise<ProposalSummary | undefined> =>
    (await list(c, { waiting_for: "me", limit: 1, after })).proposals[0];
  return (await first(id)) ?? first();
}
