CREATE TABLE "ambit_ledger"."memberships" (
	"person_id" text NOT NULL,
	"tenant" text NOT NULL,
	"principal" text NOT NULL,
	"roles" json NOT NULL,
	CONSTRAINT "memberships_person_id_tenant_pk" PRIMARY KEY("person_id","tenant")
);
--> statement-breakpoint
ALTER TABLE "ambit_ledger"."api_keys" ADD COLUMN "roles" json DEFAULT '[]'::json NOT NULL;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."oauth_grants" ADD COLUMN "claimed_roles" json;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."people" ADD COLUMN "enrolled" boolean DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."people" ADD COLUMN "contact_email" text;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."memberships" ADD CONSTRAINT "memberships_person_id_people_id_fk" FOREIGN KEY ("person_id") REFERENCES "ambit_ledger"."people"("id") ON DELETE no action ON UPDATE no action;