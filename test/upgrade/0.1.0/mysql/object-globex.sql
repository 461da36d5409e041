CREATE TABLE versions (version integer primary key);
INSERT INTO versions VALUES(1);
CREATE TABLE chain (name text not null, sequence integer not null, hash text not null);
INSERT INTO chain VALUES('calls:af11c579649c02edd8b874b5',1,'7de8b7e5b10e76a7e53663ec97f8624d48b6435e843c3752cdc84b591394814b');
CREATE TABLE outbox (
    sequence integer primary key, hash text not null, event text not null, attachment text);
INSERT INTO outbox VALUES(2,'3988f531d0894aac3920a16fa25fff7be3b14999df541166f82184130599e440','{"actor":{"id":"ambit nightly","kind":"agent","name":"nightly","owner":"usr_1308ec8f9507d9d61445e9c4"},"at":"2026-12-31T15:59:13.323Z","call":{"contract":"sha256:2fd64c9247d83fe36dbb2f181d5abcf13c42f9ff744ecedc48a475ad5d455583","duration_ms":18,"plan":{"from":"invoices","limit":1,"select":["id","customer_id","status","total","fee","issued_on","paid_at"],"where":[{"field":"id","op":"eq","value":"dc89cc39d822c771"}]},"resource":"invoices","rows":1,"source":"main","source_queried":true,"spent":{"cells":7,"queries":1},"tool":"ask_invoice","words":"Show id, customer_id, status, total, fee, issued_on and paid_at from invoices, where id is \"dc89cc39d822c771\", the first 1."},"format":1,"id":"ev_215055758d6dc1e4ef7147e3","kind":"call","outcome":"ok","request_id":"rq_94504f8134b438e2","tenant":"globex"}',NULL);
CREATE TABLE calls (id text primary key, keep_until integer, call text not null) without rowid;
INSERT INTO calls VALUES('ev_215055758d6dc1e4ef7147e3',1798732873341,'{"state":"closed","charges":[{"account":"principal \"ambit nightly\"","unit":"ratePerMinute","amount":1,"expiresAt":1798732813323},{"account":"tenant","unit":"ratePerMinute","amount":1,"expiresAt":1798732813323},{"account":"principal \"ambit nightly\"","unit":"queries","amount":1,"expiresAt":1798819200000},{"account":"tenant","unit":"queries","amount":1,"expiresAt":1798819200000},{"account":"principal \"ambit nightly\"","unit":"cells","amount":7,"expiresAt":1798819200000},{"account":"tenant","unit":"cells","amount":7,"expiresAt":1798819200000}],"reply":{"ok":true}}');
CREATE TABLE spending (
    account text, unit text, expires_at integer, amount integer not null,
    primary key (account, unit, expires_at)) without rowid;
INSERT INTO spending VALUES('principal "ambit nightly"','cells',1798815600000,7);
INSERT INTO spending VALUES('principal "ambit nightly"','queries',1798815600000,1);
INSERT INTO spending VALUES('tenant','cells',1798815600000,7);
INSERT INTO spending VALUES('tenant','queries',1798815600000,1);
CREATE TABLE turned_away (
    principal text, outcome text, minute integer not null, calls integer not null,
    start text not null, primary key (principal, outcome)) without rowid;
CREATE TABLE marks (key text primary key, value text not null, expires_at integer not null)
    without rowid;
CREATE TABLE sketches (
    field text, id text, expires_at integer not null, buckets blob not null,
    primary key (field, id));
CREATE TABLE answers (question text primary key, expires_at integer not null, answer text not null);
CREATE TABLE purge (at integer not null);
INSERT INTO purge VALUES(1798732753574);
