import { StringChunk } from "drizzle-orm";
import type { Scope } from "../../../shared/auth/scope.ts";
import { keyedDigest } from "../../../shared/base/digest.ts";
import { Recent } from "../../../shared/base/recent.ts";
import { Protection } from "../../../shared/query/protection.ts";
import type { Statement } from "../../../shared/query/statement.ts";
import type { Query } from "../../../shared/query/tree/query.ts";
import { expressionsOf, nodesOf, relsOf } from "../../../shared/query/tree/walk.ts";
import { firstStatement } from "../../../shared/source/run.ts";
import type { Paging } from "../../../shared/tools/question.ts";
import type { Place } from "./cursor.ts";
import { resolveWithNewMembers } from "./new-members.ts";
import { type PagedQuestion, pageQuery } from "./paging.ts";
import type { ToolCall } from "./tool.ts";

/*
 * The engine does no I/O, so a question that one caller asks again gets the statement that it got
 * before. An isolate keeps the latest of those. It never keeps a result, or a statement for which
 * the engine read the clock, the shuffle key or the catalog.
 */

const MAX_KEPT = 50;
const MAX_KEY_LENGTH = 2000;
const MAX_STATEMENT_LENGTH = 5000;
/** A node takes about a kilobyte, and a few steps of `select *` make hundreds that no statement shows. */
const MAX_NODES = 100;

/** A read that is ready to run. */
export interface Prepared {
  query: Query;
  statement: Statement;
  protection?: Protection;
}

/** By question, and then by the part of the model that it was asked of, with which it is dropped. */
const kept = new Recent<string, WeakMap<object, Prepared>>(MAX_KEPT);

export async function prepare(
  question: PagedQuestion,
  scope: Scope,
  place: Place,
  call: ToolCall,
): Promise<Prepared> {
  const secret = call.env.AMBIT_DATA_KEY;
  const { plan, args, pages, resource, capability } = question;
  const key = JSON.stringify([secret, scope, plan, args, pages, place.offset, place.bytes]);
  const askedOf = capability ?? resource;
  const known = kept.get(key)?.get(askedOf);
  if (known) return { ...known, protection: protectionOf(known.query, scope, call) };

  const paging = new WatchedPaging(place, () => shuffleKeyOf(question, scope, place, secret));
  const resolved = await resolveWithNewMembers(question, paging, call);
  const query = pageQuery(resolved.query, question, place);
  const protection = protectionOf(query, scope, call);
  const statement = firstStatement(query, scope, protection);

  const isRepeatable = !paging.wasRead && !resolved.mayGainMembers;
  if (isRepeatable && key.length <= MAX_KEY_LENGTH && isSmall(query, statement)) {
    kept.set(key, new WeakMap([[askedOf, { query, statement }]]));
  }
  return { query, statement, protection };
}

/** What all the pages of an answer share. */
export function askedBy({ plan, capability, pages }: PagedQuestion): unknown {
  // A later page may ask for another number of rows, unless that is the whole result's.
  const limit = pages ? undefined : plan.limit;
  return [capability?.spec.name ?? null, { ...plan, limit, cursor: undefined }];
}

export function shuffleKeyOf(
  question: PagedQuestion,
  scope: Scope,
  { nowMs }: Place,
  secret: string,
): string {
  return keyedDigest(secret, "shuffle", [scope, askedBy(question), nowMs]);
}

/** Notes whether the engine has read anything that differs from call to call. */
class WatchedPaging implements Paging {
  wasRead = false;
  readonly offset: number;
  readonly now: Paging["now"];
  readonly shuffleKey: () => string;

  constructor({ offset, nowMs }: Place, shuffleKey: () => string) {
    const watched =
      <T>(read: () => T) =>
      (): T => {
        this.wasRead = true;
        return read();
      };
    this.offset = offset;
    this.now = { getTime: watched(() => nowMs) };
    this.shuffleKey = watched(shuffleKey);
  }
}

function protectionOf(
  query: Query,
  scope: Scope,
  { env, meter }: ToolCall,
): Protection | undefined {
  if (query.minGroupSize <= 1) return undefined;
  return new Protection(query, scope, env.AMBIT_DATA_KEY, (disclosure) =>
    meter.release({ rows: query.limit, columns: query.columns.length, disclosure }),
  );
}

function isSmall({ tree }: Query, statement: Statement): boolean {
  if (lengthOf(statement) > MAX_STATEMENT_LENGTH) return false;
  return nodesOf(relsOf(tree).flatMap(expressionsOf)).length <= MAX_NODES;
}

function lengthOf({ sql }: Statement): number {
  const texts = sql.queryChunks.map((chunk) =>
    chunk instanceof StringChunk ? chunk.value : chunk,
  );
  return texts.join("").length;
}
