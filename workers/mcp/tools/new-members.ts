import { present } from "../../../shared/base/assert.ts";
import { canonicalJson } from "../../../shared/base/digest.ts";
import { attempt } from "../../../shared/base/errors.ts";
import { Recent } from "../../../shared/base/recent.ts";
import { membersOf, type Widening, wideningsIn, widenLock } from "../../../shared/contract/lock.ts";
import { type Boundary, buildModel, type Model } from "../../../shared/contract/model.ts";
import { dialectOf } from "../../../shared/engines/reads.ts";
import { inOrder, membersPlacedBy } from "../../../shared/query/operators/storage.ts";
import { UnknownMember } from "../../../shared/query/tree/literal.ts";
import type { Query } from "../../../shared/query/tree/query.ts";
import { expressionsOf, nodesOf, relsOf } from "../../../shared/query/tree/walk.ts";
import { readCatalog } from "../../../shared/source/catalog.ts";
import { schemaChanges } from "../../../shared/source/drift.ts";
import { openBoundary, placeOf } from "../../../shared/source/place.ts";
import {
  namedQuestion,
  type Paging,
  type Question,
  resolveQuestion,
} from "../../../shared/tools/question.ts";
import { visibleModel } from "../../../shared/tools/visible.ts";
import type { PagedQuestion } from "./paging.ts";
import type { ToolCall } from "./tool.ts";

/*
 * The next drift check finds an enum's new member, within minutes. Until then the lock would refuse
 * `kind = 'm'`, and on MySQL, after enum('a', 'z') became enum('a', 'm', 'z'), leave 'm' out of
 * `kind < 'z'`. So such a read asks the catalog itself.
 */

/** No budget pays for a look, so past this many an isolate goes by what the last one found. */
const LOOKS = { most: 10, withinMs: 30_000 };
const looks = new Recent<string, { sinceMs: number; count: number; found: Widening[] }>(1000);

/** As `resolveQuestion`, with the members that the enums which it relies on have now. */
export async function resolveWithNewMembers(
  question: PagedQuestion,
  paging: Paging,
  call: ToolCall,
): Promise<{ query: Query; mayGainMembers: boolean }> {
  let locked: Query | UnknownMember;
  try {
    locked = resolveQuestion(question, paging);
  } catch (error) {
    if (!(error instanceof UnknownMember)) throw error;
    locked = error;
  }
  const { boundary } = question.resource;
  const doubted = locked instanceof UnknownMember ? [locked.members] : orderedEnums(locked);
  const widenings = doubted.length > 0 ? await findWidenings(boundary, doubted, call) : [];
  if (widenings.length === 0) {
    if (locked instanceof UnknownMember) throw locked;
    return { query: locked, mayGainMembers: doubted.length > 0 };
  }

  const { contract, lock } = call.authority.model;
  const model = visibleModel(buildModel(contract, widenLock(lock, widenings)), call.caller.roles);
  return { query: resolveQuestion(askedOf(model, question), paging), mayGainMembers: true };
}

function askedOf(model: Model, question: PagedQuestion): Question {
  if (question.capability) {
    const capability = model.capabilities.get(question.capability.spec.name);
    return namedQuestion(present(capability, "the same capability"), question.args);
  }
  const { boundary, name } = question.resource;
  const resource = model.boundaries.get(boundary.spec.name)?.resources.get(name);
  return { ...question, resource: present(resource, "the same resource") };
}

/** The members of each enum whose order in the lock decides the answer, and not just its ties. */
function orderedEnums({ tree, terms, order, having, resource }: Query): string[][] {
  const sorted = order.flatMap(({ by, isTieBreaker }) => (isTieBreaker ? [] : (terms[by] ?? [])));
  const rels = relsOf(tree);
  const innerKeys = rels.flatMap((rel) => (rel.kind === "select" && rel.order) || []);
  const nodes = nodesOf([
    ...rels.flatMap(expressionsOf),
    ...having,
    ...sorted.map(({ value }) => inOrder(value)),
    ...innerKeys.flatMap(({ by, isTieBreaker }) => (isTieBreaker ? [] : inOrder(by))),
  ]);
  const { engine } = dialectOf(resource);
  return nodes.map((node) => membersPlacedBy(node, engine)).filter((members) => !!members);
}

/** What has been widened in the tables that have one of these enums. */
async function findWidenings(
  boundary: Boundary,
  doubted: string[][],
  { env, authority: { modelId, places } }: ToolCall,
): Promise<Widening[]> {
  const wanted = new Set(doubted.map(canonicalJson));
  const tables = boundary.source.tables.filter(({ columns }) =>
    columns.some(({ members, native }) => wanted.has(canonicalJson(members ?? membersOf(native)))),
  );
  if (tables.length === 0) return [];

  const where = [modelId, boundary.source.name, placeOf(places, boundary)?.id ?? null];
  const key = canonicalJson([where, tables.map(({ schema, name }) => [schema, name])]);
  const look = looks.get(key) ?? { sinceMs: 0, count: 0, found: [] };
  looks.set(key, look);
  if (Date.now() - look.sinceMs > LOOKS.withinMs) {
    look.sinceMs = Date.now();
    look.count = 0;
  }
  if (++look.count > LOOKS.most) return look.found;

  // If the source cannot be reached, the read itself will say so.
  const catalog = await attempt(() => readCatalog(openBoundary(env, places, boundary), tables));
  if (catalog.ok) {
    look.found = wideningsIn(schemaChanges({ ...boundary.source, tables }, catalog.value));
  }
  return look.found;
}
