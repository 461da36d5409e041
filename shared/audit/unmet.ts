import type { Unmet } from "../base/errors.ts";

const MAX_NAME_LENGTH = 80;

/**
 * An agent may put a value where a name belongs, as in `WHERE name = "Jane Roe"`, and an event holds
 * no value. So a field must begin in lower case, and no name may have a space or a long number.
 */
const FIELD = /^([A-Za-z_]\w*\.)*[a-z_]\w*$/;
const NAME = /^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$/;
/** Ambit's own words, or a function's name. Anything else that it quotes of a query is a value. */
const CONSTRUCT = /^([\w ,()*…]+|(The function|A cast to) "[a-z_]\w*")$/;

export function safeToKeep({ name = "", ...unmet }: Unmet): Unmet {
  const shape = unmet.kind === "construct" ? CONSTRUCT : unmet.kind === "field" ? FIELD : NAME;
  const isSafe = name.length <= MAX_NAME_LENGTH && shape.test(name) && !/\d{3}/.test(name);
  return isSafe ? { ...unmet, name } : unmet;
}

/** Such as "the field margin of invoices". */
export function unmetInWords({ kind, name, resource, use }: Unmet): string {
  if (kind === "construct") {
    return name?.replace(/^[A-Z](?=[a-z ])/, (first) => first.toLowerCase()) ?? "unsupported SQL";
  }
  const what = name === undefined ? `a ${kind}` : `the ${kind} ${name}`;
  const parts = [what, resource && ` of ${resource}`, use && ` to be ${use}`];
  return parts.filter(Boolean).join("") + (name === undefined ? " (its name was not kept)" : "");
}
