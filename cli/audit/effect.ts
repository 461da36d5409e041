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
export function effectOf({ words, description, hints }: Tool): Effect {
  if (ONLY_PROPOSES.test(description) && hints.destructiveHint !== true) return "proposes";
  const isMarkedReadOnly = hints.readOnlyHint === true;
  const isMarkedWriting = hints.readOnlyHint === false || hints.destructiveHint === true;

  const [opening = ""] = wordsOf(description.slice(0, 40)).split(" ");
  const candidates = [...words.split(" "), opening, opening.replace(/s$/, "")];
  const said = candidates
    .map((word) => lookUp(VERBS, word) ?? (isMarkedReadOnly ? undefined : lookUp(WEAK_VERBS, word)))
    .find(Boolean);

  if (said === "proposes") return hints.destructiveHint === true ? "changes" : said;
  if (said !== "reads" && DECIDES.test(words)) return "approves";
  if (said !== undefined && said !== "reads") return said;
  if (/\b(and|or) (update|delete|remove|create|replace)\b/.test(words)) return "changes";
  return isMarkedWriting && !isMarkedReadOnly ? "changes" : "reads";
}

function lookUp(verbs: Partial<Record<Effect, string>>, word: string): Effect | undefined {
  return (Object.keys(verbs) as Effect[]).find((effect) =>
    verbs[effect]?.split(" ").includes(word),
  );
}
