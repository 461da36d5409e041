import { call, literal, unsupported } from "./nodes.ts";
import type { Node } from "./tree.ts";
import { alike, asText, requireType } from "./types.ts";

/* Functions of text. */

const MAX_PADDED_LENGTH = 200;

export function texts(of: Node[]): Node[] {
  const known = of.map((node) => (["enum", "uuid"].includes(node.type) ? asText(node) : node));
  return alike(known).map((node) => requireType(node, ["text"], "a function of text"));
}

/** Its first arguments are texts, and the rest are places in them. */
export function textFunction(fn: string, of: Node[], textCount: number): Node {
  const places = of.slice(textCount).map((node) => requireType(node, ["int", "bigint"], fn));
  return call(fn, "text", [...texts(of.slice(0, textCount)), ...places]);
}

export function trim(fn: string, of: Node[]): Node {
  return call(of.length > 1 ? `${fn}_characters` : fn, "text", texts(of));
}

export function replace(fn: string, of: Node[]): Node {
  const [text, , replacement] = of;
  if (replacement?.kind !== "literal") unsupported(`${fn} with a field`, "Give a fixed text.");
  // A pattern can match between all the characters too.
  const most = String(replacement.value).length + Number(fn !== "replace");
  return call(fn, "text", texts(of), { growth: (text?.growth ?? 1) * Math.max(1, most) });
}

/** Engines differ on a negative length and on an empty filling. */
export function pad(fn: string, text: Node, length: Node, filling = literal("text", " ")): Node {
  const count = length.kind === "literal" && length.type === "int" ? Number(length.value) : -1;
  if (count < 0 || count > MAX_PADDED_LENGTH || filling.kind !== "literal" || !filling.value) {
    const next = `Give a length of up to ${MAX_PADDED_LENGTH}, and a fixed text to fill with.`;
    unsupported(`That call of ${fn}`, next);
  }
  return call(fn, "text", [...texts([text]), length, ...texts([filling])]);
}

/** `append` is SQL's `||`, which is NULL if a part is. The others skip such a part. */
export function concatenate(fn: string, of: Node[]): Node {
  const separators = fn === "concat_ws" ? (of[0]?.growth ?? 1) * (of.length - 2) : 0;
  const growth = of.reduce((sum, part) => sum + (part.growth ?? 1), separators);
  return call(fn, "text", of.map(asText), { growth });
}
