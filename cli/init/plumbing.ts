import { snakeCase } from "./names.ts";
import { isCredential, lastWord, words } from "./sensitive.ts";

/* Guesses at the tables that an application keeps for itself. A name such as `jobs`, `sessions` or
 * `versions` is as often a product's own subject, so it counts only with the columns to match. */

export type Plumbing =
  | "keys and tokens"
  | "sign-in sessions"
  | "background jobs"
  | "idempotency records, caches and locks"
  | "change logs"
  | "a framework's own tables";

/** A table's name and its columns' names, and whether another table links to it. */
export interface Shape {
  name: string;
  columns: string[];
  isReferenced: boolean;
}

const FRAMEWORKS =
  /^(active_storage|action_(mailbox|text)|solid_(cache|cable)|django|telescope|flipper|pghero|friendly_id)_|^auth_(group_|user_user_)?permissions?$/;
const QUEUES =
  words(`(good|delayed|que|oban|river|failed|background|cron|queued?)_job job_(queue|batch)
  solid_queue oban qrtz celery sidekiq hangfire pgboss graphile_worker`);
const WORK = lastWord("job task queue message");
const OF_A_QUEUE =
  /^(queue(_name)?|payload|args|arguments|handler|worker|job_class|(max_)?(attempts|retries)|retry_count|last_error|exception|(locked|reserved|run|available)_(at|by))$/;
const MECHANISMS =
  /(^|_)(idempoten\w+|outbox(_\w+)?|cache(s|_entries|_items|_locks)?|(advisory|distributed)_locks|shedlock|rate_limit(s|er\w*))$|^locks$/;

const FOR_ACCESS =
  words(`api access auth o?auth2? oidc refresh personal secret signing encryption ssh
  password recovery backup login sign_?in authorization verification magic mfa otp portal`);
const ALWAYS_SECRET = lastWord("secret credential password passcode otp passkey nonce");
const OF_A_CREDENTIAL =
  /(^|_)(\w*token|secret|key|password|hash(ed)?|digest|jti|sid|nonce)(_|$)|^encrypted_/;
const OF_A_SIGN_IN =
  /^((session_)?data|sess|payload|last_activity|ip(_address)?|user_agent|user_id)$/;

const LOGS =
  /(^|_)((audit|change|activity|system|admin)_?(logs?|trails?)(_entries)?|audit_(events|entries|records)|log_entries|logged_actions|aud)$/;
const MAYBE_LOGS = lastWord("version audit revision change histor(y|ie) log activit(y|ie)");
const OF_A_CHANGE =
  /^((object|audited)_changes|changes|changed_fields|diff|before|after|whodunnit|(old|new|previous)_(values|data|row|record))$/;

export function plumbingOf(shape: Shape): Plumbing | undefined {
  const name = snakeCase(shape.name);
  const columns = shape.columns.map(snakeCase);
  const count = (rule: RegExp): number => columns.filter((column) => rule.test(column)).length;
  const holdsSecret = columns.some((each) => OF_A_CREDENTIAL.test(each) && !each.endsWith("_id"));

  if (QUEUES.test(name) || (WORK.test(name) && count(OF_A_QUEUE) >= 2)) return "background jobs";
  if (MECHANISMS.test(name)) return "idempotency records, caches and locks";
  if (/(^|_)sessions?$/.test(name)) {
    // A visit to a web site, a talk and a therapy session have no secret, and rows that link to them.
    const isBare = /^((user|admin|account|web|http|app|browser|django)_)?sessions?$/.test(name);
    const isSubject = shape.isReferenced || columns.includes("title");
    const isSignIn = isBare && (count(OF_A_SIGN_IN) > 0 || !isSubject);
    if (isSignIn || holdsSecret || count(/expir/) > 0 || FOR_ACCESS.test(name))
      return "sign-in sessions";
  }
  if (FRAMEWORKS.test(name)) return "a framework's own tables";
  if (ALWAYS_SECRET.test(name) || (isCredential(name) && (holdsSecret || FOR_ACCESS.test(name)))) {
    return "keys and tokens";
  }
  const signs = [MAYBE_LOGS.test(name), count(OF_A_CHANGE) > 0, isPolymorphic(columns)];
  const isCopy = /(^|_)(versions|audits|revisions)$/.test(name) && columns.includes("object");
  if (LOGS.test(name) || isCopy || (signs[1] && (signs[0] || signs[2]))) return "change logs";
  return undefined;
}

/** With `item_type` and `item_id`, or `table_name` and `row_id`, a row is about a row of any table. */
export function isPolymorphic(columns: string[]): boolean {
  const names = columns.map(snakeCase);
  return names.some(
    (name) =>
      (name.endsWith("_type") && names.includes(name.replace(/type$/, "id"))) ||
      (/^(table(_name)?|model|entity|content_type_id)$/.test(name) &&
        names.some((other) => /^(row|record|object|entity|model)_(id|pk)$/.test(other))),
  );
}
