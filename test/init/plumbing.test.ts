import { expect, test } from "vitest";
import { plumbingOf } from "../../cli/init/plumbing.ts";

test.each([
  ["api_keys", "name value", /keys/],
  ["PersonalAccessToken", "name", /keys/],
  ["invitations", "email token", /keys/],
  ["sessions", "user_id", /sessions/],
  ["checkout_sessions", "expires_at", /sessions/],
  ["jobs", "queue payload attempts", /jobs/],
  ["solid_queue_processes", "pid", /jobs/],
  ["idempotency_keys", "response", /idempotency/],
  ["versions", "item_type item_id object", /change logs/],
  ["AuditLog", "action", /change logs/],
  ["trail", "table_name row_id old_values", /change logs/],
  ["active_storage_blobs", "key", /framework/],
])("%s with %s is plumbing", (name, columns, kind) => {
  expect(plumbingOf({ name, columns: columns.split(" "), isReferenced: true })).toMatch(kind);
});

test.each([
  ["jobs", "title salary status"],
  ["tasks", "title attempts"],
  ["sessions", "browser device country"],
  ["therapy_sessions", "user_id minutes"],
  ["versions", "number released_on"],
  ["audits", "auditor_id score"],
  ["price_history", "old_price new_price"],
  ["discount_codes", "code expires_at"],
  ["tokens", "name symbol"],
  ["comments", "commentable_type commentable_id body"],
])("%s with %s is a product's own subject", (name, columns) => {
  expect(plumbingOf({ name, columns: columns.split(" "), isReferenced: true })).toBeUndefined();
});
