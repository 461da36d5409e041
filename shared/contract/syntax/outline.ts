import { type Diagnostic, normalizeText } from "../diagnostic.ts";
import { sizeFault } from "../size.ts";
import { parse } from "./parse.ts";

interface Position {
  line: number;
  column: number;
}

/** The blocks of a contract in their order, for editors and linters. */
export interface Outline {
  blocks: (Position & {
    kind: string;
    name: string;
    lastLine: number;
    clauses: (Position & { keywords: string })[];
  })[];
  /** The syntax errors only. */
  diagnostics: Diagnostic[];
}

/** Reads a contract's blocks and clauses, without asking what they mean. */
export function parseContract(text: string): Outline {
  const tooLarge = sizeFault(text);
  if (tooLarge) return { blocks: [], diagnostics: [tooLarge] };
  const tree = parse(normalizeText(text));
  const blocks = Object.values(tree.blocks)
    .flat()
    .map((block) => {
      const { kind, name, span, lastLine } = block;
      const clauses = block
        .clauses()
        .map(({ keywords, span: { line, column } }) => ({ keywords, line, column }))
        .sort(byLine);
      return { kind, name, line: span.line, column: span.column, lastLine, clauses };
    });
  return { blocks: blocks.sort(byLine), diagnostics: tree.diagnostics.sort(byLine) };
}

function byLine(a: Position, b: Position): number {
  return a.line - b.line;
}
