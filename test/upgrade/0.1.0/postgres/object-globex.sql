CREATE TABLE versions (version integer primary key);
INSERT INTO versions VALUES(1);
CREATE TABLE chain (name text not null, sequence integer not null, hash text not null);
INSERT INTO chain VALUES('calls:19afc4c89ee396d09387fccc',1,'acc1e530d29e168ac1081e55d141128332b1fba0859256c93582f8b4a7367cf2');
CREATE TABLE outbox (
    sequence integer primary key, hash text not null, event text not null, attachment text);
INSERT INTO outbox VALUES(2,'182b2d52d44c0217b4169bb071a35c9305593d7570817b7797dd530c770b744e','{"actor":{"id":"ambit nightly","kind":"agent","name":"nightly","owner":"usr_4dc12faa0ac426c9f4be4899"},"at":"2026-12-31T15:58:55.391Z","call":{"contract":"sha256:fbc46bd73631ad1a6b9c5b2485767c45a1feef13d2d3b61a055e6d134277e950","duration_ms":11,"plan":{"from":"invoices","limit":1,"select":["id","customer_id","status","total","fee","issued_on","paid_at"],"where":[{"field":"id","op":"eq","value":"6274fecc84a3cae0"}]},"resource":"invoices","rows":1,"source":"main","source_queried":true,"spent":{"cells":7,"queries":1},"tool":"ask_invoice","words":"Show id, customer_id, status, total, fee, issued_on and paid_at from invoices, where id is \"6274fecc84a3cae0\", the first 1."},"format":1,"id":"ev_c0addb00dbb46274fd4cdd3c","kind":"call","outcome":"ok","request_id":"rq_c8607d93bec6880b","tenant":"globex"}',NULL);
CREATE TABLE calls (id text primary key, keep_until integer, call text not null) without rowid;
INSERT INTO calls VALUES('ev_c0addb00dbb46274fd4cdd3c',1798732855402,'{"state":"closed","charges":[{"account":"principal \"ambit nightly\"","unit":"ratePerMinute","amount":1,"expiresAt":1798732795391},{"account":"tenant","unit":"ratePerMinute","amount":1,"expiresAt":1798732795391},{"account":"principal \"ambit nightly\"","unit":"queries","amount":1,"expiresAt":1798819140000},{"account":"tenant","unit":"queries","amount":1,"expiresAt":1798819140000},{"account":"principal \"ambit nightly\"","unit":"cells","amount":7,"expiresAt":1798819140000},{"account":"tenant","unit":"cells","amount":7,"expiresAt":1798819140000}],"reply":{"ok":true}}');
CREATE TABLE spending (
    account text, unit text, expires_at integer, amount integer not null,
    primary key (account, unit, expires_at)) without rowid;
INSERT INTO spending VALUES('principal "ambit nightly"','cells',1798815540000,7);
INSERT INTO spending VALUES('principal "ambit nightly"','queries',1798815540000,1);
INSERT INTO spending VALUES('tenant','cells',1798815540000,7);
INSERT INTO spending VALUES('tenant','queries',1798815540000,1);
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
INSERT INTO purge VALUES(1798732735641);
