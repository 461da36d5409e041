import type { Person } from "../../../shared/auth/person.ts";
import type { ErrorCode, Refusal } from "../../../shared/base/errors.ts";
import { Button, Form, LinkButton } from "./components/form.tsx";
import type { Markup } from "./components/markup.ts";
import { Prose } from "./components/value.tsx";
import { CardPage } from "./layout.tsx";

const TITLES: Partial<Record<ErrorCode, string>> = {
  NOT_FOUND: "Nothing here",
  NOT_ALLOWED: "Not allowed",
  RATE_LIMITED: "Too many tries",
  SOURCE_UNAVAILABLE: "The database did not answer",
  UNAVAILABLE: "Not available just now",
  INTERNAL: "Something went wrong",
};

/** A refusal as a whole page. Send it with `ERRORS[refusal.code].status`. */
export function ErrorPage({
  refusal,
  requestId,
  person,
}: {
  refusal: Refusal;
  requestId?: string;
  /** Often the cause: a link was opened under another account than it was meant for. */
  person?: Person;
}): Markup {
  return (
    <CardPage title={TITLES[refusal.code] ?? "That did not work"}>
      <p>{refusal.message}</p>
      <p class="muted">{refusal.next}</p>
      <LinkButton href="/">Go to the console</LinkButton>
      {person && (
        <Form action="/sign-out" repeatable>
          <p class="muted small">
            Signed in as <Prose text={person.name} />
            {person.email &&
              person.email !== person.name && [" (", <Prose text={person.email} />, ")"]}
          </p>
          <Button kind="quiet">Sign out</Button>
        </Form>
      )}
      {requestId && (
        <p class="muted small">
          Request <code>{requestId}</code>
        </p>
      )}
    </CardPage>
  );
}
