import type Big from "big.js";
import { present } from "../base/assert.ts";
import { digest } from "../base/digest.ts";
import { amountOf, isAmount } from "./amounts.ts";
import { type ChangeSet, omit, pick, valueIn, valuesGiven } from "./change-set.ts";
import { writtenLinks } from "./links.ts";
import { referencesOf } from "./references.ts";
import { rolesOf } from "./terms.ts";
import type { Write } from "./write.ts";

/** What one approval would add to one of the day's counters. */
export interface Spending {
  counter: string;
  amount: string;
  allowed: string;
}

export type PolicyVerdict = { fits: true; spending: Spending[] } | { fits: false; reason: string };

/** Whether `AUTO APPROVE` covers this change, if the day's limits still have room for it. */
export function judgeByPolicy(write: Write, change: ChangeSet, tenant: string): PolicyVerdict {
  const { approval, autoApprove } = write.body;
  const policy = present(autoApprove, "a policy");
  const waits = (reason: string): PolicyVerdict => ({ fits: false, reason });

  if (approval.quorum > 1) return waits("Policy cannot stand in for more than one approval.");
  if (rolesOf(write).some((role) => role !== approval.role)) {
    return waits("Policy cannot stand in for a workflow's role.");
  }
  const value = judgedValue(write, change, policy.column);
  if (!value || value.lt(0) || value.gt(policy.max)) {
    return waits(`Policy approves ${policy.column} only from 0 to ${policy.max}.`);
  }

  const spending = new Map<string, Spending>();
  for (const { of, per, max } of policy.dailyLimits) {
    for (const object of per === "object" ? objectsOf(write, change) : [null]) {
      const counter = digest([tenant, write.spec.name, of, object]);
      const stricter = spending.get(counter)?.allowed ?? max;
      const allowed = amountOf(max).lt(stricter) ? max : stricter;
      spending.set(counter, { counter, amount: of === "count" ? "1" : value.toFixed(), allowed });
    }
  }
  return { fits: true, spending: [...spending.values()] };
}

/** A call's argument, the patched value, or for `+` and `-` how far the column moves in that direction. */
function judgedValue({ body }: Write, change: ChangeSet, column: string): Big | undefined {
  if (change.operation === "call") return valuesGiven(change.arguments, column).map(amountOf)[0];
  const row = present(change.rows[0], "a row");
  const after = valueIn(row.after, column);
  if (!isAmount(after)) return undefined;
  const patch = body.patches.find((candidate) => candidate.column === column)?.value;
  if (patch?.from !== "increment") return amountOf(after);
  const rise = amountOf(after).minus(amountOf(valueIn(row.before, column)));
  return patch.sign === "+" ? rise : rise.neg();
}

/** An insert, or a call without a row, counts against each row that it links or refers to. */
function objectsOf(write: Write, change: ChangeSet): unknown[] {
  const [row] = change.rows;
  if (!row) {
    const referred = referencesOf(write)
      .filter(({ target }) => target.spec.tenant.mode !== "shared")
      .flatMap(({ arg, field, target }) =>
        valuesGiven(change.arguments, arg, field).map((value) => [target.name, value]),
      );
    return referred.length > 0 ? referred : [{}];
  }
  const { key, before, after } = row;
  if (before || !after) return [key];
  const linked = writtenLinks(write, Object.keys(after))
    .filter(({ target }) => target?.spec.tenant.mode !== "shared")
    .map(({ columns }) => pick(after, columns))
    .filter((values) => Object.values(values).every((value) => value !== null));
  const unique = write.body.dedupKey.filter(({ value }) => value.from === "proposal_id");
  const rest = omit(
    key,
    unique.map(({ column }) => column),
  );
  return linked.length > 0 ? linked : [rest];
}
