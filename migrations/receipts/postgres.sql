create schema if not exists ambit;

create table if not exists ambit.receipts (
  proposal_id text primary key,
  format smallint not null,
  tenant text not null,
  capability text not null,
  digest text not null,
  rows_affected integer not null,
  row_versions json not null,
  applied_at timestamptz not null
);

grant usage on schema ambit to "ambit_writer";

grant select, insert on ambit.receipts to "ambit_writer";
