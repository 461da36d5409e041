CREATE TABLE "ambit_ledger"."submissions" (
	"key" text PRIMARY KEY NOT NULL,
	"answer" text,
	"expires_at" timestamp with time zone NOT NULL
);
