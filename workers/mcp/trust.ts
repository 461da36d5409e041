import type { Trust } from "../../shared/auth/authenticate.ts";
import type { Caller } from "../../shared/auth/caller.ts";
import { Recent } from "../../shared/base/recent.ts";
import { currentRules } from "./authority.ts";
import { issuersOf } from "./discovery.ts";
import type { Env } from "./env.ts";
import { type Background, LedgerCopy } from "./ledger-copy.ts";

/** By hash. */
const keys = new Recent<string, LedgerCopy<Caller | null>>(5000);

export function trustOf(env: Env, background: Background): Trust {
  return {
    issuers: issuersOf(env),
    checkKey: (hash) => checkKey(env, hash, background),
    revocations: async () => (await currentRules(env, background)).revocations,
  };
}

async function checkKey(env: Env, hash: string, background: Background): Promise<Caller | null> {
  const copy = keys.get(hash) ?? new LedgerCopy<Caller | null>();
  const caller = await copy.get(() => env.APPROVAL.checkKey(hash), background);
  // Only good keys are kept, so that made-up ones cannot push them out.
  if (caller) keys.set(hash, copy);
  else keys.delete(hash);
  return caller;
}
