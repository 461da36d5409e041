create table regions (id int primary key, name text);
create table addresses (id int primary key, city text);
create table customers (
  id int primary key, org_id text, name text, email text, phone text, card text, "group" text,
  "größe netto" int, region_id int, address_id int, deleted_at timestamptz, version int default 1
);
create table orders (
  id int primary key, org_id text, customer_id int, status text, total numeric(8, 2),
  fee numeric(8, 2) default 0, placed_at timestamptz, shipped_at timestamp, version int default 1
);
create table tasks (id int primary key, org_id text, owner text, title text);
create table steps (task_id int, position int, primary key (task_id, position));
create table ratings (id int primary key, customer_id int, score int);

insert into regions values (1, 'North'), (2, 'South');
insert into customers (id, org_id, name, region_id) values
  (1, 'acme', 'Birch', 1), (2, 'acme', 'Cedar', 2), (3, 'globex', 'Elm', 1);
insert into orders (id, org_id, customer_id, status, total, fee, placed_at) values
  (1, 'acme', 1, 'open', 10, 1, '2026-01-01T00:00:00Z'),
  (2, 'acme', 2, 'paid', 40, 2, '2026-01-31T23:59:59Z'),
  (3, 'acme', 1, 'open', 30, 6, '2026-02-01T00:00:00Z'),
  (4, 'acme', 2, 'open', 50, 0, '2026-02-10T00:00:00Z'),
  (5, 'acme', 1, 'paid', 7, 0, '2026-03-01T00:00:00Z'),
  (6, 'globex', 3, 'open', 999, 0, '2026-02-02T00:00:00Z');
