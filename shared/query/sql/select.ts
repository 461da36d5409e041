import type {
  CommonTableExpr,
  JoinExpr,
  Node,
  RangeFunction,
  RangeVar,
  SelectStmt,
  WithClause,
} from "libpg-query";
import { refuse } from "../../base/errors.ts";
import type { Boundary, Resource } from "../../contract/model.ts";
import { PLAN_LIMITS } from "../../plan/limits.ts";
import type { Formula, Step, StepTable } from "../../plan/steps.ts";
import { findResource } from "../fields/resources.ts";
import { unsupported } from "../tree/build.ts";
import { callOf, orderingsOf } from "./calls.ts";
import { collectionOf, expansionIn, withExpansionInFrom } from "./collections.ts";
import { formulaOf, type Translator } from "./formulas.ts";
import { groupsOf } from "./groups.ts";
import { readsRows, seriesCall, subqueryOf, whereOf, withSeriesInFrom } from "./subqueries.ts";
import { as, integerOf, names, refuseNode, refuseStatement } from "./syntax.ts";

/** The WITH queries in sight: each one's step, and the names that it gives its columns. */
type Withs = Map<string, Pick<StepTable, "name" | "columns">>;

const JOINS = new Map<string | undefined, StepTable["join"]>([
  ["JOIN_LEFT", "left"],
  ["JOIN_RIGHT", "right"],
  ["JOIN_FULL", "full"],
]);

const COMBINATIONS = new Map<string, Step["combine"]>([
  ["SETOP_UNION", "union"],
  ["SETOP_UNION all", "union_all"],
  ["SETOP_INTERSECT", "intersect"],
  ["SETOP_EXCEPT", "except"],
]);

/** Turns SELECTs into steps. A WITH query or a subquery in FROM becomes an earlier step. */
export class Selects {
  readonly steps: Step[] = [];
  /** Every resource that was named, in order. */
  readonly resources: Resource[] = [];
  private parts = 0;
  private depth = 0;
  private recursions = 0;

  constructor(private readonly boundaries: Boundary[]) {}

  stepOf(given: SelectStmt | undefined, outer: Withs): Step {
    if (!given || given.intoClause || given.lockingClause) refuseStatement();
    const select = withExpansionInFrom(withSeriesInFrom(given));
    const withs = this.withsOf(select.withClause, outer);
    const translator: Translator = {
      formula: (node) => this.formulaOf(node, translator),
      earlier: (node) => this.add(translator.subquery(node)),
      subquery: (node) => this.stepOf(as("SelectStmt", node), withs),
      windows: (select.windowClause ?? []).flatMap((each) => as("WindowDef", each) ?? []),
    };
    const key = (node: Node | undefined): Formula => {
      const position = integerOf(node);
      return position === undefined ? translator.formula(node) : { position };
    };
    const { whereClause, groupClause, havingClause, sortClause, distinctClause } = select;
    const isDistinctOn = distinctClause?.some((node) => Object.keys(node).length > 0);
    if (select.limitOption === "LIMIT_OPTION_WITH_TIES") {
      unsupported("WITH TIES", "Compute rank() in a subquery, and filter on it.");
    }
    if (select.groupDistinct) unsupported("GROUP BY DISTINCT", "List each grouping set once.");
    return {
      ...(select.larg ? this.combined(select, withs) : this.source(select, withs, translator)),
      where: whereClause && whereOf(whereClause, translator),
      ...(groupClause && groupsOf(groupClause, key)),
      having: havingClause && translator.formula(havingClause),
      distinct: distinctClause && !isDistinctOn ? true : undefined,
      distinct_on: isDistinctOn ? distinctClause?.map(key) : undefined,
      order_by: sortClause && orderingsOf(sortClause, key),
      limit: countOf(select.limitCount),
      offset: countOf(select.limitOffset),
    };
  }

  /** A part may be translated many times, and a named window may even name itself. */
  private formulaOf(node: Node | undefined, translator: Translator): Formula {
    if (++this.parts > PLAN_LIMITS.stepParts || ++this.depth > PLAN_LIMITS.stepDepth) {
      refuse("TOO_LARGE", "The SQL has too many parts when it is written out.", "Simplify it.");
    }
    const [call, link] = [as("FuncCall", node), as("SubLink", node)];
    const special = call ? callOf(call, translator) : link && subqueryOf(link, translator);
    const formula = special ?? collectionOf(node, translator) ?? formulaOf(node, translator);
    this.depth--;
    return formula;
  }

  private source(select: SelectStmt, withs: Withs, translator: Translator): Step {
    const { fromClause = [], targetList = [], valuesLists } = select;
    if (valuesLists) {
      const values = valuesLists.map((row) =>
        (as("List", row)?.items ?? []).map(translator.formula),
      );
      const table = readsRows(valuesLists)
        ? { name: "values", lateral: { values } }
        : { name: this.add({ values }) };
      return { from: [table], select: [{ all: "*" }] };
    }
    const from = fromClause.flatMap((node) => this.tablesOf(node, withs, translator));
    if (fromClause.length > 1 && from.some(({ join }) => join === "right" || join === "full")) {
      unsupported("A RIGHT or FULL join beside a comma", "Use JOIN throughout.");
    }
    const outputs = targetList.map((target) => {
      const { val, name } = as("ResTarget", target) ?? {};
      const fields = as("ColumnRef", val)?.fields ?? [];
      if (as("A_Star", fields.at(-1))) return { all: names(fields).at(-2) ?? "*" };
      return { is: translator.formula(val), as: name ?? defaultName(val) ?? "?column?" };
    });
    return { from, select: outputs };
  }

  private combined({ op, all, larg, rarg }: SelectStmt, withs: Withs): Step {
    const combine =
      COMBINATIONS.get(`${op}${all ? " all" : ""}`) ??
      unsupported("INTERSECT ALL or EXCEPT ALL", "Leave ALL out, or use EXISTS.");
    const from = [larg, rarg].map((side) => ({ name: this.add(this.stepOf(side, withs)) }));
    return { from: [{ name: this.add({ combine, from }) }], select: [{ all: "*" }] };
  }

  private withsOf(clause: WithClause | undefined, outer: Withs): Withs {
    const withs = new Map(outer);
    for (const node of clause?.ctes ?? []) {
      const query = as("CommonTableExpr", node) ?? {};
      const { ctename = "", ctequery, aliascolnames } = query;
      if (query.search_clause || query.cycle_clause) {
        unsupported(
          "SEARCH or CYCLE",
          "Leave it out, and sort by a path or a depth. A cycle is refused.",
        );
      }
      // Under RECURSIVE, a name means the WITH query even before that is defined.
      const later = clause?.recursive ? clause.ctes?.slice(clause.ctes.indexOf(node) + 1) : [];
      if (later?.some((each) => timesRead(as("CommonTableExpr", each)?.ctename, ctequery) > 0)) {
        unsupported("A WITH query that reads a later one", "Define that one first.");
      }
      const name =
        clause?.recursive && timesRead(ctename, ctequery) > 0
          ? this.recursionOf(query, withs)
          : this.add(this.stepOf(as("SelectStmt", ctequery), withs));
      withs.set(ctename, { name, columns: aliascolnames && names(aliascolnames) });
    }
    return withs;
  }

  private recursionOf(
    { ctename = "", ctequery, aliascolnames }: CommonTableExpr,
    outer: Withs,
  ): string {
    const select = as("SelectStmt", ctequery) ?? {};
    const { op, all, larg, rarg, sortClause, limitCount, limitOffset, lockingClause } = select;
    const tables = (node: Node | undefined): (Node | undefined)[] => {
      const join = as("JoinExpr", node);
      return join ? [join.larg, join.rarg].flatMap(tables) : [node];
    };
    const isJoined = rarg?.fromClause
      ?.flatMap(tables)
      .some((node) => as("RangeVar", node) && timesRead(ctename, node) > 0);
    if (op !== "SETOP_UNION" || !isJoined || timesRead(ctename, ctequery) > 1) {
      unsupported(
        "That form of WITH RECURSIVE",
        "Write SELECT … UNION ALL SELECT …, and name the query once, in the last SELECT's own FROM.",
      );
    }
    if (sortClause || limitCount || limitOffset || lockingClause) {
      unsupported("ORDER BY or LIMIT inside WITH RECURSIVE", "Put it in the query that reads it.");
    }
    const withs = this.withsOf(select.withClause, outer);
    const name = `recursion ${++this.recursions}`;
    const first = this.stepOf(larg, withs);
    const next = this.stepOf(rarg, new Map(withs).set(ctename, { name }));
    const columns = aliascolnames && names(aliascolnames);
    this.steps.push({ as: name, recursive: { first, next, columns, distinct: !all || undefined } });
    return name;
  }

  /** Adds a step, under a name that has a space and so is no resource's. */
  private add(step: Step): string {
    const name = `step ${this.steps.length + 1}`;
    this.steps.push({ as: name, ...step });
    return name;
  }

  private tablesOf(node: Node | undefined, withs: Withs, translator: Translator): StepTable[] {
    const join = as("JoinExpr", node);
    if (!join) return [this.tableOf(node, withs, translator)];
    const earlier = this.tablesOf(join.larg, withs, translator);
    return [
      ...earlier,
      { ...this.tableOf(join.rarg, withs, translator), ...joinOf(join, translator) },
    ];
  }

  private tableOf(node: Node | undefined, withs: Withs, translator: Translator): StepTable {
    if (node && "RangeFunction" in node) return this.seriesOf(node.RangeFunction, translator);
    const [range, subquery] = [as("RangeVar", node), as("RangeSubselect", node)];
    const { aliasname, colnames } = (range ?? subquery ?? refuseNode(node)).alias ?? {};
    const table: StepTable = range
      ? this.named(range, withs)
      : subquery?.lateral
        ? {
            name: aliasname ?? `lateral ${this.parts}`,
            lateral: translator.subquery(subquery.subquery),
          }
        : { name: translator.earlier(subquery?.subquery) };
    const columns = [...names(colnames), ...(table.columns?.slice(colnames?.length) ?? [])];
    const alias = aliasname ?? range?.relname;
    return {
      ...table,
      as: alias === table.name ? undefined : alias,
      columns: columns.length > 0 ? columns : undefined,
    };
  }

  /** Its one column is named after its alias, unless that names the column too. */
  private seriesOf(range: RangeFunction, translator: Translator): StepTable {
    const expansion = expansionIn(range, translator);
    if (expansion) return expansion;
    const { functions = [], ordinality, coldeflist, alias } = range;
    const call = seriesCall(as("List", functions[0])?.items?.[0]);
    if (!call || functions.length > 1 || ordinality || coldeflist)
      refuseNode({ RangeFunction: range });
    const { aliasname = "generate_series", colnames } = alias ?? {};
    const step = { series: (call.args ?? []).map(translator.formula) };
    const columns = colnames ? names(colnames) : [aliasname];
    // A function in FROM is lateral without the word.
    if (readsRows(call.args)) return { name: aliasname, lateral: step, columns };
    return { name: this.add(step), as: aliasname, columns };
  }

  /** A resource goes by its name, bare or after that of its boundary or of its table's schema. */
  private named({ catalogname, schemaname, relname = "", inh }: RangeVar, withs: Withs): StepTable {
    if (!inh) unsupported("ONLY", "Leave it out.");
    const query = schemaname === undefined && withs.get(relname);
    if (query) return query;
    const boundaries = this.resources[0] ? [this.resources[0].boundary] : this.boundaries;
    const isSchema = boundaries.some(({ resources }) =>
      [...resources.values()].some(
        ({ name, table }) => name.toLowerCase() === relname && table.schema === schemaname,
      ),
    );
    const wanted = [catalogname, isSchema ? undefined : schemaname, relname].filter(Boolean);
    const resource = findResource(boundaries, wanted.join("."));
    this.resources.push(resource);
    return { name: resource.name };
  }
}

/** How many tables under a node have this bare name. */
function timesRead(name: string | undefined, node: unknown): number {
  if (typeof node !== "object" || node === null) return 0;
  const range = as("RangeVar", node as Node);
  if (range) return Number(range.relname === name && range.schemaname === undefined);
  return Object.values(node).reduce((sum: number, part) => sum + timesRead(name, part), 0);
}

function joinOf(join: JoinExpr, translator: Translator): Partial<StepTable> {
  const { jointype, isNatural, usingClause, quals, alias, join_using_alias } = join;
  if (isNatural) unsupported("NATURAL JOIN", "Use JOIN … ON.");
  if (alias || join_using_alias) unsupported("An alias for a join", "Leave it out.");
  return {
    join: JOINS.get(jointype),
    using: usingClause && names(usingClause),
    on: quals && translator.formula(quals),
  };
}

function countOf(node: Node | undefined): number | undefined {
  if (!node || as("A_Const", node)?.isnull) return undefined;
  const count = integerOf(node) ?? -1;
  return count >= 0 ? count : unsupported("That LIMIT or OFFSET", "Give a plain number.");
}

/** The name that Postgres gives an output that has none. */
function defaultName(node: Node | undefined, isInner = false): string | undefined {
  if (!node) return undefined;
  if ("ColumnRef" in node) return names(node.ColumnRef.fields).at(-1);
  if ("FuncCall" in node) return names(node.FuncCall.funcname).at(-1);
  if ("CoalesceExpr" in node) return "coalesce";
  if ("GroupingFunc" in node) return "grouping";
  if ("JsonFuncExpr" in node) return "json_value";
  if ("A_ArrayExpr" in node) return "array";
  if ("A_Indirection" in node) return defaultName(node.A_Indirection.arg);
  if ("MinMaxExpr" in node) return node.MinMaxExpr.op?.replace("IS_", "").toLowerCase();
  if ("SQLValueFunction" in node) return node.SQLValueFunction.op?.slice(6).toLowerCase();
  if ("A_Expr" in node) return node.A_Expr.kind === "AEXPR_NULLIF" ? "nullif" : undefined;
  if ("SubLink" in node) {
    const { subLinkType, subselect } = node.SubLink;
    if (subLinkType !== "EXPR_SUBLINK")
      return subLinkType === "EXISTS_SUBLINK" ? "exists" : undefined;
    const target = as("ResTarget", as("SelectStmt", subselect)?.targetList?.[0]);
    return target?.name ?? defaultName(target?.val);
  }
  const [cast, choice] = [as("TypeCast", node), as("CaseExpr", node)];
  const fallback = choice ? "case" : names(cast?.typeName?.names).at(-1);
  return defaultName(cast?.arg ?? choice?.defresult, true) ?? (isInner ? undefined : fallback);
}
