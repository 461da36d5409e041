import * as say from "../prose.ts";
import type {
  AutoApproval,
  HandlerWriteback,
  ItemTotal,
  ProposalBody,
  ProposalPart,
  RequestTemplate,
} from "../schema.ts";
import {
  both,
  ceiling,
  ELSEWHERE,
  fixed,
  floor,
  grants,
  keyed,
  keyedRequirements,
  members,
  narrows,
  permission,
  prose,
  type Rule,
  requirement,
  requirements,
  via,
  widens,
} from "./rules.ts";

const columnOf = ({ column }: { column: string }): string => column;

const policyRule = members<AutoApproval>({
  column: fixed("The column by which policy approves"),
  max: ceiling("The amount that policy approves"),
  dailyLimits: keyedRequirements(
    say.dailyLimitInWords,
    (limit) => `that ${say.dailyLimitInWords(limit)} is at most ${limit.max}`,
    (limit) => via(({ max }) => max, ceiling(`Under policy, ${say.dailyLimitInWords(limit)}`)),
  ),
});

const autoApprovalRule: Rule<AutoApproval | undefined> = (before, after) => {
  if (!after) return [narrows("Policy no longer approves it.")];
  if (before) return policyRule(before, after);
  return [widens(`Policy now approves it, with no person, ${say.policyInWords(after)}.`)];
};

const boundsRule = keyedRequirements<ProposalPart<"bounds">>(
  columnOf,
  (bound) => `that ${bound.column} ends ${say.rangeInWords(bound)}`,
  ({ column }) =>
    members<ProposalPart<"bounds">>({
      column: ELSEWHERE,
      min: floor(`The least ${column}`),
      max: ceiling(`The greatest ${column}`),
    }),
);

const transitionsRule = keyedRequirements<ProposalPart<"transitions">>(
  columnOf,
  (each) => `that ${each.column} goes ${say.movesInWords(each).join(", or ")}`,
  ({ column }) =>
    both(
      via(
        ({ fromColumn }) => fromColumn,
        fixed(`The column that holds the state before ${column}`),
      ),
      via(
        say.movesInWords,
        grants((move) => `${column} to go ${move}`),
      ),
    ),
);

/** A `REFERENCE` takes the place of a foreign key's check, so even a new one may check less. */
const referencesRule = keyed<ProposalPart<"references">>({
  key: columnOf,
  added: (reference) => [widens(`Now ${say.referenceInWords(reference)}.`)],
  removed: (reference) =>
    reference.target
      ? [widens(`No longer says that ${say.referenceInWords(reference)}.`)]
      : [narrows(`${reference.column} may no longer name any tenant's row.`)],
  changed: () => (_, after) => [widens(`Now ${say.referenceInWords(after)}.`)],
});

const itemTotalsRule = keyedRequirements<ItemTotal>(
  (total) => (total.max.from === "field" ? say.itemTotalInWords(total) : say.itemPath(total)),
  (total) => `that ${say.itemTotalInWords(total)}`,
  (total) =>
    via(
      ({ max }) => (max.from === "literal" ? max.value : undefined),
      ceiling(`The limit on the sum of ${say.itemPath(total)}`),
    ),
);

/** Only the API knows what a part means, so even removing one, such as the tenant's header, widens. */
const requestRule = both(
  via(say.requestLineInWords, fixed("The request")),
  members<RequestTemplate>({
    method: ELSEWHERE,
    path: ELSEWHERE,
    query: ELSEWHERE,
    headers: keyed({
      key: ({ name }) => name,
      added: (header) => [widens(`Now sends the header ${say.headerInWords(header)}.`)],
      removed: (header) => [widens(`No longer sends the header ${say.headerInWords(header)}.`)],
      changed: () => fixed("A header", say.headerInWords),
    }),
    body: fixed<RequestTemplate["body"]>("The request's body", say.bodyInWords),
    idempotentHours: via(
      (hours) => hours ?? 0,
      ceiling("The time in hours in which a request may be sent again"),
    ),
  }),
);

const handlerRule = members<HandlerWriteback>({
  via: ELSEWHERE,
  executor: ELSEWHERE,
  request: (before, after) => {
    if (before && after) return requestRule(before, after);
    const inWords = (request?: RequestTemplate): string =>
      request ? say.requestInWords(request) : "the signed envelope";
    return [widens(`Now sends ${inWords(after)}, and sent ${inWords(before)}.`)];
  },
  returns: via(
    (all) => all ?? [],
    grants((each) => `showing the agent ${say.returnedInWords(each)}`),
  ),
});

const writebackRule = both<ProposalBody["writeback"]>(
  via(say.writebackInWords, fixed("The writer")),
  via(
    (writeback) => (writeback.via === "handler" ? writeback : { via: "handler" as const }),
    handlerRule,
  ),
);

export const proposalRule = members<ProposalBody>({
  kind: ELSEWHERE,
  action: prose("The action's name"),
  operation: fixed("The operation"),
  set: fixed("The extent", (isSet) => (isSet ? "a set of rows" : "one row")),
  guard: fixed("The conflict guard", say.guardInWords),
  advance: fixed("The advance of the version", ({ column, using }) => `${column} by ${using}`),
  writable: grants((column) => `writing ${column}`),
  patches: grants((patch) => `setting ${say.writtenInWords(patch)}`),
  adjustable: via(
    (columns) => columns ?? [],
    grants((column) => `the database to store another ${column} than was approved`),
  ),
  bounds: boundsRule,
  transitions: transitionsRule,
  dedupKey: fixed("The dedup key", (parts) => parts.map(say.writtenInWords).join(", ") || "none"),
  references: referencesRule,
  dependsOn: requirements(({ capability, arg }) => `an unchanged row of ${capability} by ${arg}`),
  where: requirements((condition) => `of a changed row that ${say.conditionInWords(condition)}`),
  maxTotals: keyedRequirements(
    say.totalInWords,
    (total) => `that ${say.totalInWords(total)} is at most ${total.max}`,
    (total) => via(({ max }) => max, ceiling(`The limit on ${say.totalInWords(total)}`)),
  ),
  argReferences: via(
    (all) => all ?? [],
    requirements((each) => `that ${say.argReferenceInWords(each)}`),
  ),
  itemTotals: via((all) => all ?? [], itemTotalsRule),
  batchArg: fixed("The argument that holds the items"),
  approval: members<ProposalBody["approval"]>({
    // The roles follow from the workflows too, so the whole contract's rule compares them.
    role: ELSEWHERE,
    quorum: floor("The number of approvals"),
    allowSelf: permission("the proposer to approve"),
    applyRole: requirement((role) => `the role ${role} to apply it`),
    expiresAfterHours: ceiling("A proposal's life in hours"),
  }),
  autoApprove: autoApprovalRule,
  supervisedApply: permission("applying a policy approval with no person involved"),
  writeback: writebackRule,
  reversible: permission("an operator to revert it"),
});
