-- Every clause of the language, over the tables in schema.sql.

CREATE AGENT CONTEXT app
  BIND org FROM HTTP_CLAIM 'https://example.com/org' REQUIRED
  BIND member FROM HTTP_CLAIM sub
  BIND region FROM ENV APP_REGION
  TENANT BINDING org
  PRINCIPAL BINDING member
  ROW SECURITY SETTING 'app.org' FROM org
END

CREATE BUDGET
  PER PRINCIPAL QUERIES 500 RATE PER MINUTE 60
  PER TENANT EXTRACTED CELLS 900000 PROPOSALS 50 DIFFERENCING 40
END

CREATE BOUNDARY shop
  DESCRIPTION 'One shop''s orders.' -- shown to the model
  USING CONTEXT app
  SOURCE shop-db
  TIME ZONE 'Europe/Berlin'
  WEEK STARTS SUNDAY
  FISCAL YEAR STARTS 4
  REQUIRE SCOPE 'shop:read'
  TERM 'lost' MEANS 'Canceled -- or never paid.'
  NOTES '# Orders

END of the year is busy.'
  ALLOW SQL
  LIMITS ROWS 50 RANKED GROUPS 2000 TIMEOUT MS 3000
END

CREATE BOUNDARY handbook
  USING CONTEXT app
  SINGLE ORGANIZATION 'acme' ACKNOWLEDGED
  NOT EXPLORABLE
END

CREATE RESOURCE pages IN handbook
  ON regions
  PRIMARY KEY id
  ALLOW READ id, name
END

CREATE RESOURCE regions IN shop
  ON regions
  PRIMARY KEY id
  SHARED REFERENCE
  ALLOW READ id, name
END

CREATE RESOURCE addresses IN shop
  ON addresses
  PRIMARY KEY id
  SCOPED BY REFERENCE
  ALLOW READ city
END

CREATE RESOURCE customers IN shop
  DESCRIPTION 'Who buys.'
  AREA 'Sales'
  CAVEAT 'Includes prospects.'
  TITLE name
  ON public.customers
  PRIMARY KEY id
  TENANT KEY org_id
  ALWAYS WHERE deleted_at IS NULL AND id > 0
  RELATIONSHIP region ON region_id REFERENCES regions REVERSE customers
  RELATIONSHIP address ON address_id REFERENCES addresses UNMATCHED EXCLUDE
  ALLOW READ id, name, email, phone,
    -- a keyword, and a name that needs quotes
    group, "größe netto"
  MODEL WITHHELD email, phone
  KEEP OUT card
  FIELD email ONLY SELECT, FILTER
  FIELD group LABEL 'Tier' DESCRIPTION 'Set by sales.' VALUES ('gold', 'basic') CAVEAT 'New.'
END

CREATE RESOURCE orders IN shop
  ON orders
  PRIMARY KEY id
  TENANT KEY org_id
  RELATIONSHIP customer ON customer_id REFERENCES customers REVERSE orders UNMATCHED KEEP NULL
  ALLOW READ id, customer_id, status, total, fee, placed_at, shipped_at
  FIELD total UNIT 'EUR'
  FIELD shipped_at STORED IN 'Europe/Berlin'
  DERIVE net = (total - fee) * 0.81 + -1
  DERIVE days_to_ship = DAYS BETWEEN placed_at AND shipped_at
  METRIC paid_share = SUM total WHERE status IN ('paid', 'sent') / SUM total UNIT 'share'
  METRIC buyers = COUNT DISTINCT customer_id DESCRIPTION 'Customers who ordered.'
  BAND size ON total EDGES (10, 50.5)
END

CREATE RESOURCE tasks IN shop
  ON tasks
  PRIMARY KEY id
  TENANT KEY org_id
  PRINCIPAL SCOPE KEY owner
  ALLOW READ id, title
END

CREATE RESOURCE steps IN shop
  ON steps
  PRIMARY KEY task_id, position
  RELATIONSHIP task ON task_id REFERENCES tasks
  TENANT THROUGH task
  PRINCIPAL THROUGH task
  ALLOW READ task_id, position
END

CREATE RESOURCE ratings IN shop
  ON ratings
  PRIMARY KEY id
  RELATIONSHIP customer ON customer_id REFERENCES customers
  TENANT THROUGH customer
  MIN GROUP SIZE 5 BY customer_id
  ALLOW GROUP customer.region.name
  ALLOW MEASURE score
END

CREATE CAPABILITY shop.customer
  DESCRIPTION 'One customer.'
  RETURNS HINT 'Contact details are tokens.'
  ON RESOURCE customers
  LOOKUP customer_id BY id
  CONFLICT GUARD version
  REQUIRE EVIDENCE
  MAX ROWS 1
END

CREATE CAPABILITY shop.open_total
  USING CONTEXT app
  ON orders
  TENANT KEY org_id
  AGGREGATE READ SUM total
  SELECT WHERE status = 'open'
  MIN GROUP SIZE 1
END

CREATE CAPABILITY shop.by_status
  ARG least NUMBER MIN 0
  PLAN '{"from": "orders", "where": [{"field": "total", "op": "gte", "value": {"arg": "least"}}],
         "group_by": [{"field": "status"}], "measures": [{"fn": "count"}]}'
END

CREATE CAPABILITY shop.largest
  USING CONTEXT app
  ON public.orders
  TENANT KEY org_id
  ARG state STRING ENUM('open', 'paid') REQUIRED
  PROTECTED READ ROWS
  BOUNDARY DIGEST sha256:0e5f0e5f0e5f0e5f0e5f0e5f0e5f0e5f0e5f0e5f0e5f0e5f0e5f0e5f0e5f0e5f
  GENERATION LOCK sha256:1234123412341234123412341234123412341234123412341234123412341234
  PROTECTED FILTER status EQ ARG state
  PROTECTED FILTER fee GTE FIXED 0
  ALLOW READ id, total
  ROW ORDER BY total DESC
  MAX ROWS 2
END

CREATE CAPABILITY shop.monthly
  USING CONTEXT app
  ON public.orders
  TENANT KEY org_id
  PROTECTED READ AGGREGATE
  PROTECTED FILTER status IN ('open', 'paid')
  PROTECTED TIME WINDOW placed_at FROM FIXED '2026-01-01T00:00:00Z' TO FIXED '2026-03-01T00:00:00Z'
  MEASURE sold SUM total
  MEASURE so_far POST RUNNING_TOTAL OF SUM total
  MEASURE place POST RANK ASC OF SUM total
  MEASURE smooth POST MOVING_AVERAGE WINDOW 2 OF COUNT ROWS
  TIME DIMENSION month BY MONTH OF placed_at
  AGGREGATE ORDER BY TIME BUCKET DESC
  MIN GROUP SIZE 1
END

CREATE CAPABILITY shop.movers
  USING CONTEXT app
  ON public.orders
  TENANT KEY org_id
  ARG until STRING REQUIRED MAX 32
  PROTECTED READ AGGREGATE
  PROTECTED RELATIONSHIP place LINK 1 ON customer_id REFERENCES public.customers.id PRIMARY KEY id TENANT KEY org_id
  PROTECTED RELATIONSHIP place LINK 2 ON region_id REFERENCES public.regions.id PRIMARY KEY id UNMATCHED KEEP NULL
  MEASURE sold SUM total
  MEASURE fee_rate DERIVED PERCENTAGE NUMERATOR SUM fee DENOMINATOR SUM total
  GROUP DIMENSION region BY place.name
  TIME DIMENSION week BY WEEK OF placed_at
  COMPARE RANGE placed_at FROM FIXED '2026-01-01T00:00:00Z' TO FIXED '2026-02-01T00:00:00Z'
  COMPARE RANGE placed_at FROM FIXED '2026-02-01T00:00:00Z' TO ARG until
  AGGREGATE ORDER BY ABSOLUTE CHANGE sold DESC
  TOP 5 GROUPS
  MIN GROUP SIZE 1
  PROTECTED LIMITS ROWS 50 GROUPS 50 RANKED GROUPS 500 CELLS 500 BYTES 65536 TIMEOUT MS 3000 QUERIES 40 EXTRACTED CELLS 4000 DIFFERENCING 6 RATE PER MINUTE 20
END

CREATE CAPABILITY shop.sizes
  USING CONTEXT app
  ON public.orders
  PROTECTED SINGLE ORGANIZATION 'acme' ACKNOWLEDGED
  PROTECTED READ AGGREGATE
  MEASURE orders COUNT ROWS
  GROUP DIMENSION size BY BAND OF total EDGES (25) LABELS ('small', 'large')
  GROUP DIMENSION state BY status
  MODEL WITHHELD state
  MIN GROUP SIZE 1
END

CREATE AGENT CAPABILITY shop.raise_fee
  ON RESOURCE orders
  REQUIRE SCOPE 'shop:write'
  ARG order_id NUMBER REQUIRED
  ARG buyer NUMBER REQUIRED
  ARG step NUMBER REQUIRED MIN 0.01 MAX 20 DESCRIPTION 'In EUR.'
  LOOKUP order_id BY id
  ALLOW READ id, status, fee
  PROPOSE ACTION orders:raise-fee
  CONFLICT GUARD version
  ADVANCE VERSION version USING INTEGER INCREMENT
  ALLOW WRITE fee, status, shipped_at
  PATCH fee = fee + ARG step
  PATCH status = 'held'
  PATCH shipped_at = NULL
  DATABASE MAY ADJUST fee
  BOUND fee ..100
  TRANSITION status ALLOW open -> held|paid, 'on hold' -> held
  DEPENDS ON shop.customer BY ARG buyer
  AUTO APPROVE WHEN fee <= 5
  LIMIT 10 PER DAY
  LIMIT TOTAL 8 PER OBJECT DAY
  ALLOW SUPERVISED WORKER APPLY
END

CREATE CAPABILITY shop.cancel_open
  ON RESOURCE orders
  PROPOSE ACTION cancel UPDATE SET
  SELECT WHERE status = 'open' AND fee = 0
  MAX ROWS 20
  MAX TOTAL total BEFORE 1000
  CONFLICT GUARD version
  PATCH status = 'canceled'
  APPROVAL ROLE shop.manager
  REQUIRE 2 APPROVALS
  ALLOW SELF APPROVAL
  APPLY ROLE operator
  EXPIRES AFTER 12 HOURS
  REVERSIBLE
END

CREATE CAPABILITY shop.import_orders
  ON RESOURCE orders
  ARG items ROWS MAX 10 REQUIRED
  ITEM FIELD items.id NUMBER REQUIRED
  ITEM FIELD items.buyer NUMBER REQUIRED MIN 1
  ITEM FIELD items.total NUMBER REQUIRED MIN 0 MAX 500
  ARG urgent BOOL
  PROPOSE ACTION import INSERT SET
  BATCH ITEMS FROM ARG items
  MAX ROWS 10
  MAX TOTAL total AFTER 2000
  DEDUP KEY org_id = TRUSTED TENANT, id = ITEM id, status = FIXED 'open'
  PATCH customer_id = ITEM buyer
  PATCH total = ITEM total
  PATCH placed_at = NOW
  REFERENCE customer_id IN customers
END

CREATE CAPABILITY shop.drop_task
  USING CONTEXT app
  SOURCE shop-db
  ON tasks
  PRIMARY KEY id
  TENANT KEY org_id
  PRINCIPAL SCOPE KEY owner
  LOOKUP task BY id
  ALLOW READ id, title
  KEEP OUT owner
  PROPOSE ACTION drop DELETE
  CONFLICT GUARD title
  WRITEBACK APP HANDLER EXECUTOR tasks
END

CREATE AGENT WORKFLOW shop.fees
  USING CONTEXT app
  ALLOW CAPABILITY shop.customer
  ALLOW CAPABILITY shop.raise_fee
  REQUIRE EVIDENCE
  APPROVAL REQUIRED ROLE finance
  CHECKPOINT PROPOSAL ONLY
END
