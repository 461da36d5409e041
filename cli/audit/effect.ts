import { type Tool, wordsOf } from "./tool.ts";

/** What a tool seems to do to data. */
export type Effect = "reads" | "proposes" | "approves" | "creates" | "changes";

const VERBS: Record<Effect, string> = {
  reads:
    "get list read search find fetch describe show count inspect lookup view check explore " +
    "explain preview summarize",
  proposes: "propose suggest",
  approves: "approve reject confirm authorize",
  creates: "create insert append",
  changes:
    "update upsert delete remove drop truncate alter write modify edit replace overwrite purge " +
    "erase destroy rename revoke mutate",
};

/** These are nouns too, or may be harmless, so a tool that is marked read-only is believed. */
const WEAK_VERBS: Partial<Record<Effect, string>> = {
  approves: "commit",
  creates: "add send post charge refund transfer pay issue grant import upload invite submit",
  changes:
    "set put patch save apply cancel close merge move archive restore reset disable enable " +
    "assign waive void suspend publish change adjust mark resolve migrate",
};

const DECIDES = /\b(apply|accept|execute|finalize|decide|merge) .*\b(proposal|approval|pending)/;
const ONLY_PROPOSES =
  /^\W*proposes?\b|\bonly proposes\b|\b(creates|submits|files|drafts) an? (\w+ )?proposal\b/i;

/** Judges by the first verb of the name, then by the description's first word, then by the hints. */
export function effectOf(tool: Tool): Effect {
  const { words, description, hints } = tool;
  const isDestructive = hints.destructiveHint === true;
  if (ONLY_PROPOSES.test(description) && !isDestructive) return "proposes";

  const firstVerb = (candidates: string[]): Effect | undefined =>
    candidates
      .map((word) => lookUp(VERBS, word) ?? lookUp(hints.readOnlyHint ? {} : WEAK_VERBS, word))
      .find(Boolean);
  const [opening = ""] = wordsOf(description.slice(0, 40)).split(" ");
  const described = firstVerb([opening, opening.replace(/s$/, ""), opening.replace(/es$/, "")]);
  const said = firstVerb(words.split(" ")) ?? described;

  if (said === "proposes") return isDestructive ? "changes" : said;
  if (said !== "reads" && DECIDES.test(words)) return "approves";
  if (said !== undefined && said !== "reads") return said;
  if (/\b(and|or) (update|delete|remove|create|replace)\b/.test(words)) return "changes";
  // Some servers mark every tool as destructive unless they are told otherwise.
  return isMarkedWriting(tool) && described !== "reads" ? "changes" : "reads";
}

export function isMarkedWriting({ hints }: Tool): boolean {
  const { readOnlyHint, destructiveHint } = hints;
  return readOnlyHint === false || (destructiveHint === true && readOnlyHint !== true);
}

function lookUp(verbs: Partial<Record<Effect, string>>, word: string): Effect | undefined {
  return (Object.keys(verbs) as Effect[]).find((effect) =>
    verbs[effect]?.split(" ").includes(word),
  );
}
