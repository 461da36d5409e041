ALTER TABLE "ambit_ledger"."proposals" ADD COLUMN "titles" json;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."proposals" ADD COLUMN "outline" json;--> statement-breakpoint
CREATE INDEX "proposals_rejected" ON "ambit_ledger"."proposals" USING btree ("call_digest") WHERE state = 'rejected';