CREATE TABLE "ambit_ledger"."place_claims" (
	"claim" text PRIMARY KEY NOT NULL,
	"tenant" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."tenants" (
	"id" text PRIMARY KEY NOT NULL,
	"schema" text,
	"places" json NOT NULL,
	"revision" text NOT NULL,
	"set_by" text NOT NULL,
	"set_at" timestamp with time zone NOT NULL,
	"activation" text NOT NULL,
	"checked_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
ALTER TABLE "ambit_ledger"."place_claims" ADD CONSTRAINT "place_claims_tenant_tenants_id_fk" FOREIGN KEY ("tenant") REFERENCES "ambit_ledger"."tenants"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "place_claims_by_tenant" ON "ambit_ledger"."place_claims" USING btree ("tenant");--> statement-breakpoint
CREATE INDEX "tenants_by_check" ON "ambit_ledger"."tenants" USING btree ("checked_at");