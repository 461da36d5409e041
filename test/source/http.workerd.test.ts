import { afterEach, expect, test, vi } from "vitest";
import { fetchReply } from "../../shared/database/http.ts";

afterEach(() => vi.unstubAllGlobals());

test.each([1, 2, 3, 5])("characters are whole in a reply cut every %i bytes", async (size) => {
  const rows = [["größe", "日本語", "😀😀", "\uFEFFa"]];
  const bytes = new TextEncoder().encode(JSON.stringify(rows));
  const body = new ReadableStream({
    start(chunks) {
      for (let at = 0; at < bytes.length; at += size) chunks.enqueue(bytes.subarray(at, at + size));
      chunks.close();
    },
  });
  vi.stubGlobal("fetch", async () => ({ ok: true, status: 200, body }));
  expect(await (await fetchReply("http://127.0.0.1/sql", {})).json()).toEqual(rows);
});
