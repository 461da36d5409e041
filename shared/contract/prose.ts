import { plural } from "../base/words.ts";
import { OPERATORS as PLAN_OPERATORS } from "../plan/words.ts";
import { wanted } from "./arguments.ts";
import { sidesOf } from "./implied.ts";
import { handlerOf } from "./placeholders.ts";
import type {
  Arg,
  ArgReference,
  AutoApproval,
  Binding,
  BodyTemplate,
  Condition,
  Expression,
  Grant,
  GrantCondition,
  HeaderTemplate,
  ItemTotal,
  Label,
  Literal,
  MeasureSpec,
  Metric,
  Placeholder,
  ProposalBody,
  ProposalPart,
  Relationship,
  RequestTemplate,
  ResourceSpec,
  Returned,
  TableName,
  UrlPart,
} from "./schema.ts";

/* The parts of a contract in words, as `explain` and `diff` both say them. */

const OPERATORS = {
  ...PLAN_OPERATORS,
  is_null: "is NULL",
  not_null: "is not NULL",
  not_true: "is not TRUE",
};

const SIGNS = new Map(
  Object.entries({
    ...{ add: "+", subtract: "-", multiply: "*", divide: "/", append: "||", and: "and", or: "or" },
    ...{ eq: "=", neq: "<>", lt: "<", lte: "<=", gt: ">", gte: ">=", like: "like", ilike: "ilike" },
    ...{ json_get: "->", json_get_text: "->>", json_has: "?", contains: "@>", overlaps: "&&" },
  }),
);

const ORIGINS: Record<Binding["from"], string> = {
  http_claim: "the token's claim",
  cloud_session: "an Ambit token's claim",
  environment: "the Worker's variable",
  static_dev: "the development variable",
  reviewed_organization: "the fixed value",
  session: "the session's",
};

const TOTALS = {
  before: "before the change",
  after: "after the change",
  absolute_delta: "moved, up or down",
};

export function literalInWords(value: Literal | null): string {
  return typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : `${value}`.toUpperCase();
}

export function labelsInWords(labels: Label[]): string {
  return labels.map(({ code, label }) => `${code} as ${literalInWords(label)}`).join(", ");
}

export function tableInWords({ schema, name }: TableName): string {
  return schema === undefined ? name : `${schema}.${name}`;
}

export function bindingInWords({ name, from, key, required }: Binding): string {
  return `${name} from ${ORIGINS[from]} ${key}${required ? ", required" : ""}`;
}

export function conditionInWords({ field, op, value = [] }: Condition): string {
  return `${field} ${OPERATORS[op]} ${[value].flat().map(literalInWords).join(", ")}`.trim();
}

/** Completes "Grants". */
export function grantInWords({ fields, roles, where }: Grant): string {
  const to = roles ? `the role ${roles.join(" or ")}` : "anyone";
  const rows = where.length === 0 ? "every row" : `rows where ${grantConditionsInWords(where)}`;
  return `${fields?.join(", ") ?? "every field"} to ${to}, in ${rows}`;
}

export function grantConditionsInWords(conditions: GrantCondition[]): string {
  const inWords = (condition: GrantCondition): string => {
    if ("canSee" in condition) return `the caller can see its ${condition.canSee}`;
    if ("has" in condition) {
      return `some row of ${condition.has} fits (${grantConditionsInWords(condition.where)})`;
    }
    const { principal, binding } = condition;
    const operand = principal ? "the principal" : binding && `the binding ${binding}`;
    return [conditionInWords(condition), operand ?? []].flat().join(" ");
  };
  return conditions.map(inWords).join(" and ");
}

export function scopeInWords(scope: ResourceSpec["tenant"]): string {
  switch (scope.mode) {
    case "key":
      return `by the column ${scope.column}`;
    case "through":
      return `through the relationship ${scope.relationship}`;
    case "shared":
      return "by nothing, so every tenant sees every row";
    case "by_reference":
      return "by being linked from a scoped row";
    case "organization":
      return "by the whole table being one tenant's";
  }
}

export function relationshipInWords(link: Relationship): string {
  const reverse = link.reverse ? `, and back as ${link.reverse}` : "";
  const unmatched = link.unmatched === "exclude" ? ", dropping rows without a match" : "";
  return `${link.name} to ${link.resource} on ${link.columns.join(", ")}${reverse}${unmatched}`;
}

export function expressionInWords(expression: Expression): string {
  if ("column" in expression) return expression.column;
  if ("number" in expression) return expression.number;
  if ("value" in expression) return literalInWords(expression.value);
  const { fn, of, option } = expression;
  const parts = of.map(expressionInWords);
  const sign = SIGNS.get(fn);
  if (sign && parts.length > 1) return `(${parts.join(` ${sign} `)})`;
  if (fn === "in") return `(${parts[0]} in (${parts.slice(1).join(", ")}))`;
  if (fn === "any" || fn === "all") {
    return `(${parts[0]} ${SIGNS.get(option ?? "eq")} ${fn}(${parts.slice(1).join(", ")}))`;
  }
  if (fn === "case") {
    const leadOf = (index: number): string =>
      index % 2 === 1 ? "then" : index === parts.length - 1 ? "else" : "when";
    return `case ${parts.map((part, index) => `${leadOf(index)} ${part}`).join(" ")} end`;
  }
  if (["null", "true", "false"].includes(fn)) return fn;
  return `${fn}(${parts.join(", ")}${option ? ` as ${option}` : ""})`;
}

export function formulaInWords(metric: Metric): string {
  return sidesOf(metric).map(measureInWords).join(", divided by ");
}

function measureInWords({ fn, field = "rows", where }: MeasureSpec): string {
  const filter = where.length > 0 ? ` where ${where.map(conditionInWords).join(" and ")}` : "";
  return `${fn} of ${field}${filter}`;
}

export function argInWords(arg: Arg): string {
  const fields = arg.type === "rows" ? ` with ${arg.fields.map(argInWords).join(", ")}` : "";
  return `${arg.name} (${arg.required ? "" : "optional, "}${wanted(arg)}${fields})`;
}

export function writtenInWords({ column, value }: ProposalPart<"patches" | "dedupKey">): string {
  switch (value.from) {
    case "arg":
      return `${column} to the argument ${value.arg}`;
    case "increment":
      return `${column} to itself ${value.sign === "+" ? "plus" : "minus"} the argument ${value.arg}`;
    case "item":
      return `${column} to each item's ${value.field}`;
    case "literal":
      return `${column} to ${literalInWords(value.value)}`;
    case "now":
      return `${column} to the present time`;
    case "tenant":
      return `${column} to the caller's tenant`;
    case "proposal_id":
      return `${column} to the proposal's id`;
  }
}

export function rangeInWords({ min, max }: { min?: string; max?: string }): string {
  const ends = [min && `at least ${min}`, max && `at most ${max}`].filter(Boolean);
  return ends.join(" and ") || "any number";
}

/** Each move that a transition allows. */
export function movesInWords({ allow }: ProposalPart<"transitions">): string[] {
  return allow.flatMap(({ from, to }) =>
    to.map((state) => `from ${literalInWords(from)} to ${literalInWords(state)}`),
  );
}

export function referenceInWords({ column, target }: ProposalPart<"references">): string {
  if (!target) return `${column} may name any tenant's row`;
  return `${column} must name a row of ${target.boundary}.${target.resource} in the caller's scope`;
}

export function totalInWords({ column, of }: ProposalPart<"maxTotals">): string {
  return `the total of ${column} ${TOTALS[of]}`;
}

export function guardInWords(guard: NonNullable<ProposalBody["guard"]>): string {
  return guard.kind === "column" ? `the column ${guard.column}` : "a hash of the columns read";
}

export function dailyLimitInWords({ of, per }: AutoApproval["dailyLimits"][number]): string {
  return `the daily ${of} for each ${per}`;
}

export function policyInWords({ column, max, dailyLimits }: AutoApproval): string {
  const limits = dailyLimits.map((limit) => `${dailyLimitInWords(limit)} is at most ${limit.max}`);
  const daily = limits.length > 0 ? ` and ${limits.join(" and ")}` : ", with no daily limit";
  return `when ${column} is at most ${max}${daily}`;
}

export function writebackInWords(writeback: ProposalBody["writeback"]): string {
  if (writeback.via === "sql") return "Ambit's own SQL";
  if (writeback.via === "none") return "nothing: the source stays unchanged";
  return `the application's handler ${writeback.executor ?? ""}`.trim();
}

export function approvalInWords(quorum: number, roles: string[]): string {
  return `${plural(quorum, "approval")} from the role ${roles.join(" and ")}`;
}

export function itemPath({ arg, field }: { arg: string; field?: string }): string {
  return field === undefined ? arg : `${arg}.${field}`;
}

export function argReferenceInWords(reference: ArgReference): string {
  const { boundary, resource } = reference.target;
  return `${itemPath(reference)} names a row of ${boundary}.${resource} that the caller can see`;
}

export function itemTotalInWords(total: ItemTotal): string {
  const max = total.max.from === "field" ? `the row's ${total.max.column}` : total.max.value;
  return `the sum of ${itemPath(total)} is at most ${max}`;
}

/**
 * What a model must know of an action, and its arguments' schema cannot say. Under grants a
 * resource's name is not for every caller, so it is left out.
 */
export function actionHints(body: ProposalBody, hasGrants: boolean): string[] {
  const { argReferences = [], itemTotals = [] } = body;
  const rules = [
    ...argReferences.map((each) => {
      const row = hasGrants ? "that you can see" : `of ${each.target.resource}`;
      return `${itemPath(each)} is the key of a row ${row}`;
    }),
    ...itemTotals.map(itemTotalInWords),
  ];
  const returns = handlerOf(body)?.returns ?? [];
  const result = returns.map(({ name }) => name).join(", ");
  return [
    rules.length > 0 && `It is refused unless ${rules.join(", and ")}.`,
    result !== "" && `Once applied, its result has ${result}.`,
  ].filter((hint) => hint !== false);
}

function placeholderInWords(value: Placeholder): string {
  if (value.from === "arg") return `<argument ${value.arg}>`;
  if (value.from === "field") return `<field ${value.column}>`;
  return `<${value.from.replace("_", " ")}>`;
}

export function requestInWords(request: RequestTemplate): string {
  const parts = [
    ...request.headers.map((header) => `the header ${headerInWords(header)}`),
    ...(request.body ? [`the body ${bodyInWords(request.body)}`] : []),
  ];
  return requestLineInWords(request) + (parts.length > 0 ? ` with ${parts.join(" and ")}` : "");
}

/** The method, the path and the query. */
export function requestLineInWords({ method, path, query }: RequestTemplate): string {
  const part = ({ prefix, value, suffix }: UrlPart): string =>
    prefix + (value ? placeholderInWords(value) : "") + suffix;
  const pairs = query.map(({ name, value }) => `${name}=${part(value)}`).join("&");
  return `${method} /${path.map(part).join("/")}${pairs && `?${pairs}`}`;
}

export function headerInWords({ name, value }: HeaderTemplate): string {
  return `${name}: ${value.from === "literal" ? value.value : placeholderInWords(value)}`;
}

export function bodyInWords(template: BodyTemplate): string {
  if (template.from === "literal") return JSON.stringify(template.value);
  if (template.from === "list") return `[${template.items.map(bodyInWords).join(", ")}]`;
  if (template.from !== "object") return placeholderInWords(template);
  const members = template.members.map(
    ({ key, value }) => `${JSON.stringify(key)}: ${bodyInWords(value)}`,
  );
  return `{${members.join(", ")}}`;
}

export function returnedInWords({ name, path }: Returned): string {
  return `the reply's ${path.join(".")} as ${name}`;
}
