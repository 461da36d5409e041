import { type Scope, scopeOf } from "../../../shared/auth/scope.ts";
import { keyedDigest } from "../../../shared/base/digest.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { newId } from "../../../shared/base/ids.ts";
import { oneTimeTokens } from "../../../shared/base/tokens.ts";
import type { Value } from "../../../shared/base/value.ts";
import { sharingMemory } from "../../../shared/database/reply-memory.ts";
import { redactPlan } from "../../../shared/plan/redact.ts";
import { planInWords } from "../../../shared/plan/words.ts";
import { checkScope } from "../../../shared/query/passes/ownership.ts";
import type { OutputColumn, Query } from "../../../shared/query/tree/query.ts";
import { openBoundary, scopeInPlace } from "../../../shared/source/place.ts";
import { runQuery } from "../../../shared/source/run.ts";
import type { Answer } from "../../../shared/tools/answer.ts";
import type { Caption } from "../../../shared/tools/caption.ts";
import { refuseDriftedRead } from "../../../shared/tools/drifted.ts";
import { type Question, savedPlanOf } from "../../../shared/tools/question.ts";
import { sealView, viewPath } from "../../../shared/tools/view.ts";
import { answerCaption } from "./captions.ts";
import { Cursors, type Place } from "./cursor.ts";
import { nextPlace, type PagedQuestion } from "./paging.ts";
import { askedBy, prepare, shuffleKeyOf } from "./prepare.ts";
import type { Captioned, ToolCall } from "./tool.ts";

/** Past its query's timeout, how long a large reply waits for memory. The request lasts longer. */
const MEMORY_GRACE_MS = 5000;

export interface Read extends PagedQuestion {
  cursor: string | undefined;
  /** Given where the tool has a view. */
  caption?: Caption;
}

/** Every read, from its plan to its answer. */
export function read(question: Read, call: ToolCall): Promise<Captioned<Answer>> {
  const { timeoutMs } = savedPlanOf(question)?.limits ?? question.resource.boundary.spec.limits;
  const sharer = { tenant: call.caller.tenant, waitMs: timeoutMs + MEMORY_GRACE_MS };
  return sharingMemory(sharer, () => answer(question, call));
}

async function answer(question: Read, call: ToolCall): Promise<Captioned<Answer>> {
  const { env, meter, authority } = call;
  const { resource, capability } = question;
  noteQuestion(question, call);

  const scope = scopeInPlace(
    scopeOf(call.caller, resource.boundary, env),
    authority.places,
    resource.boundary,
  );
  checkScope(resource.boundary, scope);
  const cursors = new Cursors(call, [scope, askedBy(question)]);
  const place = await cursors.open(question.cursor);
  const { query, statement, protection } = await prepare(question, scope, place, call);
  refuseDriftedRead(authority.drift, query.uses, resource.boundary);

  const budget = savedPlanOf(question)?.budget;
  await meter.reserve({
    cells: query.worstCaseCells,
    timeoutMs: query.limits.timeoutMs,
    capability: capability && budget && { name: capability.spec.name, budget },
    question: protection?.question,
  });

  const database = openBoundary(env, authority.places, resource.boundary);
  const page = await runQuery(query, scope, database, protection, statement);
  const { rows, more, notes } = page;
  if (rows.length === 0 && capability?.spec.body.kind === "lookup") refuseNoRow(notes);

  // A protected read was settled when its groups were released, and cannot be run again unchecked.
  const hasView = !protection && query.columns.some(({ withheld }) => withheld);
  const shown = { scope, place, limit: more ? rows.length : query.limit };
  const view = hasView ? await viewOf(question, shown, call) : undefined;
  const columns = query.columns.length;
  if (!protection) await meter.settle({ rows: rows.length, columns, attachment: view?.sealed });

  const remarks = protection?.remarks();
  const next = nextPlace(page, question, place);
  const stopsShort = more && !next;
  const allNotes = [...notes, ...(remarks?.notes ?? []), ...(stopsShort ? [NO_MORE_PAGES] : [])];
  return {
    ok: true,
    columns: query.columns.map(shownColumn),
    rows: withTokens(rows, query),
    more,
    cursor: next && (await cursors.make(next)),
    ...remarks,
    notes: allNotes.length > 0 ? allNotes : undefined,
    view_url: view?.url,
    evidence_id: meter.evidenceId,
    caption: question.caption && answerCaption(question.caption, question, query, scope),
  };
}

const NO_MORE_PAGES = "More rows match, but this tool shows no more than these.";

function noteQuestion({ plan, resource }: Question, { env, caller, meter }: ToolCall): void {
  const hash = (literal: unknown): string =>
    keyedDigest(env.AMBIT_DATA_KEY, "literal", [caller.tenant, literal]).slice(0, 16);
  const redacted = redactPlan(plan, hash);
  meter.note({
    source: resource.boundary.spec.source,
    resource: resource.name,
    plan: redacted,
    words: planInWords(redacted),
  });
}

async function viewOf(
  question: Read,
  { scope, place, limit }: { scope: Scope; place: Place; limit: number },
  { env, meter, caller: { credential, origins } }: ToolCall,
): Promise<{ sealed: string; url: string }> {
  const { resource, capability, args } = question;
  const shuffleKey = shuffleKeyOf(question, scope, place, env.AMBIT_DATA_KEY);
  const page = { scope, nowMs: place.nowMs, offset: place.offset, shuffleKey, limit };
  const id = { evidenceId: meter.evidenceId, secret: newId("key", 16) };
  const asked = { boundary: resource.boundary.spec.name, capability: capability?.spec.name };
  const sealed = await sealView(
    { ...asked, arguments: args, credential, origins, ...page },
    id,
    new Date(),
  );
  return { sealed, url: env.AMBIT_CONSOLE_URL + viewPath(id) };
}

function shownColumn({ name, type, unit, withheld }: OutputColumn): Answer["columns"][number] {
  return withheld ? { name, type: "text" } : { name, type, unit };
}

function withTokens(rows: Value[][], { columns }: Query): Value[][] {
  const tokens = columns.map(({ withheld }) => (withheld ? oneTimeTokens() : undefined));
  if (tokens.every((tokenFor) => !tokenFor)) return rows;
  return rows.map((row) => row.map((value, index) => tokens[index]?.(value) ?? value));
}

function refuseNoRow(notes: string[]): never {
  const next = ["Check the value that you gave.", ...notes].join(" ");
  return refuse("NOT_FOUND", "No such row is in your data.", next, { source_queried: true });
}
