import { present } from "../../base/assert.ts";
import { isPrintable, printName } from "../print.ts";
import { parse } from "./parse.ts";

/** Columns for a resource of a boundary, or without a boundary for a capability. */
interface Addition {
  boundary?: string;
  name: string;
  columns: string[];
}

type Blocks = ReturnType<typeof parse>["blocks"];

const REMARK = "-- found by a rescan";
const COMMENTED_READ = /^ *-- *ALLOW READ ((?:.*,\n *--)*.*)/gim;
const COMMENTED_KEY = /^ *-- *DERIVE .*?JSON_VALUE\(([^,]+),/gim;

/** Leaves out the columns of a commented `ALLOW READ` or JSON key, which `KEEP OUT` would contradict. */
export function undecided(text: string, additions: Addition[]): Addition[] {
  const { blocks } = parse(text);
  const rows = text.split("\n");
  return additions.flatMap((addition) => {
    const { span, lastLine } = blockOf(blocks, addition);
    const body = rows.slice(span.line, lastLine).join("\n");
    const lists = [...body.matchAll(COMMENTED_READ), ...body.matchAll(COMMENTED_KEY)];
    const named = lists.flatMap(([, list = ""]) => list.match(/"(""|[^"])*"|[^\s,]+/g) ?? []);
    const columns = addition.columns.filter((column) => !named.includes(printName(column)));
    return columns.length > 0 ? { ...addition, columns } : [];
  });
}

/** Adds columns to the `KEEP OUT` lists of normalized text. Every other line stays as it is. */
export function keepOut(text: string, additions: Addition[]): string {
  const { blocks, lines } = parse(text);
  const rows = text.split("\n");
  for (const addition of additions) {
    const names = addition.columns.filter(isPrintable).map(printName).join(", ");
    if (names === "") continue;
    const block = blockOf(blocks, addition);
    const list = block.clauses().find(({ keywords }) => keywords === "KEEP OUT");
    const last = lines.find(([first]) => first.line === list?.span.line)?.at(-1);
    // New lines join an existing row, so that the rows keep the parser's numbers.
    if (last) {
      const row = rows[last.line - 1] ?? "";
      const end = last.column - 1 + last.length;
      const rest = row.slice(end).replace(/^\s*;/, "");
      rows[last.line - 1] = `${row.slice(0, end)},${rest}\n    ${names} ${REMARK}`;
    } else {
      rows[block.lastLine - 1] = `  KEEP OUT ${names} ${REMARK}\n${rows[block.lastLine - 1]}`;
    }
  }
  return rows.join("\n");
}

function blockOf(
  blocks: Blocks,
  { boundary, name }: Addition,
): Blocks["resource" | "capability"][number] {
  return present(
    [...blocks.resource, ...blocks.capability].find(
      (each) => each.name === name && each.parent?.name === boundary,
    ),
    "the block that was scanned",
  );
}
