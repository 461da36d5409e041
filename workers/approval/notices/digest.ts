import { groupBy } from "../../../shared/base/group-by.ts";
import { plural, quote } from "../../../shared/base/words.ts";
import { actionInWords } from "../../../shared/change/terms.ts";
import { notices } from "../../../shared/ledger/tables/notices.ts";
import { consoleUrl, proposalPath, tenantPath } from "../base/paths.ts";
import type { Env } from "../base/services.ts";
import type { News } from "./queue.ts";

/*
 * The words of one message, for any channel. They come from the contract and from Ambit, except
 * for the tenant's id. A title, an amount, a question or a person's name may all be a row's value.
 */

/** Slack takes 50 blocks, and a line is two. */
const MAX_LINES = 20;

export interface Line {
  text: string;
  url: string;
}

export interface Digest {
  headline: string;
  lines: Line[];
}

const HEADLINES: Record<News["kind"], (count: number) => string> = {
  unknown: (count) => `${plural(count, "commit has", "commits have")} an unknown outcome`,
  expiring: (count) => `${plural(count, "proposal is", "proposals are")} about to expire`,
  waiting: (count) => `${plural(count, "proposal waits", "proposals wait")} for a decision`,
  drift: (count) => `${plural(count, "database has", "databases have")} drifted from the contract`,
  budget: (count) => `${plural(count, "budget is", "budgets are")} spent`,
};

/** The most urgent come first. A proposal that both waits and expires is told once. */
export function digestOf(env: Env, news: News[]): Digest {
  const rank = ({ kind }: News): number => notices.kind.enumValues.indexOf(kind);
  const sorted = [...news].sort((a, b) => rank(a) - rank(b) || a.at.getTime() - b.at.getTime());
  const distinct = [...groupBy(sorted, ({ id, proposalId }) => proposalId ?? id).values()].flatMap(
    (same) => same.slice(0, 1),
  );
  const headline = [...groupBy(distinct, ({ kind }) => kind)]
    .map(([kind, { length }]) => HEADLINES[kind](length))
    .join(", ");
  const lines = distinct.slice(0, MAX_LINES).map((one) => ({
    text: sentenceOf(one),
    url: urlOf(env, one),
  }));
  const rest = distinct.length - lines.length;
  if (rest > 0) lines.push({ text: `And ${rest} more.`, url: consoleUrl(env, "/") });
  return { headline, lines };
}

/** A page that needs a sign-in. For a proposal it is the agent's `review_url`. */
export function urlOf(env: Env, { kind, tenant, proposalId }: News): string {
  if (proposalId !== null) return consoleUrl(env, proposalPath(proposalId));
  if (kind === "drift") return consoleUrl(env, "/contracts");
  return consoleUrl(env, tenant === null ? "/budgets" : tenantPath(tenant));
}

function sentenceOf({ kind, tenant, proposal }: News): string {
  // Quoting leaves these as they are, and they would break the line or reverse the words after it.
  const where =
    tenant === null ? "" : ` in ${quote(tenant).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, "\ufffd")}`;
  if (!proposal) {
    return kind === "budget"
      ? `Agents' calls${where} were refused, because a 24-hour budget is spent.`
      : `A database${where} differs from the contract's lock, so some tools are refused.`;
  }
  const action = actionInWords(proposal.terms.action);
  const what = `${action}: ${proposal.reverts ? "a revert of " : ""}${proposal.capability}${where}`;
  if (kind === "unknown") return `${what} was sent to be applied, and its outcome is unknown.`;
  const deadline = `${proposal.expiresAt.toISOString().slice(0, 16).replace("T", " ")} UTC`;
  const needs = proposal.state === "approved" ? "applied" : "reviewed";
  return kind === "expiring"
    ? `${what} expires at ${deadline}, unless it is ${needs}.`
    : `${what} waits to be ${needs}, until ${deadline}.`;
}
