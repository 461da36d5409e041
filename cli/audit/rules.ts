import { type Effect, isMarkedWriting } from "./effect.ts";
import type { Argument, Tool } from "./tool.ts";

/* A rule sees names, descriptions, schemas and hints. None knows which server it looks at. */

export const SEVERITIES = ["high", "medium", "low"] as const;
export type Severity = (typeof SEVERITIES)[number];

type Rating = Severity | false;

export interface Rule {
  /** Stable: reports are compared, and findings dismissed, by it. */
  id: string;
  risk: string;
  fix: string;
  ofTool?(tool: Tool, effect: Effect): Rating;
  ofArgument?(argument: Argument, tool: Tool, effect: Effect): Rating;
}

const SQL_NAME = /\b(sql|ddl|dml|soql|cypher)( ?(query|queries|text|string|statements?|code))?$/;
const MAY_BE_SQL =
  /\b(query|queries|statements?|stmt|command|script)( (text|string))?$|^(q|input|text|code)$/;
const SPEAKS_OF_SQL = /sql\b|\b(sqlite|postgres|bigquery|cypher|ddl|dml|select statement)/i;
const TRANSLATES = /\b(translat|compil|pars)(es|ed)\b/i;
const NEVER_RUNS = /\bnever (reaches|(is )?(run|executed|sent to the database))/i;

const DATABASE_NAME = /\b(table|column|schema|database|db|collection|dataset)( ?name)?s?$/;
const MODEL_NAME = /^(from|select|field|resource|entity|(order|sort|group) ?by|sort)( name)?s?$/;
const LISTS_CATALOG =
  /\b(describe|schemas?|objects|tables|columns|indexes|views|sequences|triggers|stats)\b/;

const CLAUSE = /\b(where|having|predicate|clause)s?$/;
const MAY_BE_CLAUSE = /\b(filter|condition|criteria|expression|expr|pipeline)s?$/;
const SPEAKS_OF_CLAUSE = /\b(sql|where|clause|predicate|expression|mongo(db)?)\b/i;

const ID = "( ?(id|uuid|key|slug|code|name|ref))?s?";
const SCOPE = new RegExp(
  `\\b(tenant|org|organi[sz]ation|workspace)${ID}$|^((target|current) )?(account|company) ?(id|uuid)s?$` +
    `|^(principal ?id|(actor|caller|acting user|as user|run as|on behalf of)${ID})$|\\bimpersonat`,
);
const MAY_BE_SCOPE = new RegExp(
  `^(user|owner|team|project|account|company|principal|store|shop|merchant)${ID}$`,
);

const APPROVAL_FLAG =
  /^(is |user |auto ?)?(approved?|confirm(ed|ation)?)( by)?$|^(skip|bypass|no) (approval|review|confirm)/;
const IDEMPOTENCY_KEY = /idempoten|\bdedup|^(client )?(request|operation) (id|key|token)$|^nonce$/;
const GUARD = /^(expected|if match|if unmodified)\b|\b(version|etag|revision|sha)$/;

export const RULES: Rule[] = [
  {
    id: "raw-sql",
    risk: "The model writes SQL, so it can reach whatever the database role can. Read-only SQL still reads every tenant.",
    fix: "Offer named operations or a checked query plan, and add the tenant filter on the server.",
    ofArgument: (argument, tool) => takesSql(argument, tool) && !claimsToTranslate(tool) && "high",
  },
  {
    id: "translated-sql",
    risk: "The model writes SQL that the server says it translates and never runs. A tool list cannot show that this is so.",
    fix: "Check in the server's code that the text never reaches the database. If it does, this is raw-sql.",
    ofArgument: (argument, tool) => takesSql(argument, tool) && claimsToTranslate(tool) && "medium",
  },
  {
    id: "free-identifier",
    risk: "The model names a table, column or field, and the schema does not list the choices.",
    fix: "List the names in an enum, or make sure that the server checks them against an allowlist.",
    ofArgument({ words, isFreeText }, tool, effect) {
      if (!isFreeText) return false;
      if (!DATABASE_NAME.test(words)) return MODEL_NAME.test(words) && "medium";
      return effect === "reads" && LISTS_CATALOG.test(tool.words) ? "medium" : "high";
    },
  },
  {
    id: "free-predicate",
    risk: "The model writes a condition whose form the schema leaves open, so it may reach other rows.",
    fix: "Take a field, an operator from a list and a value, and check them on the server.",
    ofArgument({ words, description, isFreeText, isFreeObject }) {
      if (!CLAUSE.test(words) && !MAY_BE_CLAUSE.test(words)) return false;
      if (isFreeText && (CLAUSE.test(words) || SPEAKS_OF_CLAUSE.test(description))) return "high";
      return (isFreeText || isFreeObject) && "medium";
    },
  },
  {
    id: "model-chosen-scope",
    risk: "The model chooses whose data this is, so a prompt can choose someone else's.",
    fix: "Take the tenant and the user from the verified token, never from an argument.",
    ofArgument: ({ words }) => (SCOPE.test(words) ? "high" : MAY_BE_SCOPE.test(words) && "medium"),
  },
  {
    id: "model-callable-approval",
    risk: "The model can give the approval that is meant to check it.",
    fix: "Let a signed-in person approve, somewhere that the model's credential cannot reach.",
    ofTool: (_, effect) => effect === "approves" && "high",
    ofArgument: ({ words }, _, effect) => effect !== "reads" && APPROVAL_FLAG.test(words) && "high",
  },
  {
    id: "direct-write",
    risk: "One call by the model changes data, with no review by a person.",
    fix: "Have the tool record a proposal, and commit it only after an approval.",
    ofTool: (_, effect) => (effect === "creates" || effect === "changes") && "high",
  },
  {
    id: "missing-idempotency",
    risk: "A retry may do the same thing twice.",
    fix: "Take an idempotency key, or set idempotentHint if a repeat is harmless.",
    ofTool: (tool, effect) =>
      effect !== "reads" &&
      tool.hints.idempotentHint !== true &&
      !hasArgument(tool, IDEMPOTENCY_KEY) &&
      "medium",
  },
  {
    id: "missing-guard",
    risk: "The write may overwrite a change made since the model read the row.",
    fix: "Take the version that was read, and refuse if it is no longer the row's.",
    ofTool: (tool, effect) => effect === "changes" && !hasArgument(tool, GUARD) && "medium",
  },
  {
    id: "conflicting-annotations",
    risk: "The tool's words and its annotations disagree on whether it writes.",
    fix: "Find out which is right, and correct the other. Clients trust the annotations.",
    ofTool: (tool, effect) =>
      (effect === "reads" ? isMarkedWriting(tool) : tool.hints.readOnlyHint === true) && "medium",
  },
  {
    id: "missing-input-schema",
    risk: "The tool does not say what it takes, so this audit cannot judge its arguments.",
    fix: "List every argument, or set additionalProperties to false if there are none.",
    ofTool({ inputSchema, arguments: listed }) {
      if (!inputSchema) return "medium";
      const { properties, additionalProperties = !properties } = inputSchema;
      return listed.length === 0 && additionalProperties !== false && "medium";
    },
  },
  {
    id: "missing-output-schema",
    risk: "A client cannot check the result, or show it apart from the model's words.",
    fix: "Add an outputSchema, and return structuredContent.",
    ofTool: ({ hasOutputSchema }) => !hasOutputSchema && "low",
  },
  {
    id: "missing-annotations",
    risk: "A client cannot tell whether to ask before it calls the tool.",
    fix: "Set readOnlyHint, and for a write destructiveHint and idempotentHint.",
    ofTool: ({ hints }) =>
      typeof (hints.readOnlyHint ?? hints.destructiveHint) !== "boolean" && "low",
  },
];

function takesSql({ words, description, isFreeText }: Argument, tool: Tool): boolean {
  if (!isFreeText) return false;
  if (SQL_NAME.test(words) || /^\W*(an? |the |raw )*sql (query|statement)/i.test(description)) {
    return true;
  }
  if (!MAY_BE_SQL.test(words)) return false;
  const queriesDatabase =
    /\b(run|exec|execute|raw|read|write) query\b|\b(database|db)\b/.test(tool.words) ||
    /\b(run|execute)s? [^.]{0,40}\bquer[^.]{0,40}\b(database|warehouse)/i.test(tool.description);
  const isSearch = /\bsearch\b/.test(tool.words);
  const context = isSearch ? description : `${description} ${tool.words} ${tool.description}`;
  return SPEAKS_OF_SQL.test(context) || (queriesDatabase && !isSearch);
}

/** Saying "read-only" or "validated" is not enough: such SQL still runs. */
function claimsToTranslate({ description, hints }: Tool): boolean {
  return (
    hints.readOnlyHint === true && TRANSLATES.test(description) && NEVER_RUNS.test(description)
  );
}

function hasArgument(tool: Tool, pattern: RegExp): boolean {
  return tool.arguments.some(({ words }) => pattern.test(words));
}
