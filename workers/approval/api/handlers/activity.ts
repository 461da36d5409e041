import type { activityOperations } from "../../../../shared/api/operations/activity.ts";
import { newEvent, personActor } from "../../../../shared/audit/event.ts";
import { refuse } from "../../../../shared/base/errors.ts";
import { quote } from "../../../../shared/base/words.ts";
import { findEvent, numberTurns, rankUnmet } from "../../../../shared/ledger/activity.ts";
import {
  checkAnchors,
  findFalsePrunes,
  PRUNED,
  Prune,
  planPrune,
  pruneChains,
  verifyChains,
} from "../../../../shared/ledger/chains.ts";
import { DEPLOYMENT_CHAIN, recordEvent } from "../../../../shared/ledger/events.ts";
import { csvHeader, csvLine, jsonLine } from "../../activity/export.ts";
import { eventsInReach, findEventFor, listEventsFor } from "../../activity/reach.ts";
import { DAY_MS, fromNow } from "../../base/services.ts";
import { type Handlers, onceArrived } from "./handler.ts";

/** About 2 MB of ordinary events. */
const EXPORT_PART = 2000;

const UNMET_DAYS = 30;
const MAX_UNMET = 100;

export const activityHandlers: Handlers<typeof activityOperations> = {
  async listActivity({ limit, cursor, number_turns, ...filter }, call) {
    const page = await listEventsFor(call, filter, { order: "newest", limit, cursor });
    if (!number_turns) return page;
    const listed = page.events.map(({ event }) => event);
    return { ...page, turns: await numberTurns(call.services.ledger, listed) };
  },

  async listUnmet(filter, call) {
    const { services } = call;
    const since = filter.since ?? fromNow(services, -UNMET_DAYS * DAY_MS).toISOString();
    const bounds = { limit: MAX_UNMET + 1, within: eventsInReach(call) };
    const ranks = await rankUnmet(services.ledger, { ...filter, since }, bounds);
    return { unmet: ranks.slice(0, MAX_UNMET), more: ranks.length > MAX_UNMET };
  },

  async exportActivity({ format, excel, cursor, ...filter }, call) {
    const paging = { order: "oldest", limit: EXPORT_PART, cursor } as const;
    const page = await listEventsFor(call, filter, paging);
    const header = format === "csv" && cursor === undefined ? csvHeader(excel) : "";
    const lines = page.events.map((one) =>
      format === "csv" ? csvLine(one, excel) : jsonLine(one),
    );
    return { text: header + lines.join(""), events: lines.length, cursor: page.cursor };
  },

  getActivity: async ({ id }, call) =>
    (await onceArrived(id, () => findEventFor(call, id))) ??
    refuse(
      "NOT_FOUND",
      `The ledger has no event ${quote(id)}.`,
      "Check the id. An old event may be pruned, and a new one delayed after the ledger was down.",
    ),

  async verifyActivity({ cursor }, { services: { ledger } }) {
    const part = await verifyChains(ledger, cursor);
    if (part.cursor) return part;
    return { ...part, faults: [...part.faults, ...(await findFalsePrunes(ledger))] };
  },

  checkAnchors: async ({ anchors }, { services }) => ({
    faults: await checkAnchors(services.ledger, anchors),
  }),

  async pruneActivity(input, { services, person }) {
    if ((await findFalsePrunes(services.ledger)).length > 0) {
      refuse(
        "CONFLICT",
        "Events have been removed without a prune, and this one would hide that.",
        "Run `ambit activity verify`, and restore them from an export or a backup.",
      );
    }
    // A time in the future would let `continuePrune` delete events that no one has confirmed.
    const before = new Date(Math.min(Date.parse(input.before), services.now().getTime()));
    const details = await planPrune(services.ledger, before.toISOString());
    const event = newEvent(services, { kind: PRUNED, actor: personActor(person), details });
    await recordEvent(services.ledger, event);
    return { id: event.id, ...(await pruneChains(services.ledger, details)) };
  },

  async continuePrune({ id }, { services }) {
    const found = await findEvent(services.ledger, id);
    const isPrune = found?.chain === DEPLOYMENT_CHAIN && found.event.kind === PRUNED;
    if (!isPrune) refuse("NOT_FOUND", `No prune has the id ${quote(id)}.`, "Start a new one.");
    return { id, ...(await pruneChains(services.ledger, Prune.parse(found.event.details))) };
  },
};
