import type { InputOf, OperationName } from "../../shared/api/client.ts";
import type { Caller } from "../../shared/auth/caller.ts";
import type { Person } from "../../shared/auth/person.ts";
import { attempt } from "../../shared/base/errors.ts";
import type { ProposalAnswer } from "../../shared/tools/proposal.ts";
import { perform } from "../../workers/approval/api/perform.ts";
import { type Env, type Services, servicesOf } from "../../workers/approval/base/services.ts";
import { recoverProposals } from "../../workers/approval/proposals/recover.ts";
import { proposalState } from "../../workers/approval/proposals/state.ts";
import { submitProposal } from "../../workers/approval/proposals/submit.ts";
import { createDatabase, type DatabaseKind } from "../support/databases.ts";

export type Desk = Awaited<ReturnType<typeof openDesk>>;
type Proposed = Pick<ProposalAnswer, "proposal_id">;

export function person(id: string, roles = ["lead"], tenant = "acme"): Person {
  const held = roles.map((role) => ({ tenant, role }));
  return { id, name: id, identities: [id], admin: false, roles: held };
}

export const DANA = person("dana");
export const ADMIN = { ...person("root", []), admin: true };

export function agent(tenant = "acme", subject = "agent"): Caller {
  return {
    tenant,
    principal: { id: `issuer ${subject}`, issuer: "issuer", subject, owner: subject },
    scopes: ["ambit.read", "ambit.propose"],
    roles: [],
    claims: { tenant_id: tenant, sub: subject },
    issuedByAmbit: true,
    credential: { kind: "token" },
  };
}

/** The code with which a call is refused, or "ok". */
export async function codeOf(call: Promise<unknown>) {
  const outcome = await attempt(() => call);
  return outcome.ok ? "ok" : outcome.code;
}

/** The approval Worker's code on a real source and ledger, with a clock that a test can move. */
export async function openDesk(kind: DatabaseKind, setup: string) {
  const db = await createDatabase(kind, setup);
  const { ledger, url } = await db.createLedger();
  const env = {
    AMBIT_CONSOLE_URL: "https://console.example",
    AMBIT_ADMIN_EMAIL: "root@example.com",
    AMBIT_LEDGER_URL: url,
    AMBIT_SOURCE_MAIN: db.urls.read,
    AMBIT_WRITE_SOURCE_MAIN: db.urls.write,
    AMBIT_RECEIPTS: "auto",
  } as unknown as Env;
  let aheadMs = 0;
  const now = () => new Date(Date.now() + aheadMs);
  const services: Services = { ...servicesOf(env, "rq_test"), now };

  const as = <Name extends OperationName>(who: Person, name: Name, input: InputOf<Name>) =>
    perform(name, input, { services, person: who });
  const propose = (capability: string, args: object, caller = agent(), idempotencyKey?: string) =>
    submitProposal(services, caller, {
      capability,
      arguments: args,
      idempotencyKey,
      evidenceId: "ev_1",
    });
  const approve = async ({ proposal_id: id }: Proposed, who = DANA) => {
    const { digest } = await as(ADMIN, "replayProposal", { id });
    return as(who, "approveProposal", { id, digest });
  };

  /** A MySQL transaction whose commit is lost holds its locks until the server ends it. */
  async function endAbandoned() {
    if (db.engine !== "mysql") return;
    const sessions = await db.sql(`select id from performance_schema.processlist
      join performance_schema.threads on processlist_id = id
      join performance_schema.events_transactions_current as open using (thread_id)
      where user = '${db.roles.writer}' and command = 'Sleep' and open.state = 'ACTIVE'`);
    for (const [id] of sessions) await db.sql(`kill ${id}`).catch(() => {});
  }

  return {
    ...db,
    endAbandoned,
    ledger,
    env,
    services,
    as,
    propose,
    approve,
    /** Proposes and approves. */
    commit: async (capability: string, args: object) => approve(await propose(capability, args)),
    revert: ({ proposal_id: id }: Proposed) => as(ADMIN, "revertProposal", { id }),
    show: ({ proposal_id: id }: Proposed) => as(ADMIN, "getProposal", { id }),
    status: ({ proposal_id: id }: Proposed, caller = agent()) =>
      proposalState(services, caller, id),
    one: async (query: string) => (await db.sql(query))[0],
    receipts: db.engine === "mysql" ? "ambit_receipts" : "ambit.receipts",
    async activate(text: string) {
      const { digest } = await as(ADMIN, "pushContract", { text });
      await as(ADMIN, "activateContract", { digest });
      return digest;
    },
    wait(seconds: number) {
      aheadMs += seconds * 1000;
    },
    cron: () => recoverProposals(services),
    /** Loses the request that commits a change, or its reply, and then cuts the source off. */
    loseCommit(what: "request" | "reply") {
      let isLost = false;
      let isChanging = false;
      db.traffic.intercept = async (request, run) => {
        if (request.database !== "write") return run();
        const text = request.statements.join("\n");
        isChanging ||= /(update|insert|delete) /.test(text);
        const commits = isChanging && (db.engine === "postgres" || text === "commit");
        if (!isLost && !commits) return run();
        if (!isLost) await (what === "reply" ? run() : endAbandoned());
        isLost = true;
        throw new Error("lost");
      };
    },
    reconnect() {
      db.traffic.intercept = undefined;
    },
  };
}
