import { newEvent, personActor } from "../../../../shared/audit/event.ts";
import { CSV_HEADER, csvLine, jsonLine } from "../../../../shared/audit/export.ts";
import { refuse } from "../../../../shared/base/errors.ts";
import { quote } from "../../../../shared/base/words.ts";
import type { activityOperations } from "../../../../shared/client/operations/activity.ts";
import { findEvent, instantOf, listEvents } from "../../../../shared/ledger/activity.ts";
import { checkAnchors, pruneChains, verifyChains } from "../../../../shared/ledger/chains.ts";
import type { Handlers } from "../handler.ts";

/** About 2 MB of ordinary events. */
const EXPORT_PART = 2000;

export const activityHandlers: Handlers<typeof activityOperations> = {
  listActivity: ({ limit, cursor, ...filter }, { services }) =>
    listEvents(services.ledger, filter, { order: "newest", limit, cursor }),

  async exportActivity({ format, cursor, ...filter }, { services }) {
    const paging = { order: "oldest", limit: EXPORT_PART, cursor } as const;
    const page = await listEvents(services.ledger, filter, paging);
    const header = format === "csv" && cursor === undefined ? CSV_HEADER : "";
    const lines = page.events.map(format === "csv" ? csvLine : jsonLine);
    return { text: header + lines.join(""), events: lines.length, cursor: page.cursor };
  },

  getActivity: async ({ id }, { services }) =>
    (await findEvent(services.ledger, id)) ??
    refuse(
      "NOT_FOUND",
      `The ledger has no event ${quote(id)}.`,
      "Check the id. A call's event takes a second or so to arrive, and an old one may be pruned.",
    ),

  verifyActivity: ({ cursor }, { services }) => verifyChains(services.ledger, cursor),

  checkAnchors: async ({ anchors }, { services }) => ({
    faults: await checkAnchors(services.ledger, anchors),
  }),

  pruneActivity(input, { services, person }) {
    const before = instantOf(input.before);
    const facts = { kind: "activity.pruned", actor: personActor(person), details: { before } };
    return pruneChains(services.ledger, before, newEvent(services, facts));
  },
};
