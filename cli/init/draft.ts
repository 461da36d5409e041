import { type Drafted, isView } from "./tables.ts";
import { type Placement, readyTables, type Scope, type Tenancy } from "./tenancy.ts";

export interface Draft {
  tenancy: Tenancy;
  placements: Map<Drafted, Placement>;
  defaultSchema: string;
}

export function reasonToWait(each: Drafted, placements: Draft["placements"]): string {
  const { scope, options = [], rival } = placements.get(each) ?? {};
  const [first] = options;
  const isUnowned = !scope && (first?.mode === "shared" || first?.mode === "by_reference");
  if (isUnowned && isView(each)) return "a view with no tenant key may hold every tenant's rows.";
  const doubts = [!each.keyIsSure && "its key is a guess"];
  if (scope?.mode === "through" && !readyTables(placements).has(scope.link.to)) {
    doubts.push(`it takes its tenant from ${scope.link.to.name}, which is waiting too`);
  } else if (rival) {
    doubts.push(
      `its foreign key to ${rival.name} leads to a tenant, but no RELATIONSHIP can follow it`,
    );
  } else if (isUnowned) {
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

export function isProtected({ rows }: Drafted, scope: Scope | undefined): boolean {
  return !rows && scope?.mode !== "shared" && scope?.mode !== "by_reference";
}

export function likelyScope(each: Drafted, { placements }: Draft): Scope | undefined {
  const placement = placements.get(each);
  return placement?.scope ?? placement?.options[0];
}
