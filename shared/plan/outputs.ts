import { present } from "../base/assert.ts";
import { refuse } from "../base/errors.ts";
import { choices, quote } from "../base/words.ts";
import { nameAmong } from "./fields.ts";
import { EVERY_USE, type Operand } from "./operand.ts";
import type { Expression, FetchedTerm, OutputColumn, Term } from "./query.ts";

/** The terms of a query as they are made, and the names that later steps know them by. */
export class Outputs {
  readonly terms: Term[] = [];
  readonly columns: OutputColumn[] = [];
  /** The field behind each selected or grouped output, whose restrictions it keeps. */
  private readonly sources = new Map<OutputColumn, Operand>();

  /** Adds a term that no answer shows, and returns its index. */
  hide(term: Term): number {
    return this.terms.push(term) - 1;
  }

  show(name: string, term: Term, facts: { unit?: string; source?: Operand } = {}): number {
    if (this.columns.some((column) => column.name === name)) {
      refuse(
        "INVALID_ARGUMENTS",
        `Two outputs are named ${quote(name)}.`,
        'Give each a name of its own with "as", and select a field once.',
      );
    }
    const column: OutputColumn = {
      name,
      type: term.labels ? "text" : term.type,
      ...(facts.unit !== undefined && { unit: facts.unit }),
      withheld: term.withheld ?? false,
      term: this.hide(term),
    };
    this.columns.push(column);
    if (facts.source) this.sources.set(column, facts.source);
    return column.term;
  }

  withhold(names: string[]): void {
    for (const column of this.columns.filter(({ name }) => names.includes(name))) {
      column.withheld = true;
      present(this.terms[column.term], "a term for each column").withheld = true;
    }
  }

  /** The output of this name, or else the only one that was made from the field of this name. */
  lookUp(wanted: string): OutputColumn | undefined {
    const name = nameAmong(this.names(), wanted);
    if (name !== undefined) return this.columns.find((column) => column.name === name);
    const made = this.columns.filter((column) => this.sources.get(column)?.name === wanted);
    return made.length === 1 ? made[0] : undefined;
  }

  column(wanted: string): OutputColumn {
    return (
      this.lookUp(wanted) ??
      refuse(
        "UNKNOWN_FIELD",
        `The plan has no output ${quote(wanted)}.`,
        `Use one of ${choices(this.names(), wanted)}.`,
      )
    );
  }

  /** An output as something to filter, sort or calculate with. */
  readonly find = (wanted: string): Operand => {
    const column = this.column(wanted);
    const { name, type, unit, withheld, term } = column;
    const { labels } = present(this.terms[term], "a term for each column");
    const source = this.sources.get(column);
    const value: Expression = { kind: "term", type, term };
    const operand = { name, value, unit, withheld, uses: source?.uses ?? EVERY_USE };
    if (labels) return { ...operand, facts: { members: labels } };
    const made = this.terms[term];
    if (made?.role !== "key" || made.value.kind !== "column") return operand;
    return { ...source, ...operand, facts: made.value.column };
  };

  private names(): string[] {
    return this.columns.map(({ name }) => name);
  }
}

/** A term that the database computes. */
export function fetched(role: FetchedTerm["role"], value: Expression): FetchedTerm {
  return { role, value, type: value.type, quotient: value.type === "decimal" && divides(value) };
}

function divides(value: Expression): boolean {
  if (value.kind === "aggregate") {
    const { fn, of } = value.aggregate;
    return /^(avg|stddev|variance)/.test(fn) || (!fn.startsWith("count") && !!of && divides(of));
  }
  if (value.kind === "arithmetic") {
    return value.fn === "divide" || divides(value.left) || divides(value.right);
  }
  return value.kind === "elapsed";
}
