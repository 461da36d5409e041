import { CONTEXT } from "../support/context.ts";

export const SHOP_SQL = `
  create table customers (
    id bigint primary key, tenant_id int not null, name text not null, email text, secret text,
    version int not null default 1
  );
  create table orders (
    id int primary key, tenant_id int not null, customer_id bigint, total numeric(22,2), note text
  );
  create table salaries (id int primary key, tenant_id int not null, amount int);
  create table countries (code text primary key);
  insert into customers values
    (9007199254740992, 1, 'Ada', 'ada@example.com', 's1', 1),
    (9007199254740993, 1, 'Bo', 'bo@example.com', 's2', 1),
    (3, 1, 'Cy', null, 's3', 1),
    (4, 2, 'Di', 'di@example.com', 's4', 1);
  insert into orders select n, 1, 3, n, 'n' from generate_series(1, 25) n;
  insert into orders values (26, 2, 4, 123456789012345678.90, 'x'), (27, 2, 4, 0.01, 'y');
  insert into countries values ('de');
`;

export const SHOP_CONTRACT = `${CONTEXT}
CREATE AGENT CONTEXT staff
  BIND tenant_id FROM HTTP_CLAIM tenant_id REQUIRED
  BIND principal FROM HTTP_CLAIM sub REQUIRED
  BIND desk FROM HTTP_CLAIM desk REQUIRED
END

CREATE BUDGET
  PER PRINCIPAL RATE PER MINUTE 1000
END

CREATE BOUNDARY shop
  USING CONTEXT app
  SOURCE main
END

CREATE RESOURCE customers IN shop
  ON customers
  PRIMARY KEY id
  TENANT KEY tenant_id
  ALLOW READ id, name, email
  MODEL WITHHELD email
  KEEP OUT secret
END

CREATE RESOURCE orders IN shop
  ON orders
  PRIMARY KEY id
  TENANT KEY tenant_id
  RELATIONSHIP customer ON customer_id REFERENCES customers REVERSE orders
  ALLOW READ id, total, note
END

CREATE RESOURCE countries IN shop
  ON countries
  PRIMARY KEY code
  SHARED REFERENCE
  ALLOW READ code
END

CREATE BOUNDARY payroll
  USING CONTEXT app
  SOURCE main
  REQUIRE SCOPE 'payroll'
END

CREATE RESOURCE salaries IN payroll
  ON salaries
  PRIMARY KEY id
  TENANT KEY tenant_id
  ALLOW READ id, amount
END

CREATE CAPABILITY shop.inspect_customer
  ON RESOURCE customers
  ARG id STRING REQUIRED MAX LENGTH 20
  LOOKUP id BY id
  ALLOW READ id, name, email
END

CREATE CAPABILITY shop.desk_order
  USING CONTEXT staff
  SOURCE main
  ON orders
  TENANT KEY tenant_id
  ARG id NUMBER REQUIRED
  LOOKUP id BY id
  ALLOW READ id, note
END

CREATE CAPABILITY shop.largest_orders
  USING CONTEXT app
  ARG below NUMBER REQUIRED
  PLAN '{"from": "orders", "select": ["id"], "order_by": [{"field": "total", "dir": "desc"}],
    "where": [{"field": "total", "op": "lt", "value": {"arg": "below"}}], "limit": 2}'
END

CREATE CAPABILITY shop.propose_rename
  ON RESOURCE customers
  ARG id STRING REQUIRED MAX LENGTH 20
  ARG name STRING REQUIRED MAX LENGTH 40
  LOOKUP id BY id
  ALLOW READ id, name
  PROPOSE ACTION rename UPDATE
  PATCH name = ARG name
  CONFLICT GUARD version
  ADVANCE VERSION version USING INTEGER INCREMENT
  APPROVAL ROLE manager
END

CREATE AGENT WORKFLOW shop.support
  USING CONTEXT app
  ALLOW CAPABILITY shop.inspect_customer
END
`;
