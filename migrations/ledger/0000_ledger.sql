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
ALTER TABLE "ambit_ledger"."activations" ADD CONSTRAINT "activations_digest_contracts_digest_fk" FOREIGN KEY ("digest") REFERENCES "ambit_ledger"."contracts"("digest") ON DELETE no action ON UPDATE no action;