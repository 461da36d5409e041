import type { Token } from "./tokenize.ts";

/** The tokens of one clause, without its comments and its closing semicolon. */
export type Line = [Token, ...Token[]];

/** A line is one clause. It goes on after a comma, and inside parentheses. */
export function logicalLines(allTokens: Token[]): Line[] {
  const tokens = allTokens.filter(({ kind }) => kind !== "comment");
  const lines: Line[] = [];
  let depth = 0;
  for (const [index, token] of tokens.entries()) {
    const previous = tokens[index - 1];
    const next = tokens[index + 1];
    const startsLine = previous?.lastLine !== token.line;
    const endsLine = next?.line !== token.lastLine;
    const isOpen = depth > 0 || isSymbol(previous, ",");
    const current = lines.at(-1);
    if (!current || (startsLine && (!isOpen || isBlockEdge(token, next)))) {
      lines.push([token]);
      depth = 0;
    } else if (!(endsLine && isSymbol(token, ";"))) {
      current.push(token);
    }
    if (isSymbol(token, "(")) depth += 1;
    if (isSymbol(token, ")")) depth -= 1;
    if (token.kind === "invalid") depth = 0;
  }
  return lines;
}

export function isSymbol(token: Token | undefined, symbol: string): boolean {
  return token?.kind === "symbol" && token.text === symbol;
}

/** A stray comma or parenthesis must not swallow the end of its block. A column `end` may go on. */
function isBlockEdge(token: Token, next: Token | undefined): boolean {
  if (token.kind !== "word" || token.column > 1) return false;
  if (token.value === "CREATE") return next?.kind === "word" && next.line === token.line;
  return token.value === "END" && (!next || next.value === "CREATE" || isSymbol(next, ";"));
}
