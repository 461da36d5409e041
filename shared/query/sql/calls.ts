import type { FuncCall, Node, WindowDef } from "libpg-query";
import { quote } from "../../base/words.ts";
import { INTERVAL_PARTS } from "../../contract/implied.ts";
import type { Formula, StepOrdering, Window } from "../../plan/steps.ts";
import { functionCall } from "../fields/formula.ts";
import { EXPANSIONS } from "../operators/expansions.ts";
import { SQL_FUNCTIONS } from "../operators/index.ts";
import { unsupported } from "../tree/build.ts";
import { apply, castTo, type Translator } from "./formulas.ts";
import { as, builtInName, integerOf, textOf } from "./syntax.ts";

/** Bits of a window's `frameOptions`. */
const FRAME = {
  rows: 0x4,
  fromFirst: 0x20,
  toLast: 0x100,
  toCurrent: 0x400,
  fromPreceding: 0x800,
  toPreceding: 0x1000,
  excludes: 0x38000,
};

/** The parser turns some of SQL's own syntax into calls of these. */
const SYNTAX = new Map(
  Object.entries({
    like_escape: ["LIKE … ESCAPE", "Escape with a backslash."],
    is_normalized: ["IS NORMALIZED", "Leave it out."],
    pg_collation_for: ["COLLATION FOR", "Leave it out."],
    overlaps: ["OVERLAPS", "Compare the ends with < and >."],
  } satisfies Record<string, [string, string]>),
);

export function callOf(call: FuncCall, translator: Translator): Formula {
  const name = builtInName(call.funcname);
  const { args = [], agg_filter, agg_distinct, over } = call;
  if (name === "bool_or" || name === "bool_and" || name === "every") {
    const funcname = [{ String: { sval: name === "bool_or" ? "max" : "min" } }];
    const { of = [], ...extreme } = callOf({ ...call, funcname }, translator);
    const bits = of.map((truth) => castTo("int", apply("and", truth)));
    return apply("eq", { ...extreme, of: bits }, castTo("int", apply("true")));
  }
  const formula = plainCallOf(name, call, translator);
  if (call.func_variadic || (call.agg_star ? name !== "count" : name === "count" && !args[0])) {
    unsupported(`That call of ${name}`, "Give it plain arguments, or use count(*).");
  }
  return {
    ...formula,
    ...(agg_distinct && { distinct: true }),
    ...(agg_filter && { where: translator.formula(agg_filter) }),
    ...(over && { over: windowOf(over, translator) }),
  };
}

function plainCallOf(name: string, call: FuncCall, translator: Translator): Formula {
  const { args = [], agg_order = [], agg_within_group } = call;
  const of = (): Formula[] => args.map(translator.formula);
  const syntax = SYNTAX.get(name);
  if (syntax) unsupported(...syntax);
  if (name === "timezone" && textOf(args[0]) === undefined) {
    unsupported("AT LOCAL, or a zone that is not fixed,", "Give a name such as 'Europe/Berlin'.");
  }
  if (name === "percentile_cont" && agg_within_group) {
    const [order, ...more] = orderingsOf(agg_order, translator.formula);
    if (order && more.length === 0) {
      if (order.dir === "desc") unsupported("A percentile in descending order", "Use 1 − p.");
      return apply("percentile", order.by, ...of());
    }
  }
  if (name === "make_interval" && args.length > 0 && args.length <= INTERVAL_PARTS.length) {
    const parts = args.map((arg, place): Formula => {
      const named = as("NamedArgExpr", arg) ?? { arg, name: INTERVAL_PARTS[place] };
      return { fn: name, of: [translator.formula(named.arg)], option: named.name };
    });
    return parts.reduce((sum, part) => apply("add", sum, part));
  }
  if (EXPANSIONS.has(name)) unsupported(`${name} here`, "Put it in FROM, after its table.");
  if (name === "generate_series") {
    unsupported("generate_series here", "Put it in FROM, or select it alone in a WITH query.");
  }
  const formula = functionCall(name, of());
  if (formula && agg_order.length === 0) return formula;
  const all = [...SQL_FUNCTIONS.keys(), "percentile_cont", "bool_or", "bool_and"];
  return unsupported(
    formula ? `ORDER BY inside ${name}` : `The function ${quote(name)}`,
    `Use CASE, or one of ${all.join(", ")}.`,
  );
}

export function orderingsOf(nodes: Node[], formula: Translator["formula"]): StepOrdering[] {
  return nodes.map((each) => {
    const { node, sortby_dir, sortby_nulls } = as("SortBy", each) ?? {};
    if (sortby_dir === "SORTBY_USING") unsupported("ORDER BY … USING", "Use ASC or DESC.");
    return {
      by: formula(node),
      ...(sortby_dir === "SORTBY_DESC" && { dir: "desc" as const }),
      ...(sortby_nulls === "SORTBY_NULLS_FIRST" && { nulls: "first" as const }),
      ...(sortby_nulls === "SORTBY_NULLS_LAST" && { nulls: "last" as const }),
    };
  });
}

function windowOf(over: WindowDef, translator: Translator): Window {
  const window = over.name
    ? namedWindow(over.name, translator.windows)
    : extended(over, translator.windows);
  const { partitionClause, orderClause } = window;
  const rows = frameOf(window);
  return {
    ...(partitionClause && { per: partitionClause.map(translator.formula) }),
    ...(orderClause && { order_by: orderingsOf(orderClause, translator.formula) }),
    ...(rows && { rows }),
  };
}

/** A named window can build only on those before it. */
function namedWindow(wanted: string, windows: WindowDef[]): WindowDef {
  const place = windows.findIndex(({ name }) => name === wanted);
  const window = windows[place] ?? unsupported("That named window", "Write it out after OVER.");
  return extended(window, windows.slice(0, place));
}

function extended(window: WindowDef, windows: WindowDef[]): WindowDef {
  if (!window.refname) return window;
  const { partitionClause, orderClause } = namedWindow(window.refname, windows);
  return { partitionClause, orderClause, ...window };
}

function frameOf({ frameOptions = 0, startOffset, endOffset }: WindowDef): Window["rows"] {
  const has = (bit: number): boolean => (frameOptions & bit) !== 0;
  const refuseFrame = (): never =>
    unsupported(
      "That window frame",
      "Use ROWS BETWEEN n PRECEDING AND CURRENT ROW, or for a span of time a subquery with BETWEEN.",
    );
  if (has(FRAME.excludes)) refuseFrame();
  if (has(FRAME.fromFirst) && has(FRAME.toLast)) return [null, null];
  if (!has(FRAME.rows))
    return has(FRAME.fromFirst) && has(FRAME.toCurrent) ? undefined : refuseFrame();
  const edge = (offset: Node | undefined, isBefore: boolean): number => {
    const count = offset ? (integerOf(offset) ?? -1) : 0;
    return count < 0 ? refuseFrame() : isBefore ? 0 - count : count;
  };
  return [
    has(FRAME.fromFirst) ? null : edge(startOffset, has(FRAME.fromPreceding)),
    has(FRAME.toLast) ? null : edge(endOffset, has(FRAME.toPreceding)),
  ];
}
