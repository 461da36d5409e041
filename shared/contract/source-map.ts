import { type Span, START } from "./diagnostic.ts";

export type Key = string | number;

interface Entry {
  span: Span;
  members: Partial<Record<Key, Span>>;
}

/**
 * Where each object of a contract, and each of its members, was written. It lets the checks work on
 * the contract alone, whether that came from the language or from JSON.
 */
export class SourceMap {
  readonly #entries = new WeakMap<object, Entry>();

  mark<T extends object>(node: T, span: Span, members: Entry["members"] = {}): T {
    this.#entries.set(node, { span, members: { ...this.#entries.get(node)?.members, ...members } });
    return node;
  }

  /** Gives whatever has no place of its own the place of the member that holds it. */
  inherit(node: object, span: Span): void {
    if (!this.#entries.has(node)) this.mark(node, span);
    for (const [key, member] of Object.entries(node)) {
      if (typeof member === "object" && member !== null) this.inherit(member, this.of(node, key));
    }
  }

  of(node: object, key?: Key): Span {
    const place = this.#entries.get(node);
    if (!place) return START;
    const isMarked = key !== undefined && Object.hasOwn(place.members, key);
    return (isMarked ? place.members[key] : undefined) ?? place.span;
  }
}
