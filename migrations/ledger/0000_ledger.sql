CREATE SCHEMA "ambit_ledger";
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."activations" (
	"position" bigserial PRIMARY KEY NOT NULL,
	"id" text NOT NULL,
	"digest" text,
	"lock" json,
	"activated_by" text NOT NULL,
	"activated_at" timestamp with time zone NOT NULL,
	"drift" json NOT NULL,
	"drift_checked_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."contracts" (
	"digest" text PRIMARY KEY NOT NULL,
	"contract" json NOT NULL,
	"text" text NOT NULL,
	"pushed_by" text NOT NULL,
	"pushed_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."attachments" (
	"event_id" text PRIMARY KEY NOT NULL,
	"sealed" text NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."chains" (
	"chain" text PRIMARY KEY NOT NULL,
	"sequence" bigint NOT NULL,
	"previous" text NOT NULL,
	"hash" text NOT NULL,
	"pruned_sequence" bigint DEFAULT 0 NOT NULL,
	"pruned_hash" text
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."events" (
	"chain" text NOT NULL,
	"sequence" bigint NOT NULL,
	"previous" text NOT NULL,
	"hash" text NOT NULL,
	"event" json NOT NULL,
	"id" text GENERATED ALWAYS AS (event ->> 'id') STORED NOT NULL,
	"at" text GENERATED ALWAYS AS (event ->> 'at') STORED NOT NULL,
	"kind" text GENERATED ALWAYS AS (event ->> 'kind') STORED NOT NULL,
	"tenant" text GENERATED ALWAYS AS (event ->> 'tenant') STORED,
	"actor" text GENERATED ALWAYS AS (event #>> '{actor,id}') STORED NOT NULL,
	"actor_name" text GENERATED ALWAYS AS (event #>> '{actor,name}') STORED,
	"outcome" text GENERATED ALWAYS AS (event ->> 'outcome') STORED NOT NULL,
	"subject" text GENERATED ALWAYS AS (event ->> 'subject') STORED,
	"tool" text GENERATED ALWAYS AS (event #>> '{call,tool}') STORED,
	"thread" text GENERATED ALWAYS AS (event #>> '{call,trace,thread_id}') STORED,
	"queries" bigint GENERATED ALWAYS AS ((event #>> '{call,spent,queries}')::bigint) STORED,
	"cells" bigint GENERATED ALWAYS AS ((event #>> '{call,spent,cells}')::bigint) STORED,
	"proposals" bigint GENERATED ALWAYS AS ((event #>> '{call,spent,proposals}')::bigint) STORED,
	"differencing" bigint GENERATED ALWAYS AS ((event #>> '{call,spent,differencing}')::bigint) STORED,
	"too_near" bigint GENERATED ALWAYS AS ((event #>> '{call,withheld,too_near}')::bigint) STORED,
	CONSTRAINT "events_chain_sequence_pk" PRIMARY KEY("chain","sequence")
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."budget_overrides" (
	"tenant" text PRIMARY KEY NOT NULL,
	"override" json NOT NULL
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."api_keys" (
	"id" text PRIMARY KEY NOT NULL,
	"hash" text NOT NULL,
	"name" text NOT NULL,
	"kind" text NOT NULL,
	"tenant" text,
	"principal" text,
	"scopes" json NOT NULL,
	"claims" json NOT NULL,
	"owner_id" text NOT NULL,
	"state" text NOT NULL,
	"created_at" timestamp with time zone NOT NULL,
	"expires_at" timestamp with time zone,
	CONSTRAINT "api_keys_hash_unique" UNIQUE("hash")
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."confirmations" (
	"id" text PRIMARY KEY NOT NULL,
	"person_id" text NOT NULL,
	"operation" text NOT NULL,
	"input" json NOT NULL,
	"digest" text NOT NULL,
	"state" text NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."oauth_clients" (
	"id" text PRIMARY KEY NOT NULL,
	"name" text NOT NULL,
	"redirect_uris" json NOT NULL,
	"secret_hash" text,
	"expires_at" timestamp with time zone
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."oauth_grants" (
	"id" text PRIMARY KEY NOT NULL,
	"client_id" text NOT NULL,
	"client_name" text NOT NULL,
	"person_id" text NOT NULL,
	"tenant" text NOT NULL,
	"principal" text NOT NULL,
	"scopes" json NOT NULL,
	"redirect_uri" text NOT NULL,
	"code_challenge" text NOT NULL,
	"created_at" timestamp with time zone NOT NULL,
	"expires_at" timestamp with time zone NOT NULL,
	"revoked_at" timestamp with time zone
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."oauth_tokens" (
	"hash" text PRIMARY KEY NOT NULL,
	"kind" text NOT NULL,
	"grant_id" text NOT NULL,
	"spent_at" timestamp with time zone,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."people" (
	"id" text PRIMARY KEY NOT NULL,
	"email" text,
	"name" text NOT NULL,
	"principal" text NOT NULL,
	"admin" boolean DEFAULT false NOT NULL,
	"password_hash" text,
	"setup_id" text,
	"provider_identity" text,
	"disabled" boolean DEFAULT false NOT NULL,
	"created_at" timestamp with time zone NOT NULL,
	CONSTRAINT "people_email_unique" UNIQUE("email"),
	CONSTRAINT "people_principal_unique" UNIQUE("principal"),
	CONSTRAINT "people_provider_identity_unique" UNIQUE("provider_identity")
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."roles" (
	"person_id" text NOT NULL,
	"tenant" text NOT NULL,
	"role" text NOT NULL,
	CONSTRAINT "roles_person_id_tenant_role_pk" PRIMARY KEY("person_id","tenant","role")
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."sessions" (
	"hash" text PRIMARY KEY NOT NULL,
	"kind" text NOT NULL,
	"person_id" text NOT NULL,
	"claimed" json,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."throttles" (
	"key" text PRIMARY KEY NOT NULL,
	"count" integer NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."policy_spending" (
	"day" date NOT NULL,
	"counter" text NOT NULL,
	"spent" numeric NOT NULL,
	"allowed" numeric NOT NULL,
	CONSTRAINT "policy_spending_day_counter_pk" PRIMARY KEY("day","counter"),
	CONSTRAINT "policy_spending_within_limit" CHECK (spent <= allowed)
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."proposals" (
	"id" text PRIMARY KEY NOT NULL,
	"position" bigserial NOT NULL,
	"tenant" text NOT NULL,
	"principal" text NOT NULL,
	"requester" json NOT NULL,
	"evidence_id" text,
	"reverts" text,
	"repeat_key" text NOT NULL,
	"repeat_number" integer NOT NULL,
	"call_digest" text NOT NULL,
	"contract_digest" text NOT NULL,
	"capability" text NOT NULL,
	"capability_digest" text NOT NULL,
	"terms" json NOT NULL,
	"roles" text[] NOT NULL,
	"apply_role" text,
	"scope" json NOT NULL,
	"change" json NOT NULL,
	"operation" text NOT NULL,
	"row_count" integer NOT NULL,
	"digest" text NOT NULL,
	"created_at" timestamp with time zone NOT NULL,
	"expires_at" timestamp with time zone NOT NULL,
	"revision" integer NOT NULL,
	"state" text NOT NULL,
	"steps" json NOT NULL,
	"attempts" integer NOT NULL,
	"proof" text,
	"lease_until" timestamp with time zone,
	"due_at" timestamp with time zone,
	"receipt" json,
	CONSTRAINT "proposals_repeat" UNIQUE("repeat_key","repeat_number")
);
--> statement-breakpoint
ALTER TABLE "ambit_ledger"."activations" ADD CONSTRAINT "activations_digest_contracts_digest_fk" FOREIGN KEY ("digest") REFERENCES "ambit_ledger"."contracts"("digest") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."api_keys" ADD CONSTRAINT "api_keys_owner_id_people_id_fk" FOREIGN KEY ("owner_id") REFERENCES "ambit_ledger"."people"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."oauth_grants" ADD CONSTRAINT "oauth_grants_person_id_people_id_fk" FOREIGN KEY ("person_id") REFERENCES "ambit_ledger"."people"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."oauth_tokens" ADD CONSTRAINT "oauth_tokens_grant_id_oauth_grants_id_fk" FOREIGN KEY ("grant_id") REFERENCES "ambit_ledger"."oauth_grants"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."roles" ADD CONSTRAINT "roles_person_id_people_id_fk" FOREIGN KEY ("person_id") REFERENCES "ambit_ledger"."people"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."sessions" ADD CONSTRAINT "sessions_person_id_people_id_fk" FOREIGN KEY ("person_id") REFERENCES "ambit_ledger"."people"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "attachments_by_expiry" ON "ambit_ledger"."attachments" USING btree ("expires_at");--> statement-breakpoint
CREATE INDEX "events_by_id" ON "ambit_ledger"."events" USING btree ("id");--> statement-breakpoint
CREATE INDEX "events_by_time" ON "ambit_ledger"."events" USING btree ("at","chain","sequence");--> statement-breakpoint
CREATE INDEX "events_by_tenant" ON "ambit_ledger"."events" USING btree (md5("tenant"),"at");--> statement-breakpoint
CREATE INDEX "events_refused" ON "ambit_ledger"."events" USING btree (lower("outcome"),"at") WHERE "ambit_ledger"."events"."outcome" <> 'ok';--> statement-breakpoint
CREATE INDEX "events_of_acts" ON "ambit_ledger"."events" USING btree ("at") WHERE "ambit_ledger"."events"."kind" <> 'call';--> statement-breakpoint
CREATE INDEX "events_by_subject" ON "ambit_ledger"."events" USING hash ("subject");--> statement-breakpoint
CREATE INDEX "events_by_thread" ON "ambit_ledger"."events" USING hash ("thread");--> statement-breakpoint
CREATE INDEX "oauth_tokens_by_grant" ON "ambit_ledger"."oauth_tokens" USING btree ("grant_id");--> statement-breakpoint
CREATE INDEX "proposals_by_position" ON "ambit_ledger"."proposals" USING btree ("position");--> statement-breakpoint
CREATE INDEX "proposals_by_tenant" ON "ambit_ledger"."proposals" USING btree ("tenant","position");--> statement-breakpoint
CREATE INDEX "proposals_by_state" ON "ambit_ledger"."proposals" USING btree ("state","position");--> statement-breakpoint
CREATE INDEX "proposals_due" ON "ambit_ledger"."proposals" USING btree ("due_at") WHERE due_at is not null;--> statement-breakpoint
CREATE INDEX "proposals_reverting" ON "ambit_ledger"."proposals" USING btree ("reverts") WHERE reverts is not null;