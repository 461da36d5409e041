import { type Diagnostic, hasErrors, normalizeText, ParseError } from "../diagnostic.ts";
import { sizeFault } from "../size.ts";
import { SourceMap } from "../source-map.ts";
import { readJson } from "../syntax/json.ts";
import { isSymbol, type Line } from "../syntax/lines.ts";
import { closesBlock, opensBlock, parse } from "../syntax/parse.ts";
import type { Token } from "../syntax/tokenize.ts";
import { isJsonContract } from "./json-contract.ts";

const INDENT = "  ";
const TIGHT_BEFORE = new Set([",", ")", ".", "|", "::", "[", "]"]);
const TIGHT_AFTER = new Set(["(", ".", "..", "|", "::", "["]);

/** The text is there exactly when every line could be read. */
export interface Formatted {
  text?: string;
  diagnostics: Diagnostic[];
}

/** One line of the output. */
interface Row {
  tokens: Token[];
  comment?: Token;
  /** 0 for a block's first and last line, 1 for a clause, 2 for a clause's further lines. */
  depth: number;
  edge?: "opens" | "closes";
  followsGap: boolean;
}

/**
 * Sets a contract in one style: keywords in capitals, two spaces of indent, and one blank line
 * between blocks. Comments, line breaks within a list and the order of clauses stay, and so does
 * the digest. A contract need only parse, so one can be formatted while it is being written.
 */
export function formatContract(text: string): Formatted {
  const tooLarge = sizeFault(text);
  if (tooLarge) return { diagnostics: [tooLarge] };
  const source = normalizeText(text);
  if (isJsonContract(source)) return formatJson(source);

  const { tokens, lines, diagnostics } = parse(source);
  if (hasErrors(diagnostics)) return { diagnostics };
  const rows = rowsOf(tokens, lines);
  const printed = rows.map((row, index) => printRow(row, rows[index - 1]));
  return { text: printed.join(""), diagnostics };
}

function formatJson(source: string): Formatted {
  try {
    return {
      text: `${JSON.stringify(readJson(source, new SourceMap()), null, 2)}\n`,
      diagnostics: [],
    };
  } catch (error) {
    if (error instanceof ParseError) return { diagnostics: [error.diagnostic] };
    throw error;
  }
}

function rowsOf(tokens: Token[], lines: Line[]): Row[] {
  const lineOf = new Map(lines.flatMap((line) => line.map((token) => [token, line] as const)));
  const rows: Row[] = [];
  let previous: Token | undefined;
  let depth = 0;
  for (const token of tokens) {
    const line = lineOf.get(token);
    if (previous?.lastLine !== token.line) {
      const edge = line?.[0] === token ? edgeOf(line) : undefined;
      const followsGap = previous !== undefined && token.line > previous.lastLine + 1;
      rows.push({ tokens: [], depth: edge ? 0 : depth, edge, followsGap });
    }
    const row = rows.at(-1);
    if (row && token.kind === "comment") row.comment = token;
    if (row && line) {
      row.tokens.push(token);
      depth = line.at(-1) !== token ? 2 : closesBlock(line) ? 0 : 1;
    }
    previous = token;
  }
  return rows;
}

function edgeOf(line: Line): Row["edge"] {
  if (opensBlock(line)) return "opens";
  return closesBlock(line) ? "closes" : undefined;
}

function printRow(row: Row, above: Row | undefined): string {
  const isInsideEdge = above?.edge === "opens" || row.edge === "closes" || row.depth === 2;
  const hasGap = above?.edge === "closes" || (row.followsGap && !isInsideEdge);
  const clause = row.tokens
    .map((token, index) => printToken(token, row.tokens[index - 1]))
    .join("");
  const parts = [clause, row.comment?.text.trimEnd()].filter(Boolean);
  return `${hasGap ? "\n" : ""}${INDENT.repeat(row.depth)}${parts.join(" ")}\n`;
}

function printToken(token: Token, before: Token | undefined): string {
  const text = token.role === "keyword" || token.role === "function" ? token.value : token.text;
  return before && hasSpace(before, token) ? ` ${text}` : text;
}

function hasSpace(before: Token, token: Token): boolean {
  if (token.role === "joined" || before.role === "sign") return false;
  if (before.role === "joined" && before.kind === "symbol") return !isSymbol(token, ",");
  // An open range keeps its distance from the column: `BOUND fee ..100`.
  if (isSymbol(token, "..")) return before.kind !== "number";
  if (isSymbol(token, "(") && before.role === "function") return false;
  if (isSymbol(token, "(") && before.role === "keyword" && before.value === "ENUM") return false;
  const isTightBefore = token.kind === "symbol" && TIGHT_BEFORE.has(token.text);
  return !isTightBefore && !(before.kind === "symbol" && TIGHT_AFTER.has(before.text));
}
