create table users (id int primary key, email varchar(40), name varchar(40));
create table memberships (id int primary key, org varchar(9), user_id int, role int, joined date);
create table projects (id int primary key, org varchar(9), name varchar(9), budget int,
  region varchar(9), stage int, owner_id int, due date, extra json);
create table seats (id int primary key, org varchar(9), project_id int, user_id int, active boolean);
create table tasks (id int primary key, org varchar(9), project_id int, hours int, version int not null);
