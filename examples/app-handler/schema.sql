create table orders (
  id integer primary key,
  tenant_id text not null,
  status text not null,
  version integer not null default 1
);

-- Canceling an order also owes a refund, which is why the application makes this change itself.
create table refund_jobs (
  proposal_id text primary key,
  order_id integer not null references orders
);

insert into orders (id, tenant_id, status) values (1, 'acme', 'paid'), (2, 'acme', 'paid');
