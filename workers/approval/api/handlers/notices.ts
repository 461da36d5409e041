import { eq } from "drizzle-orm";
import type { noticeOperations } from "../../../../shared/api/operations/notices.ts";
import { people } from "../../../../shared/ledger/tables/people.ts";
import { recordAct } from "../../base/record.ts";
import { requireAccount } from "../../people/people.ts";
import type { Handlers } from "./handler.ts";

export const noticeHandlers: Handlers<typeof noticeOperations> = {
  async getNotices(_, { services, person }) {
    const { noticesOff, email, contactEmail } = await requireAccount(services, person.id);
    return {
      on: !noticesOff,
      email: email ?? contactEmail ?? undefined,
      sends_mail: Boolean(services.env.AMBIT_MAIL_FROM),
    };
  },

  async setNotices({ on }, call) {
    const { services, person } = call;
    await services.ledger.batch([
      services.ledger.update(people).set({ noticesOff: !on }).where(eq(people.id, person.id)),
      recordAct(call, { kind: "person.notices_set", subject: person.id, details: { on } }),
    ]);
    return {};
  },
};
