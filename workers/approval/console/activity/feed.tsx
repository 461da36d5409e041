import type { AuditEvent } from "../../../../shared/audit/event.ts";
import { unmetInWords } from "../../../../shared/audit/unmet.ts";
import { capitalized, plural } from "../../../../shared/base/words.ts";
import { eventPath, pathWith } from "../../base/paths.ts";
import { overrideInWords } from "../budgets/meters.tsx";
import type { Markup } from "../components/markup.ts";
import { Badge } from "../components/notice.tsx";
import { RelativeTime } from "../components/time.tsx";
import { Exact, Prose } from "../components/value.tsx";
import { currentBrand } from "../layout.tsx";
import { type Conversation, foldActivity } from "./fold.ts";

/** The newest conversations start unfolded. */
const UNFOLDED = 3;

/** By event id, the place of its turn in the whole conversation. */
type Numbers = Partial<Record<string, number>>;

export function Feed({ events, numbers }: { events: AuditEvent[]; numbers: Numbers }): Markup {
  const conversations = foldActivity(events);
  const unfolded = conversations.filter(isTraced).slice(0, UNFOLDED);
  return (
    <ul class="list">
      {conversations.map((conversation) => (
        <li>
          {isTraced(conversation) ? (
            <Folded
              conversation={conversation}
              numbers={numbers}
              open={unfolded.includes(conversation)}
            />
          ) : (
            <EventLine event={conversation.latest} alone />
          )}
        </li>
      ))}
    </ul>
  );
}

export function OutcomeBadge({ outcome }: { outcome: string }): Markup {
  return outcome === "ok" ? <Badge tone="good">OK</Badge> : <Badge tone="bad">{outcome}</Badge>;
}

/** A call's tool, or `proposal.approved` as "Proposal approved". */
export function nameOf({ call, kind }: AuditEvent): string {
  return kind === "call" && call ? call.tool : capitalized(kind.replace(/[._]/g, " "));
}

/** What a refused call could not have, or the figures that an override set. */
export function detailOf({ kind, call, details }: AuditEvent): string | undefined {
  if (call?.unmet) return `Asked for ${unmetInWords(call.unmet)}`;
  return kind === "budget.overridden" ? overrideInWords(details ?? {}).join(" · ") : undefined;
}

function isTraced({ latest }: Conversation): boolean {
  return Object.values(latest.call?.trace ?? {}).some(Boolean);
}

function Folded(props: { conversation: Conversation; numbers: Numbers; open: boolean }): Markup {
  const { conversation, numbers, open } = props;
  const { latest } = conversation;
  const turns = conversation.turns
    .map((turn) => ({ ...turn, number: numbers[turn.events[0]?.id ?? ""] ?? 1 }))
    .sort((a, b) => a.number - b.number);
  const events = turns.flatMap((turn) => turn.events);
  const refused = events.filter(({ outcome }) => outcome !== "ok").length;
  const question = turns.find((turn) => turn.question)?.question;
  const thread = latest.call?.trace?.thread_id;
  return (
    <details class="conversation" open={open}>
      <summary class="entry">
        <div>
          <strong>{question ? <Prose text={question} /> : "A conversation"}</strong>
          <p class="muted small">
            <Who event={latest} /> · {plural(turns.length, "turn")} ·{" "}
            {plural(events.length, "call")}
          </p>
        </div>
        <div class="row muted small">
          {refused > 0 && <Badge tone="bad">{refused} refused</Badge>}
          <RelativeTime at={latest.at} />
        </div>
      </summary>
      <ol class="turns">
        {turns.map((turn) => (
          <li>
            {(turns.length > 1 || turn.number > 1) && (
              <p class="small">
                <span class="muted">Turn {turn.number}</span> <Prose text={turn.question ?? ""} />
              </p>
            )}
            {turn.events.map((event) => (
              <EventLine event={event} />
            ))}
          </li>
        ))}
      </ol>
      {thread && (
        <a
          class="small"
          href={pathWith("/activity", { tenant: latest.tenant, actor: latest.actor.id, thread })}
        >
          Only this conversation
        </a>
      )}
    </details>
  );
}

function EventLine({ event, alone }: { event: AuditEvent; alone?: boolean }): Markup {
  const { call, details } = event;
  // An address says more than a person's id.
  const subject = typeof details?.email === "string" ? details.email : event.subject;
  const detail = detailOf(event);
  const figures = [
    call?.source,
    call?.rows !== undefined && plural(call.rows, "row"),
    call?.duration_ms !== undefined && `${call.duration_ms.toLocaleString("en-US")} ms`,
  ];
  return (
    <div class="entry event">
      <div>
        <a class="whole" href={eventPath(event.id)}>
          <Prose text={nameOf(event)} />
        </a>{" "}
        {call?.words ? (
          <Prose text={call.words} />
        ) : (
          subject && (
            <code class="muted">
              <Prose text={subject} />
            </code>
          )
        )}
        {detail && (
          <p class="small">
            <Prose text={detail} />
          </p>
        )}
        {alone && (
          <p class="muted small">
            <Who event={event} />
          </p>
        )}
      </div>
      <div class="row muted small">
        {figures.filter(Boolean).join(" · ")}
        <OutcomeBadge outcome={event.outcome} />
        <RelativeTime at={event.at} />
      </div>
    </div>
  );
}

function Who({ event: { actor, tenant } }: { event: AuditEvent }): Markup {
  return (
    <>
      {actor.kind === "system" ? currentBrand().name : <Prose text={actor.name ?? actor.id} />}
      {tenant !== undefined && [" · tenant ", <Exact value={tenant} />]}
    </>
  );
}
