create table if not exists ambit_receipts (
  proposal_id varchar(64) primary key,
  format smallint not null,
  tenant text not null,
  capability text not null,
  digest varchar(80) not null,
  rows_affected integer not null,
  row_versions json not null,
  applied_at datetime(6) not null
) engine = InnoDB, character set utf8mb4, collate utf8mb4_bin;

grant select, insert on ambit_receipts to `ambit_writer`;
