/** With its cursor and the protocol's wrapping, a page stays under 16 KB. */
export const PAGE_BYTES = 14_500;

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

/** A result carries its JSON twice, once as escaped text. */
export function sentBytes(value: unknown): number {
  const json = JSON.stringify(value);
  return Buffer.byteLength(json + JSON.stringify(json));
}

/** As many entries from `offset` as fit in a page, and always at least one. */
export function pageOf({ head, entries }: Description, offset: number): Page {
  const lists: Record<string, unknown[]> = {};
  let bytes = sentBytes(head);
  for (const [index, [list, item]] of entries.slice(offset).entries()) {
    bytes += sentBytes(item);
    if (bytes > PAGE_BYTES && index > 0) {
      return { body: { ...head, ...lists }, nextOffset: offset + index };
    }
    lists[list] = [...(lists[list] ?? []), item];
  }
  return { body: { ...head, ...lists } };
}
