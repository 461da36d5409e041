import type { ErrorCode, Refusal } from "../../../shared/base/errors.ts";
import { LinkButton } from "./components/form.tsx";
import type { Markup } from "./components/markup.ts";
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
}: {
  refusal: Refusal;
  requestId?: string;
}): Markup {
  return (
    <CardPage title={TITLES[refusal.code] ?? "That did not work"}>
      <p>{refusal.message}</p>
      <p class="muted">{refusal.next}</p>
      <LinkButton href="/">Go to the console</LinkButton>
      {requestId && (
        <p class="muted small">
          Request <code>{requestId}</code>
        </p>
      )}
    </CardPage>
  );
}
