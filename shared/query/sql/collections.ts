import type {
  A_Expr,
  FuncCall,
  JsonFuncExpr,
  Node,
  RangeFunction,
  SelectStmt,
  TypeName,
} from "libpg-query";
import { quote } from "../../base/words.ts";
import type { Formula, StepTable } from "../../plan/steps.ts";
import { EXPANSIONS } from "../operators/expansions.ts";
import { unsupported } from "../tree/build.ts";
import { apply, binary, castTo, type Translator, TYPES } from "./formulas.ts";
import { as, builtInName, names, textOf } from "./syntax.ts";

/* SQL's syntax for JSON and for arrays. */

const OPERATORS = new Map(
  Object.entries({
    ...{ "->": "json_get", "->>": "json_get_text", "?": "json_has" },
    ...{ "@>": "contains", "&&": "overlaps" },
  }),
);
const PATHS = new Map(Object.entries({ "#>": "json_path", "#>>": "json_path_text" }));
const ITEM = /\s*(?:"((?:[^"\\]|\\.)*)"|([^\s"\\{},](?:[^"\\{},]*[^\s"\\{},])?))\s*(?:,(?!$)|$)/gsy;

/** Undefined for any other kind of expression. */
export function collectionOf(node: Node | undefined, translator: Translator): Formula | undefined {
  const { formula } = translator;
  if (!node) return undefined;
  if ("A_Expr" in node) return operationOf(node.A_Expr, translator);
  if ("JsonFuncExpr" in node) return jsonValueOf(node.JsonFuncExpr, translator);
  if ("A_ArrayExpr" in node)
    return apply("array", ...(node.A_ArrayExpr.elements ?? []).map(formula));
  if ("A_Indirection" in node) {
    const { arg, indirection = [] } = node.A_Indirection;
    return indirection.reduce((value, step) => {
      const { is_slice, uidx } = as("A_Indices", step) ?? {};
      if (is_slice || !uidx) unsupported("A slice, or a field of a row", "Use one subscript.");
      return apply("subscript", value, formula(uidx));
    }, formula(arg));
  }
  const { arg, typeName } = as("TypeCast", node) ?? {};
  if (typeName?.arrayBounds) return castTo(`${typeOf(typeName)}[]`, formula(arg));
  const name = builtInName(typeName?.names);
  return name === "json" || name === "jsonb" ? castTo(name, formula(arg)) : undefined;
}

function typeOf(typeName: TypeName): string {
  const name = builtInName(typeName.names);
  if (typeName.typmods) unsupported(`A length or precision on ${name} here`, "Leave it out.");
  return TYPES.get(name) ?? unsupported(`The type ${quote(name)} here`, "Use text, or no cast.");
}

function operationOf(operation: A_Expr, { formula }: Translator): Formula | undefined {
  const { kind, name, lexpr, rexpr } = operation;
  const sign = names(name).join(".");
  if (kind === "AEXPR_OP_ANY" || kind === "AEXPR_OP_ALL") {
    const [left, items, isAny] = [formula(lexpr), itemsOf(rexpr), kind === "AEXPR_OP_ANY"];
    // Written out, a fixed list works on an engine that has no arrays.
    const tests = items?.map((item) => binary(sign, left, formula(item)));
    if (tests?.length === 0) return apply(isAny ? "false" : "true");
    if (tests) return apply(isAny ? "or" : "and", ...tests);
    const option = binary(sign, left, left).fn;
    return { fn: isAny ? "any" : "all", of: [left, formula(rexpr)], option };
  }
  if (kind !== "AEXPR_OP" || !lexpr) return undefined;
  if (sign === "<@") return apply("contains", formula(rexpr), formula(lexpr));
  const [fn, path] = [OPERATORS.get(sign), PATHS.get(sign)];
  if (fn) return apply(fn, formula(lexpr), formula(rexpr));
  if (!path && sign !== "?|" && sign !== "?&") return undefined;

  const keys = itemsOf(rexpr);
  const isFixed = (key: Node): boolean => textOf(as("TypeCast", key)?.arg ?? key) !== undefined;
  if (!keys || !(path || (keys.length > 0 && keys.every(isFixed)))) {
    unsupported(`That list after ${sign}`, "List the keys, as in '{a,b}' or ARRAY['a', 'b'].");
  }
  const document = formula(lexpr);
  if (path) return apply(path, document, ...keys.map(formula));
  const tests = keys.map((key) => apply("json_has", document, formula(key)));
  return apply(sign === "?|" ? "or" : "and", ...tests);
}

function isConstant(node: Node): boolean {
  const { arg = node, typeName } = as("TypeCast", node) ?? {};
  return "A_Const" in arg && !typeName?.arrayBounds;
}

/** The items of an ARRAY[…], or of an array's text of one dimension. */
function itemsOf(node: Node | undefined): Node[] | undefined {
  const { arg, typeName } = as("TypeCast", node) ?? {};
  if (typeName?.arrayBounds) {
    const own = { ...typeName, arrayBounds: undefined };
    return itemsOf(arg)?.map((item) => ({ TypeCast: { arg: item, typeName: own } }));
  }
  const array = as("A_ArrayExpr", node);
  if (array) return array.elements ?? [];
  const list = /^\{(.*)\}$/s.exec(textOf(node)?.trim() ?? "")?.[1]?.trim();
  const items = [...(list ?? "").matchAll(ITEM)];
  if (items.map(([text]) => text).join("") !== list) return undefined;
  return items.map(([, quoted = "", word]) => {
    const sval = word ?? quoted.replace(/\\(.)/gs, "$1");
    return { A_Const: /^null$/i.test(word ?? "") ? { isnull: true } : { sval: { sval } } };
  });
}

function jsonValueOf(call: JsonFuncExpr, { formula }: Translator): Formula {
  const { op, context_item, pathspec, passing, output, on_empty, on_error } = call;
  if (op !== "JSON_VALUE_OP") {
    unsupported(`${op?.replace("_OP", "")}`, "Use JSON_VALUE, -> or ?.");
  }
  if (passing || [on_empty, on_error].some((each) => each && each.btype !== "JSON_BEHAVIOR_NULL")) {
    unsupported("PASSING, ERROR or DEFAULT in JSON_VALUE", "Leave it out, or use coalesce.");
  }
  const type = output?.typeName;
  const option = type && typeOf(type) + (type.arrayBounds ? "[]" : "");
  return { fn: "json_value", of: [formula(context_item?.raw_expr), formula(pathspec)], option };
}

/** A plain call of a function that makes rows of a value, such as `unnest`. */
function expansionCall(node: Node | undefined): FuncCall | undefined {
  const call = as("FuncCall", node);
  const { funcname, over, agg_filter, agg_distinct, agg_order, func_variadic } = call ?? {};
  const isPlain = !(over || agg_filter || agg_distinct || agg_order || func_variadic);
  return isPlain && EXPANSIONS.has(builtInName(funcname)) ? call : undefined;
}

/** A function in FROM is lateral without the word. Undefined if it expands no value. */
export function expansionIn(range: RangeFunction, { formula }: Translator): StepTable | undefined {
  const { functions = [], ordinality, coldeflist, alias } = range;
  const call = expansionCall(as("List", functions[0])?.items?.[0]);
  if (!call || functions.length > 1 || coldeflist) return undefined;
  const fn = builtInName(call.funcname);
  const { aliasname: name = fn, colnames } = alias ?? {};
  const columns = colnames ? names(colnames) : EXPANSIONS.get(fn)?.names ? undefined : [name];
  // As VALUES, a fixed list is known to repeat no item, and works on an engine that has no arrays.
  const items = fn === "unnest" && !ordinality && call.args?.length === 1 && itemsOf(call.args[0]);
  if (items && items.length > 0 && items.every(isConstant)) {
    return { name, lateral: { values: items.map((item) => [formula(item)]) }, columns };
  }
  const expand = apply(fn, ...(call.args ?? []).map(formula));
  return { name, lateral: { expand, ordinality }, columns };
}

/**
 * `SELECT unnest(tags), count(*) FROM posts GROUP BY 1` with that call in FROM. A window or
 * DISTINCT ON would see the rows before they are expanded, so such a SELECT stays as it is.
 */
export function withExpansionInFrom(select: SelectStmt): SelectStmt {
  const { targetList, groupClause, sortClause, fromClause = [], distinctClause = [] } = select;
  const calls = new Map<string, FuncCall>();
  let fits = distinctClause.every((node) => Object.keys(node).length === 0);
  const replaced = (part: unknown): unknown => {
    if (Array.isArray(part)) return part.map(replaced);
    if (typeof part !== "object" || part === null || "SelectStmt" in part) return part;
    fits &&= !("over" in part || "A_Star" in part);
    const call = expansionCall(part as Node);
    if (!call) return Object.fromEntries(Object.entries(part).map(([k, v]) => [k, replaced(v)]));
    const name = builtInName(call.funcname);
    fits &&= !name.includes("each");
    calls.set(
      JSON.stringify(call, (key, value) => (key === "location" ? undefined : value)),
      call,
    );
    return { ColumnRef: { fields: ["the expansion", name].map((sval) => ({ String: { sval } })) } };
  };
  const clauses = replaced({ targetList, groupClause, sortClause }) as SelectStmt;
  const [call, other] = calls.values();
  if (!call || other || !fits) return select;
  const colnames = [{ String: { sval: builtInName(call.funcname) } }];
  const functions = [{ List: { items: [{ FuncCall: call }] } }];
  const range = { functions, alias: { aliasname: "the expansion", colnames } };
  return { ...select, ...clauses, fromClause: [...fromClause, { RangeFunction: range }] };
}
