import { quote } from "../../base/words.ts";
import { scopeKeys, selectable } from "../implied.ts";
import { returnedKey, slotsOf } from "../placeholders.ts";
import type { ResourceSpec, Returned } from "../schema.ts";
import { plain } from "./args.ts";
import type { At, Checker } from "./checker.ts";
import type { Proposal } from "./proposal.ts";

/* Which of a row's values may leave in a request, and which may not come back in a reply. */

/** A reviewer sees the request, so it holds only what the resource shows, its key and the guard. */
export function checkRowField(checker: Checker, proposal: Proposal, column: string, at: At): void {
  const { capability, body, resource } = proposal;
  const args = capability.args.map(({ name }) => name);
  if (!capability.lookup) {
    const message = `${quote(column)} is taken as a field, and this action looks no row up.`;
    const remedy = `${checker.suggest(new Set(args), column, "")} For a field, add a LOOKUP.`;
    checker.report("UNKNOWN_NAME", at, message, remedy.trim());
    return;
  }
  if (resource.primaryKey.includes(column)) return;
  const guard = body.guard?.kind === "column" ? [body.guard.column] : [];
  const offered = new Set([...selectable(resource), capability.lookup.column, ...guard]);
  if ([...resource.keptOut, ...capability.keptOut].includes(column)) {
    const message = `${column} is kept out, and this would reveal it.`;
    const remedy = "To hide it from the model alone, list it in ALLOW READ and MODEL WITHHELD.";
    checker.report("KEPT_OUT", at, message, remedy);
  } else if (offered.has(column)) {
    return;
  } else if (scopeKeys(resource).includes(column)) {
    const remedy = 'Write {tenant} or {principal} in a path, and {"trusted": "tenant"} in a body.';
    checker.report("NOT_READABLE", at, `${column} scopes the rows, and is not a field.`, remedy);
  } else if (resource.read.includes(column)) {
    const message = `${resource.name} does not let ${column} be selected.`;
    checker.report("NOT_READABLE", at, message, "Add SELECT to its ONLY, or use another field.");
  } else if (resource.derived.some(({ name }) => name === column)) {
    const message = `${column} is derived, and an action reads stored columns.`;
    checker.report("NOT_READABLE", at, message, "Use a column.");
  } else {
    const known = new Set([...offered, ...args]);
    const remedy = `${checker.suggest(known, column, "")} Or list the column in ALLOW READ.`;
    checker.report(
      "UNKNOWN_NAME",
      at,
      `${resource.name} has no field ${quote(column)}.`,
      remedy.trim(),
    );
  }
}

/** Only the names can show that a reply holds a hidden column, since its values are the API's. */
export function checkReturned(checker: Checker, proposal: Proposal, returned: Returned): void {
  const { capability, body, resource, graph } = proposal;
  const { key, parent } = returnedKey(returned);
  const owner = graph.boundary.resources.find((each) => isNamed(each, parent));
  const isOwn = owner ? owner === resource : ["", "data", "result", "attributes"].includes(parent);
  const withheld = [...resource.withheld, ...capability.withheld];
  const hidden = isOwn
    ? [...withheld, ...resource.keptOut, ...capability.keptOut]
    : [...(owner?.withheld ?? []), ...(owner?.keptOut ?? [])];
  const echoed = slotsOf(body).flatMap(({ key: sentAs, value }) =>
    value.from === "field" &&
    withheld.includes(value.column) &&
    plain(sentAs ?? value.column) === plain(key)
      ? value.column
      : [],
  );
  const column = hidden.find((each) => plain(each) === plain(key)) ?? echoed[0];
  if (column === undefined) return;
  const message = `${returned.name} would show the model ${column}, which is hidden from it.`;
  checker.report("KEPT_OUT", [returned], message, "Remove this line, or stop hiding the column.");
}

/** A reply names one row where a resource names many: `customer` for `customers`. */
function isNamed({ name, table }: ResourceSpec, key: string): boolean {
  const forms = [key, `${key}s`, `${key}es`, key.replace(/y$/, "ies")].map(plain);
  return forms.includes(plain(name)) || forms.includes(plain(table.name));
}
