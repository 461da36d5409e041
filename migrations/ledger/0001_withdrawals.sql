CREATE TABLE "ambit_ledger"."withdrawals" (
	"person_id" text NOT NULL,
	"kind" text NOT NULL,
	"tenant" text NOT NULL,
	"role" text NOT NULL,
	"at" timestamp with time zone NOT NULL,
	CONSTRAINT "withdrawals_person_id_kind_tenant_role_pk" PRIMARY KEY("person_id","kind","tenant","role")
);
--> statement-breakpoint
ALTER TABLE "ambit_ledger"."api_keys" ADD COLUMN "made_by" text;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."people" ADD COLUMN "setup_by" text;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."people" ADD COLUMN "setup_at" timestamp with time zone;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."sessions" ADD COLUMN "password_tag" text;--> statement-breakpoint
ALTER TABLE "ambit_ledger"."withdrawals" ADD CONSTRAINT "withdrawals_person_id_people_id_fk" FOREIGN KEY ("person_id") REFERENCES "ambit_ledger"."people"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
-- The audit trail says who made each key and each open setup link.
UPDATE "ambit_ledger"."api_keys" k SET "made_by" = e."actor"
FROM "ambit_ledger"."events" e
WHERE e."kind" = 'key.created' AND e."subject" = k."id";--> statement-breakpoint
UPDATE "ambit_ledger"."people" p SET ("setup_by", "setup_at") = (
	SELECT e."actor", e."at"::timestamptz FROM "ambit_ledger"."events" e
	WHERE e."kind" = 'setup_link.created' AND e."subject" = p."id"
	ORDER BY e."at" DESC LIMIT 1
) WHERE p."setup_id" IS NOT NULL;--> statement-breakpoint
-- It also says which roles and tenants were taken. One that has been given back is left out, since
-- the keys that work today must go on working.
INSERT INTO "ambit_ledger"."withdrawals" ("person_id", "kind", "tenant", "role", "at")
SELECT p."id", lost."kind", e."tenant", lost."role", max(e."at")::timestamptz
FROM "ambit_ledger"."events" e
JOIN "ambit_ledger"."people" p ON p."id" = e."subject"
CROSS JOIN LATERAL (VALUES ('role', e."event" #>> '{details,role}'), ('tenant', '')) lost ("kind", "role")
WHERE e."kind" = 'role.revoked' AND NOT EXISTS (
	SELECT FROM "ambit_ledger"."roles" r
	WHERE r."person_id" = p."id" AND r."tenant" = e."tenant" AND lost."role" IN ('', r."role")
)
GROUP BY p."id", lost."kind", e."tenant", lost."role";
