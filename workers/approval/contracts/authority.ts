import { desc, eq } from "drizzle-orm";
import { present } from "../../../shared/base/assert.ts";
import { digest as digestOf } from "../../../shared/base/digest.ts";
import { refuse } from "../../../shared/base/errors.ts";
import {
  type Drift,
  driftIn,
  Lock,
  type Widening,
  wideningsIn,
  widenLock,
} from "../../../shared/contract/lock.ts";
import { buildModel, type Model } from "../../../shared/contract/model.ts";
import { Contract } from "../../../shared/contract/schema.ts";
import type { Ledger } from "../../../shared/ledger/ledger.ts";
import { activations, contracts } from "../../../shared/ledger/tables/contracts.ts";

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
  drift: Drift[];
  driftCheckedAt: Date;
}

type Built = Pick<Authority, "lock" | "model" | "modelId">;

/** An activation's contract and lock never change, so an isolate seldom builds their model again. */
let built: Built | undefined;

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
  const model = await modelOf(ledger, latest.id, wideningsIn(latest.drift));
  return { ...latest, ...model, digest: latest.digest, drift: driftIn(latest.drift) };
}

export async function activeModel(services: { ledger: Ledger }): Promise<Model> {
  const authority = await activeAuthority(services);
  return authority?.model ?? refuse("UNAVAILABLE", "No contract is active.", "Activate one.");
}

async function modelOf(ledger: Ledger, id: string, widenings: Widening[]): Promise<Built> {
  const modelId = widenings.length > 0 ? `${id} ${digestOf(widenings)}` : id;
  if (built?.modelId === modelId) return built;
  const [stored] = await ledger
    .select({ contract: contracts.contract, lock: activations.lock })
    .from(activations)
    .innerJoin(contracts, eq(contracts.digest, activations.digest))
    .where(eq(activations.id, id));
  const active = present(stored, "the active contract");
  const lock = Lock.parse(active.lock);
  const model = buildModel(Contract.parse(active.contract), widenLock(lock, widenings));
  built = { lock, model, modelId };
  return built;
}
