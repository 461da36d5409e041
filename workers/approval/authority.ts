import { desc, eq } from "drizzle-orm";
import { present } from "../../shared/base/assert.ts";
import { refuse } from "../../shared/base/errors.ts";
import { type Drift, Lock } from "../../shared/contract/lock.ts";
import { buildModel, type Model } from "../../shared/contract/model.ts";
import { Contract } from "../../shared/contract/schema.ts";
import type { Ledger } from "../../shared/ledger/ledger.ts";
import { activations, contracts } from "../../shared/ledger/tables/contracts.ts";

/** The active contract with its lock: all that decides what an agent may do. */
export interface Authority {
  /** Names this activation. The same digest gets a new one each time that it is activated. */
  id: string;
  digest: string;
  model: Model;
  activatedBy: string;
  activatedAt: Date;
  drift: Drift[];
  driftCheckedAt: Date;
}

/** An activation's contract and lock never change, so an isolate builds their model once. */
let built: { id: string; model: Model } | undefined;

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
  return { ...latest, digest: latest.digest, model: await modelOf(ledger, latest.id) };
}

export async function activeModel(services: { ledger: Ledger }): Promise<Model> {
  const authority = await activeAuthority(services);
  return authority?.model ?? refuse("UNAVAILABLE", "No contract is active.", "Activate one.");
}

async function modelOf(ledger: Ledger, id: string): Promise<Model> {
  if (built?.id === id) return built.model;
  const [stored] = await ledger
    .select({ contract: contracts.contract, lock: activations.lock })
    .from(activations)
    .innerJoin(contracts, eq(contracts.digest, activations.digest))
    .where(eq(activations.id, id));
  const { contract, lock } = present(stored, "the active contract");
  built = { id, model: buildModel(Contract.parse(contract), Lock.parse(lock)) };
  return built.model;
}
