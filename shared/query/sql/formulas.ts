import type { A_Const, A_Expr, CaseExpr, Node, TypeCast, WindowDef } from "libpg-query";
import { quote } from "../../base/words.ts";
import { INTERVAL_RANGES } from "../../contract/implied.ts";
import type { Formula, Step } from "../../plan/steps.ts";
import { countedInterval, rowComparison } from "../fields/formula.ts";
import { unsupported } from "../tree/build.ts";
import { as, builtInName, integerOf, names, refuseNode, textOf, typeInSql } from "./syntax.ts";

/** What the translation of an expression needs from the SELECT around it. */
export interface Translator {
  formula(node: Node | undefined): Formula;
  subquery(node: Node | undefined): Step;
  /** Makes a subquery an earlier step, and returns that step's name. */
  earlier(node: Node | undefined): string;
  windows: WindowDef[];
}

const OPERATORS = new Map(
  Object.entries({
    ...{ "=": "eq", "<>": "neq", "<": "lt", "<=": "lte", ">": "gt", ">=": "gte" },
    ...{ "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "mod", "^": "power" },
    ...{ "||": "append", "~~": "like", "~~*": "ilike", "~": "matches", "~*": "imatches" },
  }),
);

export const TYPES = new Map(
  Object.entries({
    ...{ int2: "int", int4: "int", int8: "bigint", numeric: "decimal", float8: "float" },
    ...{ float4: "real", time: "time", uuid: "uuid" },
    ...{ bool: "boolean", text: "text", varchar: "text", date: "date" },
    ...{ timestamp: "timestamp", timestamptz: "instant", interval: "interval" },
  }),
);

/** The bit that stands for the unit in `INTERVAL '3' MONTH`. */
const INTERVAL_UNITS = new Map([
  [2, "months"],
  [4, "years"],
  [8, "days"],
  [1024, "hours"],
  [2048, "minutes"],
  [4096, "seconds"],
]);

/** What a translation adds holds no `value`, since `ambit protect` would ask the operator for it. */
export function apply(fn: string, ...of: Formula[]): Formula {
  return of.length > 0 ? { fn, of } : { fn };
}

export function castTo(option: string, value: Formula): Formula {
  return { fn: "cast", of: [value], option };
}

/** Every kind of expression but a call of a function and a subquery. */
export function formulaOf(node: Node | undefined, translator: Translator): Formula {
  const all = (nodes: Node[] = []): Formula[] => nodes.map(translator.formula);
  if (!node) return refuseNode(node);
  if ("A_Const" in node) return constantOf(node.A_Const);
  if ("A_Expr" in node) return operationOf(node.A_Expr, translator);
  if ("TypeCast" in node) return castOf(node.TypeCast, translator);
  if ("CaseExpr" in node) return caseOf(node.CaseExpr, translator);
  if ("CoalesceExpr" in node) return apply("coalesce", ...all(node.CoalesceExpr.args));
  if ("GroupingFunc" in node) return apply("grouping", ...all(node.GroupingFunc.args));
  if ("ColumnRef" in node) {
    const { fields = [] } = node.ColumnRef;
    if (fields.some((part) => "A_Star" in part)) unsupported("* here", "Name a field.");
    return { field: names(fields).slice(-2).join(".") };
  }
  if ("BoolExpr" in node) {
    const { boolop = "", args } = node.BoolExpr;
    return apply(boolop.replace("_EXPR", "").toLowerCase(), ...all(args));
  }
  if ("MinMaxExpr" in node) {
    const { op, args } = node.MinMaxExpr;
    return apply(op === "IS_GREATEST" ? "greatest" : "least", ...all(args));
  }
  if ("NullTest" in node) {
    const { arg, nulltesttype } = node.NullTest;
    return negatedIf(nulltesttype === "IS_NOT_NULL", apply("is_null", translator.formula(arg)));
  }
  if ("BooleanTest" in node) {
    const { arg, booltesttype: test = "" } = node.BooleanTest;
    const value = apply(/TRUE|FALSE/.exec(test)?.[0].toLowerCase() ?? "null");
    return negatedIf(test.includes("NOT"), apply("same", translator.formula(arg), value));
  }
  if ("SQLValueFunction" in node) {
    const { op = "" } = node.SQLValueFunction;
    if (op === "SVFOP_CURRENT_DATE") return apply("today");
    if (op === "SVFOP_CURRENT_TIMESTAMP") return apply("now");
    if (op === "SVFOP_LOCALTIMESTAMP") return castTo("timestamp", apply("now"));
    unsupported(op.replace("SVFOP_", "").replace(/_N$/, "(n)"), "Use CURRENT_DATE or now().");
  }
  return refuseNode(node);
}

export function negatedIf(isNegated: boolean, formula: Formula): Formula {
  return isNegated ? apply("not", formula) : formula;
}

function constantOf({ isnull, ival, fval, boolval, sval }: A_Const): Formula {
  if (isnull) return apply("null");
  if (ival) return { value: ival.ival ?? 0, type: "integer" };
  if (boolval) return { value: boolval.boolval ?? false, type: "boolean" };
  if (sval) return { value: sval.sval ?? "" };
  const digits = fval?.fval ?? unsupported("A bit string", "Write a number.");
  return { value: digits, type: /[.e]/i.test(digits) ? "decimal" : "integer" };
}

function operationOf({ kind, name, lexpr, rexpr }: A_Expr, translator: Translator): Formula {
  const sign = names(name).join(".");
  const list = (): Formula[] => (as("List", rexpr)?.items ?? []).map(translator.formula);
  if (!lexpr && sign === "-") return apply("negate", translator.formula(rexpr));
  if (!lexpr && sign === "+") return apply("negate", apply("negate", translator.formula(rexpr)));
  if (!lexpr) return unsupported(`The prefix ${quote(sign)}`, "Leave it out, or use a function.");
  const row = as("RowExpr", lexpr)?.args;
  const compared = (fn: string, other: Node | undefined): Formula => {
    const values = as("RowExpr", other)?.args ?? refuseNode({ RowExpr: {} });
    return rowComparison(fn, (row ?? []).map(translator.formula), values.map(translator.formula));
  };
  if (row && kind === "AEXPR_IN") {
    const options = (as("List", rexpr)?.items ?? []).map((item) => compared("eq", item));
    return negatedIf(sign === "<>", apply("or", ...options));
  }
  if (row && kind === "AEXPR_OP") return compared(OPERATORS.get(sign) ?? sign, rexpr);
  const left = translator.formula(lexpr);
  switch (kind) {
    case "AEXPR_IN":
      return negatedIf(sign === "<>", apply("in", left, ...list()));
    case "AEXPR_BETWEEN":
    case "AEXPR_NOT_BETWEEN": {
      const ends = list().map((end, index) => apply(index === 0 ? "gte" : "lte", left, end));
      return negatedIf(kind === "AEXPR_NOT_BETWEEN", apply("and", ...ends));
    }
    case "AEXPR_DISTINCT":
    case "AEXPR_NOT_DISTINCT":
      return negatedIf(kind === "AEXPR_DISTINCT", apply("same", left, translator.formula(rexpr)));
    case "AEXPR_NULLIF":
      return apply("nullif", left, translator.formula(rexpr));
    case "AEXPR_OP":
    case "AEXPR_LIKE":
    case "AEXPR_ILIKE":
      return binary(sign, left, translator.formula(rexpr));
    default:
      return unsupported(kind === "AEXPR_SIMILAR" ? "SIMILAR TO" : sign, "Use LIKE or BETWEEN.");
  }
}

export function binary(sign: string, left: Formula, right: Formula): Formula {
  const isNegated = sign.startsWith("!~");
  const fn =
    OPERATORS.get(isNegated ? sign.slice(1) : sign) ??
    unsupported(
      `The operator ${quote(sign)}`,
      "Use a comparison, arithmetic, ||, LIKE, ->, ->> or @>.",
    );
  return negatedIf(isNegated, apply(fn, left, right));
}

function castOf({ arg, typeName }: TypeCast, translator: Translator): Formula {
  const name = builtInName(typeName?.names);
  if (name === "bpchar" && typeName?.typmods && !typeName.arrayBounds) {
    return {
      fn: "char",
      of: [translator.formula(arg)],
      option: `${integerOf(typeName.typmods[0])}`,
    };
  }
  const type = TYPES.get(name);
  if (!type) {
    unsupported(
      `A cast to ${quote(typeInSql(name) + (typeName?.arrayBounds ? "[]" : ""))}`,
      "Use integer, numeric, float, text, date or timestamp.",
    );
  }
  const modifiers = (typeName?.typmods ?? []).map(integerOf);
  const text = textOf(arg);
  const value = translator.formula(arg);
  if (modifiers.length === 0) {
    const counted = type === "interval" && countedInterval(value);
    if (counted) return counted;
    const isLiteral = type === "date" || type === "timestamp" || type === "interval";
    return isLiteral && text !== undefined ? { value: text, type } : castTo(type, value);
  }
  if (type === "decimal") {
    return apply("round", castTo(type, value), { value: modifiers[1] ?? 0, type: "integer" });
  }
  if (name === "varchar" && modifiers[0]) {
    return apply("left", castTo(type, value), { value: modifiers[0], type: "integer" });
  }
  const unit =
    type === "interval" && modifiers.length === 1 && INTERVAL_UNITS.get(modifiers[0] ?? 0);
  if (unit && /^-?\d+$/.test(text ?? "")) return { value: `${text} ${unit}`, type: "interval" };
  const isRange =
    type === "interval" &&
    modifiers.length === 1 &&
    INTERVAL_RANGES.some(({ bits, form }) => bits === modifiers[0] && form.test(text ?? ""));
  if (isRange) return { value: text, type };
  return unsupported(`A length or precision on ${typeInSql(name)}`, "Leave it out.");
}

function caseOf({ arg, args = [], defresult }: CaseExpr, translator: Translator): Formula {
  const subject = arg && translator.formula(arg);
  const branches = args.flatMap((branch) => {
    const { expr, result } = as("CaseWhen", branch) ?? {};
    const test = translator.formula(expr);
    return [subject ? apply("eq", subject, test) : test, translator.formula(result)];
  });
  return apply("case", ...branches, ...(defresult ? [translator.formula(defresult)] : []));
}
