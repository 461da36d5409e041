import { Hono } from "hono";
import { proposalOperations } from "../../../../shared/api/operations/proposal.ts";
import { attempt, refuse } from "../../../../shared/base/errors.ts";
import type { Step } from "../../../../shared/change/step.ts";
import { admit } from "../../api/perform.ts";
import type { AppContext, AppEnv } from "../../http/request.ts";
import { type CheckedLink, checkPersonalLink } from "../../people/links.ts";
import { decideProposal } from "../../proposals/decide.ts";
import { Button, Form } from "../components/form.tsx";
import { Notice, RefusalNotice } from "../components/notice.tsx";
import { Prose } from "../components/value.tsx";
import { CardPage } from "../layout.tsx";
import { dispatch, type Fields, formOf, type Retry, render } from "../request.ts";
import { UnsavedReason } from "./decision.tsx";
import { settledProposal, wasTaken } from "./repeats.ts";
import { ReviewPage } from "./review-page.tsx";

/** A personal link. Only its POST decides, and only a click sends that. */
export const linkRoutes = new Hono<AppEnv>()
  .get("/l/:token", async (c) => {
    const link = await openLink(c, c.req.param("token"));
    // A chat's preview and a mail scanner fetch links unasked, and so get no row data. Nor does a
    // browser that does not say that a person opened the page: its reader takes one more tap.
    const wasAskedFor = c.req.header("sec-fetch-user") === "?1" || c.req.query("show") === "1";
    if (wasAskedFor) return showProposal(c, link, {});
    return c.html(
      <CardPage title="A change needs your decision" lead="Looking at it decides nothing.">
        <Form action={c.req.path} method="get" hidden={{ show: "1" }}>
          <Button kind="primary">Show the change</Button>
        </Form>
      </CardPage>,
    );
  })
  .post("/l/:token", async (c) => {
    const sent = await formOf(c);
    const opened = await attempt(() => openLink(c, c.req.param("token")));
    if (!opened.ok) {
      const page = (
        <CardPage title="Your decision was not recorded">
          <RefusalNotice refusal={opened} />
          <UnsavedReason sent={sent} />
        </CardPage>
      );
      return render(c, page, opened);
    }
    const link = opened.value;
    const done = await dispatch(sent, {
      approve: () => decide(c, link, "approve", sent),
      reject: () => decide(c, link, "reject", sent),
    });
    if (done.ok) return c.redirect(`${c.req.path}?show=1`, 303);
    return showProposal(c, link, { sent, refusal: done });
  });

async function openLink(c: AppContext, token: string): Promise<CheckedLink> {
  const link = await checkPersonalLink(c.var.services, token);
  if (link) return link;
  return refuse(
    "NOT_FOUND",
    "This link has expired, has been withdrawn, or is not whole.",
    "Sign in to the console, or ask an administrator for a new link.",
  );
}

async function decide(
  { var: { services } }: AppContext,
  { person, proposalId, digest, link }: CheckedLink,
  decision: "approve" | "reject",
  sent: Fields,
): Promise<void> {
  if (sent.digest !== digest) {
    refuse("CONFLICT", "This is not the change that the link was made for.", "Reload the page.");
  }
  const input = { id: proposalId, digest, reason: sent.reason?.trim() || undefined };
  admit(proposalOperations.approveProposal, input, { services, person });
  await decideProposal(services, person, { ...input, decision, link });
}

async function showProposal(c: AppContext, checked: CheckedLink, retry: Retry): Promise<Response> {
  const { person, proposalId, link } = checked;
  const { services } = c.var;
  const proposal = await settledProposal({ services, person }, proposalId);
  const isByLink = (step: Step): boolean => step.link?.id === link.id;
  if (retry.sent && wasTaken(proposal, retry.sent, isByLink)) {
    return c.redirect(`${c.req.path}?show=1`, 303);
  }
  const isUsed = proposal.steps.some(isByLink);
  const may = proposal.may.filter((act) => !isUsed && (act === "approve" || act === "reject"));
  const page = (
    <ReviewPage proposal={{ ...proposal, may }} path={c.req.path} sent={retry.sent}>
      <RefusalNotice refusal={retry.refusal} />
      {proposal.state === "pending" && (
        <Notice tone="info">
          This link is for <Prose text={person.name} /> alone.{" "}
          {isUsed ? "Your decision is recorded." : "It decides once, in that name."}
        </Notice>
      )}
    </ReviewPage>
  );
  return render(c, page, retry.refusal);
}
