/* A project tool. In acme, mo has a seat on Ash, and sue on Birch. Globex's seats point at acme's Cedar. */

export const TABLES = `
create table teams (id int primary key, org varchar(9), region varchar(9));
create table projects (id int primary key, org varchar(9), team_id int, owner varchar(9), name varchar(9),
  budget int, cost int, origin varchar(64), version int not null default 1);
create table seats (id int primary key, org varchar(9), project_id int, user_id varchar(9), active boolean);
create table tasks (id int primary key, project_id int, hours int, version int not null default 1);
insert into teams values (1, 'acme', 'eu'), (2, 'acme', 'us'), (3, 'globex', 'eu');
insert into projects (id, org, team_id, owner, name, budget, cost) values (1, 'acme', 1, 'olga', 'Ash', 100, 10),
  (2, 'acme', 2, 'OLGA', 'Birch', 200, 20), (3, 'acme', 3, 'ida', 'Cedar', 900000, 30), (4, 'globex', 3, 'olga', 'Dogwood', 400, 40);
insert into seats values (1, 'acme', 1, 'mo', true), (2, 'acme', 1, 'mo', true), (3, 'acme', 2, 'sue', true),
  (4, 'globex', 3, 'mo', true), (5, 'acme', 2, 'mo', false), (6, 'acme', 3, 'MO', true);
insert into tasks (id, project_id, hours) values (1, 1, 1), (2, 1, 2), (3, 2, 4), (4, 3, 8), (5, 4, 16)`;

export const TEAM = `
CREATE AGENT CONTEXT app
  BIND tenant_id FROM HTTP_CLAIM tenant_id REQUIRED
  BIND principal FROM HTTP_CLAIM sub REQUIRED
  BIND regions FROM HTTP_CLAIM regions
END
CREATE BOUNDARY firm
  USING CONTEXT app
  SOURCE main
  ALLOW SQL
END
CREATE RESOURCE teams IN firm
  ON teams
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, region
  GRANT ALL TO admin
END
CREATE RESOURCE projects IN firm
  ON projects
  PRIMARY KEY id
  TENANT KEY org
  RELATIONSHIP team ON team_id REFERENCES teams REVERSE projects
  ALLOW READ id, owner, name, budget
  TITLE name
  DERIVE doubled = budget * 2
  DERIVE slack = budget - cost
  DERIVE place = team.region
  METRIC planned = SUM budget
  METRIC spent = SUM cost
  GRANT ALL TO admin
  GRANT id, name TO support, auditor
  GRANT budget, spent TO auditor
  GRANT id, name, owner TO lead WHERE owner = PRINCIPAL
  GRANT ALL TO regional WHERE team.region IN BINDING regions
  GRANT ALL TO member WHERE HAS seats (user_id = PRINCIPAL AND active = TRUE)
END
CREATE RESOURCE seats IN firm
  ON seats
  PRIMARY KEY id
  TENANT KEY org
  RELATIONSHIP project ON project_id REFERENCES projects REVERSE seats
  ALLOW READ id, user_id
  GRANT ALL TO admin
END
CREATE RESOURCE tasks IN firm
  ON tasks
  PRIMARY KEY id
  RELATIONSHIP project ON project_id REFERENCES projects REVERSE tasks
  TENANT THROUGH project
  ALLOW READ id, project_id, hours
  GRANT ALL TO ANYONE WHERE CAN SEE project
  GRANT hours TO payroll
END`;
