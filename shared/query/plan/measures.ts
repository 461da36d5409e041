import { refuse, refuseUnmet } from "../../base/errors.ts";
import { choices, quote } from "../../base/words.ts";
import { metricUsed } from "../../contract/coverage.ts";
import type { Link } from "../../contract/model.ts";
import type { MeasureSpec } from "../../contract/schema.ts";
import type { Measure } from "../../plan/schema.ts";
import { MEASURES, type MeasureFn } from "../../plan/vocabulary.ts";
import { lowerComparison } from "../fields/comparison.ts";
import { EVERY_USE, nameAmong } from "../fields/field.ts";
import { keyAs } from "../fields/json-key.ts";
import type { Timing } from "../fields/time-filter.ts";
import {
  countOf,
  exactPercentileOf,
  extremeOf,
  meanOf,
  spreadOf,
  sumOf,
  widened,
} from "../operators/aggregates.ts";
import { coalesced, equal, isNull, negated } from "../operators/logic.ts";
import { exactQuotient } from "../operators/numbers.ts";
import {
  aggregate,
  field,
  integer,
  linked,
  literal,
  numbers,
  outputsOf,
  refuseType,
  table,
} from "../tree/build.ts";
import type { Term } from "../tree/query.ts";
import type { Expr, Node, Reducer, Table } from "../tree/tree.ts";
import { has } from "../tree/types.ts";
import { lowerFilters } from "./filters.ts";
import type { Paths } from "./paths.ts";

/** The measures that only count, and so are allowed on a withheld field. */
const COUNTS: MeasureFn[] = ["count", "count_distinct", "null_count", "completion_rate"];

type Measured = Pick<Term, "value" | "ofNothing">;

export interface LoweredMeasure {
  name: string;
  /** The measure over the rows that pass these conditions too. Call it once all paths are known. */
  over(conditions: Expr[]): Measured;
}

/** The children behind one `over`, such as an invoice's lines. */
interface Branch {
  paths: Paths;
  link: Node<"link">;
}

/**
 * The measures of one plan, and the children that they are taken over.
 *
 * Children would multiply their parent and each other. So each parent is repeated once for each
 * lane, a kind of children is joined in its own lane alone, and a measure reads only its lane.
 */
export class Measures {
  private readonly branches = new Map<Link, Branch>();
  /** The link of each lane. The lane of the plan's own rows has none. */
  private readonly lanes: (Link | undefined)[];

  constructor(
    private readonly paths: Paths,
    private readonly timing: Timing,
    { overs, placeKey }: { overs: (string | undefined)[]; placeKey?: (key: Expr) => Expr },
  ) {
    this.lanes = [...new Set(overs.map((over) => (over ? paths.childLink(over) : undefined)))];
    for (const link of this.lanes.filter((lane) => lane !== undefined)) {
      const children = paths.children(link);
      const joins = linked(link, children.root.alias, paths.root.alias, placeKey);
      this.branches.set(link, { paths: children, link: joins });
    }
  }

  /** What is joined after the plan's own tables. */
  tables(): Table[] {
    const children = [...this.branches].flatMap(([link, branch]) =>
      branch.paths.tables({ join: "left", on: [...this.inLane(link), branch.link] }),
    );
    return [
      ...(this.lanes.length > 1 ? [table("lanes", numbers(this.lanes.length))] : []),
      ...children,
    ];
  }

  inLane(link?: Link): Expr[] {
    const lanes = this.lanes.length > 1 ? outputsOf("lanes", numbers(this.lanes.length)) : [];
    return lanes.map((lane) => equal(lane, integer(this.lanes.indexOf(link))));
  }

  lower(measure: Measure): LoweredMeasure {
    checkOptions(measure);
    const { fn = "count", metric, p, as } = measure;
    const link = measure.over ? this.paths.childLink(measure.over) : undefined;
    const branch = link && this.branches.get(link);
    const paths = branch?.paths ?? this.paths;
    const own = lowerFilters(measure.where, paths, this.timing);
    const rows = (conditions: Expr[]): Rows => {
      const hasChild = branch?.link.args.slice(0, 1).map((key) => negated(isNull(key)));
      const isChild = hasChild ? [...hasChild, ...paths.matched()] : [];
      return {
        where: [...this.inLane(link), ...isChild, ...own, ...conditions],
        over: branch?.paths.root.alias,
      };
    };
    if (metric !== undefined) {
      const lowered = this.metric(metric, paths, rows);
      return { ...lowered, name: as ?? lowered.name };
    }
    const name = fn === "count" && measure.field === "*" ? undefined : measure.field;
    const found = name === undefined ? undefined : paths.find(name);
    const value = found && keyAs(found, COUNTS.includes(fn) ? "text" : "decimal");
    if (value !== found) {
      const hint = fn === "min" || fn === "max" ? " Add ::text or ::timestamp for others." : "";
      this.timing.notes.add(`Only the values of ${name} that are numbers were measured.${hint}`);
    }
    return {
      name: as ?? (name === undefined ? fn : `${fn}_${name}`),
      over: (conditions) => measured(fn, value, rows(conditions), p),
    };
  }

  private metric(wanted: string, paths: Paths, rows: (conditions: Expr[]) => Rows): LoweredMeasure {
    const { metrics, name: resource } = paths.resource.spec;
    const names = metrics.map(({ name }) => name);
    const metric = metrics.find(({ name }) => name === nameAmong(names, wanted));
    if (!metric) {
      refuseUnmet(
        { kind: "metric", name: wanted, resource },
        "UNKNOWN_FIELD",
        `${resource} has no metric ${quote(wanted)}.`,
        names.length > 0
          ? `Use one of ${choices(names, wanted)}.`
          : "It has none: use {fn, field}.",
      );
    }
    // The contract wrote it, so no field rule applies inside. A withheld field withholds the result.
    let isWithheld = false;
    const side = ({ fn, field: name, where }: MeasureSpec): LoweredMeasure["over"] => {
      const find = (path: string, isShown = false): Expr => {
        const { value, rights } = paths.granted(path, metricUsed(metric));
        isWithheld ||= isShown && !!rights.withheld;
        return field(value, { name: path, uses: EVERY_USE, cells: rights.cells });
      };
      const own = where.map((condition) => lowerComparison(condition, find, this.timing));
      const value = name === undefined ? undefined : find(name, !COUNTS.includes(fn));
      return (conditions) => measured(fn, value, rows([...own, ...conditions]));
    };
    const [dividend, divisor] = [side(metric.measure), metric.dividedBy && side(metric.dividedBy)];
    return {
      name: metric.name,
      over(conditions) {
        const top = dividend(conditions);
        const { value, ofNothing }: Measured = divisor
          ? { value: exactQuotient(top.value, divisor(conditions).value) }
          : top;
        const result = { ...value, unit: metric.unit ?? value.unit };
        const rights = { name: metric.name, uses: EVERY_USE, withheld: true };
        return { value: isWithheld ? field(result, rights) : result, ofNothing };
      },
    };
  }
}

interface Rows {
  where: Expr[];
  over: string | undefined;
}

function measured(fn: MeasureFn, value: Expr | undefined, rows: Rows, p = 0.5): Measured {
  const among =
    (more: { where?: Expr[]; isDistinct?: boolean }): Reducer =>
    (op, facts, inputs, option) =>
      aggregate(op, facts, inputs, { ...rows, ...more, option });
  const reduce = among({});
  const rowCount = countOf(integer(1), reduce);
  if (!value) return { value: rowCount, ofNothing: 0 };
  switch (fn) {
    case "count":
      return { value: countOf(value, reduce), ofNothing: 0 };
    case "count_distinct":
      if (!has(value, "equality")) refuseType(value, "is not compared", "Use count.");
      return { value: countOf(value, among({ isDistinct: true })), ofNothing: 0 };
    case "null_count":
      return {
        value: countOf(integer(1), among({ where: [...rows.where, isNull(value)] })),
        ofNothing: 0,
      };
    case "completion_rate":
      return { value: exactQuotient(countOf(value, reduce), rowCount) };
    case "sum": {
      const total = sumOf(widened(value), reduce);
      if (total.type !== "interval") {
        return {
          value: coalesced(total, integer(0)),
          ofNothing: total.type === "decimal" ? "0" : 0,
        };
      }
      return { value: coalesced(total, literal("interval", "0 secs")), ofNothing: "00:00:00" };
    }
    case "avg":
      return { value: meanOf(value, reduce, exactQuotient) };
    case "min":
    case "max":
      return { value: extremeOf(fn, value, reduce) };
    case "median":
    case "percentile":
      return { value: exactPercentileOf(value, p, reduce) };
    default:
      return { value: spreadOf(fn, value, reduce) };
  }
}

function checkOptions({ fn, field, metric, p }: Measure): void {
  const fault = [
    (fn === undefined) === (metric === undefined) && "A measure has either fn or metric",
    metric !== undefined && field !== undefined && "A metric takes no field",
    fn !== undefined && fn !== "count" && field === undefined && `${fn} needs a field`,
    fn === "percentile" && p === undefined && "percentile needs p, from 0 to 1",
    fn !== "percentile" && p !== undefined && "Only percentile takes p",
  ].find(Boolean);
  if (fault) {
    refuse(
      "INVALID_ARGUMENTS",
      `${fault}.`,
      `Use {metric}, or {fn, field} with one of ${MEASURES.join(", ")}.`,
    );
  }
}
