import type { hasSqlDetails, ParseResult, parseSync } from "libpg-query";
import { refuse } from "../../base/errors.ts";
import { isStorable } from "../../base/value.ts";
import { plural } from "../../base/words.ts";
import type { Boundary, Resource } from "../../contract/model.ts";
import { type Plan, parsePlan } from "../../plan/schema.ts";
import { fitsWithin } from "../../plan/steps.ts";
import { isProtected } from "../fields/field.ts";
import { protectedPlan } from "./protected.ts";
import { Selects } from "./select.ts";
import { as, refuseStatement } from "./syntax.ts";

const MAX_LENGTH = 20_000;
/** Of the parse tree, in which one level of SQL takes two or three. */
const MAX_DEPTH = 150;
const MAX_REASON_LENGTH = 120;

/** Postgres's own parser, loaded. */
export interface Parser {
  parseSync: typeof parseSync;
  hasSqlDetails: typeof hasSqlDetails;
}

export interface SqlQuestion {
  plan: Plan;
  resource: Resource;
  /** False where the plan's limit is the query's own LIMIT, past which no row is wanted. */
  pages: boolean;
}

/** The plan that means what one SELECT does. The text goes no further than this function. */
export function sqlQuestion(text: string, boundaries: Boundary[], parser: Parser): SqlQuestion {
  const [statement, ...others] = parse(text, parser).stmts ?? [];
  if (others.length > 0) refuseStatement();
  const selects = new Selects(boundaries);
  const last = selects.stepOf(as("SelectStmt", statement?.stmt), new Map());
  const steps = [...selects.steps, last];

  const resource =
    selects.resources.find(isProtected) ?? selects.resources[0] ?? anyOpen(boundaries);
  const { name, boundary } = resource;
  const from = boundaries.length > 1 ? `${boundary.spec.name}.${name}` : name;
  const body = isProtected(resource) ? protectedPlan(steps, resource) : { steps };
  const plan = parsePlan({ ...body, from });
  // A round trip drops the keys that have no value, as if the plan had been sent.
  return { plan: JSON.parse(JSON.stringify(plan)), resource, pages: plan.limit === undefined };
}

/** A query of no table reads none, but is still asked of some boundary and charged to its budget. */
function anyOpen(boundaries: Boundary[]): Resource {
  const resources = boundaries.flatMap((each) =>
    each.spec.allowSql ? [...each.resources.values()] : [],
  );
  return (
    resources.find((resource) => !isProtected(resource)) ??
    refuse(
      "INVALID_ARGUMENTS",
      "The query reads no resource.",
      "Name one from describe_data in FROM.",
    )
  );
}

function parse(text: string, parser: Parser): ParseResult {
  if (text.length > MAX_LENGTH) {
    refuse("TOO_LARGE", `The SQL is over ${plural(MAX_LENGTH, "character")}.`, "Ask less at once.");
  }
  if (!isStorable(text)) {
    refuse("INVALID_ARGUMENTS", "The SQL holds NUL or a broken character.", "Remove it.");
  }
  try {
    const tree = parser.parseSync(text.replace(/^\uFEFF/, "") || ";");
    return fitsWithin(tree, Infinity, MAX_DEPTH) ? tree : refuseDepth();
  } catch (error) {
    if (!parser.hasSqlDetails(error)) throw error;
    if (/^(stack depth|memory exhausted)/.test(error.message)) refuseDepth();
    // The parser quotes the text where it stopped, and a refusal holds no SQL.
    const reason = error.message.replace(/( at or near )?".*/s, "").slice(0, MAX_REASON_LENGTH);
    refuse(
      "INVALID_ARGUMENTS",
      `The SQL does not parse at character ${(error.sqlDetails?.cursorPosition ?? 0) + 1}: ${reason}.`,
      "Write one SELECT in Postgres's dialect, whatever the database.",
    );
  }
}

function refuseDepth(): never {
  refuse("TOO_LARGE", "The SQL is nested too deeply.", "Name its parts with WITH.");
}
