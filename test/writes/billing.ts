import { CONTEXT } from "../support/context.ts";
import type { DatabaseKind } from "../support/databases.ts";
import { type Desk, openDesk } from "./desk.ts";

/* One schema and contract with every kind of write, for the suites that each engine runs. */

/** Holds open the transaction that inserts a red tag, so that its rivals overlap with it. */
const LINGER = {
  mysql:
    "create trigger linger after insert on tags for each row do sleep((new.name = 'red') * 0.3)",
  postgres: `create function linger() returns trigger language plpgsql as
      'begin perform pg_sleep(0.3); return null; end';
    create constraint trigger linger after insert on tags initially deferred
      for each row when (new.name = 'red') execute function linger()`,
};

function schema(kind: DatabaseKind) {
  const [time, serial, bytes, quoted] =
    kind === "mysql"
      ? ["datetime(6)", "integer auto_increment", "varbinary(8)", "`paid?`"]
      : ["timestamptz", "serial", "bytea", '"paid?"'];
  const identity = kind === "mysql" ? serial : "integer generated always as identity";
  return `
    create table customers (id integer primary key, tenant_id varchar(20) not null, tier varchar(9),
      version integer not null default 1);
    create table clients (id integer primary key, tenant_id varchar(20) not null, tier varchar(9));
    create table plans (code char(6) primary key, tenant_id varchar(20) not null, slug varchar(9),
      unique (slug, tenant_id));
    create table invoices (
      id bigint primary key, tenant_id varchar(20) not null, customer_id integer,
      status varchar(12) not null default 'open', fee numeric(12,2) not null default 55,
      note varchar(8), email varchar(40), cost numeric(12,2) default 7, batch integer,
      data json, bytes ${bytes}, ratio double precision, ${quoted} boolean, due date,
      closed_at ${time}, deleted_at ${time}, touched_at ${time},
      version integer not null default 1,
      foreign key (customer_id) references customers (id));
    create table invoice_lines (id integer primary key, invoice_id bigint not null, quantity integer);
    create table credits (
      id ${serial} primary key, tenant_id varchar(20) not null, request varchar(40) not null,
      customer_id integer not null, amount numeric(12,2) not null, memo varchar(20) default 'none',
      unique (tenant_id, request), foreign key (customer_id) references customers (id));
    create table tags (id ${identity} primary key, tenant_id varchar(20) not null,
      name varchar(40), weight integer not null, version integer not null default 1);
    ${kind === "mysql" ? LINGER.mysql : LINGER.postgres};
    insert into customers (id, tenant_id) values (1, 'acme'), (2, 'acme'), (3, 'globex'), (4, 'ACME')`;
}

export const RESOURCES = `${CONTEXT}
CREATE BOUNDARY billing
  USING CONTEXT app
  SOURCE main
END
CREATE RESOURCE customers IN billing
  ON customers
  PRIMARY KEY id
  TENANT KEY tenant_id
  ALLOW READ id, tier
END
CREATE RESOURCE invoices IN billing
  ON invoices
  PRIMARY KEY id
  TENANT KEY tenant_id
  ALWAYS WHERE deleted_at IS NULL
  ALLOW READ id, customer_id, status, fee, note, email, data, bytes, ratio, "paid?", due, closed_at
  MODEL WITHHELD email
  KEEP OUT cost
END
CREATE RESOURCE invoice_lines IN billing
  ON invoice_lines
  PRIMARY KEY id
  RELATIONSHIP invoice ON invoice_id REFERENCES invoices
  TENANT THROUGH invoice
  ALLOW READ id, quantity
END
CREATE RESOURCE credits IN billing
  ON credits
  PRIMARY KEY id
  TENANT KEY tenant_id
  ALLOW READ id, request, customer_id, amount, memo
END
`;

/** A capability from clauses that are separated by semicolons. */
export function capability(name: string, clauses: string) {
  const role = clauses.includes("PROPOSE") ? "APPROVAL ROLE lead" : "";
  return `CREATE CAPABILITY b.${name}\nUSING CONTEXT app\n${clauses.replaceAll(";", "\n")}\n${role}\nEND\n`;
}

export const INVOICE = `ON RESOURCE invoices; ARG id NUMBER REQUIRED; LOOKUP id BY id`;
const VERSIONED = "CONFLICT GUARD version; ADVANCE VERSION version USING INTEGER INCREMENT";
const UPDATE = `${INVOICE}; PROPOSE ACTION change; ${VERSIONED}`;
export const FEE = `${UPDATE}; ARG fee NUMBER REQUIRED; PATCH fee = ARG fee; BOUND fee 0..100`;
const DISCOUNT = `${UPDATE}; ARG by NUMBER REQUIRED; PATCH fee = fee - ARG by; BOUND fee 0..100`;
const CREDIT = `ON RESOURCE credits; ARG customer NUMBER REQUIRED; ARG amount NUMBER REQUIRED
  PROPOSE ACTION credit INSERT; PATCH customer_id = ARG customer; PATCH amount = ARG amount
  BOUND amount 0..500; DEDUP KEY tenant_id = TRUSTED TENANT, request = PROPOSAL ID`;
const TAGS = "ON tags; SOURCE main; TENANT KEY tenant_id; ALLOW READ name";
const SET = "MAX ROWS 100; MAX TOTAL fee BEFORE 6000; CONFLICT GUARD version";
const FREE = ["note", "email", "data", "bytes", "due", "closed_at", "ratio"];

const CAPABILITIES = {
  customer: "ON RESOURCE customers; LOOKUP id BY id; CONFLICT GUARD version",
  fee: `${FEE}; REVERSIBLE`,
  edit: `${UPDATE}; REVERSIBLE; ARG paid BOOLEAN; PATCH "paid?" = ARG paid
    ${FREE.map((name) => `ARG ${name} STRING; PATCH ${name} = ARG ${name}`).join(";")}`,
  stamped: `${INVOICE}; ARG note STRING; PROPOSE ACTION note; CONFLICT GUARD touched_at; PATCH note = ARG note
    ARG email STRING; PATCH email = ARG email`,
  hashed: `${INVOICE}; PROPOSE ACTION note; CONFLICT GUARD WEAK ROW HASH ACKNOWLEDGED; PATCH note = 'seen'`,
  cost: `ON invoices; SOURCE main; TENANT KEY tenant_id; LOOKUP id BY id; ALLOW READ id; ARG by NUMBER
    PROPOSE ACTION cost; ${VERSIONED}; PATCH cost = cost + ARG by; BOUND cost 0..10`,
  close: `${UPDATE}; ARG to STRING; PATCH status = ARG to; PATCH closed_at = NOW
    TRANSITION status ALLOW open -> paid|void, paid -> refunded`,
  archive: `${UPDATE}; PATCH deleted_at = NOW; REVERSIBLE`,
  move: `${UPDATE}; ARG customer NUMBER; PATCH customer_id = ARG customer`,
  goodwill: `${FEE}; ARG customer NUMBER REQUIRED; DEPENDS ON b.customer BY ARG customer`,
  line: `ON RESOURCE invoice_lines; LOOKUP id BY id; PROPOSE ACTION zero
    CONFLICT GUARD WEAK ROW HASH ACKNOWLEDGED; PATCH quantity = 0`,
  remove: `${INVOICE}; PROPOSE ACTION remove DELETE; CONFLICT GUARD version; REVERSIBLE`,
  credit: `${CREDIT}; REVERSIBLE`,
  credits: `ON RESOURCE credits; ARG items ROWS MAX 100 REQUIRED; ITEM FIELD items.key STRING REQUIRED
    ITEM FIELD items.customer NUMBER REQUIRED; ITEM FIELD items.amount NUMBER REQUIRED
    ITEM FIELD items.memo STRING; PROPOSE ACTION credit INSERT SET; BATCH ITEMS FROM ARG items
    PATCH customer_id = ITEM customer; PATCH amount = ITEM amount; PATCH memo = ITEM memo
    BOUND amount 0..500; MAX ROWS 100; MAX TOTAL amount AFTER 600
    DEDUP KEY tenant_id = TRUSTED TENANT, request = ITEM key`,
  tags: `${TAGS}; ARG items ROWS MAX 9 REQUIRED; ITEM FIELD items.name STRING REQUIRED; ARG why STRING
    PROPOSE ACTION tag INSERT SET; BATCH ITEMS FROM ARG items; PATCH weight = 1; MAX ROWS 9
    MAX TOTAL weight AFTER 9; DEDUP KEY tenant_id = TRUSTED TENANT, name = ITEM name`,
  tag: `${TAGS}; ARG weight NUMBER MAX 9; PROPOSE ACTION tag INSERT; PATCH weight = ARG weight
    DEDUP KEY tenant_id = TRUSTED TENANT, name = PROPOSAL ID`,
  untag: `${TAGS}; LOOKUP id BY id; PROPOSE ACTION untag DELETE; CONFLICT GUARD version; REVERSIBLE`,
  waive_all: `ON RESOURCE invoices; PROPOSE ACTION waive UPDATE SET; ${SET}; REVERSIBLE
    ADVANCE VERSION version USING INTEGER INCREMENT
    SELECT WHERE status = 'late'; PATCH fee = 0; PATCH status = 'waived'`,
  purge: `ON RESOURCE invoices; PROPOSE ACTION purge DELETE SET; ${SET}; SELECT WHERE status = 'draft'`,
  quorum: `${FEE}; REQUIRE 2 APPROVALS`,
  own: `${FEE}; ALLOW SELF APPROVAL`,
  staged: `${FEE}; APPLY ROLE operator; EXPIRES AFTER 1 HOURS`,
  audited: FEE,
  advice: `${FEE}; WRITEBACK NONE`,
  handled: `${FEE}; ARG why STRING; WRITEBACK APP HANDLER EXECUTOR app`,
  discount: `${DISCOUNT}; AUTO APPROVE WHEN fee <= 10; LIMIT 2 PER OBJECT DAY; LIMIT TOTAL 25 PER DAY
    ALLOW SUPERVISED WORKER APPLY`,
  small_credit: `${CREDIT}; AUTO APPROVE WHEN amount <= 20; LIMIT 1 PER OBJECT DAY`,
};

export const CONTRACT = `${RESOURCES}
${Object.entries(CAPABILITIES)
  .map(([name, clauses]) => capability(name, clauses))
  .join("")}
CREATE AGENT WORKFLOW b.month_end
  USING CONTEXT app
  ALLOW CAPABILITY b.audited
  APPROVAL REQUIRED ROLE auditor
END
`;

export type Billing = Awaited<ReturnType<typeof openBilling>>;

export async function openBilling(kind: DatabaseKind) {
  const desk: Desk = await openDesk(kind, schema(kind));
  const digest = await desk.activate(CONTRACT);
  let lastId = 0;

  /** Inserts invoices with these columns, given as SQL, and returns the first one's id. */
  async function invoice(columns: Record<string, string | number> = {}, count = 1) {
    const row = { tenant_id: "'acme'", ...columns };
    const tuples = Array.from({ length: count }, () => `(${++lastId}, ${Object.values(row)})`);
    await desk.sql(`insert into invoices (id, ${Object.keys(row)}) values ${tuples}`);
    return lastId - count + 1;
  }
  const read = (id: number | string, columns = "fee, version") =>
    desk.one(`select ${columns} from invoices where id = ${id}`);
  const change = (id: number, assignments: string) =>
    desk.sql(`update invoices set ${assignments} where id = ${id}`);
  const receiptsOf = async ({ proposal_id }: { proposal_id: string }) =>
    (await desk.sql(`select 1 from ${desk.receipts} where proposal_id = '${proposal_id}'`)).length;

  /** Runs `meddle` after the approval's freshness check, just before the commit begins. */
  function beforeCommit(meddle: () => Promise<unknown>) {
    desk.traffic.intercept = async (request, run) => {
      if (request.database === "write") {
        desk.reconnect();
        await meddle();
      }
      return run();
    };
  }
  return { ...desk, digest, invoice, read, change, receiptsOf, beforeCommit };
}
