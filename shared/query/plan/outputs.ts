import { present } from "../../base/assert.ts";
import { refuse } from "../../base/errors.ts";
import { choices, quote } from "../../base/words.ts";
import { nameAmong } from "../fields/field.ts";
import { isWithheld, rightsOf } from "../passes/field-rules.ts";
import { field, literal, output } from "../tree/build.ts";
import { ANSWER, type OutputColumn, type Term } from "../tree/query.ts";
import type { Expr } from "../tree/tree.ts";
import { shownType } from "../tree/types.ts";

/** The terms of a plan as they are made, and the names that its later keys know them by. */
export class Outputs {
  readonly terms: Term[] = [];
  readonly columns: OutputColumn[] = [];
  /** The tree's column for each term. */
  readonly computed: Expr[] = [];
  /** The name of the field behind each selected or grouped output. */
  private readonly sources = new Map<OutputColumn, string>();

  /** Adds a term that no answer shows, and returns its index. `term.value` is what computes it. */
  hide(term: Term): number {
    const index = this.computed.push(term.calculation ? literal("int", null) : term.value) - 1;
    this.terms.push({ ...term, value: output(ANSWER, index, term.value) });
    return index;
  }

  show(name: string, term: Term, source?: string): number {
    if (this.columns.some((column) => column.name === name)) {
      refuse(
        "INVALID_ARGUMENTS",
        `Two outputs are named ${quote(name)}.`,
        'Give each a name of its own with "as", and select a field once.',
      );
    }
    const { value, labels } = term;
    const column: OutputColumn = {
      name,
      type: labels ? "text" : shownType(value),
      ...(value.unit !== undefined && { unit: value.unit }),
      withheld: isWithheld(value),
      term: this.hide(term),
    };
    this.columns.push(column);
    if (source !== undefined) this.sources.set(column, source);
    return column.term;
  }

  term(index: number): Term {
    return present(this.terms[index], "a term for each column");
  }

  withhold(names: string[]): void {
    for (const column of this.columns.filter(({ name }) => names.includes(name))) {
      const term = this.term(column.term);
      column.withheld = true;
      term.value = field(term.value, {
        ...rightsOf(term.value),
        name: column.name,
        withheld: true,
      });
    }
  }

  /** The output of this name, or else the only one that was made from the field of this name. */
  lookUp(wanted: string): OutputColumn | undefined {
    const name = nameAmong(this.names(), wanted);
    if (name !== undefined) return this.columns.find((column) => column.name === name);
    const made = this.columns.filter((column) => this.sources.get(column) === wanted);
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

  /** An output as something to filter or calculate with. Bands are then an enum of their labels. */
  readonly find = (wanted: string): Expr => {
    const { name, term } = this.column(wanted);
    const { value, labels } = this.term(term);
    return labels ? { ...value, name, type: "enum", members: labels } : { ...value, name };
  };

  private names(): string[] {
    return this.columns.map(({ name }) => name);
  }
}
