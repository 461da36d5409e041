import type { Column } from "../../shared/contract/lock.ts";
import { snakeCase } from "./names.ts";

/* Guesses, from names and types alone, at the columns that an agent should not see. */

export type Reason = "secret" | "card or bank" | "personal" | "free text" | "unstructured";

/** Matches any of these patterns as whole words of a snake_case name, or as their plurals. */
function words(patterns: string): RegExp {
  return new RegExp(`(^|_)(${patterns.trim().split(/\s+/).join("|")})(e?s)?\\d*(_|$)`);
}

/** These are sensitive as numbers too. */
const DIGITS: [Reason, RegExp][] = [
  [
    "secret",
    words(
      "pin otp totp passcode (verif\\w*|recovery|reset|confirm\\w*|security|auth|access|backup|invit\\w*|activation|login|unlock)_?code",
    ),
  ],
  [
    "card or bank",
    words(`pan cvv cvc cc ccnum iban bic swift routing sort_code \\w*last_?(4|four) (card|account|acct|bank)_?(number|num|no)
    \\w*card_\\w*digit (card_)?(bin|iin) exp(iry|iration)?_?(month|year)`),
  ],
  [
    "personal",
    words(`\\w*phone mobile cell tel fax msisdn ssn sin tin nino social_security\\w* passport (tax|national|vat|government|licen[cs]e)_?(id|identification|number|num|no|code)
    \\w*birth\\w* dob born age zip(code)? post(al)?_?code salary wage income compensation ip lat lng lon latitude longitude`),
  ],
];

const TEXTS: [Reason, RegExp][] = [
  [
    "secret",
    words(`\\w*passw(or)?d\\w* pwd pass passphrase \\w*secret\\w* \\w*token\\w* \\w*apikey key salt \\w*hash\\w* digest credential signature
    nonce cookie session jwt bearer \\w*crypt\\w* cipher\\w* cert(ificate)? auth(orization)? mfa 2fa two_factor private seed
    dsn connection_string webhook url uri link header`),
  ],
  ["card or bank", words("card creditcard bank")],
  [
    "personal",
    words(`\\w*email\\w* e_mail mail \\w*addr(ess)? street line ipv user_?agent fingerprint username login handle avatar photo picture
    (first|last|middle|full|given|family|sur|maiden|nick|contact|legal|user|holder|recipient|sender|author)_?name
    gender sex race ethnicity religion nationality diagnosis medical health licen[cs]e recipient sender bcc invitee
    identifier identity`),
  ],
  [
    "free text",
    words(`note comment body message msg content description desc text bio about memo remark detail reason summary subject
    html markdown transcript feedback review reply answer question prompt instruction query error exception log trace
    payload meta(data)? data json config(uration)? setting param(eter)? option propert(y|ie) value raw request response`),
  ],
];

/** A last word that makes a column a label from a short list: `token_type`, `card_brand`. */
const CATEGORY =
  /(^|_)(status|state|type|kind|category|brand|tier|plan|level|stage|priority|severity|channel|source|method|provider|role|currency|country(_code)?|region|locale|language|segment|rating|interval|active)$/;

const PEOPLE =
  /(^|_)(user|staff|employee|contact|person|people|member|patient|student|author|lead|profile|attendee|subscriber|guest|candidate)s?$/;
const CREDENTIALS =
  /(^|_)(token|key|secret|credential|password|session|passcode|reset|grant|code)s?$/;
const MARKED = /\b(pii|phi|secret|sensitive|confidential|personal|private)\b/i;
const MAX_LABEL_LENGTH = 512;

export function isCategory({ name, type, textKind }: Column): boolean {
  return textKind === "enum" || type === "boolean" || CATEGORY.test(snakeCase(name));
}

/** Why a column should be kept out, if it should. */
export function reasonToKeepOut(
  column: Column,
  table: string,
  comment: string,
): Reason | undefined {
  const { type, textKind, native, maxLength = 0 } = column;
  const name = snakeCase(column.name);
  const matching = (rules: [Reason, RegExp][]) => rules.find(([, rule]) => rule.test(name))?.[0];
  if (MARKED.test(comment)) return "personal";
  if (type === "json" || (type === "binary" && maxLength !== 16)) return "unstructured";
  if (type === "date" || type === "timestamp") {
    return /birth|(^|_)(dob|born)(_|$)/.test(name) ? "personal" : undefined;
  }
  if (type === "boolean" || native === "tinyint(1)") return undefined;
  // In a sign-in flow, a `state` is a secret.
  if (CREDENTIALS.test(snakeCase(table)) && /(^|_)state$/.test(name) && textKind !== "enum")
    return "secret";
  if (CATEGORY.test(name) && !/health|medical|secret/.test(name)) return undefined;
  if (["integer", "decimal", "float"].includes(type)) return matching(DIGITS);

  const reason = matching(DIGITS) ?? matching(TEXTS);
  if (textKind === "enum") return reason === "personal" ? reason : undefined;
  if (reason) return reason;
  if (textKind === "other" && !/^(time|interval|money|set\()/.test(native)) return "unstructured";
  if (/^(display_)?name$/.test(name)) return PEOPLE.test(snakeCase(table)) ? "personal" : undefined;
  // In a table of sessions or keys, even the id can be the secret.
  if (CREDENTIALS.test(snakeCase(table))) return "secret";
  return maxLength > MAX_LABEL_LENGTH ? "free text" : undefined;
}
