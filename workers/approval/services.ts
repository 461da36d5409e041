import { type Ledger, openLedger } from "../../shared/ledger/ledger.ts";
import { openSource, sourceVariable } from "../../shared/source/open.ts";
import type { Source } from "../../shared/source/source.ts";
import type { Env } from "./env.ts";

/** Everything outside this Worker that one request may use. */
export interface Services {
  env: Env;
  requestId: string;
  ledger: Ledger;
  now(): Date;
  readSource(name: string): Source;
  writeSource(name: string): Source;
}

export function servicesOf(env: Env, requestId: string): Services {
  return {
    env,
    requestId,
    ledger: openLedger(env.AMBIT_LEDGER_URL),
    now: () => new Date(),
    readSource: (name) => openSource(env, sourceVariable("read", name)),
    writeSource: (name) => openSource(env, sourceVariable("write", name)),
  };
}
