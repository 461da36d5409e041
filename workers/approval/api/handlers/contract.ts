import { desc, eq, sql } from "drizzle-orm";
import type {
  Activation,
  ContractVersion,
  contractOperations,
} from "../../../../shared/api/operations/contract.ts";
import { personActor } from "../../../../shared/audit/event.ts";
import { digest as digestOf } from "../../../../shared/base/digest.ts";
import { refuse } from "../../../../shared/base/errors.ts";
import { newId } from "../../../../shared/base/ids.ts";
import { quote } from "../../../../shared/base/words.ts";
import { leaksOf } from "../../../../shared/contract/check/hiding.ts";
import { compileContract, contractOf } from "../../../../shared/contract/compiler/compile.ts";
import type { Lock } from "../../../../shared/contract/lock.ts";
import { Contract, findTier } from "../../../../shared/contract/schema.ts";
import type { Ledger } from "../../../../shared/ledger/ledger.ts";
import { listOverrides } from "../../../../shared/ledger/overrides.ts";
import { activations, contracts } from "../../../../shared/ledger/tables/contracts.ts";
import { changeAndRecord, recordAct } from "../../base/record.ts";
import { wake } from "../../base/wake.ts";
import { activeAuthority } from "../../contracts/authority.ts";
import { lockContract } from "../../contracts/lock-contract.ts";
import { scanContract } from "../../contracts/scan-contract.ts";
import type { Call } from "../../people/sessions.ts";
import type { Handlers } from "./handler.ts";

const MAX_LISTED = 100;

const versionColumns = {
  digest: contracts.digest,
  pushedBy: contracts.pushedBy,
  pushedAt: contracts.pushedAt,
  active: sql<boolean>`${contracts}.digest is not distinct from
    (select latest.digest from ${activations} as latest order by position desc limit 1)`,
};

export const contractHandlers: Handlers<typeof contractOperations> = {
  async pushContract({ text }, { services, person }) {
    const { ledger } = services;
    const contract = await pushedContract(ledger, text);
    const digest = digestOf(contract);
    const row = { digest, contract, text, pushedBy: person.name, pushedAt: services.now() };
    const add = ledger.insert(contracts).values(row).onConflictDoNothing();
    const facts = { kind: "contract.pushed", actor: personActor(person), subject: digest };
    await changeAndRecord(services, add.returning({ digest: contracts.digest }), facts);
    return (await storedVersion(ledger, digest)).version;
  },

  async activateContract({ digest }, call) {
    const { contract } = await storedVersion(call.services.ledger, digest);
    await refuseDroppedTier(call.services.ledger, contract);
    return activate(call, digest, await lockContract(call.services, contract));
  },

  disableContract: (_input, call) => activate(call, null, null),

  async rescanContract({ text }, { services }) {
    const contract = contractOf(text, { stored: true });
    return scanContract(services, contract, (await activeAuthority(services))?.model.lock);
  },

  async listContracts(_input, { services: { ledger } }) {
    const { digest, activatedBy: by, activatedAt: at, position } = activations;
    const [versions, history] = await ledger.batch([
      ledger
        .select(versionColumns)
        .from(contracts)
        .orderBy(desc(contracts.pushedAt))
        .limit(MAX_LISTED),
      ledger.select({ digest, by, at }).from(activations).orderBy(desc(position)).limit(MAX_LISTED),
    ]);
    return {
      versions: versions.map(versionOf),
      activations: history.map((row) => ({ ...row, at: row.at.toISOString() })),
    };
  },

  async getContract({ digest }, { services }) {
    const { version, text, contract } = await storedVersion(services.ledger, digest);
    return { ...version, text, contract };
  },

  async getModel(_input, { services }) {
    const authority = await activeAuthority(services);
    if (!authority) return { active: null };
    const { digest, model, drift } = authority;
    return {
      active: {
        digest,
        contract: model.contract,
        lock: model.lock,
        activated_by: authority.activatedBy,
        activated_at: authority.activatedAt.toISOString(),
        drift,
        drift_checked_at: authority.driftCheckedAt.toISOString(),
      },
    };
  },
};

/** `ambit dev` and pipelines push the same file again, so only a new version is refused a leak. */
async function pushedContract(ledger: Ledger, text: string): Promise<Contract> {
  const { contract, digest } = compileContract(text, { stored: true });
  if (!contract || !digest) return contractOf(text);
  if (leaksOf(contract).length === 0) return contract;
  const isStored = (await ledger.$count(contracts, eq(contracts.digest, digest))) > 0;
  return isStored ? contract : contractOf(text);
}

/** A tenant whose tier the active contract lacks has every call refused. */
async function refuseDroppedTier(ledger: Ledger, { budget }: Contract): Promise<void> {
  for (const [tenant, { tier }] of await listOverrides(ledger)) {
    if (tier === undefined || findTier(budget, tier)) continue;
    refuse(
      "CONFLICT",
      `The tenant ${quote(tenant)} has the budget tier ${tier}, which this contract lacks.`,
      "Keep the tier, or first give its tenants another with `ambit tenants set ID --tier`.",
    );
  }
}

async function activate(
  { services, person }: Call,
  digest: string | null,
  lock: Lock | null,
): Promise<Activation> {
  const { ledger } = services;
  const now = services.now();
  const kind = digest ? "contract.activated" : "contract.disabled";
  const row = { id: newId("act"), digest, lock, activatedBy: person.name, activatedAt: now };
  await ledger.batch([
    ledger.insert(activations).values({ ...row, drift: [], driftCheckedAt: now }),
    recordAct({ services, person }, { kind, subject: digest ?? undefined }),
  ]);
  // Each tenant's place is then compared with the new lock.
  await wake(services.env);
  return { digest, by: person.name, at: now.toISOString() };
}

async function storedVersion(
  ledger: Ledger,
  digest: string,
): Promise<{ version: ContractVersion; text: string; contract: Contract }> {
  const [row] = await ledger
    .select({ ...versionColumns, text: contracts.text, contract: contracts.contract })
    .from(contracts)
    .where(eq(contracts.digest, digest));
  if (!row) refuse("NOT_FOUND", "No version has that digest.", "Push the contract first.");
  return { version: versionOf(row), text: row.text, contract: Contract.parse(row.contract) };
}

function versionOf(row: {
  digest: string;
  pushedBy: string;
  pushedAt: Date;
  active: boolean;
}): ContractVersion {
  const { digest, pushedBy, pushedAt, active } = row;
  return { digest, pushed_by: pushedBy, pushed_at: pushedAt.toISOString(), active };
}
