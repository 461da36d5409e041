import type { AuditEvent } from "../../../../shared/audit/event.ts";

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
  const conversations = new Map<string, { latest: AuditEvent; events: AuditEvent[] }>();
  for (const event of events) {
    const key = conversationKey(event);
    const conversation = conversations.get(key) ?? { latest: event, events: [] };
    conversation.events.unshift(event);
    conversations.set(key, conversation);
  }
  return [...conversations.values()].map(({ latest, events }) => ({
    latest,
    turns: turnsOf(events),
  }));
}

function conversationKey({ id, tenant, actor, call }: AuditEvent): string {
  const { thread_id, turn_id } = call?.trace ?? {};
  if (thread_id) return JSON.stringify([tenant, actor.id, "thread", thread_id]);
  return turn_id ? JSON.stringify([tenant, actor.id, "turn", turn_id]) : id;
}

function turnsOf(events: AuditEvent[]): Turn[] {
  const turns = new Map<string | AuditEvent, Turn>();
  for (const event of events) {
    const { turn_id, question } = event.call?.trace ?? {};
    const key = turn_id || event;
    const turn = turns.get(key) ?? { events: [] };
    turn.question ||= question;
    turn.events.push(event);
    turns.set(key, turn);
  }
  return [...turns.values()];
}
