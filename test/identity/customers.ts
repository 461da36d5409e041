import { afterAll, expect } from "vitest";
import { hashKey } from "../../shared/auth/keys.ts";
import { attempt } from "../../shared/base/errors.ts";
import { openDirectSession } from "../../shared/ledger/people.ts";
import { checkKey } from "../../workers/approval/people/keys.ts";
import { submitProposal } from "../../workers/approval/proposals/submit.ts";
import { createDatabase } from "../support/databases.ts";
import { PASSWORD, startApproval } from "./approval.ts";

/* The approval Worker under a contract with ADMINISTRATORS, and the people of its tenants. */

export const contract = (members = "") => `
  CREATE AGENT CONTEXT app
    BIND tenant_id FROM HTTP_CLAIM tenant_id REQUIRED
    TENANT BINDING tenant_id
  END
  CREATE BOUNDARY work
    USING CONTEXT app
    SOURCE main
  END
  CREATE MEMBERS
    ${members}
    ROLES admin, lead, member
    ADMINISTRATORS admin
  END
  CREATE RESOURCE seats IN work
    ON seats
    PRIMARY KEY org, login
    TENANT KEY org
    ALLOW READ login
  END
  CREATE RESOURCE tasks IN work
    ON tasks
    PRIMARY KEY id
    TENANT KEY org
    ALLOW READ id, hours
  END
  CREATE CAPABILITY t.clear
    ON RESOURCE tasks
    LOOKUP id BY id
    PROPOSE ACTION clear_hours UPDATE
    PATCH hours = 0
    CONFLICT GUARD version
    ADVANCE VERSION version USING INTEGER INCREMENT
    APPROVAL ROLE lead
    REQUIRE 2 APPROVALS
  END`;

export const [approval, source] = await Promise.all([
  startApproval("postgres"),
  createDatabase(
    "postgres",
    `create table seats (org text, login text, role text, primary key (org, login));
    create table tasks (id int primary key, org text, hours int, version int not null default 1);
    insert into tasks select n, 'acme', 5 from generate_series(1, 20) n`,
  ),
]);
afterAll(() => Promise.all([approval.close(), source.close()]));
export const { admin: operator, ledger, services } = approval;
approval.env.AMBIT_SOURCE_MAIN = source.urls.read;
approval.env.AMBIT_WRITE_SOURCE_MAIN = source.urls.write;

export async function activate(text: string) {
  await operator.activateContract({ digest: (await operator.pushContract({ text })).digest });
}
await activate(contract());

let made = 0;
let tasks = 0;
export const address = () => `user${++made}@example.com`;
export const rolesOf = (seats) =>
  seats.map((seat) => ({ tenant: seat.split(":")[0], role: seat.split(":")[1] }));
export const codeOf = (work: Promise<unknown>) =>
  attempt(() => work).then((done) => done.code ?? "ok");
export const works = async ({ secret }) => (await checkKey(services, hashKey(secret))) !== null;

export async function clientOf(as: string, claimed = {}) {
  const secret = await openDirectSession(ledger, { as, ...claimed });
  return Object.assign(approval.client(secret), { secret });
}

/** Someone whom the operator registers, with a role for each `tenant:role`. */
export async function person(...seats: string[]) {
  const email = address();
  const { id } = await operator.addPerson({ email, name: `Name ${made}`, roles: rolesOf(seats) });
  return Object.assign(await clientOf(id), { id, email });
}

export async function setUp(by, id: string) {
  const browser = approval.visitor();
  const { url } = await by.createSetupLink({ person: id });
  const response = await browser.post(url, { password: PASSWORD, repeated: PASSWORD });
  expect(response.status).toBe(303);
  return browser;
}

export async function propose({ secret }) {
  const caller = await checkKey(services, hashKey(secret));
  const request = { capability: "t.clear", arguments: { id: ++tasks }, evidenceId: `ev_${tasks}` };
  const { proposal_id: id } = await submitProposal(services, caller, request);
  return { id, digest: (await operator.getProposal({ id })).digest };
}
