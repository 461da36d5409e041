import { desc, eq } from "drizzle-orm";
import { present } from "../../../shared/base/assert.ts";
import { digest as digestOf } from "../../../shared/base/digest.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { Recent } from "../../../shared/base/recent.ts";
import {
  type Drift,
  driftIn,
  Lock,
  type SchemaChange,
  wideningsIn,
  widenLock,
} from "../../../shared/contract/lock.ts";
import { buildModel, type Model } from "../../../shared/contract/model.ts";
import { Contract } from "../../../shared/contract/schema.ts";
import type { Ledger } from "../../../shared/ledger/ledger.ts";
import { activations, contracts } from "../../../shared/ledger/tables/contracts.ts";
import { type Layout, layoutsOf } from "../../../shared/source/layout.ts";

/** The active contract with its lock: all that decides what an agent may do. */
export interface Authority {
  /** Names this activation. The same digest gets a new one each time that it is activated. */
  id: string;
  digest: string;
  /** As it was at activation. The model's own lock has each column that was widened since. */
  lock: Lock;
  model: Model;
  /** Changes whenever the model does. */
  modelId: string;
  activatedBy: string;
  activatedAt: Date;
  /** What each tenant must have, under PER TENANT. */
  layouts: Layout[];
  /** The drift, and the widened columns. */
  changes: SchemaChange[];
  drift: Drift[];
  driftCheckedAt: Date;
}

type Loaded = Pick<Authority, "id" | "lock" | "layouts"> & { contract: Contract };
type Changed = Pick<Authority, "model" | "modelId" | "changes" | "drift">;

/** An activation's contract and lock never change, so an isolate seldom builds their model again. */
let loaded: Loaded | undefined;
/** While a migration passes through tenants' places, a few shapes of the lock are in use at once. */
const models = new Recent<string, Model>(8);

/** Asks the ledger every time, so that a commit never acts on a contract that was just replaced. */
export async function activeAuthority({
  ledger,
}: {
  ledger: Ledger;
}): Promise<Authority | undefined> {
  const { id, digest, activatedBy, activatedAt, drift, driftCheckedAt } = activations;
  const [latest] = await ledger
    .select({ id, digest, activatedBy, activatedAt, drift, driftCheckedAt })
    .from(activations)
    .orderBy(desc(activations.position))
    .limit(1);
  if (!latest?.digest) return undefined;
  const { contract, ...active } = await load(ledger, latest.id);
  const changed = applyChanges({ ...active, contract }, latest.drift);
  return { ...latest, ...active, ...changed, digest: latest.digest };
}

/** The same activation, over databases that differ from its lock in these ways. */
export function withChanges(authority: Authority, changes: SchemaChange[]): Authority {
  const { contract } = authority.model;
  return { ...authority, ...applyChanges({ ...authority, contract }, changes) };
}

export async function activeModel(services: { ledger: Ledger }): Promise<Model> {
  const authority = await activeAuthority(services);
  return authority?.model ?? refuse("UNAVAILABLE", "No contract is active.", "Activate one.");
}

function applyChanges({ id, contract, lock }: Loaded, changes: SchemaChange[]): Changed {
  const widenings = wideningsIn(changes);
  const modelId = widenings.length > 0 ? `${id} ${digestOf(widenings)}` : id;
  const model = models.get(modelId) ?? buildModel(contract, widenLock(lock, widenings));
  models.set(modelId, model);
  return { model, modelId, changes, drift: driftIn(changes) };
}

async function load(ledger: Ledger, id: string): Promise<Loaded> {
  if (loaded?.id === id) return loaded;
  const [stored] = await ledger
    .select({ contract: contracts.contract, lock: activations.lock })
    .from(activations)
    .innerJoin(contracts, eq(contracts.digest, activations.digest))
    .where(eq(activations.id, id));
  const active = present(stored, "the active contract");
  const lock = Lock.parse(active.lock);
  const contract = Contract.parse(active.contract);
  loaded = { id, contract, lock, layouts: layoutsOf(contract, lock) };
  return loaded;
}
