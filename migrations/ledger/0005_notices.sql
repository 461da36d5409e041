CREATE TABLE "ambit_ledger"."notices" (
	"id" text PRIMARY KEY NOT NULL,
	"kind" text NOT NULL,
	"tenant" text,
	"proposal_id" text,
	"at" timestamp with time zone NOT NULL,
	"found_at" timestamp with time zone NOT NULL,
	"due_at" timestamp with time zone,
	"attempts" integer DEFAULT 0 NOT NULL,
	"told" text[] DEFAULT '{}' NOT NULL
);
--> statement-breakpoint
ALTER TABLE "ambit_ledger"."people" ADD COLUMN "notices_off" boolean DEFAULT false NOT NULL;--> statement-breakpoint
CREATE INDEX "notices_due" ON "ambit_ledger"."notices" USING btree ("due_at") WHERE due_at is not null;