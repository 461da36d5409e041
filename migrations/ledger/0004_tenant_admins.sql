CREATE TABLE "ambit_ledger"."agent_stops" (
	"tenant" text NOT NULL,
	"side" text NOT NULL,
	"stopped_by" text NOT NULL,
	"stopped_at" timestamp with time zone NOT NULL,
	CONSTRAINT "agent_stops_tenant_side_pk" PRIMARY KEY("tenant","side")
);
--> statement-breakpoint
CREATE TABLE "ambit_ledger"."listings" (
	"person_id" text NOT NULL,
	"tenant" text NOT NULL,
	"added_as" json,
	CONSTRAINT "listings_person_id_tenant_pk" PRIMARY KEY("person_id","tenant")
);
--> statement-breakpoint
ALTER TABLE "ambit_ledger"."api_keys" ADD COLUMN "maker_roles" json;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."api_keys" ADD COLUMN "subject" text;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."api_keys" ADD COLUMN "paused_by_tenant" boolean DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."people" ADD COLUMN "claimed" json DEFAULT '[]'::json NOT NULL;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."people" ADD COLUMN "sponsors" json DEFAULT '[]'::json NOT NULL;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."people" ADD COLUMN "confined_to" json;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."people" ADD COLUMN "disabled_by_tenant" boolean DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."people" ADD COLUMN "removed" boolean DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."listings" ADD CONSTRAINT "listings_person_id_people_id_fk" FOREIGN KEY ("person_id") REFERENCES "ambit_ledger"."people"("id") ON DELETE no action ON UPDATE no action;