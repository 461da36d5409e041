import { groupBy } from "../../shared/base/group-by.ts";
import { type Drafted, isView } from "./tables.ts";
import type { Placement, Scope, Tenancy } from "./tenancy.ts";

export interface Draft {
  tenancy: Tenancy;
  placements: Map<Drafted, Placement>;
  defaultSchema: string;
}

export function reasonToWait(each: Drafted, { placements }: Draft, ready: Set<Drafted>): string {
  const { scope, options = [], rival, owner, ownedSign } = placements.get(each) ?? {};
  const isUnowned = ownedSign !== undefined || options.some(({ mode }) => mode === "shared");
  if (!scope && isUnowned && isView(each)) {
    return "a view with no tenant key may hold every tenant's rows.";
  }
  const [first] = options;
  const doubts = [!each.keyIsSure && "its key is a guess"];
  if (scope?.mode === "through" && !ready.has(scope.link.to)) {
    const { name, leftOut } = scope.link.to;
    doubts.push(
      `it takes its tenant from ${name}, which is ${leftOut ? "left out" : "waiting too"}`,
    );
  } else if (scope?.mode === "through" && each.keyIsSure) {
    doubts.push(`it takes its tenant from ${scope.link.to.name}, which is scoped by reference`);
  } else if (owner) {
    doubts.push(`${owner.name} points to it, so its own links may not say whose a row is`);
  } else if (ownedSign) {
    doubts.push(
      `it may hold every tenant's rows, since ${ownedSign}, and no link leads to a tenant`,
    );
  } else if (rival) {
    doubts.push(
      `its foreign key to ${rival.name} leads to a tenant, but no RELATIONSHIP can follow it`,
    );
  } else if (!scope && isUnowned) {
    doubts.push("no link leads to a tenant, so a person must say whether it is shared");
  } else if (!scope && options.length > 1) {
    doubts.push(`${options.length} paths lead to a tenant, and they may disagree`);
  } else if (!scope) {
    doubts.push(
      first?.mode === "key"
        ? `its ${first.column} is unlike the others`
        : "its path to a tenant is a guess",
    );
  }
  return `${doubts.filter(Boolean).join("; ")}.`;
}

/** The tables that are neither in the contract nor left out. */
export function waitingTables({ placements }: Draft, ready: Set<Drafted>): Drafted[] {
  return [...placements.keys()].filter((each) => !ready.has(each) && !each.leftOut);
}

/** The names of the tables that are left out, under each reason. */
export function leftOutTables({ placements }: Draft): [reason: string, names: string[]][] {
  const groups = groupBy(placements.keys(), ({ leftOut }) => leftOut);
  return [...groups].flatMap(([reason, tables]) =>
    reason ? [[reason, tables.map(({ name }) => name)]] : [],
  );
}

export function isProtected({ rows }: Drafted, scope: Scope | undefined): boolean {
  return !rows && scope?.mode !== "shared" && scope?.mode !== "by_reference";
}

export function likelyScope(each: Drafted, { placements }: Draft): Scope | undefined {
  const placement = placements.get(each);
  return placement?.scope ?? placement?.options[0];
}
