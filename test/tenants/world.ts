import type { Engine } from "../../shared/contract/lock.ts";

/** One tenant's tables. Every row names its owner, so that an answer from the wrong place shows. */
export function tablesSql(engine: Engine, schema: string, owner: string) {
  const [types, status, more] =
    engine === "postgres"
      ? [
          `create type ${schema}.status as enum ('open', 'paid'); create domain ${schema}.memo as text check (value <> '');`,
          `${schema}.status`,
          `memo ${schema}.memo, history ${schema}.status[] default '{open}'`,
        ]
      : ["", "enum('open', 'paid')", "memo text"];
  return `${types}
    create table ${schema}.customers (id int primary key, name varchar(40) not null, email varchar(60));
    create table ${schema}.invoices (id int primary key, customer_id int not null, owner varchar(40) not null,
      status ${status} not null, total int not null, version int not null default 1, ${more},
      foreign key (customer_id) references ${schema}.customers (id));
    create view ${schema}.owners as select id, owner from ${schema}.invoices;
    insert into ${schema}.customers values (1, '${owner}', '${owner}@example.com'), (2, '${owner}', null);
    insert into ${schema}.invoices (id, customer_id, owner, status, total)
      values (1, 1, '${owner}', 'open', 10), (2, 1, '${owner}', 'open', 20), (3, 2, '${owner}', 'paid', 30);`;
}

/** A boundary over those tables, whose resources and capability start with `name`. */
export function boundaryText(
  engine: Engine,
  name: string,
  source: string,
  kind: string,
  prefix = "",
) {
  return `
CREATE BOUNDARY ${name}
  USING CONTEXT app
  SOURCE ${source}
  ${kind} PER TENANT
  ALLOW SQL
END

CREATE RESOURCE ${name}_customers IN ${name}
  ON ${prefix}customers
  PRIMARY KEY id
  ALLOW READ id, name, email
  MODEL WITHHELD email
END

CREATE RESOURCE ${name}_invoices IN ${name}
  ON ${prefix}invoices
  PRIMARY KEY id
  RELATIONSHIP customer ON customer_id REFERENCES ${name}_customers
  ALLOW READ id, owner, status, total, memo${engine === "postgres" ? ", history" : ""}
END

CREATE RESOURCE ${name}_owners IN ${name}
  ON ${prefix}owners
  PRIMARY KEY id
  ALLOW READ id, owner
END

CREATE CAPABILITY ${name}.settle
  ON RESOURCE ${name}_invoices
  LOOKUP id BY id
  ARG id NUMBER REQUIRED MIN 1
  ARG memo STRING REQUIRED MAX LENGTH 40
  ARG customer NUMBER REQUIRED MIN 1 MAX 99
  PROPOSE ACTION settle UPDATE
  PATCH status = 'paid'
  PATCH memo = ARG memo
  PATCH customer_id = ARG customer
  CONFLICT GUARD version
  ADVANCE VERSION version USING INTEGER INCREMENT
  APPROVAL ROLE manager
  REVERSIBLE
END
`;
}
