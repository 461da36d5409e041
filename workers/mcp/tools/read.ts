import { scopeOf } from "../../../shared/auth/scope.ts";
import { keyedDigest } from "../../../shared/base/digest.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { newId } from "../../../shared/base/ids.ts";
import { oneTimeTokens } from "../../../shared/base/tokens.ts";
import type { Value } from "../../../shared/base/value.ts";
import type { Query } from "../../../shared/plan/query.ts";
import { redactPlan } from "../../../shared/plan/redact.ts";
import { planInWords } from "../../../shared/plan/words.ts";
import { runQuery } from "../../../shared/read/run.ts";
import { openSource, sourceVariable } from "../../../shared/source/open.ts";
import { checkScope } from "../../../shared/sql/scope.ts";
import type { Answer } from "../../../shared/tools/answer.ts";
import { refuseDriftedRead } from "../../../shared/tools/drifted.ts";
import { type Question, resolveQuestion, savedPlanOf } from "../../../shared/tools/question.ts";
import { sealView, viewPath } from "../../../shared/tools/view.ts";
import { Cursors } from "./cursor.ts";
import type { ToolCall } from "./tool.ts";

export interface Read extends Question {
  /** The tool's arguments, without the cursor. */
  args: Record<string, unknown>;
  cursor: string | undefined;
  /** False where the contract itself fixes how many rows may be seen. */
  pages: boolean;
}

/** Every read, from its plan to its answer. */
export async function read(question: Read, call: ToolCall): Promise<Answer> {
  const { env, meter, authority } = call;
  const { plan, resource, capability } = question;
  const { source, name: boundary } = resource.boundary.spec;
  noteQuestion(question, call);

  const scope = scopeOf(call.caller, resource.boundary, env);
  checkScope(resource.boundary, scope);
  // A later page may ask for another number of rows.
  const asked = [capability?.spec.name ?? null, { ...plan, limit: undefined, cursor: undefined }];
  const cursors = new Cursors(call, [scope, asked]);
  const { offset, nowMs } = await cursors.open(question.cursor);
  const shuffleKey = keyedDigest(env.AMBIT_DATA_KEY, "shuffle", [scope, asked, nowMs]);
  const query = resolveQuestion(question, { now: new Date(nowMs), offset, shuffleKey });
  refuseDriftedRead(authority.drift, query.uses);

  const budget = savedPlanOf(question)?.budget;
  await meter.reserve({
    cells: query.worstCaseCells,
    timeoutMs: query.limits.timeoutMs,
    capability: capability && budget && { name: capability.spec.name, budget },
  });
  const database = openSource(env, sourceVariable("read", source));
  const { rows, more, notes } = await runQuery(query, scope, database);
  if (rows.length === 0 && capability?.spec.body.kind === "lookup") refuseNoRow();

  const viewId = { evidenceId: meter.evidenceId, secret: newId("key", 16) };
  const view = { boundary, capability: capability?.spec.name, arguments: question.args };
  const attachment = query.columns.some(({ withheld }) => withheld)
    ? await sealView({ ...view, scope, nowMs, offset, shuffleKey }, viewId, new Date())
    : undefined;
  await meter.settle({ rows: rows.length, columns: query.columns.length, attachment });

  const next = { offset: offset + rows.length, nowMs };
  const allNotes = more && !question.pages ? [...notes, NO_MORE_PAGES] : notes;
  return {
    ok: true,
    columns: query.columns.map(({ name, type, unit, withheld }) =>
      withheld ? { name, type: "text" } : { name, type, ...(unit && { unit }) },
    ),
    rows: withTokens(rows, query),
    more,
    ...(more && question.pages && { cursor: await cursors.make(next) }),
    ...(allNotes.length > 0 && { notes: allNotes }),
    ...(attachment && { view_url: env.AMBIT_CONSOLE_URL + viewPath(viewId) }),
    evidence_id: meter.evidenceId,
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

function withTokens(rows: Value[][], { columns }: Query): Value[][] {
  const tokens = columns.map(({ withheld }) => (withheld ? oneTimeTokens() : undefined));
  if (tokens.every((tokenFor) => !tokenFor)) return rows;
  return rows.map((row) => row.map((value, index) => tokens[index]?.(value) ?? value));
}

function refuseNoRow(): never {
  return refuse("NOT_FOUND", "No such row is in your data.", "Check the value that you gave.", {
    source_queried: true,
  });
}
