import { quote } from "../../base/words.ts";
import { type Slot, slotsOf } from "../placeholders.ts";
import {
  type BodyTemplate,
  HEADER_NAME,
  type HeaderTemplate,
  isHeaderValue,
  JSON_TYPE,
  type RequestTemplate,
} from "../schema.ts";
import { namesRow } from "./call.ts";
import { type At, byName, type Checker } from "./checker.ts";
import type { Proposal } from "./proposal.ts";
import { checkReturned, checkRowField } from "./row-fields.ts";

const MAX_BODY_DEPTH = 16;
const MAX_RETURNS = 32;
const MAX_IDEMPOTENT_HOURS = 24 * 365;

/** Set by Ambit or the connection, or able to send the request somewhere else than was reviewed. */
const RESERVED_HEADER =
  /^(host|idempotency-key|content-(length|encoding)|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect|forwarded|(proxy|cf|x-forwarded)-.*|x-(http-)?method(-override)?|x-(original|rewrite)-url)$/;
const CREDENTIAL_HEADER = /(^|[-_])(authorization|cookie|api[-_]?key|token|secret|password)$/;
const DOT_SEGMENT = /^(\.|%2e){1,2}$/i;

/** What a handler is sent, and what is kept of its reply. */
export function checkHandler(checker: Checker, proposal: Proposal): void {
  const { writeback, set, operation } = proposal.body;
  if (writeback.via !== "handler") return;
  const { request, returns = [], executor = "" } = writeback;
  checker.named(returns, "result");
  checker.within(returns.length, [0, MAX_RETURNS], "The number of RETURN lines", [
    returns[0] ?? writeback,
  ]);
  for (const returned of returns) checkReturned(checker, proposal, returned);
  if (!request) return;

  if (/^secret$|[^a-z\d]headers$/i.test(executor)) {
    const message = `The setting of an executor ${quote(executor)} would have the name of a secret.`;
    checker.report("INVALID_NAME", [writeback], message, "Give the executor another name.");
  }
  if (set && (operation === "update" || operation === "delete")) {
    const message = "A request cannot name each row of a set.";
    const remedy = "Remove REQUEST to send the signed envelope, or use a CALL with ROWS.";
    checker.report("MISPLACED_CLAUSE", [request], message, remedy);
    return;
  }
  const hours: At = [request, "idempotentHours"];
  checker.within(request.idempotentHours, [1, MAX_IDEMPOTENT_HOURS], "IDEMPOTENT FOR", hours);
  const faultsBefore = checker.diagnostics.length;
  const slots = slotsOf(proposal.body);
  checkUrl(checker, request);
  checker.unique(request.headers, "header", ({ name }) => name);
  for (const header of request.headers) checkHeader(checker, header);
  if (request.body && request.method === "GET") {
    const remedy = "Put the values in the path's query, or use another method.";
    checker.report("REQUEST", [request, "body"], "A GET has no body.", remedy);
  } else if (request.body) {
    checkBody(checker, request.body, 0);
  }
  for (const slot of slots) checkSlot(checker, proposal, slot);
  // A misspelled name also leaves its value unsent, which need not be said twice.
  if (checker.diagnostics.length === faultsBefore) checkMeaning(checker, proposal, request, slots);
}

function checkUrl(checker: Checker, { path, query }: RequestTemplate): void {
  for (const [index, segment] of path.entries()) {
    const text = segment.prefix + segment.suffix;
    if (DOT_SEGMENT.test(text)) {
      const message = "A segment of dots could climb out of the executor's path.";
      checker.report("REQUEST", [segment], message, "Write the path from the executor's URL down.");
    } else if (text === "" && !segment.value && index < path.length - 1) {
      const remedy = "Write single slashes. The host is in the executor's setting.";
      checker.report("REQUEST", [segment], "The path has an empty segment.", remedy);
    } else if (/^:\w+$/.test(text) && !segment.value) {
      const message = `${text} would be sent as it is written.`;
      checker.report("REQUEST", [segment], message, `For a value, write {${text.slice(1)}}.`);
    }
  }
  // An API takes the first of a repeated name or the last, so one value could replace another.
  const single = query.filter(({ name }) => !name.endsWith("[]"));
  checker.unique(single, "query parameter", ({ name }) => name);
}

function checkHeader(checker: Checker, header: HeaderTemplate): void {
  const { name, value } = header;
  const text = value.from === "literal" ? value.value : undefined;
  const fault = (message: string, remedy: string): void =>
    checker.report("REQUEST", [header], message, remedy);
  if (!HEADER_NAME.test(name)) {
    fault(
      `${quote(name)} cannot name a header.`,
      "Use letters, digits and hyphens, in lower case.",
    );
  } else if (RESERVED_HEADER.test(name)) {
    fault(`A contract cannot set the header ${name}.`, "Remove this line.");
  } else if (CREDENTIAL_HEADER.test(name)) {
    const remedy = "Put it in the secret AMBIT_HANDLER_<NAME>_HEADERS.";
    fault(`${name} is a credential, and reviewers can read a contract's headers.`, remedy);
  } else if (text === "" || !isHeaderValue(text ?? "")) {
    fault(`The value of ${name} cannot stand in a header.`, "Write one line of ASCII.");
  } else if (text !== undefined && /^\{\w+\}$/.test(text)) {
    fault(
      `${text} would be sent as it is written.`,
      "A header takes fixed text, TRUSTED TENANT or TRUSTED PRINCIPAL.",
    );
  } else if (name === "content-type" && !JSON_TYPE.test(text ?? "")) {
    fault("A request's body is JSON.", "Name a JSON type, or remove this line.");
  }
}

function checkBody(checker: Checker, template: BodyTemplate, depth: number): void {
  if (depth > MAX_BODY_DEPTH) {
    const message = `A body nests at most ${MAX_BODY_DEPTH} levels.`;
    checker.report("TOO_DEEP", [template], message, "Flatten it.");
  } else if (template.from === "list") {
    for (const item of template.items) checkBody(checker, item, depth + 1);
  } else if (template.from === "object") {
    checker.unique(template.members, "key", ({ key }) => key);
    for (const { key, value } of template.members) {
      checkBody(checker, value, depth + 1);
      // Catches a misspelled placeholder. "field" beside other keys passes, as APIs use it in filters.
      const lookalike =
        template.members.length === 1 ? /^(args?|argument|field|trusted)$/i : /^(arg|trusted)$/;
      if (!lookalike.test(key) || value.from !== "literal") continue;
      const remedy =
        'Write {"arg": "name"}, {"field": "name"} or {"trusted": "name"}, with no other key.';
      checker.report(
        "REQUEST",
        [value],
        `This ${quote(key)} would be sent as it is written.`,
        remedy,
      );
    }
  } else if (template.from === "literal" && /^\{\w+\}$/.test(String(template.value))) {
    const message = `${template.value} will be sent as it is written.`;
    checker.report(
      "NO_EFFECT",
      [template],
      message,
      'For a value, write {"arg": "name"} or {"field": "name"}.',
    );
  }
}

function checkSlot(checker: Checker, proposal: Proposal, { value, place, key }: Slot): void {
  const at: At = [value];
  if (value.from === "field") checkRowField(checker, proposal, value.column, at);
  if (value.from !== "arg") return;
  const arg = checker.find(byName(proposal.capability.args), "argument", value.arg, at);
  if (arg?.type === "rows" && place !== "body") {
    const message = `${arg.name} is a list of rows, and a URL takes one value.`;
    checker.report("ARGUMENT_TYPE", at, message, "Send it in BODY.");
  } else if (arg && !arg.required && key === undefined) {
    const message = `${arg.name} may be left out, and here it has no key to drop.`;
    checker.report("ARGUMENT_TYPE", at, message, "Make it REQUIRED.");
  }
}

/** What is approved must be what the API hears, about a row that is the caller's. */
function checkMeaning(
  checker: Checker,
  proposal: Proposal,
  request: RequestTemplate,
  slots: Slot[],
): void {
  const { capability, body } = proposal;
  const values = slots.map(({ value }) => value);
  const args = new Set(values.flatMap((value) => (value.from === "arg" ? value.arg : [])));
  const fields = new Set(values.flatMap((value) => (value.from === "field" ? value.column : [])));
  const unsent = (what: string, name: string): void => {
    const message = `A reviewer approves ${what}, which the request does not send.`;
    checker.report("NO_EFFECT", [request], message, `Send ${name} in the path or in BODY.`);
  };
  const { lookup } = capability;
  const policy = body.operation === "call" ? body.autoApprove : undefined;
  if (lookup && fields.size === 0 && !args.has(lookup.arg)) unsent("a row", lookup.column);
  for (const { name, type } of capability.args) {
    // Unsent text may be a remark, but a reviewer assumes that an amount or a flag reaches the API.
    const isInstruction =
      body.operation === "call" && type !== "string" && !namesRow(proposal, name);
    const isJudged = name === policy?.column;
    if ((type === "rows" || (isInstruction && !isJudged)) && !args.has(name)) unsent(name, name);
  }
  for (const { column, value } of body.patches) {
    if ("arg" in value && !args.has(value.arg) && !fields.has(column))
      unsent(`a new ${column}`, value.arg);
  }
  if (policy && !args.has(policy.column) && byName(capability.args).has(policy.column)) {
    const message = `Policy approves by ${policy.column}, which the request does not send.`;
    checker.report("AUTO_APPROVAL", [policy], message, "Name the amount that the API acts on.");
  }

  if (values.some(({ from }) => from === "tenant")) return;
  for (const { value } of request.path) {
    const arg = value?.from === "arg" && capability.args.find(({ name }) => name === value.arg);
    if (!value || !arg || arg.type === "rows" || arg.values || namesRow(proposal, arg.name))
      continue;
    const message = `${arg.name} chooses what the path names, and nothing ties that to the tenant.`;
    const remedy = `Add REFERENCE ${arg.name} IN resource, give it an ENUM, or send the tenant.`;
    checker.report("UNSCOPED_PATH", [value], message, remedy);
  }
}
