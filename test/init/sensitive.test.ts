import { expect, test } from "vitest";
import { reasonToKeepOut } from "../../cli/init/sensitive.ts";
import type { Column } from "../../shared/contract/lock.ts";

function reasonFor(name: string, type: Column["type"], table = "orders", around = {}) {
  const facts = { native: type, wireType: "", nullable: true, hasDefault: false, generated: false };
  const plain = { table, comment: "", columns: [], textIsLong: false };
  return reasonToKeepOut({ ...facts, name, type }, { ...plain, ...around });
}

test.each([
  ["text", "encrypted_password passwordHash apiKey refresh_token otp_secret webhook_url", "secret"],
  ["text", "card_number cardLast4 last_four iban cvv bank_account", "card or bank"],
  ["integer", "card_last4 last4 exp_month account_number", "card or bank"],
  [
    "text",
    "email billingEmail FirstName phone2 address_line1 ssn tax_id last_sign_in_ip",
    "personal",
  ],
  ["date", "date_of_birth dob birthday", "personal"],
  ["decimal", "salary latitude", "personal"],
  ["text", "notes internal_note body description cancel_reason", "free text"],
  ["text", "share_id session_state", "secret"],
  ["integer", "last_digits first6", "card or bank"],
  ["date", "card_expiry_date", "card or bank"],
  ["text", "buyer_name location smsReminderNumber cancelledBy blood_type ua", "personal"],
  ["integer", "gender coordinates_long", "personal"],
  ["text", "event_data_id location_name timeZone", undefined],
  ["json", "anything", "unstructured"],
  ["text", "name title sku status card_brand country_code number", undefined],
  ["integer", "tokens_used comments_count amount_cents quantity", undefined],
  ["boolean", "email_verified is_private", undefined],
  ["timestamp", "password_changed_at last_login", undefined],
] as const)("%s columns named %s are kept out as: %s", (type, names, reason) => {
  for (const name of names.split(" "))
    expect([name, reasonFor(name, type)]).toEqual([name, reason]);
});

test("a table's name tells on its columns", () => {
  expect(reasonFor("name", "text", "users")).toBe("personal");
  expect(reasonFor("id", "text", "user_sessions")).toBe("secret");
  expect(reasonFor("name", "text", "api_keys")).toBeUndefined();
  expect(reasonFor("mastodon", "text", "users")).toBe("personal");
  expect(reasonFor("slug", "text", "shared_links")).toBe("secret");
  expect(reasonFor("code", "integer", "email_verification_codes")).toBe("secret");
  expect(reasonFor("year", "integer", "spree_credit_cards")).toBe("card or bank");
});

test("so do the other columns, and the schema's habits", () => {
  expect(reasonFor("name", "text", "donations", { columns: ["email"] })).toBe("personal");
  expect(reasonFor("name", "text", "companies", { columns: ["email"] })).toBeUndefined();
  expect(reasonFor("greeting", "text", "bots", { textIsLong: true })).toBe("free text");
  expect(reasonFor("greeting", "text", "bots")).toBeUndefined();
});

test.each([
  ["customers.name", "email legal_name", undefined],
  ["customers.name", "email website company", "personal"],
  ["customers.name", "email tax_id", "personal"],
  ["accounts.name", "email password_hash", "personal"],
  ["customers.legal_name", "website", "personal"],
  ["contacts.company_name", "", undefined],
  ["customers.legal_number", "", "personal"],
  ["vendors.registration_no", "", "personal"],
  ["customers.tax_code", "", "personal"],
  ["invoice_taxes.tax_code", "", undefined],
  ["page_views.url_path", "", undefined],
  ["page_views.url_query", "", "secret"],
  ["page_views.url", "", "secret"],
  ["webhook_events.url_path", "", "secret"],
  ["api_requests.endpoint", "", undefined],
  ["integrations.endpoint", "", "secret"],
  ["webhooks.target", "", "secret"],
  ["webhooks.event", "", undefined],
  ["visits.device", "", undefined],
  ["visits.device_token", "", "secret"],
  ["order_metadata.key", "value", undefined],
  ["event_data.data_key", "string_value", undefined],
  ["order_metadata.value", "key", "free text"],
  ["projects.key", "", "secret"],
  ["api_keys.key", "value", "secret"],
  ["integrations.key", "value secret", "secret"],
])("%s beside %j is kept out as: %s", (path, others, reason) => {
  const [table, name] = path.split(".");
  expect(reasonFor(name, "text", table, { columns: others.split(" ") })).toBe(reason);
});
