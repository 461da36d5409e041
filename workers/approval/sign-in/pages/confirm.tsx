import { and, eq, gt, type SQL } from "drizzle-orm";
import { Hono } from "hono";
import type { OperationName } from "../../../../shared/api/client.ts";
import { operations } from "../../../../shared/api/operations/index.ts";
import { refuse } from "../../../../shared/base/errors.ts";
import { confirmations } from "../../../../shared/ledger/tables/people.ts";
import { contractPath, proposalPath } from "../../base/paths.ts";
import { Fact, Facts } from "../../console/components/card.tsx";
import { Button, Form } from "../../console/components/form.tsx";
import type { Markup } from "../../console/components/markup.ts";
import { Exact } from "../../console/components/value.tsx";
import { CardPage } from "../../console/layout.tsx";
import { type AppContext, type AppEnv, readForm } from "../../http/request.ts";
import { requirePerson } from "../../http/session.ts";

type Confirmation = typeof confirmations.$inferSelect;

const PATH = "/confirm/:id{\\w+}";

export const confirmRoutes = new Hono<AppEnv>();

confirmRoutes.get(PATH, requirePerson, async (c) => {
  const [waiting] = await c.var.services.ledger.select().from(confirmations).where(isWaiting(c));
  return c.html(<ConfirmPage confirmation={waiting ?? refuseGone()} />);
});

confirmRoutes.post(PATH, requirePerson, async (c) => {
  const confirmed = (await readForm(c)).get("decision") === "confirm";
  const answered = await c.var.services.ledger
    .update(confirmations)
    .set({ state: confirmed ? "confirmed" : "declined" })
    .where(isWaiting(c))
    .returning({ id: confirmations.id });
  if (answered.length === 0) refuseGone();
  const lead = confirmed ? "Your terminal now shows the result." : "Nothing was done.";
  return c.html(<CardPage title={confirmed ? "Confirmed" : "Declined"} lead={lead} />);
});

function isWaiting(c: AppContext): SQL | undefined {
  return and(
    eq(confirmations.id, c.req.param("id") ?? ""),
    eq(confirmations.personId, c.var.person.id),
    eq(confirmations.state, "waiting"),
    gt(confirmations.expiresAt, c.var.services.now()),
  );
}

function refuseGone(): never {
  return refuse(
    "NOT_FOUND",
    "No such request is waiting for you. It may have expired or been answered.",
    "Run the command again.",
  );
}

function ConfirmPage({ confirmation }: { confirmation: Confirmation }): Markup {
  const operation = operations[confirmation.operation as OperationName];
  const subject = subjectPage(operation.path, confirmation.input);
  return (
    <CardPage
      title="Confirm a command"
      lead="A terminal that is signed in as you asks for this. Decline it if you did not."
    >
      <p>
        <strong>{operation.summary}</strong>
      </p>
      <Facts>
        {Object.entries(confirmation.input).map(([name, value]) => (
          <Fact name={name}>
            <Exact value={typeof value === "string" ? value : JSON.stringify(value)} />
          </Fact>
        ))}
      </Facts>
      {subject && (
        <a href={subject} target="_blank" rel="noopener">
          See what it changes
        </a>
      )}
      <Form action={`/confirm/${confirmation.id}`}>
        <div class="row">
          <Button kind="primary" name="decision" value="confirm">
            Confirm
          </Button>
          <Button name="decision" value="decline">
            Decline
          </Button>
        </div>
      </Form>
    </CardPage>
  );
}

/** An id or a digest tells a person little, so the page links to the thing itself. */
function subjectPage(path: string, { id, digest }: Confirmation["input"]): string | undefined {
  if (path.startsWith("/proposals/:id")) return proposalPath(String(id));
  return path.startsWith("/contracts/:digest") ? contractPath(String(digest)) : undefined;
}
