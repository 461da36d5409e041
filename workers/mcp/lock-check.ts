import { LOCK_CHECK } from "../../shared/api/approval-calls.ts";
import { present } from "../../shared/base/assert.ts";
import { digest } from "../../shared/base/digest.ts";
import { attempt, type Outcome, type Refusal, refusal } from "../../shared/base/errors.ts";
import { groupBy } from "../../shared/base/group-by.ts";
import { Recent } from "../../shared/base/recent.ts";
import { within } from "../../shared/base/within.ts";
import { driftIn, type SchemaChange, wideningsIn, widenLock } from "../../shared/contract/lock.ts";
import { type Boundary, buildModel, type Model } from "../../shared/contract/model.ts";
import { readCatalog } from "../../shared/source/catalog.ts";
import { schemaChanges } from "../../shared/source/drift.ts";
import { changesForTenant, layoutsOf } from "../../shared/source/layout.ts";
import { openBoundary, placeKey } from "../../shared/source/place.ts";
import type { Background } from "./ledger-copy.ts";
import type { ActiveContract, ToolEnv } from "./tools/tool.ts";

/*
 * Nothing watches an idle deployment's databases, so a migration may have run while it was quiet.
 * Until the ledger has a later check, an isolate goes by one of its own, which needs no ledger.
 */

/** Enough for a database to wake. One that has failed does not long hold up calls to the others. */
const PATIENCE_MS = { first: 15_000, afterFailure: 2000 };
/** Cloudflare ends work this long after the request that began it. */
const ABANDONED_MS = 45_000;

interface Check {
  beganAtMs: number;
  waitUntilMs: number;
  found: Promise<Outcome<SchemaChange[]>>;
  settled?: Outcome<SchemaChange[]>;
}

export interface Checking {
  env: ToolEnv;
  background: Background;
  /** Called when a check finds what the ledger does not know. */
  onChange(): void;
}

const checks = new Recent<string, Check>(2000);
const widened = new Recent<string, Model>(8);
let lastCallMs: number | undefined;
let awakeSinceMs = 0;

/** The authority as checked since the last quiet time. A database that cannot be checked is closed. */
export async function withCheckedLock(
  authority: ActiveContract,
  checking: Checking,
): Promise<ActiveContract> {
  const oldestMs = noteCall();
  if (authority.checkedAtMs >= oldestMs) return authority;

  const { model } = authority;
  const places = new Map(authority.places);
  const shared: SchemaChange[] = [];
  const own: SchemaChange[] = [];
  const compared = oneForEachDatabase(model).map(async (boundary) => {
    if (boundary.spec.perTenant && !places.get(placeKey(boundary))?.ok) return;
    const check = currentCheck(authority, boundary, oldestMs, checking);
    const patienceMs = Math.max(check.waitUntilMs - Date.now(), PATIENCE_MS.afterFailure);
    const found = check.settled ?? (await within(patienceMs, check.found));
    if (!found?.ok) places.set(placeKey(boundary), unchecked(found));
    const known = authority.drift.filter(({ source }) => source === boundary.spec.source);
    (boundary.spec.perTenant ? own : shared).push(...(found?.ok ? found.value : known));
  });
  await Promise.all(compared);

  const isChanged = shared.length + own.length > 0;
  const changes = isChanged
    ? changesForTenant(layoutsOf(model.contract, model.lock), shared, own)
    : [];
  return { ...withWidenings(authority, changes), drift: driftIn(changes), places };
}

/** Returns when the oldest check that a call may now rely on began. */
function noteCall(): number {
  const nowMs = Date.now();
  if (lastCallMs === undefined) awakeSinceMs = nowMs - LOCK_CHECK.quietMs;
  else if (nowMs - lastCallMs >= LOCK_CHECK.quietMs) awakeSinceMs = nowMs;
  lastCallMs = nowMs;
  return Math.max(awakeSinceMs, nowMs - LOCK_CHECK.lastsMs);
}

function oneForEachDatabase({ boundaries, capabilities }: Model): Boundary[] {
  const ofCapabilities = [...capabilities.values()].map(({ resource }) => resource.boundary);
  const groups = groupBy([...boundaries.values(), ...ofCapabilities], placeKey);
  return [...groups.values()].map(([first]) => present(first, "a boundary in each group"));
}

/** Parallel requests share a check, which outlives the request that began it. */
function currentCheck(
  authority: ActiveContract,
  boundary: Boundary,
  oldestMs: number,
  { env, background, onChange }: Checking,
): Check {
  const place = authority.places.get(placeKey(boundary));
  const key = JSON.stringify([authority.modelId, placeKey(boundary), place?.ok && place.value.id]);
  const nowMs = Date.now();
  const last = checks.get(key);
  const isRecent = last !== undefined && last.beganAtMs >= oldestMs;
  if (isRecent && (last.settled?.ok ?? nowMs - last.beganAtMs < ABANDONED_MS)) return last;

  const check: Check = {
    beganAtMs: nowMs,
    waitUntilMs: isRecent ? nowMs : nowMs + PATIENCE_MS.first,
    found: attempt(() => compare(env, authority, boundary)).then((found) => {
      check.settled = found;
      const known = authority.drift.filter(({ source }) => source === boundary.spec.source);
      if (found.ok && digest(found.value) !== digest(known)) onChange();
      return found;
    }),
  };
  checks.set(key, check);
  background(check.found);
  return check;
}

async function compare(
  env: ToolEnv,
  { model, places }: ActiveContract,
  boundary: Boundary,
): Promise<SchemaChange[]> {
  const { spec, source } = boundary;
  const layouts = spec.perTenant ? layoutsOf(model.contract, model.lock) : [];
  const locked = layouts.find(({ locked }) => locked.name === source.name)?.locked ?? source;
  const catalog = await readCatalog(openBoundary(env, places, boundary), locked.tables);
  return schemaChanges(locked, catalog);
}

function withWidenings(authority: ActiveContract, changes: SchemaChange[]): ActiveContract {
  const widenings = wideningsIn(changes);
  if (widenings.length === 0) return authority;
  const { contract, lock } = authority.model;
  const modelId = `${authority.modelId} ${digest(widenings)}`;
  const model = widened.get(modelId) ?? buildModel(contract, widenLock(lock, widenings));
  widened.set(modelId, model);
  return { ...authority, modelId, model };
}

function unchecked(failure: Refusal | undefined): Refusal {
  if (failure?.code === "SOURCE_UNAVAILABLE") return { ...failure, source_queried: false };
  return refusal(
    "SOURCE_UNAVAILABLE",
    "The database has not said whether its tables still fit the contract, so nothing is read from it.",
    "Try again shortly. If it lasts, an operator can run `ambit doctor`.",
    { retry_after_ms: 1000 },
  );
}
