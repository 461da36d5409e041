-- Who works for each tenant, and which customers each account manager looks after.

create table staff (
  tenant_id varchar(40) not null,
  user_id varchar(40) not null,
  name varchar(80) not null,
  role varchar(20) not null,
  primary key (tenant_id, user_id),
  foreign key (tenant_id) references tenants (id)
);

create table assignments (
  tenant_id varchar(40) not null,
  user_id varchar(40) not null,
  customer_id integer not null,
  primary key (tenant_id, user_id, customer_id),
  foreign key (tenant_id, user_id) references staff (tenant_id, user_id),
  foreign key (customer_id) references customers (id)
);

create index staff_user on staff (user_id);
create index assignments_customer on assignments (customer_id);

insert into staff select id, 'admin@ambit.example', 'Administrator', 'admin' from tenants;
insert into staff select id, 'manager-1', 'Account manager 1', 'account_manager' from tenants;
insert into staff select id, 'manager-2', 'Account manager 2', 'account_manager' from tenants;
insert into staff select id, 'support-1', 'Support 1', 'support' from tenants;

insert into assignments
select tenant_id, case when id % 2 = 1 then 'manager-1' else 'manager-2' end, id from customers;
