import type { Column } from "../../shared/contract/lock.ts";
import { snakeCase } from "./names.ts";

/* Guesses, from names and types alone, at the columns that an agent should not see. */

export type Reason = "secret" | "card or bank" | "personal" | "free text" | "unstructured";

/** Matches any of these patterns as whole words of a snake_case name, or as their plurals. */
function words(patterns: string): RegExp {
  return new RegExp(`(^|_)(${patterns.trim().split(/\s+/).join("|")})(e?s)?\\d*(_|$)`);
}

function lastWord(patterns: string): RegExp {
  return new RegExp(`(^|_)(${patterns.trim().split(/\s+/).join("|")})s?$`);
}

/** These are sensitive as numbers too. */
const DIGITS: [Reason, RegExp][] = [
  [
    "secret",
    words(
      "pin otp totp passcode (token|secret|password)$ (verif\\w*|recovery|reset|confirm\\w*|security|auth|access|backup|invit\\w*|activation|login|unlock)_?code",
    ),
  ],
  [
    "card or bank",
    words(`pan cvv cvc cc ccnum iban bic swift routing sort_code \\w*last_?(4|four) (card|account|acct|bank)_?(number|num|no)
    (\\w*card_\\w*|last_?|first_?)digit first_?(6|six) masked (card_)?(bin|iin) exp(iry|iration)?_?(month|year)`),
  ],
  [
    "personal",
    words(`\\w*phone mobile cell tel fax msisdn ssn sin tin nino social_security\\w* passport (tax|national|vat|government|licen[cs]e)_?(id|identification|number|num|no|code)
    \\w*birth\\w* dob born age zip(code)? post(al)?_?code salary wage income compensation ip lat lng lon latitude longitude
    coord(inate)? (sms|whatsapp)\\w*_number`),
  ],
];

const TEXTS: [Reason, RegExp][] = [
  [
    "secret",
    words(`\\w*passw(or)?d\\w* pwd pass passphrase \\w*secret\\w* \\w*token\\w* \\w*apikey key salt \\w*hash\\w* digest credential signature
    nonce cookie session jwt bearer \\w*crypt\\w* cipher\\w* cert(ificate)? auth(orization)? mfa 2fa two_factor private seed
    dsn connection_string webhook url uri link header (share|transient)_id`),
  ],
  ["card or bank", words("card creditcard bank")],
  [
    "personal",
    words(`\\w*email\\w* e_mail mail \\w*addr(ess)? street line ipv user_?agent ua fingerprint username login handle avatar photo picture
    (first|last|middle|full|given|family|sur|maiden|nick|contact|legal|user|holder|recipient|sender|author)_?name
    (member|customer|client|buyer|payer|cardholder|owner|billing|shipping|employee|patient|student|guest|attendee|driver|signer|assignee|actor|person)_?name
    health licen[cs]e recipient sender bcc invitee identifier identity (geo_?)?location$ house_(number|no) apartment`),
  ],
  [
    "free text",
    words(`note comment body message msg content description desc text bio about memo remark detail reason summary subject
    excerpt caption snippet repr html markdown transcript feedback review reply answer question prompt instruction query error exception log trace
    payload meta(data)? data json config(uration)? setting param(eter)? option propert(y|ie) value raw request response`),
  ],
];

/** These are personal even as a flag, a number or a label from a short list. */
const INTIMATE =
  words(`gender sex race ethnic\\w* religio\\w* nationality diagnos[ie]s medical blood
  disabilit(y|ie) pregnan\\w* marital sexual`);

/** A last word that makes a column a label from a short list: `token_type`, `card_brand`. */
const CATEGORY =
  /(^|_)(status|state|type|kind|category|brand|tier|plan|level|stage|priority|severity|channel|source|method|provider|role|currency|country(_code)?|region|locale|language|segment|rating|interval|active|visibility|mode|unit|time_?zone|os|browser|platform|department)$/;

const PEOPLE =
  lastWord(`user staff employee contact person people member patient student author lead
  profile attendee subscriber guest candidate applicant participant visitor recipient signer donor`);
const ORGANIZATIONS = lastWord(`tenant org organi[sz]ation workspace account compan(y|ie) team store
  shop merchant business vendor supplier partner`);
const CREDENTIALS = lastWord(`token key secret credential password session passcode reset grant code
  otp passkey verification invit(e|ation) (magic|shared?)_link`);
const INSTRUMENTS = lastWord(
  "(credit|debit|payment|gift)_?card payment_(method|source) bank_account",
);
const ON_A_CARD = /^(name|number|month|year|code|exp\w*)$/;
const MARKED = /\b(pii|phi|secret|sensitive|confidential|personal|private)\b/i;
const MAX_LABEL_LENGTH = 512;
const UUID_LENGTH = 36;

/** What is known of a column besides its own name and type. */
export interface Surroundings {
  table: string;
  comment: string;
  /** Its table has a column `email`, so a row is likely to be a person's. */
  hasEmail: boolean;
  /** The schema prefers `varchar`, as Rails and Django do, so its `text` is meant to be long. */
  textIsLong: boolean;
}

export function isCategory({ name, type, textKind }: Column): boolean {
  return textKind === "enum" || type === "boolean" || CATEGORY.test(snakeCase(name));
}

/** Why a column should be kept out, if it should. */
export function reasonToKeepOut(column: Column, around: Surroundings): Reason | undefined {
  const { type, elementType = type, textKind, native, maxLength } = column;
  const [name, table] = [snakeCase(column.name), snakeCase(around.table)];
  if (MARKED.test(around.comment) || INTIMATE.test(name)) return "personal";
  if (elementType === "json" || (elementType === "binary" && maxLength !== 16)) {
    return "unstructured";
  }
  if (/card_exp/.test(name) || (INSTRUMENTS.test(table) && ON_A_CARD.test(name))) {
    return "card or bank";
  }
  if (type === "date" || type === "timestamp") {
    return /birth|(^|_)(dob|born)(_|$)/.test(name) ? "personal" : undefined;
  }
  if (type === "boolean" || native === "tinyint(1)") return undefined;
  // In a sign-in flow, a `state` is a secret, and so is a `code` of digits.
  const isSignIn = CREDENTIALS.test(table) || /^(session|o?auth|oidc|csrf)_/.test(name);
  if (isSignIn && /(^|_)(state|code)$/.test(name) && !/country/.test(name) && textKind !== "enum") {
    return "secret";
  }
  if (CATEGORY.test(name) && !/health|secret/.test(name)) return undefined;
  if (["integer", "decimal", "float"].includes(type)) return matching(DIGITS, name);

  const reason = matching(DIGITS, name) ?? matching(TEXTS, name);
  if (textKind === "enum") return reason === "personal" ? reason : undefined;
  // A `message_id` holds no message.
  if (reason && !(reason === "free text" && isId(name))) return reason;
  return reasonFromPlace(column, around);
}

/** For a text whose own name says nothing. */
function reasonFromPlace(column: Column, around: Surroundings): Reason | undefined {
  const { textKind, native, maxLength } = column;
  const [name, table] = [snakeCase(column.name), snakeCase(around.table)];
  if (textKind === "other" && !/^(time|interval|money|set\()/.test(native)) return "unstructured";
  if (/^(display_)?name$/.test(name)) {
    const isPerson = PEOPLE.test(table) || /address(es)?$/.test(table);
    return isPerson || (around.hasEmail && !ORGANIZATIONS.test(table)) ? "personal" : undefined;
  }
  // In a table of sessions or keys, even the id can be the secret.
  if (CREDENTIALS.test(table)) return "secret";
  if (isId(name) || textKind === "uuid") return undefined;
  // Where it is too long to be an id, `cancelled_by` holds a name or an email address.
  const namesSomeone = name.endsWith("_by") && (maxLength ?? Infinity) > UUID_LENGTH;
  if (namesSomeone || (PEOPLE.test(table) && name !== "title")) return "personal";
  if (/(^|_)(name|title|slug|label|code|number|sku)$/.test(name)) return undefined;
  const isLong = maxLength ? maxLength > MAX_LABEL_LENGTH : around.textIsLong && native === "text";
  return isLong ? "free text" : undefined;
}

function matching(rules: [Reason, RegExp][], name: string): Reason | undefined {
  return rules.find(([, rule]) => rule.test(name))?.[0];
}

function isId(name: string): boolean {
  return /(^|_)id$/.test(name);
}
