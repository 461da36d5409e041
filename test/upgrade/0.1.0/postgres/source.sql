CREATE TYPE public.invoice_status AS ENUM (
    'open',
    'paid',
    'late'
);
CREATE TABLE ambit.receipts (
    proposal_id text NOT NULL,
    format smallint NOT NULL,
    tenant text NOT NULL,
    capability text NOT NULL,
    digest text NOT NULL,
    rows_affected integer NOT NULL,
    row_versions json NOT NULL,
    applied_at timestamp with time zone NOT NULL
);
CREATE TABLE public.answers (
    id integer NOT NULL,
    tenant_id character varying(20) NOT NULL,
    person integer NOT NULL,
    channel character varying(9) NOT NULL,
    answered_on date NOT NULL,
    score integer NOT NULL
);
CREATE TABLE public.credits (
    id integer NOT NULL,
    tenant_id character varying(20) NOT NULL,
    request character varying(40) NOT NULL,
    amount numeric(12,2) NOT NULL,
    version integer DEFAULT 1 NOT NULL
);
CREATE SEQUENCE public.credits_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.credits_id_seq OWNED BY public.credits.id;
CREATE TABLE public.customers (
    id integer NOT NULL,
    tenant_id character varying(20) NOT NULL,
    name character varying(40) NOT NULL,
    region character varying(20),
    email character varying(40),
    card character varying(20),
    updated_at timestamp with time zone DEFAULT '2026-01-01 00:00:00+00'::timestamp with time zone NOT NULL
);
CREATE TABLE public.invoices (
    id integer NOT NULL,
    tenant_id character varying(20) NOT NULL,
    customer_id integer,
    status public.invoice_status NOT NULL,
    total numeric(12,2) NOT NULL,
    fee numeric(12,2) NOT NULL,
    issued_on date NOT NULL,
    paid_at timestamp with time zone,
    version integer DEFAULT 1 NOT NULL
);
CREATE TABLE public.staff (
    id integer NOT NULL,
    tenant_id character varying(20) NOT NULL,
    salary integer NOT NULL
);
ALTER TABLE ONLY public.credits ALTER COLUMN id SET DEFAULT nextval('public.credits_id_seq'::regclass);
INSERT INTO ambit.receipts VALUES ('pr_357c90714b4656759b29a306', 1, 'acme', 'change.fee', 'sha256:46dad4719cc9a91feccf4d1b3296fa194fd8de4669db4db80d5b1122b34518ce', 1, '[{"id" : "2", "version" : "2"}]', '2026-12-31 15:58:51.558594+00');
INSERT INTO ambit.receipts VALUES ('pr_d9513851984db67af4b893bb', 1, 'acme', 'change.credit', 'sha256:c3dc02b95bacb72b35cade6c70cb2c4e8bbeb7a03a004ee65e903674445a4012', 1, '[{"id" : "3", "tenant_id" : "acme", "request" : "pr_d9513851984db67af4b893bb", "amount" : "22.00", "version" : "1"}]', '2026-12-31 15:58:51.759844+00');
INSERT INTO ambit.receipts VALUES ('pr_211259dfc8b7aa36cc7ac7d9', 1, 'acme', 'change.drop_credit', 'sha256:d1931f5a69ba34d1fe655ea5af35d1e4de9ef23a4fb143a18e07cdfc545cfaab', 1, '[]', '2026-12-31 15:58:51.951899+00');
INSERT INTO ambit.receipts VALUES ('pr_4229031ac360c5abc99b3f27', 1, 'acme', 'change.fee', 'sha256:230b93f71ca2c65526807cb40544dd3a1956d7d46c3945f565a547742865f3c7', 1, '[{"id" : "8", "version" : "2"}]', '2026-12-31 15:58:53.224642+00');
INSERT INTO public.answers VALUES (1, 'acme', 100, 'mail', '2026-03-01', 1);
INSERT INTO public.answers VALUES (2, 'acme', 101, 'mail', '2026-03-11', 8);
INSERT INTO public.answers VALUES (3, 'acme', 102, 'mail', '2026-03-12', 5);
INSERT INTO public.answers VALUES (4, 'acme', 103, 'mail', '2026-03-13', 2);
INSERT INTO public.answers VALUES (5, 'acme', 104, 'mail', '2026-03-14', 9);
INSERT INTO public.answers VALUES (6, 'acme', 105, 'mail', '2026-03-15', 6);
INSERT INTO public.answers VALUES (7, 'acme', 106, 'mail', '2026-03-16', 3);
INSERT INTO public.answers VALUES (8, 'acme', 107, 'mail', '2026-03-17', 10);
INSERT INTO public.answers VALUES (9, 'acme', 108, 'mail', '2026-03-18', 7);
INSERT INTO public.answers VALUES (10, 'acme', 109, 'mail', '2026-03-10', 4);
INSERT INTO public.answers VALUES (11, 'acme', 110, 'mail', '2026-03-11', 1);
INSERT INTO public.answers VALUES (12, 'acme', 111, 'mail', '2026-03-12', 8);
INSERT INTO public.answers VALUES (13, 'acme', 112, 'web', '2026-03-13', 5);
INSERT INTO public.answers VALUES (14, 'acme', 113, 'web', '2026-03-14', 2);
INSERT INTO public.answers VALUES (15, 'acme', 114, 'web', '2026-03-15', 9);
INSERT INTO public.answers VALUES (16, 'acme', 115, 'web', '2026-03-16', 6);
INSERT INTO public.answers VALUES (17, 'acme', 116, 'web', '2026-03-17', 3);
INSERT INTO public.answers VALUES (18, 'acme', 117, 'web', '2026-03-18', 10);
INSERT INTO public.answers VALUES (19, 'acme', 118, 'web', '2026-03-10', 7);
INSERT INTO public.answers VALUES (20, 'acme', 119, 'web', '2026-03-11', 4);
INSERT INTO public.answers VALUES (21, 'acme', 120, 'web', '2026-03-12', 1);
INSERT INTO public.answers VALUES (22, 'acme', 121, 'web', '2026-03-13', 8);
INSERT INTO public.answers VALUES (23, 'acme', 122, 'phone', '2026-03-14', 5);
INSERT INTO public.answers VALUES (24, 'acme', 123, 'phone', '2026-03-15', 2);
INSERT INTO public.credits VALUES (2, 'acme', 'second', 6.00, 1);
INSERT INTO public.credits VALUES (3, 'acme', 'pr_d9513851984db67af4b893bb', 22.00, 1);
INSERT INTO public.customers VALUES (1, 'acme', 'alder', 'east', 'alder@example.com', 'card-1', '2026-01-01 00:00:00+00');
INSERT INTO public.customers VALUES (2, 'acme', 'birch', 'west', 'birch@example.com', 'card-2', '2026-01-01 00:00:00+00');
INSERT INTO public.customers VALUES (3, 'acme', 'cédar', 'east', NULL, NULL, '2026-01-01 00:00:00+00');
INSERT INTO public.customers VALUES (4, 'acme', 'dogwood', NULL, NULL, NULL, '2026-01-01 00:00:00+00');
INSERT INTO public.customers VALUES (5, 'globex', 'elm', 'east', 'elm@example.com', 'card-5', '2026-01-01 00:00:00+00');
INSERT INTO public.invoices VALUES (1, 'acme', 2, 'late', 47.35, 5.00, '2026-02-11', '2026-05-11 01:30:00+00', 1);
INSERT INTO public.invoices VALUES (3, 'acme', 1, 'open', 122.05, 15.00, '2026-04-13', NULL, 1);
INSERT INTO public.invoices VALUES (4, 'acme', 2, 'open', 159.40, 0.00, '2026-01-14', '2026-05-14 04:30:00+00', 1);
INSERT INTO public.invoices VALUES (5, 'acme', 3, 'late', 196.75, 5.00, '2026-02-15', '2026-05-15 05:30:00+00', 1);
INSERT INTO public.invoices VALUES (6, 'acme', 1, 'paid', 234.10, 10.00, '2026-03-16', NULL, 1);
INSERT INTO public.invoices VALUES (7, 'acme', 2, 'open', 271.45, 15.00, '2026-04-17', '2026-05-17 00:30:00+00', 1);
INSERT INTO public.invoices VALUES (9, 'acme', 1, 'late', 346.15, 5.00, '2026-02-19', NULL, 1);
INSERT INTO public.invoices VALUES (10, 'acme', 2, 'paid', 383.50, 10.00, '2026-03-20', '2026-05-20 03:30:00+00', 1);
INSERT INTO public.invoices VALUES (11, 'acme', 3, 'open', 20.85, 15.00, '2026-04-21', '2026-05-21 04:30:00+00', 1);
INSERT INTO public.invoices VALUES (12, 'acme', 1, 'open', 58.20, 0.00, '2026-01-22', NULL, 1);
INSERT INTO public.invoices VALUES (13, 'acme', NULL, 'late', 95.55, 5.00, '2026-02-23', '2026-05-23 06:30:00+00', 1);
INSERT INTO public.invoices VALUES (14, 'acme', 3, 'paid', 132.90, 10.00, '2026-03-24', '2026-05-24 00:30:00+00', 1);
INSERT INTO public.invoices VALUES (15, 'globex', 5, 'open', 170.25, 15.00, '2026-04-25', NULL, 1);
INSERT INTO public.invoices VALUES (16, 'globex', 5, 'open', 207.60, 0.00, '2026-01-26', '2026-05-26 02:30:00+00', 1);
INSERT INTO public.invoices VALUES (2, 'acme', 3, 'paid', 84.70, 21.00, '2026-03-12', '2026-05-12 02:30:00+00', 2);
INSERT INTO public.invoices VALUES (8, 'acme', 3, 'open', 308.80, 29.00, '2026-01-18', '2026-05-18 01:30:00+00', 2);
INSERT INTO public.staff VALUES (1, 'acme', 500);
INSERT INTO public.staff VALUES (2, 'acme', 700);
INSERT INTO public.staff VALUES (3, 'globex', 900);
SELECT pg_catalog.setval('public.credits_id_seq', 3, true);
ALTER TABLE ONLY ambit.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (proposal_id);
ALTER TABLE ONLY public.answers
    ADD CONSTRAINT answers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.credits
    ADD CONSTRAINT credits_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.credits
    ADD CONSTRAINT credits_tenant_id_request_key UNIQUE (tenant_id, request);
ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.invoices
    ADD CONSTRAINT invoices_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.staff
    ADD CONSTRAINT staff_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.invoices
    ADD CONSTRAINT invoices_customer_id_fkey FOREIGN KEY (customer_id) REFERENCES public.customers(id);
