/** A result carries its JSON twice, once as escaped text. With this it stays under 16 KB. */
export const PAGE_BYTES = 6500;

/** One item of a description, and the list in which it is shown. */
export type Entry = [list: string, item: unknown];

export interface Description {
  /** Repeated on every page. */
  head: Record<string, unknown>;
  entries: Entry[];
}

export interface Page {
  body: Record<string, unknown>;
  /** Where the next page starts, if there is one. */
  nextOffset?: number;
}

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** As many entries from `offset` as fit in a page, and always at least one. */
export function pageOf({ head, entries }: Description, offset: number): Page {
  const lists: Record<string, unknown[]> = {};
  let bytes = jsonBytes(head);
  for (const [index, [list, item]] of entries.slice(offset).entries()) {
    bytes += jsonBytes(item) + 1;
    if (bytes > PAGE_BYTES && index > 0) {
      return { body: { ...head, ...lists }, nextOffset: offset + index };
    }
    lists[list] = [...(lists[list] ?? []), item];
  }
  return { body: { ...head, ...lists } };
}
