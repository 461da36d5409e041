-- Who belongs where comes from the application's memberships table, so nobody is registered in Ambit.

CREATE AGENT CONTEXT app
  BIND tenant_id FROM HTTP_CLAIM tenant_id REQUIRED
END

CREATE MEMBERS
  ON RESOURCE memberships
  PRINCIPAL KEY user_id
  ROLE KEY role
  ROLES admin, member
  ADMINISTRATORS admin
  EMAIL user.email
  NAME user.name
  TENANT NAME workspace.name
END

-- Ambit reads these three to know its callers. No agent can.
CREATE BOUNDARY people
  USING CONTEXT app
  NOT EXPLORABLE
END

CREATE RESOURCE memberships IN people
  ON memberships
  PRIMARY KEY id
  TENANT KEY workspace_id
  RELATIONSHIP user ON user_id REFERENCES users
  RELATIONSHIP workspace ON workspace_id REFERENCES workspaces
END

CREATE RESOURCE users IN people
  ON users
  PRIMARY KEY id
  SCOPED BY REFERENCE
END

CREATE RESOURCE workspaces IN people
  ON workspaces
  PRIMARY KEY id
  TENANT KEY id
END

CREATE BOUNDARY work
  USING CONTEXT app
END

-- As on the application's own page: an admin sees every project, and a member those that they lead, without the budget.
CREATE RESOURCE projects IN work
  ON projects
  PRIMARY KEY id
  TENANT KEY workspace_id
  ALLOW READ id, name, budget
  GRANT ALL TO admin
  GRANT id, name TO member WHERE lead_id = PRINCIPAL
END
