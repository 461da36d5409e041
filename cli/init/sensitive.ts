import { isNumeric } from "../../shared/base/value.ts";
import type { Column } from "../../shared/contract/lock.ts";
import { shownTypeOf, typeOfColumn } from "../../shared/query/tree/types.ts";
import { snakeCase } from "./names.ts";

/* Guesses, from names and types alone, at the columns that an agent should not see. */

export type Reason = "secret" | "card or bank" | "personal" | "free text" | "unstructured";

/** Matches any of these patterns as whole words of a snake_case name, or as their plurals. */
export function words(patterns: string): RegExp {
  return new RegExp(`(^|_)(${patterns.trim().split(/\s+/).join("|")})(e?s)?\\d*(_|$)`);
}

export function lastWord(patterns: string): RegExp {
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
    (legal|registration|company|business|fiscal|id|identity|insurance)_?(number|num|no) legal_id ein vatin gstin siret siren abn cpf cnpj
    \\w*birth\\w* dob born age zip(code)? post(al)?_?code salary wage income compensation ip lat lng lon latitude longitude
    coord(inate)? (sms|whatsapp)\\w*_number`),
  ],
];

const TEXTS: [Reason, RegExp][] = [
  [
    "secret",
    words(`\\w*passw(or)?d\\w* pwd pass passphrase \\w*secret\\w* \\w*token\\w* \\w*apikey key salt \\w*hash\\w* digest credential signature
    nonce cookie session jwt bearer \\w*crypt\\w* cipher\\w* cert(ificate)? auth(orization)? mfa 2fa two_factor private seed
    dsn connection_string webhook url uri link callback smtp header (share|transient)_id`),
  ],
  ["card or bank", words("card creditcard bank")],
  [
    "personal",
    words(`\\w*email\\w* e_mail mail \\w*addr(ess)? street line_?\\d ipv user_?agent ua fingerprint username login handle avatar photo picture
    (first|last|middle|full|given|family|sur|maiden|nick|contact|legal|user|holder|recipient|sender|author)_?name
    (member|customer|client|buyer|payer|cardholder|owner|billing|shipping|employee|patient|student|guest|attendee|driver|signer|assignee|actor|person|participant)_?name
    health licen[cs]e recipient sender bcc invitee identifier identity (geo_?)?location$ house_(number|no) apartment
    whodunnit \\w*clk?id (distinct|advertising|oauth_user)_id`),
  ],
  [
    "free text",
    words(`note comment body message msg content description desc text bio about memo remark detail reason summary subject
    excerpt caption snippet repr html markdown transcript feedback review reply answer question prompt instruction query error exception log trace
    payload meta(data)? data json config(uration)? setting param(eter)? option propert(y|ie) value raw request response line`),
  ],
];

/** These are personal even as a flag, a number or a label from a short list. */
const INTIMATE =
  words(`gender sex race ethnic\\w* religio\\w* nationality diagnos[ie]s medical blood
  disabilit(y|ie) pregnan\\w* marital sexual`);

/** A last word that makes a column a label from a short list: `token_type`, `card_brand`. */
const CATEGORY =
  /(^|_)(status|state|type|kind|category|brand|tier|plan|level|stage|priority|severity|channel|source|method|provider|role|currency|country(_code)?|region|locale|language|segment|rating|interval|active|visibility|mode|unit|time_?zone|os|browser|platform|department|device|screen)$|(^|_)(error|failure|decline|reason|status)_code$|^utm_/;

const PEOPLE =
  lastWord(`user staff employee contact person people member patient student author lead
  profile attendee subscriber guest candidate applicant participant visitor recipient signer donor`);
const ORGANIZATIONS = lastWord(`tenant org organi[sz]ation workspace account compan(y|ie) team store
  shop merchant business vendor supplier partner (billing|legal)_entit(y|ie) brand agenc(y|ie) firm`);
const CREDENTIALS = lastWord(`token key secret credential password passcode reset grant code
  otp passkey verification invit(e|ation) (magic|shared?)_link`);
const INSTRUMENTS = lastWord(
  "(credit|debit|payment|gift)_?card payment_(method|source) bank_account",
);
const WEBHOOKS = words("web_?hook callback push_subscription");
/** Where a path or an endpoint is what is counted, and not where data is sent. */
const TRAFFIC = words("event page(_?view)? view visit hit click request call usage metric log");
const ON_A_CARD = /^(name|number|month|year|code|exp\w*)$/;
/** A company has these, and a person does not. */
const OF_A_COMPANY =
  /^(legal_(name|number)|(vat|registration|company)_(number|no|id)|website(_url)?|domain|industry|logo(_url)?|company_size|employee_count)$/;
/** Beside a `company`, the `name` is that of someone who works there. */
const OF_A_PERSON =
  /birth|^(dob|gender|ssn|job_title|(company|business)(_name)?)$|^(encrypted_|hashed_)?password/;
const MARKED = /\b(pii|phi|secret|sensitive|confidential|personal|private)\b/i;
const MAX_LABEL_LENGTH = 512;
export const UUID_LENGTH = 36;

/** What is known of a column besides its own name and type. */
export interface Surroundings {
  table: string;
  comment: string;
  /** The names of its table's columns, in snake_case. */
  columns: string[];
  /** Its table holds keys or sign-in sessions, whatever its name. */
  holdsCredentials?: boolean;
  /** The schema prefers `varchar`, as Rails and Django do, so its `text` is meant to be long. */
  textIsLong: boolean;
}

export function isCategory({ name, type, textKind }: Column): boolean {
  return textKind === "enum" || type === "boolean" || CATEGORY.test(snakeCase(name));
}

export function isCredential(table: string): boolean {
  return CREDENTIALS.test(snakeCase(table));
}

export function isAboutPeople(table: string): boolean {
  return PEOPLE.test(snakeCase(table));
}

/** Why a column should be kept out, if it should. */
export function reasonToKeepOut(column: Column, around: Surroundings): Reason | undefined {
  const { type, elementType = type, textKind, native, maxLength } = column;
  const [name, table] = [snakeCase(column.name), snakeCase(around.table)];
  if (MARKED.test(around.comment) || INTIMATE.test(name)) return "personal";
  const holdsCredentials = around.holdsCredentials || CREDENTIALS.test(table);
  if (elementType === "json" || (elementType === "binary" && maxLength !== 16)) {
    // A document named `credentials` or `address` is not one to pick keys from.
    const reason = matching(DIGITS, name) ?? matching(TEXTS, name);
    if (reason && reason !== "free text") return reason;
    return holdsCredentials ? "secret" : "unstructured";
  }
  if (/card_exp/.test(name) || (INSTRUMENTS.test(table) && ON_A_CARD.test(name))) {
    return "card or bank";
  }
  if (type === "date" || type === "timestamp") {
    return /birth|(^|_)(dob|born)(_|$)/.test(name) ? "personal" : undefined;
  }
  if (type === "boolean" || native === "tinyint(1)") return undefined;
  // In a sign-in flow, a `state` is a secret, and so is a `code` of digits.
  const isSignIn = holdsCredentials || /^(session|o?auth|oidc|csrf)_/.test(name);
  if (isSignIn && /(^|_)(state|code)$/.test(name) && !/country/.test(name) && textKind !== "enum") {
    return "secret";
  }
  if (CATEGORY.test(name) && !/health|secret/.test(name)) return undefined;
  if (isNumeric(shownTypeOf(column)) || typeOfColumn(column) === "interval") {
    return matching(DIGITS, name);
  }
  if (!holdsCredentials && isHarmlessHere(name, table, around.columns)) return undefined;

  const reason = matching(DIGITS, name) ?? matching(TEXTS, name);
  if (textKind === "enum") return reason === "personal" ? reason : undefined;
  // A `message_id` holds no message.
  if (reason && !(reason === "free text" && isId(name))) return reason;
  return reasonFromPlace(column, { ...around, holdsCredentials });
}

/** For a text whose name would keep it out of most tables. */
function isHarmlessHere(name: string, table: string, columns: string[]): boolean {
  const has = (rule: RegExp): boolean => columns.some((column) => rule.test(column));
  if (WEBHOOKS.test(table)) return false;
  // A path without its query, which is where tokens and addresses travel.
  if (/^((page_)?ur[li]_|page_|referr?er_)?(path(name)?|host|domain)$|^endpoint$/.test(name)) {
    return TRAFFIC.test(table);
  }
  // The name of a property, in a table of names and values.
  if (/^((data|meta(data)?|property|attribute|setting|feature|flag|metric|tag)_)?key$/.test(name)) {
    return (name !== "key" || has(/(^|_)values?$/)) && !has(/secret|token|password|expir/);
  }
  // On a customer it may be the taxpayer's number.
  if (name === "tax_code") return /(^|_)tax(es|_rates)?$/.test(table);
  if (name === "legal_name") return ORGANIZATIONS.test(table) && !has(OF_A_PERSON);
  return /^(company|organi[sz]ation|business)_name$/.test(name);
}

function namesAPerson(table: string, columns: string[]): boolean {
  const has = (rule: RegExp): boolean => columns.some((column) => rule.test(column));
  if (PEOPLE.test(table) || /address(es)?$/.test(table)) return true;
  const hasEmail = has(/^email(_address)?$/);
  if (has(OF_A_PERSON)) return hasEmail || has(/birth|^(dob|gender|ssn)$/);
  return hasEmail && !ORGANIZATIONS.test(table) && !has(OF_A_COMPANY);
}

/** For a text whose own name says nothing. */
function reasonFromPlace(column: Column, around: Surroundings): Reason | undefined {
  const { textKind, native, maxLength } = column;
  const [name, table] = [snakeCase(column.name), snakeCase(around.table)];
  if (textKind === "other" && !/^(time|set\()/.test(native)) return "unstructured";
  if (/^(display_)?name$/.test(name)) {
    return namesAPerson(table, around.columns) ? "personal" : undefined;
  }
  // In a table of sessions or keys, even the id can be the secret.
  const isToken = name === "id" && textKind !== "uuid" && maxLength !== UUID_LENGTH;
  if (around.holdsCredentials || (isToken && /(^|_)sessions?$/.test(table))) return "secret";
  if (isId(name) || textKind === "uuid") return undefined;
  // Whoever knows where a webhook goes can often post there too.
  const isDestination =
    WEBHOOKS.test(table) && !/(^|_)(event|topic|type|format|title)s?$/.test(name);
  if (isDestination || /(^|_)endpoint$/.test(name)) return "secret";
  if (/^shares?$/.test(table) && name === "slug") return "secret";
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
