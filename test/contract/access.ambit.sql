-- Members, roles and grants, over the tables in access.sql.

CREATE AGENT CONTEXT app
  BIND tenant_id FROM HTTP_CLAIM tenant_id REQUIRED
  BIND regions FROM HTTP_CLAIM regions
END

CREATE MEMBERS
  ON RESOURCE memberships
  PRINCIPAL KEY user_id
  ROLE KEY role
  ROLES admin, member, support, 'Finance lead'
  ADMINISTRATORS admin
  EMAIL user.email
  NAME user.name
  TENANT NAME org
END

CREATE BOUNDARY people
  USING CONTEXT app
  NOT EXPLORABLE
END

CREATE RESOURCE memberships IN people
  ON memberships
  PRIMARY KEY id
  TENANT KEY org
  RELATIONSHIP user ON user_id REFERENCES users
  FIELD role VALUES (0 AS 'admin', 1 AS 'member', 2 AS 'support')
END

CREATE RESOURCE users IN people
  ON users
  PRIMARY KEY id
  SCOPED BY REFERENCE
  KEEP OUT email
END

CREATE BOUNDARY work
  USING CONTEXT app
  REQUIRE ROLE admin, member, support, 'Finance lead', vendor:billing
END

CREATE RESOURCE projects IN work
  ON projects
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, name, budget
  DERIVE doubled = budget * 2
  METRIC spend = SUM budget
  GRANT ALL TO admin, 'Finance lead'
  GRANT id, name, spend TO support WHERE region IN BINDING regions AND stage IN (1, 2)
  GRANT ALL TO ANYONE WHERE HAS seats (user_id = PRINCIPAL AND active = TRUE)
END

CREATE RESOURCE seats IN work
  ON seats
  PRIMARY KEY id
  TENANT KEY org
  RELATIONSHIP project ON project_id REFERENCES projects REVERSE seats
  ALLOW READ id, user_id
  GRANT ALL TO admin
END

CREATE RESOURCE tasks IN work
  ON tasks
  PRIMARY KEY id
  TENANT KEY org
  RELATIONSHIP project ON project_id REFERENCES projects REVERSE tasks
  ALLOW READ id, hours
  GRANT ALL TO ANYONE WHERE CAN SEE project
  GRANT id TO member WHERE project.owner_id = PRINCIPAL AND HAS project.seats (active IS NOT TRUE)
END

CREATE CAPABILITY work.reset
  ON RESOURCE tasks
  REQUIRE ROLE admin
  LOOKUP id BY id
  PROPOSE ACTION reset UPDATE
  PATCH hours = 0
  CONFLICT GUARD version
  ADVANCE VERSION version USING INTEGER INCREMENT
  APPROVAL ROLE admin
END
