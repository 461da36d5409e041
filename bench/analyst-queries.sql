-- Model-written queries over Defog's databases, longer than most of the public ones.
-- A line that holds only a database's name starts its queries.

-- broker
WITH monthly AS (SELECT date_trunc('month', sbTxDateTime) AS month, sum(sbTxAmount) AS total FROM sbTransaction WHERE sbTxStatus = 'success' GROUP BY 1)
SELECT month, total, (total - lag(total) OVER (ORDER BY month)) * 100.0 / nullif(lag(total) OVER (ORDER BY month), 0) AS growth FROM monthly ORDER BY month;
SELECT c.sbCustName, count(t.sbTxId) AS trades, sum(CASE WHEN t.sbTxStatus = 'success' THEN 1 ELSE 0 END)::float / count(t.sbTxId) * 100 AS rate
FROM sbCustomer c JOIN sbTransaction t ON c.sbCustId = t.sbTxCustId GROUP BY c.sbCustName HAVING count(t.sbTxId) >= 3 ORDER BY rate;
WITH ranges AS (SELECT sbDpTickerId, min(sbDpLow) AS low, max(sbDpHigh) AS high FROM sbDailyPrice WHERE sbDpDate BETWEEN '2023-04-01' AND '2023-04-04' GROUP BY sbDpTickerId)
SELECT t.sbTickerSymbol, high - low AS spread FROM ranges r JOIN sbTicker t ON r.sbDpTickerId = t.sbTickerId ORDER BY spread DESC LIMIT 3;
WITH joined AS (SELECT date_trunc('month', sbCustJoinDate) AS month, count(*) AS signups FROM sbCustomer GROUP BY 1),
traded AS (SELECT date_trunc('month', sbTxDateTime) AS month, avg(sbTxAmount) AS mean FROM sbTransaction GROUP BY 1)
SELECT coalesce(j.month, t.month) AS month, signups, mean FROM joined j FULL OUTER JOIN traded t ON j.month = t.month;
SELECT date_trunc('month', c.sbCustJoinDate) AS month, count(DISTINCT c.sbCustId) AS signups, avg(t.sbTxAmount) AS mean
FROM sbCustomer c LEFT JOIN sbTransaction t ON c.sbCustId = t.sbTxCustId AND date_trunc('month', t.sbTxDateTime) = date_trunc('month', c.sbCustJoinDate) GROUP BY month;
SELECT c.sbCustId, min(t.sbTxDateTime)::date - c.sbCustJoinDate AS days_to_first FROM sbCustomer c JOIN sbTransaction t ON c.sbCustId = t.sbTxCustId GROUP BY c.sbCustId;
SELECT c.sbCustId, extract(epoch FROM min(t.sbTxDateTime) - c.sbCustJoinDate::timestamp) / 86400 AS days FROM sbCustomer c JOIN sbTransaction t ON c.sbCustId = t.sbTxCustId GROUP BY c.sbCustId, c.sbCustJoinDate;
SELECT count(*) FROM sbCustomer WHERE sbCustEmail ~* '@(email|example)\.com$' AND lower(sbCustName) LIKE 'j%';
SELECT sbTxType, count(*) FILTER (WHERE extract(dow FROM sbTxDateTime) IN (0, 6)) AS weekend, count(*) FROM sbTransaction
WHERE sbTxDateTime >= date_trunc('week', current_date) - interval '8 weeks' AND sbTxDateTime < date_trunc('week', current_date) GROUP BY sbTxType;
SELECT tk.sbTickerType, string_agg(tk.sbTickerSymbol, ', ' ORDER BY tk.sbTickerSymbol) AS symbols FROM sbTicker tk GROUP BY 1;
SELECT count(*) FROM sbTransaction WHERE sbTxDateTime::time BETWEEN '09:30' AND '12:00';
SELECT sbTxId, to_timestamp(sbTxSettlementDateStr, 'YYYYMMDD HH24:MI:SS') AS settled FROM sbTransaction WHERE sbTxSettlementDateStr LIKE '2023%:%' AND length(sbTxSettlementDateStr) = 17;
SELECT sbDpTickerId, sbDpDate, avg(sbDpClose) OVER (PARTITION BY sbDpTickerId ORDER BY sbDpDate RANGE BETWEEN interval '2 days' PRECEDING AND CURRENT ROW) FROM sbDailyPrice;
SELECT t.sbTxId, t.sbTxPrice - p.sbDpClose AS gap FROM sbTransaction t JOIN sbDailyPrice p ON p.sbDpTickerId = t.sbTxTickerId AND p.sbDpDate = t.sbTxDateTime::date;
SELECT sbCustCountry, round(100.0 * count(*) / (SELECT count(*) FROM sbCustomer), 2) AS share FROM sbCustomer GROUP BY 1;
SELECT sbTxCustId, sbTxId FROM sbTransaction WHERE (sbTxCustId, sbTxAmount) IN (SELECT sbTxCustId, max(sbTxAmount) FROM sbTransaction GROUP BY 1);
SELECT count(DISTINCT (sbTxCustId, sbTxTickerId)) FROM sbTransaction;
SELECT sbTxId FROM sbTransaction WHERE sbTxAmount > ALL (SELECT sbTxAmount FROM sbTransaction WHERE sbTxType = 'sell');
WITH active AS (SELECT c.sbCustId, c.sbCustCountry FROM sbCustomer c JOIN sbTransaction t ON t.sbTxCustId = c.sbCustId GROUP BY c.sbCustId)
SELECT c.sbCustCountry, coalesce(100.0 * count(a.sbCustId) / nullif(count(c.sbCustId), 0), 0) FROM sbCustomer c LEFT JOIN active a ON a.sbCustId = c.sbCustId GROUP BY 1;
SELECT sbTxType, count(*) * 100.0 / sum(count(*)) OVER () AS pct, round(avg((sbTxStatus = 'success')::int), 2) || '%' FROM sbTransaction GROUP BY sbTxType;
SELECT to_char(sbTxDateTime, 'yyyy-mm') AS m, to_char(sbTxDateTime, 'FMMonth YYYY'), to_char(sbTxDateTime, 'WW'), count(*) FROM sbTransaction GROUP BY 1, 2, 3;
SELECT count(*) FROM sbTransaction WHERE sbTxDateTime >= '2023-4-1' AND date(sbTxDateTime) <= '20230403';
SELECT sbCustId, cast(sbCustName AS varchar(5)) FROM sbCustomer WHERE sbCustJoinDate >= date_trunc('month', current_date - interval '6' month);
WITH f AS (SELECT sbTxCustId, min(sbTxDateTime) AS first_tx FROM sbTransaction GROUP BY 1)
SELECT c.sbCustCountry, avg(f.first_tx - c.sbCustJoinDate), avg(date_part('day', f.first_tx - c.sbCustJoinDate)) FROM sbCustomer c JOIN f ON f.sbTxCustId = c.sbCustId GROUP BY 1;
WITH d AS (SELECT sbTxCustId, max(sbTxDateTime) - min(sbTxDateTime) AS span FROM sbTransaction GROUP BY 1), a AS (SELECT avg(span) AS mean FROM d) SELECT mean FROM a;
WITH p AS (SELECT t.sbTickerSymbol, d.sbDpDate, d.sbDpClose, lag(d.sbDpClose) OVER (PARTITION BY t.sbTickerSymbol ORDER BY d.sbDpDate) AS prev FROM sbTicker t JOIN sbDailyPrice d ON t.sbTickerId = d.sbDpTickerId)
SELECT sbTickerSymbol, avg((sbDpClose - prev) / prev) FROM p GROUP BY 1;
SELECT DISTINCT sbDpTickerId, first_value(sbDpClose) OVER w, last_value(sbDpClose) OVER w FROM sbDailyPrice WINDOW w AS (PARTITION BY sbDpTickerId ORDER BY sbDpDate RANGE BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING);
WITH cust AS (SELECT sbCustId, date_trunc('month', sbCustJoinDate) AS m FROM sbCustomer), tx AS (SELECT sbTxCustId, date_trunc('month', sbTxDateTime) AS m, sbTxAmount FROM sbTransaction)
SELECT cust.m, count(DISTINCT cust.sbCustId), avg(tx.sbTxAmount) FROM cust LEFT JOIN tx ON tx.sbTxCustId = cust.sbCustId AND tx.m = cust.m GROUP BY 1;
WITH a AS (SELECT sbTxTickerId, sum(sbTxAmount) s FROM sbTransaction GROUP BY 1), b AS (SELECT sbDpTickerId, avg(sbDpClose) c FROM sbDailyPrice GROUP BY 1)
SELECT t.sbTickerType, sum(a.s), avg(b.c) FROM sbTicker t LEFT JOIN a ON a.sbTxTickerId = t.sbTickerId LEFT JOIN b ON b.sbDpTickerId = t.sbTickerId GROUP BY 1;
WITH a AS (SELECT t.sbTickerId, t.sbTickerSymbol, sum(x.sbTxAmount) s FROM sbTicker t JOIN sbTransaction x ON x.sbTxTickerId = t.sbTickerId GROUP BY 1, 2)
SELECT t.sbTickerType, sum(a.s) FROM a JOIN sbTicker t ON a.sbTickerSymbol = t.sbTickerSymbol GROUP BY 1;
SELECT sbCustId FROM sbCustomer WHERE NOT EXISTS (SELECT * FROM sbTransaction WHERE sbTxCustId = sbCustId) AND sbCustPhone SIMILAR TO '555%';
SELECT c.sbCustId, (SELECT count(*) FROM (SELECT DISTINCT sbTxTickerId FROM sbTransaction t WHERE t.sbTxCustId = c.sbCustId) x) FROM sbCustomer c;
SELECT stddev(sbDpClose) OVER (PARTITION BY sbDpTickerId) FROM sbDailyPrice;
SELECT to_timestamp(sbDpEpochMs / 1000)::date, extract(isodow FROM sbDpDate), sbDpDate - extract(dow FROM sbDpDate)::int FROM sbDailyPrice;
SELECT sbDpDate - (extract(dow FROM sbDpDate) * interval '1 day'), sbDpDate + extract(month FROM sbDpDate) * interval '1 month' FROM sbDailyPrice;
SELECT sbTxId, (sbTxAmount / sbTxShares)::text, (sbTxAmount > 100)::text, concat(round(sbTxAmount::float), ' USD') FROM sbTransaction;

-- car_dealership
WITH months AS (SELECT generate_series(date_trunc('month', current_date) - interval '6 months', date_trunc('month', current_date) - interval '1 month', interval '1 month') AS month)
SELECT m.month, count(s.id) AS sold, coalesce(sum(s.sale_price), 0) AS revenue FROM months m LEFT JOIN sales s ON date_trunc('month', s.sale_date) = m.month GROUP BY m.month ORDER BY m.month;
SELECT d::date AS day, count(p.id) FROM generate_series(current_date - 13, current_date, '1 day') d LEFT JOIN payments_received p ON p.payment_date = d::date GROUP BY 1 ORDER BY 1;
WITH weeks AS (SELECT generate_series('2023-03-06'::date, '2023-04-24'::date, '1 week'::interval)::date AS week),
paid AS (SELECT date_trunc('week', payment_date)::date AS week, sum(payment_amount) AS total FROM payments_received GROUP BY 1)
SELECT week, coalesce(total, 0) - lag(coalesce(total, 0)) OVER (ORDER BY week) AS change FROM weeks LEFT JOIN paid USING (week) ORDER BY week;
SELECT sp.first_name || ' ' || sp.last_name AS name, count(s.id) AS sold, sum(s.sale_price - c.cost) AS profit, rank() OVER (ORDER BY sum(s.sale_price - c.cost) DESC)
FROM salespersons sp JOIN sales s ON sp.id = s.salesperson_id JOIN cars c ON c.id = s.car_id GROUP BY sp.id ORDER BY profit DESC LIMIT 5;
SELECT (sum(s.sale_price) - sum(c.cost)) / nullif(sum(c.cost), 0) * 100 AS margin FROM sales s JOIN cars c ON s.car_id = c.id WHERE extract(year FROM s.sale_date) = 2023;
WITH latest AS (SELECT car_id, is_in_inventory, row_number() OVER (PARTITION BY car_id ORDER BY snapshot_date DESC, id DESC) AS n FROM inventory_snapshots)
SELECT c.make, count(*), avg(c.cost) FROM cars c JOIN latest l ON l.car_id = c.id AND l.n = 1 WHERE l.is_in_inventory GROUP BY c.make;
WITH latest AS (SELECT car_id, is_in_inventory, rank() OVER (PARTITION BY car_id ORDER BY snapshot_date DESC) AS n FROM inventory_snapshots)
SELECT c.make, c.model, max(s.sale_price) FROM cars c JOIN latest l ON l.car_id = c.id JOIN sales s ON s.car_id = c.id WHERE n = 1 AND NOT is_in_inventory GROUP BY 1, 2;
WITH last AS (SELECT max(snapshot_date) AS day FROM inventory_snapshots)
SELECT c.make, sum(c.cost) FROM inventory_snapshots i JOIN last ON i.snapshot_date = last.day JOIN cars c ON c.id = i.car_id GROUP BY 1;
SELECT round(avg(last_paid - sale_date), 2) FROM (SELECT s.id, s.sale_date, max(p.payment_date) AS last_paid FROM sales s JOIN payments_received p ON p.sale_id = s.id GROUP BY 1, 2) x;
SELECT to_char(sale_date, 'YYYY-"Q"Q') AS quarter, c.state, sum(sale_price) FROM sales s JOIN customers c ON c.id = s.customer_id GROUP BY 1, 2 ORDER BY 1, 2;
SELECT extract(year FROM sale_date) || '-' || lpad(extract(month FROM sale_date)::text, 2, '0') AS month, count(*) FROM sales GROUP BY 1;
SELECT first_name, coalesce(termination_date, current_date) - hire_date AS days, extract(year FROM age(coalesce(termination_date, current_date), hire_date)) AS years FROM salespersons;
SELECT first_name, age(termination_date, hire_date) AS tenure FROM salespersons WHERE termination_date IS NOT NULL;
SELECT month, sum(received) - sum(made) AS net FROM (
  SELECT date_trunc('month', payment_date) AS month, payment_amount AS received, 0 AS made FROM payments_received
  UNION ALL SELECT date_trunc('month', payment_date), 0, payment_amount FROM payments_made) x GROUP BY month ORDER BY month;
SELECT c.id, c.make, s.sale_price FROM cars c LEFT JOIN LATERAL (SELECT sale_price FROM sales WHERE car_id = c.id ORDER BY sale_date DESC, id LIMIT 1) s ON true;
SELECT make, engine_type, count(*) FROM cars GROUP BY ROLLUP (make, engine_type);
SELECT CAST(count(*) FILTER (WHERE payment_date > due_date) AS REAL) / nullif(count(*), 0) AS late FROM payments_made;
SELECT id FROM sales WHERE sale_date BETWEEN date_trunc('quarter', current_date) - interval '3 months' AND date_trunc('quarter', current_date) + (interval '3 months' - interval '1 day');
SELECT id, sale_price FROM sales ORDER BY sale_price DESC FETCH FIRST 3 ROWS WITH TIES;
SELECT b.label, count(c.id) FROM (VALUES ('low', 0, 30000), ('high', 30000, 1000000)) b(label, low, high) LEFT JOIN cars c ON c.cost >= b.low AND c.cost < b.high GROUP BY 1;
SELECT s.salesperson_id, count(*) AS sold, sum(s.sale_price) / t.total AS share FROM sales s CROSS JOIN (SELECT sum(sale_price) AS total FROM sales) t GROUP BY s.salesperson_id, t.total;
WITH m AS (SELECT date_trunc('month', payment_date) AS dt, sum(payment_amount) AS total FROM payments_received GROUP BY 1),
r AS (SELECT generate_series(min(dt), max(dt), '1 month'::interval) AS dt FROM m)
SELECT r.dt::date, coalesce(total, 0), coalesce(total, 0) - lag(coalesce(total, 0), 1) OVER (ORDER BY r.dt) FROM r LEFT JOIN m ON m.dt = r.dt ORDER BY 1;
WITH r AS (SELECT date_trunc('month', generate_series(current_date - interval '5 months', current_date, '1 month'))::date AS m) SELECT r.m, count(s.id) FROM r LEFT JOIN sales s ON date_trunc('month', s.sale_date)::date = r.m GROUP BY 1;
SELECT g.m, count(s.id) FROM generate_series(date '2023-01-01', date '2023-06-01', interval '1 month') g(m) LEFT JOIN sales s ON s.sale_date >= g.m AND s.sale_date < g.m + interval '1 month' GROUP BY 1;
SELECT date_trunc('month', g)::date AS m, count(s.id) FROM generate_series(date '2023-01-01', date '2023-06-01', interval '1 month') g LEFT JOIN sales s ON date_trunc('month', s.sale_date) = date_trunc('month', g) GROUP BY 1;
SELECT s.id, s.sale_price - coalesce(sum(p.payment_amount), 0) AS owed FROM sales s LEFT JOIN payments_received p ON p.sale_id = s.id GROUP BY s.id HAVING s.sale_price > coalesce(sum(p.payment_amount), 0);
SELECT sp.id, count(s.id) FROM salespersons sp LEFT JOIN (sales s JOIN cars c ON c.id = s.car_id AND c.make = 'Ford') ON s.salesperson_id = sp.id GROUP BY 1;
SELECT make, count(*) FROM cars WHERE (make, year) IN (('Ford', 2022), ('Toyota', 2022)) GROUP BY 1;
SELECT avg(age(termination_date, hire_date)), avg(extract(epoch FROM age(termination_date, hire_date)) / 86400) FROM salespersons;
WITH s AS (SELECT salesperson_id, count(*) n, sum(sale_price) t FROM sales GROUP BY 1) SELECT sp.first_name, s.n, rank() OVER (ORDER BY s.t DESC), s.t / avg(s.t) OVER () FROM s JOIN salespersons sp ON sp.id = s.salesperson_id;
SELECT c.state, count(DISTINCT s.customer_id), sum(s.sale_price), sum(ca.cost) FROM customers c JOIN sales s ON s.customer_id = c.id JOIN cars ca ON ca.id = s.car_id GROUP BY 1;
SELECT sum(c.cost), avg(s.sale_price) FROM cars c JOIN sales s ON s.car_id = c.id;
SELECT (SELECT avg(sale_price) FROM sales WHERE sale_date < '2023-04-01') / (SELECT avg(sale_price) FROM sales) AS ratio;
SELECT * FROM sales JOIN payments_received USING (id) LIMIT 1;

-- derm_treatment
SELECT d.drug_name, round(avg((o.day30_pasi_score - o.day7_pasi_score) / nullif(o.day7_pasi_score, 0)) * 100, 1) AS change
FROM drugs d JOIN treatments t ON d.drug_id = t.drug_id JOIN outcomes o ON o.treatment_id = t.treatment_id WHERE o.day7_pasi_score IS NOT NULL GROUP BY 1 ORDER BY change LIMIT 3;
WITH firsts AS (SELECT patient_id, min(start_dt) AS first_dt FROM treatments GROUP BY 1),
years AS (SELECT extract(year FROM first_dt) AS year, count(*) AS n FROM firsts GROUP BY 1)
SELECT a.year, a.n, a.n - b.n AS increase FROM years a LEFT JOIN years b ON a.year = b.year + 1 ORDER BY a.year;
SELECT d.drug_type, count(DISTINCT a.id)::float / nullif(count(DISTINCT t.treatment_id), 0) AS rate FROM drugs d JOIN treatments t USING (drug_id) LEFT JOIN adverse_events a USING (treatment_id) GROUP BY 1;
SELECT t.drug_id, count(a.id) AS events, count(DISTINCT t.patient_id) AS patients FROM treatments t LEFT JOIN adverse_events a ON a.treatment_id = t.treatment_id AND date_trunc('month', a.reported_dt) = date_trunc('month', t.start_dt) GROUP BY 1;
SELECT gender, avg(weight_kg / power(height_cm / 100, 2)) AS bmi, percentile_cont(0.5) WITHIN GROUP (ORDER BY date_part('year', age(date_of_birth))) AS median_age FROM patients GROUP BY gender;
SELECT mode() WITHIN GROUP (ORDER BY ins_type), percentile_disc(0.5) WITHIN GROUP (ORDER BY weight_kg) FROM patients;
SELECT corr(height_cm, weight_kg) FROM patients;
SELECT a.patient_id, count(*) FROM treatments a JOIN treatments b ON a.patient_id = b.patient_id AND a.treatment_id < b.treatment_id AND b.start_dt <= a.end_dt + 400 GROUP BY 1;
SELECT count(DISTINCT t.patient_id) FROM treatments t JOIN concomitant_meds m ON m.treatment_id = t.treatment_id WHERE to_date(m.start_dt, 'YYYY-MM-DD') - t.start_dt BETWEEN 0 AND 14;
SELECT d.specialty, avg(t.end_dt - t.start_dt) AS days, avg(t.tot_drug_amt / nullif(t.end_dt - t.start_dt, 0)) AS daily FROM doctors d JOIN treatments t ON t.doc_id = d.doc_id WHERE t.end_dt IS NOT NULL GROUP BY 1;
SELECT p.patient_id, p.first_name FROM patients p JOIN doctors d ON p.addr_state = d.loc_state WHERE d.specialty ILIKE '%derm%';
SELECT di.diag_name, count(DISTINCT t.patient_id) AS patients, max(o.day100_itch_vas), avg(o.day100_pasi_score) FROM diagnoses di JOIN treatments t ON t.diag_id = di.diag_id JOIN outcomes o ON o.treatment_id = t.treatment_id GROUP BY 1;
SELECT dr.drug_name, count(t.treatment_id) AS treatments, avg(o.day30_tewl) FROM treatments t JOIN drugs dr ON dr.drug_id = t.drug_id JOIN outcomes o ON o.treatment_id = t.treatment_id GROUP BY 1;
SELECT count(*) FROM treatments WHERE (start_dt, end_dt) OVERLAPS (date '2022-03-01', date '2022-09-01');
SELECT doc_id, initcap(last_name), year_reg FROM doctors WHERE year_reg >= extract(year FROM current_date) - 2 OR substr(loc_zip, 1, 1)::int > 5;
SELECT count(*) FROM patients WHERE age(date_of_registration, date_of_birth) >= interval '40 years';

-- ewallet
SELECT m.name, count(t.txid) AS received, sum(t.amount) AS total FROM consumer_div.merchants m JOIN consumer_div.wallet_transactions_daily t ON m.mid = t.receiver_id AND t.receiver_type = 1
WHERE t.created_at >= current_date - interval '150 days' GROUP BY m.name ORDER BY total DESC LIMIT 2;
SELECT u.username, sum(extract(epoch FROM s.session_end_ts - s.session_start_ts)) AS seconds FROM consumer_div.users u JOIN consumer_div.user_sessions s ON s.user_id = u.uid GROUP BY 1 ORDER BY 2 DESC;
SELECT device_type, avg(session_end_ts - session_start_ts) AS mean, sum(session_end_ts - session_start_ts) AS total FROM consumer_div.user_sessions GROUP BY 1;
SELECT extract(epoch FROM avg(completed_at - created_at)) / 60 AS minutes, max(extract(second FROM completed_at - created_at)) FROM consumer_div.wallet_transactions_daily;
SELECT c.code, count(t.txid) AS redeemed, coalesce(sum(t.amount), 0) FROM consumer_div.coupons c LEFT JOIN consumer_div.wallet_transactions_daily t ON t.coupon_id = c.cid GROUP BY c.code;
SELECT u.username, count(n.id) FROM consumer_div.users u JOIN consumer_div.notifications n ON n.user_id = u.uid AND n.created_at BETWEEN u.created_at AND u.created_at + interval '1 year' GROUP BY 1;
WITH balances AS (SELECT DISTINCT ON (user_id) user_id, balance FROM consumer_div.wallet_user_balance_daily ORDER BY user_id, updated_at DESC)
SELECT u.country, avg(b.balance) FROM balances b JOIN consumer_div.users u ON u.uid = b.user_id GROUP BY 1;
SELECT m.name, count(DISTINCT c.cid) AS coupons, sum(t.amount) AS spent FROM consumer_div.merchants m JOIN consumer_div.coupons c ON c.merchant_id = m.mid
LEFT JOIN consumer_div.wallet_transactions_daily t ON t.coupon_id = c.cid WHERE m.category ILIKE '%retail%' GROUP BY 1;
SELECT split_part(email, '@', 2) AS domain, count(*) FROM consumer_div.users WHERE starts_with(status, 'act') GROUP BY 1;
SELECT regexp_replace(phone_number, '\D', '', 'g') FROM consumer_div.users;
SELECT to_char(created_at, 'FMDay') AS day, to_char(sum(amount), 'FM999,990.00') FROM consumer_div.wallet_transactions_daily GROUP BY 1;
SELECT user_id, count(*) FROM consumer_div.notifications WHERE created_at >= now() - make_interval(days => 30) OR read_at - created_at < interval '1 hour' GROUP BY 1;
SELECT s.user_id, s.tx_limit_daily FROM consumer_div.user_setting_snapshot s WHERE s.snapshot_date = (SELECT max(snapshot_date) FROM consumer_div.user_setting_snapshot WHERE user_id = s.user_id) AND s.mfa_enabled IS TRUE;
WITH sent AS (SELECT sender_id AS uid, amount FROM consumer_div.wallet_transactions_daily WHERE sender_type = 0
  UNION ALL SELECT receiver_id, -amount FROM consumer_div.wallet_transactions_daily WHERE receiver_type = 0)
SELECT u.username, sum(amount) FROM sent JOIN consumer_div.users u USING (uid) GROUP BY 1;
SELECT count(DISTINCT sender_id), to_char(created_at, 'YYYYMM') FROM consumer_div.wallet_transactions_daily WHERE status = ANY ('{success,pending}') GROUP BY 2;
