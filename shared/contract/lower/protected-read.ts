import { quote } from "../../base/words.ts";
import type { Span } from "../diagnostic.ts";
import { ascends } from "../implied.ts";
import type { CapabilitySpec, PlanBody } from "../schema.ts";
import { type Measure, PROTECTED_AGGREGATE, type TimeRange } from "../syntax/protected-grammar.ts";
import type { CapabilityBlock, CapabilityClause } from "./capability.ts";
import type { Lowering } from "./lowering.ts";
import { fromOf, planBody } from "./plan.ts";
import { type Links, lowerLinks, withhold } from "./protected-links.ts";

type PlanPart = Record<string, unknown>;

/** The names that a comparison adds for each measure. */
export const PERIOD_SUFFIXES = ["", "_before", "_change", "_percent_change"];

const OVER_GROUPS = ["rank", "percent_share"];

/** Spells a `PROTECTED READ` as an `explore_data` plan. */
export function lowerProtectedRead(
  block: CapabilityBlock,
  capability: CapabilitySpec,
  lowering: Lowering,
): PlanBody {
  checkLiterals(block, lowering);
  const read = new ProtectedRead(block, lowerLinks(block, capability, lowering), lowering);
  return block.one("PROTECTED READ") === "rows"
    ? read.rows(capability)
    : read.aggregate(capability);
}

class ProtectedRead {
  readonly #measures: PlanPart[] = [];
  readonly #calculations: PlanPart[] = [];
  readonly #aliases: Set<string>;

  constructor(
    private readonly block: CapabilityBlock,
    private readonly links: Links,
    private readonly lowering: Lowering,
  ) {
    const named = ["MEASURE", "GROUP DIMENSION", "TIME DIMENSION"] as const;
    this.#aliases = new Set(named.flatMap((clause) => block.all(clause).map(({ as }) => as)));
  }

  rows(capability: CapabilitySpec): PlanBody {
    const { block, lowering } = this;
    const aggregateClauses = Object.keys(PROTECTED_AGGREGATE) as CapabilityClause[];
    lowering.needs(block, [...aggregateClauses, "MIN GROUP SIZE"], "PROTECTED READ AGGREGATE");
    if (capability.on.kind === "table") lowering.required(block, "ALLOW READ");
    const order = block.all("ROW ORDER BY").map((each) => this.#granted(each));
    const steps = {
      from: fromOf(capability),
      where: [...this.#filters(), ...this.links.idleFilters()],
      select: capability.read,
      order_by: order,
      limit: capability.maxRows,
    };
    for (const column of capability.withheld) withhold(capability, column);
    return planBody(block, steps, lowering);
  }

  aggregate(capability: CapabilitySpec): PlanBody {
    const { block, lowering } = this;
    lowering.needs(block, ["ROW ORDER BY"], "PROTECTED READ ROWS");
    lowering.required(block, "MEASURE");
    lowering.required(block, "MIN GROUP SIZE");
    const compare = this.#comparison();
    // A bucket of the compared field lies in one period, so there is nothing to compare it with.
    const times = block
      .all("TIME DIMENSION")
      .filter(({ field }) => !compare || !this.#isRanged(field));
    const dimensions = [...block.all("GROUP DIMENSION"), ...times];
    const measureNames = this.#addMeasures(compare !== undefined, times.length > 0);
    const filters = [...this.#filters(), ...(compare ? [] : this.#anyRange())];
    const groups = dimensions.map((dimension) => this.#granted(dimension));
    const body = planBody(
      block,
      {
        from: fromOf(capability),
        where: [...filters, ...this.links.idleFilters()],
        group_by: groups,
        measures: this.#measures,
        compare,
        calculate: this.#calculations,
        order_by: this.#order(),
        limit: block.one("TOP"),
      },
      lowering,
    );
    this.#withholdOutputs(capability, measureNames);
    if (this.#calculations.length > 0) {
      body.outputs = [...dimensions.map(({ as }) => as), ...measureNames];
    }
    return body;
  }

  /** A withheld group must not order the answer, and a withheld measure has its changes too. */
  #withholdOutputs(capability: CapabilitySpec, measureNames: string[]): void {
    const withheld = new Set(capability.withheld);
    const shown = new Set(measureNames);
    for (const dimension of this.block.all("GROUP DIMENSION")) {
      if (!withheld.has(dimension.as) || dimension.bands) continue;
      withhold(
        capability,
        this.links.grant(dimension.field, this.lowering.sourceMap.of(dimension)),
      );
    }
    const changes = [...withheld].flatMap((name) => PERIOD_SUFFIXES.map((suffix) => name + suffix));
    capability.withheld.push(...changes.filter((name) => shown.has(name) && !withheld.has(name)));
  }

  #granted<T extends { field?: string }>(
    step: T,
    span: Span = this.lowering.sourceMap.of(step),
  ): T {
    return step.field === undefined ? step : { ...step, field: this.links.grant(step.field, span) };
  }

  #filters(): PlanPart[] {
    return [
      ...this.block.all("PROTECTED FILTER").map((filter) => this.#granted(filter)),
      ...this.block.all("PROTECTED TIME WINDOW").map((window) => this.#within(window)),
    ];
  }

  #within(clause: TimeRange): PlanPart {
    return { field: this.#granted(clause).field, op: "within", value: clause.range };
  }

  /** Ranges that are not compared still say which rows count. */
  #anyRange(): PlanPart[] {
    const ranges = this.block.all("COMPARE RANGE").map((range) => this.#within(range));
    return ranges.length > 1 ? [{ any: ranges }] : ranges;
  }

  #isRanged(field: string | undefined): boolean {
    return field !== undefined && field === this.block.one("COMPARE RANGE")?.field;
  }

  /**
   * The first range is the period before, and the second is the one that is reported. With a time
   * dimension on their field they are shown bucket by bucket instead, unless a change is ranked.
   */
  #comparison(): PlanPart | undefined {
    const { block, lowering } = this;
    const [before, after, third] = block.all("COMPARE RANGE");
    if (!before || !after) return undefined;
    if (third || before.field !== after.field) {
      const span = lowering.sourceMap.of(third ?? after);
      const message = "A comparison has two ranges, of one field.";
      lowering.report("INVALID_VALUE", span, message, "Keep two, and name the same field.");
    }
    const ranksChange = block.one("AGGREGATE ORDER BY")?.of.endsWith("change");
    if (this.#isRanged(block.one("TIME DIMENSION")?.field) && !ranksChange) return undefined;
    return { field: this.#granted(after).field, window: after.range, to: before.range };
  }

  /** Adds each measure with the steps that it needs, and returns the names that are shown. */
  #addMeasures(isCompared: boolean, hasTime: boolean): string[] {
    return this.block.all("MEASURE").flatMap((clause) => {
      const { as } = clause;
      const span = this.lowering.sourceMap.of(clause);
      const add = (measure: Measure, name: string): string => {
        const { fn, field } = measure;
        if (fn !== "completion_rate") {
          this.#measures.push({ ...this.#granted(measure, span), as: name });
          return name;
        }
        // Here the rate is out of 100, where a plan's is from 0 to 1.
        const filled = add({ fn: "count", field }, this.#stepName(name, "top"));
        this.#addRatio(
          name,
          "percent",
          [filled, add({ fn: "count" }, this.#stepName(name, "bottom"))],
          isCompared,
        );
        return name;
      };
      if (clause.kind === "post") {
        const { fn, dir, n } = clause;
        if (!hasTime && !OVER_GROUPS.includes(fn)) {
          const remedy = `Add: ${this.block.usage("TIME DIMENSION")}`;
          this.lowering.report("MISSING_CLAUSE", span, `${as} follows a time bucket.`, remedy);
        }
        const of = [add(clause.measure, this.#stepName(as, "base"))];
        this.#calculations.push({ as, fn, of, dir, n });
        return [as];
      }
      if (clause.kind === "plain") {
        add(clause.measure, as);
      } else {
        const of = [
          add(clause.numerator, this.#stepName(as, "top")),
          add(clause.denominator, this.#stepName(as, "bottom")),
        ];
        this.#addRatio(as, clause.fn, of, isCompared);
      }
      return isCompared ? PERIOD_SUFFIXES.map((suffix) => `${as}${suffix}`) : [as];
    });
  }

  /** A name for a step that is not shown, which must not be any alias. */
  #stepName(owner: string, part: string): string {
    const name = `${owner}_${part}`;
    return this.#aliases.has(name) ? `${name} (step)` : name;
  }

  #addRatio(as: string, fn: string, of: string[], isCompared: boolean): void {
    this.#calculations.push({ as, fn, of });
    if (!isCompared) return;
    this.#calculations.push(
      { as: `${as}_before`, fn, of: of.map((name) => `${name}_before`) },
      { as: `${as}_change`, fn: "difference", of: [as, `${as}_before`] },
      { as: `${as}_percent_change`, fn: "percent", of: [`${as}_change`, `${as}_before`] },
    );
  }

  #order(): PlanPart[] {
    const { block, lowering } = this;
    const order = block.one("AGGREGATE ORDER BY");
    if (!order) return [];
    const { of, alias, dir } = order;
    if (of !== "time") return [{ field: of === "value" ? alias : `${alias}_${of}`, dir }];
    const time = lowering.required(block, "TIME DIMENSION");
    return time ? [{ field: time.as, dir }] : [];
  }
}

const BEGINS_WITH_DATE = /^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])($|[T ])/i;

/** The times and bands of a protected read, whose faults would otherwise wait for activation. */
function checkLiterals(block: CapabilityBlock, lowering: Lowering): void {
  const report = (clause: object, message: string, remedy: string): void =>
    lowering.report("INVALID_VALUE", lowering.sourceMap.of(clause), message, remedy);

  for (const clause of [...block.all("PROTECTED TIME WINDOW"), ...block.all("COMPARE RANGE")]) {
    const fixed = Object.values(clause.range).flatMap((end) =>
      typeof end === "object" ? [] : String(end),
    );
    const misspelled = fixed.find((time) => !BEGINS_WITH_DATE.test(time));
    const [from = Number.NaN, until = Number.NaN] = fixed.map(Date.parse);
    if (misspelled !== undefined) {
      report(clause, `${quote(misspelled)} is not a time.`, "Write it as '2026-01-31T00:00:00Z'.");
    } else if (from >= until) {
      report(clause, "This range holds no time.", "Put the earlier time first.");
    }
  }
  for (const clause of block.all("GROUP DIMENSION")) {
    const { bands, labels = [] } = clause;
    if (!bands) continue;
    const count = bands.length + 1;
    if (!ascends(bands)) {
      report(clause, "A band's edges must ascend.", "List each once, from the smallest.");
    } else if (labels.length !== count || new Set(labels).size !== count) {
      report(clause, `These edges make ${count} bands.`, "Give that many labels, all different.");
    }
  }
}
