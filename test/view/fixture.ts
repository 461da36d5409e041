import { CONTEXT } from "../support/context.ts";

/** It is in every name, label, unit, value, note and title that a view shows. */
export const MARKUP = `"></title></script></textarea><img src=x id=planted>$&`;

const quoted = (text: string) => `'${text.replaceAll("'", "''")}'`;
const M = quoted(MARKUP);

export const NAMES = [MARKUP, "=1+1", "007", "Zoë", "-5"];
/** No double tells the first three apart. */
export const AMOUNTS = [
  "123456789012345678.92",
  "123456789012345678.90",
  "123456789012345678.91",
  "-0.10",
  "9.00",
];
const MONTHS = ["01", "02", "03", "06", "07"];

export const VIEW_SQL = `
  create table sales (
    id int primary key, tenant_id int not null, owner text not null, name text not null, email text,
    amount numeric(22,2), sold_on date not null, version int not null default 1
  );
  insert into sales values ${NAMES.map(
    (name, n) =>
      `(${n + 1}, 1, '${n < 2 ? "mo" : "ada"}', ${quoted(name)}, 'secret${n}@example.com', ${AMOUNTS[n]}, '2026-${MONTHS[n]}-15', 1)`,
  )};
  create table ratings (id int primary key, tenant_id int not null, team text not null, score int);
  insert into ratings select n, 1, case when n > 12 then 'few' else 'team ' || n % 2 end, n from generate_series(1, 13) n;
`;

export const VIEW_CONTRACT = `${CONTEXT}
CREATE BUDGET
  PER PRINCIPAL RATE PER MINUTE 1000
END

CREATE BOUNDARY shop
  USING CONTEXT app
  SOURCE main
  ALLOW SQL
END

CREATE RESOURCE sales IN shop
  ON sales
  PRIMARY KEY id
  TENANT KEY tenant_id
  ALLOW READ id, name, email, amount, sold_on
  MODEL WITHHELD email
  FIELD name LABEL ${M}
  FIELD amount UNIT ${M} CAVEAT ${M}
  GRANT ALL TO lead
  GRANT ALL TO seller WHERE owner = PRINCIPAL
END

CREATE RESOURCE ratings IN shop
  ON ratings
  PRIMARY KEY id
  TENANT KEY tenant_id
  MIN GROUP SIZE 5 BY id
  ALLOW GROUP team
  ALLOW MEASURE score
  GRANT ALL TO lead
END

CREATE CAPABILITY shop.sales_except
  DESCRIPTION ${M}
  USING CONTEXT app
  ARG name STRING REQUIRED
  PLAN '{"from": "sales", "group_by": ["name"], "measures": [{"fn": "count"}], "where": [
    {"field": "name", "op": "neq", "value": {"arg": "name"}},
    {"field": "name", "op": "neq", "value": "for reviewers only"}]}'
END

CREATE CAPABILITY shop.inspect_sale
  ON RESOURCE sales
  ARG id NUMBER REQUIRED
  LOOKUP id BY id
  ALLOW READ id, name
END

CREATE CAPABILITY shop.propose_rename
  ON RESOURCE sales
  ARG id NUMBER REQUIRED
  ARG name STRING REQUIRED MAX LENGTH 200
  LOOKUP id BY id
  ALLOW READ id, name
  PROPOSE ACTION rename UPDATE
  PATCH name = ARG name
  CONFLICT GUARD version
  ADVANCE VERSION version USING INTEGER INCREMENT
  APPROVAL ROLE lead
END

CREATE CAPABILITY shop.refund
  ON RESOURCE sales
  ARG id NUMBER REQUIRED
  ARG items ROWS MAX 5 REQUIRED
  ITEM FIELD items.note STRING REQUIRED MAX LENGTH 200
  ITEM FIELD items.cents NUMBER REQUIRED MIN 1 MAX 1000
  LOOKUP id BY id
  ALLOW READ id, name
  PROPOSE ACTION refund CALL
  APPROVAL ROLE lead
  WRITEBACK APP HANDLER EXECUTOR shop
  REQUEST POST '/sales/{id}/refunds'
  BODY '{"items": {"arg": "items"}}'
  RETURN number FROM 'number'
END

CREATE AGENT WORKFLOW shop.reports
  USING CONTEXT app
  ALLOW CAPABILITY shop.sales_except
END
`;
