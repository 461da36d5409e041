import { parseJson } from "../../shared/base/json.ts";

/** The JSON in another server's reply, or undefined if it is none or is longer than `maxBytes`. */
export async function readJson({ body }: Response, maxBytes: number): Promise<unknown> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return parseJson(new TextDecoder().decode(Buffer.concat(chunks)));
}
