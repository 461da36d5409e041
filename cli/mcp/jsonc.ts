import { applyEdits, createScanner, type Edit, type Node } from "jsonc-parser";

/*
 * Edits that leave every other character of a file alone. The library's own `modify` formats the
 * neighbouring lines again, and removes the comments around a property together with it.
 */

/** Adds a property as the first of an object, which needs no change to those that are there. */
export function withProperty(text: string, object: Node, key: string, value: unknown): string {
  const inside = object.offset + 1;
  const restOfLine = /^[ \t]*(\/\/.*)?(?=\r?\n)/.exec(text.slice(inside))?.[0];
  const outer = lineStartAt(text, object.offset);
  const start = outer + indentOf(text);
  const property = `${start}${JSON.stringify(key)}: ${layOut(text, value, start)}`;
  const isEmpty = !object.children?.length;
  const end = isEmpty ? (restOfLine === undefined ? outer : "") : ",";
  const offset = inside + (restOfLine?.length ?? 0);
  return applyEdits(text, [{ offset, length: 0, content: property + end }]);
}

export function withValue(text: string, { offset, length }: Node, value: unknown): string {
  const content = layOut(text, value, lineStartAt(text, offset));
  return applyEdits(text, [{ offset, length, content }]);
}

/** Removes a property and one comma. */
export function withoutProperty(text: string, property: Node): string {
  const siblings = property.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(property) - 1];
  const comma = commaAfter(text, property) ?? (previous && commaAfter(text, previous));

  const end = property.offset + property.length;
  const endsItsLine = /^,?\r?\n/.test(text.slice(end));
  const lineStart = lineStartAt(text, property.offset);
  const isAlone = endsItsLine && text.endsWith(lineStart, property.offset);
  const offset = property.offset - (isAlone ? lineStart.length : 0);
  return applyEdits(text, [
    { offset, length: end - offset, content: "" },
    ...(comma ? [comma] : []),
  ]);
}

function commaAfter(text: string, { offset, length }: Node): Edit | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(offset + length);
  scanner.scan();
  const found = scanner.getTokenOffset();
  return text[found] === "," ? { offset: found, length: 1, content: "" } : undefined;
}

function layOut(text: string, value: unknown, lineStart: string): string {
  return JSON.stringify(value, null, indentOf(text)).replaceAll("\n", lineStart);
}

function indentOf(text: string): string {
  return /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
}

/** The file's line break, and the indentation of the line that holds `offset`. */
function lineStartAt(text: string, offset: number): string {
  const line = text.slice(text.lastIndexOf("\n", offset) + 1, offset);
  return (text.includes("\r\n") ? "\r\n" : "\n") + /^[ \t]*/.exec(line)?.[0];
}
