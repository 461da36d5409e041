import * as z from "zod";
import { Drift, Lock } from "../../contract/lock.ts";
import { Contract } from "../../contract/schema.ts";
import type { Operations } from "./operation.ts";

const Digest = z.string().regex(/^sha256:[0-9a-f]{64}$/, "Expected sha256: and 64 hex digits");

const ContractVersion = z.object({
  digest: Digest,
  pushed_by: z.string(),
  pushed_at: z.string(),
  active: z.boolean(),
});
export type ContractVersion = z.infer<typeof ContractVersion>;

/** An activation without a digest disabled the contract. */
const Activation = z.object({ digest: Digest.nullable(), by: z.string(), at: z.string() });
export type Activation = z.infer<typeof Activation>;

const ActiveContract = z.object({
  digest: Digest,
  contract: Contract,
  lock: Lock,
  activated_by: z.string(),
  activated_at: z.string(),
  drift: z.array(Drift),
  drift_checked_at: z.string(),
});
export type ActiveContract = z.infer<typeof ActiveContract>;

/** How the sources' catalogs stand against a contract. */
export const Scan = z.object({
  /** Columns that the contract never names, for a resource or a capability with its own table. */
  new_columns: z.array(
    z.object({ boundary: z.string().optional(), name: z.string(), columns: z.array(z.string()) }),
  ),
  /** Tables that it never names, as `schema.table`. */
  other_tables: z.array(z.string()),
  /** Kept-out columns that no longer exist, as `table.column`. */
  gone_kept_out: z.array(z.string()),
  /** What has moved since the active contract was locked, or null with nothing to compare. */
  drift: z.array(Drift).nullable(),
  /** Why an activation would refuse the contract. */
  misfit: z.string().optional(),
});
export type Scan = z.infer<typeof Scan>;

export const contractOperations = {
  pushContract: {
    method: "POST",
    path: "/contracts",
    summary: "Store a version of the contract. It grants nothing until it is activated.",
    access: "admin",
    right: "activate",
    input: z.object({ text: z.string() }),
    output: ContractVersion,
  },
  activateContract: {
    method: "POST",
    path: "/contracts/:digest/activate",
    summary: "Lock a version against the sources' catalogs and serve it. An older one rolls back.",
    access: "admin",
    right: "activate",
    confirm: true,
    input: z.object({ digest: Digest }),
    output: Activation,
  },
  disableContract: {
    method: "POST",
    path: "/contracts/disable",
    summary: "Serve no tools until a version is activated.",
    access: "admin",
    input: z.object({}),
    output: Activation,
  },
  rescanContract: {
    method: "POST",
    path: "/contracts/rescan",
    summary: "Compare a contract's text with the sources' catalogs. It stores nothing.",
    access: "admin",
    right: "check",
    input: z.object({ text: z.string() }),
    output: Scan,
  },
  listContracts: {
    method: "GET",
    path: "/contracts",
    summary: "The latest 100 versions and activations, newest first.",
    access: "admin",
    right: "check",
    input: z.object({}),
    output: z.object({ versions: z.array(ContractVersion), activations: z.array(Activation) }),
  },
  getContract: {
    method: "GET",
    path: "/contracts/:digest",
    summary: "One version, as it was pushed and as canonical JSON.",
    access: "admin",
    right: "check",
    input: z.object({ digest: Digest }),
    output: ContractVersion.extend({ text: z.string(), contract: Contract }),
  },
  getModel: {
    method: "GET",
    path: "/model",
    summary: "The active contract with its lock and drift, or null.",
    access: "admin",
    right: "check",
    input: z.object({}),
    output: z.object({ active: ActiveContract.nullable() }),
  },
} satisfies Operations;
