import { refuse, refuseUnmet } from "../../base/errors.ts";
import { choices, quote } from "../../base/words.ts";
import type { Boundary, Resource } from "../../contract/model.ts";

/** The resource that a plan's `from` names: `resource`, or `boundary.resource`. */
export function findResource(boundaries: Boundary[], from: string): Resource {
  const all = boundaries.flatMap((boundary) => [...boundary.resources.values()]);
  const fullName = ({ boundary, name }: Resource): string => `${boundary.spec.name}.${name}`;
  const namedBy = (spell: (name: string) => string): Resource[] =>
    all.filter((each) => [each.name, fullName(each)].map(spell).includes(spell(from)));
  const exact = namedBy((name) => name);
  const [resource, ...others] = exact.length > 0 ? exact : namedBy((name) => name.toLowerCase());
  if (resource && others.length === 0) return resource;
  if (resource) {
    refuse(
      "INVALID_ARGUMENTS",
      `More than one resource is named ${quote(from)}.`,
      `Use one of ${choices([resource, ...others].map(fullName))}.`,
    );
  }
  const starts = all.filter(({ spec }) => spec.tenant.mode !== "by_reference");
  refuseUnmet(
    { kind: "resource", name: from },
    "UNKNOWN_RESOURCE",
    `There is no resource ${quote(from)}.`,
    `Use one of ${choices(new Set(starts.map(({ name }) => name)), from)}.`,
  );
}
