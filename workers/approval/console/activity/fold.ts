import type { AuditEvent } from "../../../../shared/audit/event.ts";
import { present } from "../../../../shared/base/assert.ts";
import { groupBy } from "../../../../shared/base/group-by.ts";

interface Turn {
  question?: string;
  /** Oldest first. */
  events: AuditEvent[];
}

export interface Conversation {
  latest: AuditEvent;
  /** Oldest first. */
  turns: Turn[];
}

/**
 * Folds events, given newest first, by their trace. An agent chooses its own ids, so they join
 * calls only within one tenant and principal. An event without ids stands alone.
 */
export function foldActivity(events: AuditEvent[]): Conversation[] {
  return [...groupBy(events, conversationKey).values()].map((newestFirst) => ({
    latest: present(newestFirst[0], "an event in each conversation"),
    turns: turnsOf(newestFirst.toReversed()),
  }));
}

function conversationKey({ id, tenant, actor, call }: AuditEvent): string {
  const { thread_id, turn_id } = call?.trace ?? {};
  if (thread_id) return JSON.stringify([tenant, actor.id, "thread", thread_id]);
  return turn_id ? JSON.stringify([tenant, actor.id, "turn", turn_id]) : id;
}

function turnsOf(events: AuditEvent[]): Turn[] {
  const turns = groupBy(events, (event) => event.call?.trace?.turn_id || event);
  return [...turns.values()].map((events) => ({
    question: events.map(({ call }) => call?.trace?.question).find(Boolean),
    events,
  }));
}
