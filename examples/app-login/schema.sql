-- The application's own tables. Nothing here is Ambit's.

create table workspaces (id integer primary key, name text not null);

create table users (
  id integer primary key,
  email text not null unique,
  name text not null,
  password_hash text
);

create table memberships (
  id integer primary key,
  workspace_id integer not null references workspaces,
  user_id integer not null references users,
  role text not null,
  unique (workspace_id, user_id)
);
create index on memberships (user_id);

create table projects (
  id integer primary key,
  workspace_id integer not null references workspaces,
  lead_id integer not null references users,
  name text not null,
  budget integer not null
);
create index on projects (workspace_id, lead_id);

insert into workspaces values (1, 'Acme'), (2, 'Globex');

insert into users (id, email, name) values
  (1, 'ana@example.com', 'Ana'),
  (2, 'ben@example.com', 'Ben'),
  (3, 'cy@example.com', 'Cy');

insert into memberships values (1, 1, 1, 'admin'), (2, 2, 1, 'member'), (3, 1, 2, 'member');

insert into projects values
  (1, 1, 1, 'Rocket skates', 12000),
  (2, 1, 2, 'Giant magnet', 4500),
  (3, 2, 1, 'Volcano lair', 90000),
  (4, 2, 3, 'Weather machine', 250000);
