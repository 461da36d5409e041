import type { Span } from "../diagnostic.ts";
import type { CapabilitySpec, Condition, ResourceSpec } from "../schema.ts";
import type { CapabilityBlock } from "./capability.ts";
import type { Lowering } from "./lowering.ts";
import { privateResource, scopeKey } from "./resource.ts";

const MAX_LINKS = 3;

export interface Links {
  /** Turns a field as a protected read names it into a plan's path, and grants its column. */
  grant(field: string, span: Span): string;
  /** Filters for the relationships that no field has used, which must still drop unmatched rows. */
  idleFilters(): Condition[];
}

/** The far end of one `PROTECTED RELATIONSHIP`, and the path that leads there. */
interface Chain {
  end: ResourceSpec;
  path: string[];
  /** Some link so far keeps unmatched rows, which the later ones then do by default. */
  keepsNull?: boolean;
  /** The last link that every row must match, and the key that shows it. */
  matched?: { end: ResourceSpec; path: string[]; key: string };
}

/** Adds a private resource for each link of each `PROTECTED RELATIONSHIP`. */
export function lowerLinks(
  block: CapabilityBlock,
  { on }: CapabilitySpec,
  lowering: Lowering,
): Links {
  const root = on.kind === "table" ? on.resources[0] : undefined;
  if (on.kind !== "table" || !root) return { grant: (field) => field, idleFilters: () => [] };

  const chains = new Map<string, Chain>();
  for (const clause of block.all("PROTECTED RELATIONSHIP").sort((a, b) => a.link - b.link)) {
    const span = lowering.sourceMap.of(clause);
    const chain: Chain = chains.get(clause.name) ?? { end: root, path: [] };
    const { end, path } = chain;
    if (clause.link !== path.length + 1 || clause.link > MAX_LINKS) {
      const message = `${clause.name} cannot have LINK ${clause.link} here.`;
      const remedy = `Number a relationship's links from 1 to at most ${MAX_LINKS}, each once.`;
      lowering.report("RELATIONSHIP", span, message, remedy);
      continue;
    }
    const unscoped = on.organization === undefined ? "by_reference" : "organization";
    const target = privateResource({
      name: `${clause.name}_link_${clause.link}`,
      table: clause.table,
      primaryKey: [clause.targetColumn],
      tenant: scopeKey(clause.tenantKey) ?? { mode: unscoped },
      principal: scopeKey(clause.principalKey),
    });
    on.resources.push(lowering.sourceMap.mark(target, span));
    const name = clause.link === 1 ? clause.name : `link_${clause.link}`;
    const unmatched = clause.unmatched ?? (chain.keepsNull ? "keep_null" : "exclude");
    const relationship = { name, columns: [clause.column], resource: target.name, unmatched };
    end.relationships.push(lowering.sourceMap.mark(relationship, span));
    const reached = { end: target, path: [...path, name] };
    const keepsNull = chain.keepsNull || unmatched === "keep_null";
    const matched = keepsNull ? chain.matched : { ...reached, key: clause.targetColumn };
    chains.set(clause.name, { ...reached, keepsNull, matched });
  }

  const grant: Links["grant"] = (field, span) => {
    const [first = "", ...rest] = field.split(".");
    const chain = rest.length === 0 ? { end: root, path: [] } : chains.get(first);
    if (!chain) {
      const remedy = `Add: PROTECTED RELATIONSHIP ${first} ON column REFERENCES schema.table.column`;
      lowering.report("UNKNOWN_NAME", span, `There is no relationship ${first}.`, remedy);
      if (!root.read.includes(field)) root.read.push(field);
      return field;
    }
    return pathTo(chain, rest.length === 0 ? first : rest.join("."));
  };
  const idleFilters = (): Condition[] =>
    [...chains.values()].flatMap(({ end, matched }) =>
      matched && end.read.length === 0
        ? [{ field: pathTo(matched, matched.key), op: "not_null" }]
        : [],
    );
  return { grant, idleFilters };
}

/** Grants a column at the end of a chain, and returns its path. */
function pathTo({ end, path }: Chain, column: string): string {
  if (!end.read.includes(column)) end.read.push(column);
  return [...path, column].join(".");
}

/** Withholds the private column at the end of a path. A fixed filter may still test it. */
export function withhold({ on }: CapabilitySpec, path: string): void {
  if (on.kind !== "table") return;
  const parts = path.split(".");
  const column = parts.pop() ?? path;
  let [resource] = on.resources;
  for (const part of parts) {
    const link = resource?.relationships.find(({ name }) => name === part);
    resource = on.resources.find(({ name }) => name === link?.resource);
  }
  if (!resource?.read.includes(column)) return;
  if (resource.fields.some((field) => field.column === column)) return;
  resource.withheld = [...new Set([...resource.withheld, column])];
  resource.fields.push({ column, only: ["select", "filter", "group", "measure"] });
}
