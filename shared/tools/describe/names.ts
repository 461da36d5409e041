import type { Boundary, Link, Resource } from "../../contract/model.ts";
import { isProtected, readableNames } from "../../query/fields/field.ts";

/** Long enough for any honest description, and short enough that one entry always fits a page. */
const MAX_TEXT_BYTES = 1200;

/** What a plan's `from` calls the resource, among the boundaries that this caller sees. */
export function planName(resource: Resource, boundaries: Boundary[]): string {
  const isShared = boundaries.filter(({ resources }) => resources.has(resource.name)).length > 1;
  return isShared ? `${resource.boundary.spec.name}.${resource.name}` : resource.name;
}

/** The names that a plan on this resource may use, with no path in front. */
export function fieldNames(resource: Resource): string[] {
  const { protection } = resource.spec;
  if (protection && isProtected(resource)) return [...protection.groups, ...protection.measures];
  return readableNames(resource);
}

/** The many-to-one links that a plan may follow. A protected resource has only its listed paths. */
export function openLinks(resource: Resource): [name: string, link: Link][] {
  if (isProtected(resource)) return [];
  return [...resource.links].filter(([, link]) => !isProtected(link.to));
}

export function openChildren(resource: Resource): [name: string, link: Link][] {
  if (isProtected(resource)) return [];
  return [...resource.children].filter(([, link]) => !isProtected(link.from));
}

/** The text in pieces of at most `maxBytes` as JSON, none of which splits a character. */
export function pieces(text: string, maxBytes = MAX_TEXT_BYTES): string[] {
  const all: string[] = [];
  let piece = "";
  let bytes = 0;
  for (const character of text) {
    const size = Buffer.byteLength(JSON.stringify(character)) - 2;
    if (bytes + size > maxBytes) {
      all.push(piece);
      [piece, bytes] = ["", 0];
    }
    piece += character;
    bytes += size;
  }
  return [...all, piece];
}

export function clip(text: string | undefined, maxBytes = MAX_TEXT_BYTES): string | undefined {
  if (text === undefined) return undefined;
  const [first, ...rest] = pieces(text.slice(0, maxBytes + 1), maxBytes);
  return rest.length > 0 ? `${first}…` : first;
}
