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
WITH s AS (SELECT sbTxCustId, count(*) AS n, sum(CASE WHEN sbTxStatus = 'success' THEN 1 ELSE 0 END) AS ok FROM sbTransaction GROUP BY sbTxCustId)
SELECT c.sbCustName, CAST(ok AS FLOAT) / n * 100 AS rate FROM sbCustomer c JOIN s ON c.sbCustId = s.sbTxCustId WHERE n >= 2 ORDER BY rate;
WITH d AS (SELECT sbDpTickerId, sbDpDate, sbDpClose, lag(sbDpClose) OVER (PARTITION BY sbDpTickerId ORDER BY sbDpDate) prev FROM sbDailyPrice)
SELECT t.sbTickerType, avg((sbDpClose - prev) / nullif(prev, 0)), stddev((sbDpClose - prev) / prev) FROM d JOIN sbTicker t ON t.sbTickerId = d.sbDpTickerId GROUP BY 1;
WITH m AS (SELECT t.sbTickerSymbol, date_trunc('month', p.sbDpDate) AS month, avg(p.sbDpClose) AS c, max(sbDpHigh) hi FROM sbDailyPrice p JOIN sbTicker t ON p.sbDpTickerId = t.sbTickerId GROUP BY t.sbTickerSymbol, month)
SELECT a.sbTickerSymbol, a.month, (a.c - b.c) / b.c FROM m a LEFT JOIN m b ON a.sbTickerSymbol = b.sbTickerSymbol AND a.month = b.month + interval '1 month';
WITH cohort AS (SELECT sbCustId, date_trunc('quarter', sbCustJoinDate) q FROM sbCustomer), act AS (SELECT DISTINCT sbTxCustId, date_trunc('month', sbTxDateTime) m FROM sbTransaction), size AS (SELECT q, count(*) n FROM cohort GROUP BY q)
SELECT c.q, extract(year FROM age(a.m, c.q)) * 12 + extract(month FROM age(a.m, c.q)) AS k, count(*)::numeric / s.n FROM cohort c JOIN act a ON a.sbTxCustId = c.sbCustId JOIN size s ON s.q = c.q GROUP BY 1, 2, s.n;
WITH g AS (SELECT c.sbCustId, age(min(t.sbTxDateTime), c.sbCustJoinDate) AS wait FROM sbCustomer c JOIN sbTransaction t ON t.sbTxCustId = c.sbCustId GROUP BY 1)
SELECT sbCustId, extract(year FROM wait) * 12 + extract(month FROM wait) FROM g;
WITH g AS (SELECT sbTxCustId, sbTxDateTime - lag(sbTxDateTime) OVER (PARTITION BY sbTxCustId ORDER BY sbTxDateTime) AS gap FROM sbTransaction), a AS (SELECT sbTxCustId, avg(gap) mean FROM g GROUP BY 1)
SELECT c.sbCustName, mean, extract(day FROM mean) FROM a JOIN sbCustomer c ON c.sbCustId = a.sbTxCustId ORDER BY mean;
SELECT sbTxCustId, sbTxId, sum(sbTxAmount) OVER (PARTITION BY sbTxCustId ORDER BY sbTxDateTime RANGE BETWEEN INTERVAL '7 days' PRECEDING AND CURRENT ROW) FROM sbTransaction;
SELECT a.sbDpTickerId, a.sbDpDate, avg(b.sbDpClose) FROM sbDailyPrice a JOIN sbDailyPrice b ON a.sbDpTickerId = b.sbDpTickerId AND b.sbDpDate BETWEEN a.sbDpDate - 6 AND a.sbDpDate GROUP BY 1, 2;
SELECT t.sbTickerSymbol, a.sbDpDate, avg(b.sbDpClose) FROM sbTicker t JOIN sbDailyPrice a ON a.sbDpTickerId = t.sbTickerId JOIN sbDailyPrice b ON a.sbDpTickerId = b.sbDpTickerId AND b.sbDpDate BETWEEN a.sbDpDate - interval '6 days' AND a.sbDpDate GROUP BY 1, 2;
SELECT sbDpTickerId, sbDpDate, avg(sbDpClose) OVER (w ROWS 2 PRECEDING), rank() OVER (p ORDER BY sbDpClose) FROM sbDailyPrice WINDOW p AS (PARTITION BY sbDpTickerId), w AS (p ORDER BY sbDpDate);
SELECT sbDpTickerId, sbDpDate, last_value(sbDpClose) OVER (PARTITION BY sbDpTickerId ORDER BY sbDpDate), nth_value(sbDpClose, 2) OVER (PARTITION BY sbDpTickerId ORDER BY sbDpDate ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) FROM sbDailyPrice;
SELECT sbTxId, (sbTxAmount - avg(sbTxAmount) OVER ()) / stddev(sbTxAmount) OVER () FROM sbTransaction;
WITH b AS (SELECT sbTxTickerId, sum(sbTxAmount) v FROM sbTransaction WHERE sbTxType = 'buy' GROUP BY 1), s AS (SELECT sbTxTickerId, sum(sbTxAmount) v FROM sbTransaction WHERE sbTxType = 'sell' GROUP BY 1)
SELECT t.sbTickerSymbol, coalesce(s.v, 0) - coalesce(b.v, 0) FROM b FULL JOIN s ON b.sbTxTickerId = s.sbTxTickerId JOIN sbTicker t ON t.sbTickerId = coalesce(b.sbTxTickerId, s.sbTxTickerId);
WITH b AS (SELECT sbTxTickerId, sum(sbTxAmount) v FROM sbTransaction WHERE sbTxType = 'buy' GROUP BY 1), s AS (SELECT sbTxTickerId, sum(sbTxAmount) v FROM sbTransaction WHERE sbTxType = 'sell' GROUP BY 1)
SELECT t.sbTickerType, sum(s.v) - sum(b.v) FROM b FULL JOIN s USING (sbTxTickerId) JOIN sbTicker t ON t.sbTickerId = sbTxTickerId GROUP BY 1;
WITH b AS (SELECT sbTxTickerId, sum(sbTxAmount) buy FROM sbTransaction GROUP BY 1), s AS (SELECT sbTxTickerId, count(*) n FROM sbTransaction GROUP BY 1)
SELECT * FROM b JOIN s USING (sbTxTickerId);
WITH r AS (SELECT c.sbCustCountry, c.sbCustName, sum(t.sbTxAmount) v, dense_rank() OVER (PARTITION BY c.sbCustCountry ORDER BY sum(t.sbTxAmount) DESC) k FROM sbCustomer c JOIN sbTransaction t ON c.sbCustId = t.sbTxCustId GROUP BY 1, 2), tot AS (SELECT sbCustCountry, sum(v) v FROM r GROUP BY 1)
SELECT r.sbCustCountry, sum(r.v) / max(tot.v) FROM r JOIN tot USING (sbCustCountry) WHERE k <= 2 GROUP BY 1;
WITH f AS (SELECT sbTxCustId, min(sbTxDateTime) t FROM sbTransaction GROUP BY 1)
SELECT c.sbCustCountry, avg(x.sbTxAmount), count(*) FROM f JOIN sbTransaction x ON x.sbTxCustId = f.sbTxCustId AND x.sbTxDateTime = f.t JOIN sbCustomer c ON c.sbCustId = f.sbTxCustId GROUP BY 1;
WITH e AS (SELECT sbDpTickerId, min(sbDpDate) a, max(sbDpDate) z FROM sbDailyPrice GROUP BY 1)
SELECT t.sbTickerType, avg((l.sbDpClose - f.sbDpClose) / f.sbDpClose) FROM e JOIN sbDailyPrice f ON f.sbDpTickerId = e.sbDpTickerId AND f.sbDpDate = e.a JOIN sbDailyPrice l ON l.sbDpTickerId = e.sbDpTickerId AND l.sbDpDate = e.z JOIN sbTicker t ON t.sbTickerId = e.sbDpTickerId GROUP BY 1;
SELECT c.sbCustCountry, count(t.sbTxId), sum(t.sbTxAmount), count(DISTINCT c.sbCustId) FROM sbCustomer c LEFT JOIN sbTransaction t ON c.sbCustId = t.sbTxCustId AND t.sbTxDateTime >= current_date - interval '30 days' WHERE c.sbCustJoinDate >= '2019-01-01' GROUP BY 1;
SELECT count(t.sbTxId) FROM sbTransaction t JOIN sbCustomer c ON t.sbTxCustId = c.sbCustId WHERE c.sbCustEmail ILIKE ANY (ARRAY['%.com', '%.org']) AND t.sbTxDateTime BETWEEN c.sbCustJoinDate AND c.sbCustJoinDate + INTERVAL '1 year';
SELECT to_char(date_trunc('month', sbTxDateTime), 'Mon YYYY'), round(100.0 * count(*) FILTER (WHERE sbTxType = 'sell') / count(*), 1)::text || '%' FROM sbTransaction GROUP BY date_trunc('month', sbTxDateTime) ORDER BY date_trunc('month', sbTxDateTime);
SELECT width_bucket(sbTxAmount, 0, 50000, 5) b, count(*) FROM sbTransaction GROUP BY 1;
SELECT sbTxType, percentile_cont(0.9) WITHIN GROUP (ORDER BY sbTxAmount DESC), percentile_disc(0.5) WITHIN GROUP (ORDER BY sbTxAmount) FROM sbTransaction GROUP BY 1;
SELECT sbTxId FROM sbTransaction t WHERE sbTxAmount >= ALL (SELECT sbTxAmount FROM sbTransaction u WHERE u.sbTxCustId = t.sbTxCustId);
WITH p AS (SELECT current_date - interval '30 days' AS a, current_date AS z, interval '7 days' AS w)
SELECT count(*), sum(sbTxAmount) FROM sbTransaction, p WHERE sbTxDateTime BETWEEN a - w AND z;
SELECT sbCustId FROM sbCustomer WHERE (extract(year FROM sbCustJoinDate), extract(month FROM sbCustJoinDate)) = (2020, 1) OR (sbCustCountry, sbCustId) > ('UK', 'C010');
SELECT count(*) FROM sbTransaction WHERE sbTxDateTime > current_timestamp(0) - '1 mon'::interval AND sbTxDateTime::date < 'today' AND sbTxDateTime::timestamp(0) > 'Jan 1, 2020';
SELECT sbTxSettlementDateStr::date - sbTxDateTime::date, +sbTxTax FROM sbTransaction WHERE sbTxSettlementDateStr ~ '^\d{8} ';
WITH x AS (SELECT c.sbCustId, c.sbCustName, t.sbTxAmount, t.sbTxDateTime FROM sbCustomer c JOIN sbTransaction t ON c.sbCustId = t.sbTxCustId)
SELECT sbCustName, count(sbCustId), sum(sbTxAmount) FROM x GROUP BY 1;
SELECT tk.sbTickerSymbol, count(tk.sbTickerId) AS trades FROM sbTicker tk JOIN sbTransaction t ON t.sbTxTickerId = tk.sbTickerId GROUP BY 1;
WITH a AS (SELECT sbTxCustId c, count(*) n FROM sbTransaction GROUP BY 1)
SELECT a.c, count(b.c) + 1 AS place FROM a LEFT JOIN a b ON b.n > a.n GROUP BY a.c;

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
WITH q AS (SELECT date_trunc('quarter', s.sale_date) q, c.state, sum(s.sale_price) t FROM sales s JOIN customers c ON s.customer_id = c.id GROUP BY 1, 2)
SELECT q::date, state, t, t / sum(t) OVER (PARTITION BY q), t - lag(t) OVER (PARTITION BY state ORDER BY q) FROM q ORDER BY 1, 2;
WITH w AS (SELECT date_trunc('week', p.payment_date) w, count(p.id) n, count(CASE WHEN extract(dow FROM p.payment_date) IN (0, 6) THEN 1 END) we FROM payments_received p JOIN sales s ON p.sale_id = s.id WHERE s.sale_price > 20000 AND p.payment_date BETWEEN date_trunc('week', current_date) - interval '8 weeks' AND date_trunc('week', current_date) - interval '1 second' GROUP BY w)
SELECT date(w), n, we FROM w ORDER BY w DESC;
WITH ms AS (SELECT date_trunc('month', current_date) - n * interval '1 month' AS m FROM generate_series(0, 5) n)
SELECT m, count(s.id), sum(s.sale_price) FROM ms LEFT JOIN sales s ON date_trunc('month', s.sale_date) = m GROUP BY m;
WITH ms AS (SELECT (date_trunc('month', current_date) - (n || ' months')::interval)::date AS m FROM generate_series(0, 5) n), v AS (SELECT date_trunc('month', sale_date)::date m, sum(sale_price) t FROM sales GROUP BY 1)
SELECT ms.m, avg(coalesce(t, 0)) OVER (ORDER BY ms.m ROWS 2 PRECEDING) FROM ms LEFT JOIN v ON v.m = ms.m;
WITH ms AS (SELECT date_trunc('month', current_date) - interval '1 month' * generate_series(1, 6) AS m)
SELECT m, count(s.id) FROM ms LEFT JOIN sales s ON date_trunc('month', s.sale_date) = m GROUP BY m;
WITH b AS (SELECT min(sale_date) a, max(sale_date) z FROM sales)
SELECT g::date, count(s.id) FROM b, generate_series(b.a, b.z, '1 month') g LEFT JOIN sales s ON date_trunc('month', s.sale_date) = date_trunc('month', g) GROUP BY 1;
WITH RECURSIVE ms AS (SELECT date '2023-01-01' m UNION ALL SELECT (m + interval '1 month')::date FROM ms WHERE m < '2023-06-01')
SELECT m, count(s.id) FROM ms LEFT JOIN sales s ON date_trunc('month', s.sale_date) = m GROUP BY 1;
SELECT sp.id, g.m, count(s.id) FROM salespersons sp CROSS JOIN generate_series(date '2023-01-01', date '2023-04-01', '1 month') g(m) LEFT JOIN sales s ON s.salesperson_id = sp.id AND date_trunc('month', s.sale_date) = g.m GROUP BY 1, 2;
WITH r AS (SELECT date_trunc('month', payment_date) m, sum(payment_amount) t FROM payments_received GROUP BY 1), p AS (SELECT date_trunc('month', payment_date) m, sum(payment_amount) t FROM payments_made GROUP BY 1)
SELECT coalesce(r.m, p.m), sum(coalesce(r.t, 0) - coalesce(p.t, 0)) OVER (ORDER BY coalesce(r.m, p.m)) FROM r FULL JOIN p ON r.m = p.m;
WITH l AS (SELECT car_id, max(snapshot_date) d FROM inventory_snapshots GROUP BY 1)
SELECT c.make, count(*), avg(c.cost) FROM cars c JOIN l ON l.car_id = c.id JOIN inventory_snapshots i ON i.car_id = l.car_id AND i.snapshot_date = l.d WHERE i.is_in_inventory = TRUE GROUP BY 1;
SELECT c.make, avg(s.sale_price - c.cost), sum(s.sale_price) / sum(c.cost) FROM cars c JOIN sales s ON s.car_id = c.id GROUP BY 1;
SELECT sp.first_name, count(s.id), sum(s.sale_price) / nullif(extract(day FROM now() - sp.hire_date), 0) FROM salespersons sp LEFT JOIN sales s ON s.salesperson_id = sp.id GROUP BY sp.first_name, sp.hire_date;
SELECT avg(extract(year FROM age(coalesce(termination_date, current_date), hire_date))), max(age(termination_date, hire_date)), min(termination_date - hire_date) FROM salespersons;
SELECT first_name, justify_days((termination_date - hire_date) * interval '1 day'), extract(day FROM (termination_date - hire_date) * interval '1 day') FROM salespersons;
SELECT s.id, s.sale_price, (SELECT avg(x.sale_price) FROM sales x WHERE x.sale_date BETWEEN s.sale_date - 30 AND s.sale_date) FROM sales s;
SELECT a.id, avg(b.sale_price) FROM sales a JOIN sales b ON b.sale_date BETWEEN a.sale_date - 30 AND a.sale_date GROUP BY a.id;
WITH sp AS (SELECT s.salesperson_id, s.id, s.sale_price, sum(p.payment_amount) paid FROM sales s LEFT JOIN payments_received p ON p.sale_id = s.id GROUP BY s.salesperson_id, s.id, s.sale_price)
SELECT x.last_name, sum(sale_price), sum(paid) / sum(sale_price) FROM salespersons x JOIN sp ON sp.salesperson_id = x.id GROUP BY 1;
WITH t AS (SELECT sp.id, sp.first_name, sum(s.sale_price) v FROM salespersons sp JOIN sales s ON s.salesperson_id = sp.id GROUP BY 1, 2 ORDER BY v DESC, sp.id LIMIT 3)
SELECT t.first_name, c.make, count(*), sum(s.sale_price) / t.v FROM t JOIN sales s ON s.salesperson_id = t.id JOIN cars c ON c.id = s.car_id GROUP BY 1, 2, t.v;
SELECT make, count(*) FROM cars WHERE id NOT IN (SELECT car_id FROM sales UNION SELECT car_id FROM inventory_snapshots WHERE NOT is_in_inventory) GROUP BY 1;
SELECT 'sales' AS kind, count(*), sum(sale_price), max(sale_date) FROM sales UNION ALL SELECT 'paid', count(*), NULL, NULL FROM payments_made UNION ALL SELECT 'x', 0, 0, '2020-01-01';
SELECT extract(year FROM sale_date)::int y, 'Q' || extract(quarter FROM sale_date), make_date(extract(year FROM sale_date)::int, 1, 1), (extract(year FROM sale_date) || '-01-01')::date, count(*) FROM sales GROUP BY 1, 2, 3, 4;
SELECT id, (date_trunc('month', sale_date) + interval '1 month - 1 day')::date, sale_date - interval '1.5 years', sale_date + interval '1 day 02:00:00' FROM sales;
SELECT vendor_name, avg(payment_date - invoice_date), sum((payment_date > due_date)::int)::decimal / count(*), every(payment_date <= due_date) FROM payments_made GROUP BY 1;
SELECT c.id, x.n FROM customers c, LATERAL (SELECT count(*) n FROM sales s WHERE s.customer_id = c.id) x;
SELECT id FROM sales ORDER BY sale_price DESC, id LIMIT (SELECT count(*) / 10 FROM sales);
SELECT floor(year / 5) * 5 || '-' || floor(year / 5) * 5 + 4 AS band, count(*) FROM cars GROUP BY 1;
SELECT concat(round(avg(sale_price)), ' USD'), concat(count(*) * 100.0 / 7, '%') FROM sales;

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
WITH f AS (SELECT p.patient_id, p.gender, min(t.start_dt) d FROM patients p JOIN treatments t ON t.patient_id = p.patient_id GROUP BY 1, 2), y AS (SELECT extract(year FROM d) y, count(patient_id) n FROM f GROUP BY 1)
SELECT y, n, n - lag(n) OVER (ORDER BY y) FROM y;
SELECT d.drug_name, avg(t.tot_drug_amt / nullif(extract(day FROM t.end_dt::timestamp - t.start_dt::timestamp), 0)) FROM treatments t JOIN drugs d ON d.drug_id = t.drug_id WHERE end_dt IS NOT NULL GROUP BY 1;
WITH ae AS (SELECT t.drug_id, count(*) n FROM adverse_events a JOIN treatments t ON t.treatment_id = a.treatment_id GROUP BY 1), tr AS (SELECT drug_id, count(*) n FROM treatments GROUP BY 1)
SELECT d.drug_type, sum(ae.n)::float / sum(tr.n) FROM drugs d JOIN tr ON tr.drug_id = d.drug_id LEFT JOIN ae ON ae.drug_id = d.drug_id GROUP BY 1;
SELECT d.drug_name, count(a.id)::float / count(t.treatment_id) FROM drugs d JOIN treatments t ON t.drug_id = d.drug_id LEFT JOIN adverse_events a ON a.treatment_id = t.treatment_id GROUP BY 1;
SELECT CASE WHEN age(date_of_birth) < interval '40 years' THEN 'young' ELSE 'old' END g, avg(weight_kg / (height_cm / 100) ^ 2), round(avg(weight_kg)::numeric, 1) FROM patients GROUP BY 1;
WITH a AS (SELECT patient_id, age(current_date, date_of_birth) AS age FROM patients)
SELECT patient_id, age FROM a WHERE age > interval '40 years' ORDER BY age;
SELECT avg(age(end_dt, start_dt)), extract(day FROM avg(age(end_dt, start_dt))) FROM treatments;
WITH o AS (SELECT treatment_id, patient_id, start_dt, end_dt, lead(start_dt) OVER (PARTITION BY patient_id ORDER BY start_dt, treatment_id) nx FROM treatments)
SELECT count(DISTINCT patient_id), avg(nx - end_dt) FROM o WHERE nx <= end_dt + interval '1 year';
SELECT count(DISTINCT (patient_id, drug_id)), count(DISTINCT patient_id || '-' || drug_id) FROM treatments;
SELECT p.first_name, m.med_name, m.start_dt::date - t.start_dt, coalesce(to_date(m.end_dt, 'YYYY-MM-DD'), current_date) FROM patients p JOIN treatments t ON t.patient_id = p.patient_id JOIN concomitant_meds m ON m.treatment_id = t.treatment_id WHERE cast(m.start_dt AS date) BETWEEN t.start_dt - 14 AND t.start_dt + interval '14 day';
SELECT t.is_placebo, avg(o.day100_pasi_score - o.day7_pasi_score), avg(p.weight_kg) FROM outcomes o JOIN treatments t ON o.treatment_id = t.treatment_id JOIN patients p ON p.patient_id = t.patient_id GROUP BY 1 ORDER BY 1;
SELECT d.doc_id, count(DISTINCT t.drug_id), dense_rank() OVER (PARTITION BY d.specialty ORDER BY count(DISTINCT t.drug_id) DESC) FROM doctors d JOIN treatments t ON d.doc_id = t.doc_id GROUP BY d.doc_id, d.specialty;
SELECT corr(t.tot_drug_amt, o.day30_tewl), covar_samp(t.tot_drug_amt, o.day30_tewl), regr_slope(t.tot_drug_amt, o.day30_tewl) FROM outcomes o JOIN treatments t USING (treatment_id);
SELECT addr_state::char(1), is_placebo::text, max(is_placebo::int) FROM patients JOIN treatments USING (patient_id) GROUP BY 1, 2;
SELECT (SELECT count(*) FROM treatments t WHERE EXISTS (SELECT 1 FROM adverse_events a WHERE a.treatment_id = t.treatment_id UNION ALL SELECT 1 FROM concomitant_meds m WHERE m.treatment_id = t.treatment_id));
SELECT extract(decade FROM date_of_birth), date_trunc('decade', date_of_birth), count(*) FROM patients GROUP BY 1, 2;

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
WITH d AS (SELECT user_id, sum(session_end_ts - session_start_ts) total FROM consumer_div.user_sessions GROUP BY 1)
SELECT u.username, d.total FROM consumer_div.users u JOIN d ON d.user_id = u.uid ORDER BY d.total DESC;
WITH d AS (SELECT user_id, avg(session_end_ts - session_start_ts) mean FROM consumer_div.user_sessions GROUP BY 1)
SELECT u.country, avg(mean), max(mean), extract(epoch FROM avg(mean)) / 60 FROM consumer_div.users u JOIN d ON d.user_id = u.uid GROUP BY 1;
SELECT coalesce(sum(session_end_ts - session_start_ts), interval '0'), sum(session_end_ts - session_start_ts) / count(*), percentile_cont(0.5) WITHIN GROUP (ORDER BY session_end_ts - session_start_ts) FROM consumer_div.user_sessions;
SELECT u.uid, coalesce(sum(s.session_end_ts - s.session_start_ts), interval '0 seconds') FROM consumer_div.users u LEFT JOIN consumer_div.user_sessions s ON s.user_id = u.uid GROUP BY 1;
SELECT user_id, sum(session_end_ts - session_start_ts) OVER (PARTITION BY user_id ORDER BY session_start_ts) FROM consumer_div.user_sessions;
SELECT date_trunc('second', avg(read_at - created_at)), to_char(avg(read_at - created_at), 'HH24:MI:SS') FROM consumer_div.notifications;
WITH l AS (SELECT user_id, balance, row_number() OVER (PARTITION BY user_id ORDER BY updated_at DESC) rn FROM consumer_div.wallet_user_balance_daily), t AS (SELECT sender_id, sum(amount) a FROM consumer_div.wallet_transactions_daily WHERE sender_type = 0 GROUP BY 1)
SELECT u.country, sum(l.balance), sum(t.a) FROM consumer_div.users u LEFT JOIN l ON l.user_id = u.uid AND l.rn = 1 LEFT JOIN t ON t.sender_id = u.uid GROUP BY 1;
WITH r AS (SELECT user_id, balance, row_number() OVER (PARTITION BY user_id ORDER BY updated_at DESC) rn FROM consumer_div.wallet_user_balance_daily), l AS (SELECT user_id, balance FROM r WHERE rn = 1)
SELECT u.country, sum(l.balance), count(u.uid) FROM consumer_div.users u JOIN l ON l.user_id = u.uid GROUP BY 1;
SELECT u.username, count(t.txid), sum(t.amount) FROM consumer_div.users u JOIN consumer_div.wallet_transactions_daily t ON u.uid = t.sender_id OR u.uid = t.receiver_id GROUP BY u.uid;
SELECT m.name, count(t.txid), sum(t.amount) FROM consumer_div.merchants m LEFT JOIN consumer_div.wallet_transactions_daily t ON (t.sender_id = m.mid AND t.sender_type = 1) OR (t.receiver_id = m.mid AND t.receiver_type = 1) GROUP BY m.mid;
SELECT u.username, count(DISTINCT t.txid) FROM consumer_div.users u JOIN consumer_div.wallet_transactions_daily t ON u.uid IN (t.sender_id, t.receiver_id) GROUP BY 1;
WITH c AS (SELECT merchant_id, min(start_date) d FROM consumer_div.coupons GROUP BY 1)
SELECT m.name, k.cid, k.start_date - m.created_at::date FROM consumer_div.merchants m JOIN c ON c.merchant_id = m.mid JOIN consumer_div.coupons k ON k.merchant_id = m.mid AND k.start_date = c.d WHERE k.start_date <= m.created_at + interval '1 year';
WITH n AS (SELECT n.id, n.created_at FROM consumer_div.notifications n JOIN consumer_div.users u ON u.uid = n.user_id WHERE u.country IN ('US', 'CA'))
SELECT date_trunc('week', created_at), count(*), count(*) FILTER (WHERE extract(isodow FROM created_at) > 5) FROM n GROUP BY 1;
SELECT m.category, avg(b.balance) FROM consumer_div.merchants m JOIN consumer_div.wallet_merchant_balance_daily b ON b.merchant_id = m.mid WHERE date(b.updated_at) = (SELECT max(updated_at)::date FROM consumer_div.wallet_merchant_balance_daily) AND lower(m.category) LIKE '%retail%' GROUP BY 1;
WITH a AS (SELECT DISTINCT sender_id u, created_at::date d FROM consumer_div.wallet_transactions_daily)
SELECT a.d, count(a.u), count(b.u)::float / count(a.u) FROM a LEFT JOIN a b ON a.u = b.u AND b.d = a.d + 1 GROUP BY 1;
WITH a AS (SELECT DISTINCT sender_id u, date_trunc('month', created_at) m FROM consumer_div.wallet_transactions_daily)
SELECT b.m, count(b.u), count(a.u) FROM a b LEFT JOIN a ON a.u = b.u AND a.m + interval '1 month' = b.m GROUP BY 1;
WITH y AS (SELECT extract(year FROM created_at) y, sum(amount) t FROM consumer_div.wallet_transactions_daily GROUP BY 1)
SELECT a.y, sum(a.t - b.t) OVER (ORDER BY a.y), avg(a.t) OVER () FROM y a LEFT JOIN y b ON a.y = b.y + 1;
WITH s AS (SELECT user_id, d, d - (row_number() OVER (PARTITION BY user_id ORDER BY d))::int g FROM (SELECT DISTINCT user_id, session_start_ts::date d FROM consumer_div.user_sessions) x)
SELECT user_id, max(n) FROM (SELECT user_id, g, count(*) n FROM s GROUP BY 1, 2) y GROUP BY 1;
SELECT c.code, sum(CASE WHEN c.discount_type = 'percentage' THEN least(t.amount * c.discount_value / 100, c.max_discount_amount) ELSE c.discount_value END) FROM consumer_div.coupons c JOIN consumer_div.wallet_transactions_daily t ON t.coupon_id = c.cid GROUP BY 1;
SELECT u.uid, count(*) FROM consumer_div.users u JOIN consumer_div.user_sessions s ON s.user_id = u.uid JOIN consumer_div.notifications n ON n.user_id = u.uid AND n.created_at BETWEEN s.session_start_ts AND s.session_end_ts GROUP BY 1;
SELECT substring(email FROM '@(.*)$'), substring(email FROM position('@' IN email) + 1), reverse(username) FROM consumer_div.users;
