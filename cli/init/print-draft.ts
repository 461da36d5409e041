import { isTime } from "../../shared/base/value.ts";
import { formatContract } from "../../shared/contract/compiler/format.ts";
import { printLine, printName } from "../../shared/contract/print.ts";
import { type Aggregated, aggregated } from "./aggregates.ts";
import {
  type Draft,
  isProtected,
  leftOutTables,
  likelyScope,
  reasonToWait,
  waitingTables,
} from "./draft.ts";
import { findRoster, memberLines } from "./members.ts";
import { claimName, marksDeletion, printedNames, snakeCase } from "./names.ts";
import { description, fieldLines, jsonKeyLines, titleLines } from "./print-fields.ts";
import { type Drafted, type DraftedLink, readableOf } from "./tables.ts";
import { isOptional, readyTables, type Scope, type Tenancy } from "./tenancy.ts";

const MIN_GROUP_SIZE = 5;
const LINE_WIDTH = 96;

/** The contract. A table that waits for a person is there in full, commented out under the reason. */
export function printDraft(draft: Draft): string {
  const { tenancy, placements } = draft;
  const ready = readyTables(placements);
  const tables = [...placements.keys()];
  const printer = { ...draft, ready, ...reverseNames(tables) };
  const waiting = waitingTables(draft, ready);
  const hasRows = [...ready].some((each) => !isProtected(each, likelyScope(each, draft)));
  const leftOut = leftOutTables(draft).flatMap(([reason, names]) =>
    listLines(`Left out (${reason}):`, names).map((line) => `-- ${line}`),
  );
  const roster = findRoster(draft, ready);
  const blocks = [
    preamble(tenancy, hasRows || waiting.some(({ rows }) => rows)),
    ...(roster ? [memberLines(roster, draft, ready)] : []),
    ...(leftOut.length > 0 ? [leftOut] : []),
    ...[...ready].map((each) => resourceLines(each, printer)),
    ...(waiting.length > 0
      ? [
          [
            "-- Each table below waits for a decision. To serve one, uncomment its block, then one scope",
            "-- inside it. Uncomment a RELATIONSHIP once the table that it names is served.",
          ],
        ]
      : []),
    ...waiting.map((each) => [
      `-- ${each.name}: ${reasonToWait(each, draft, ready)}`,
      ...resourceLines(each, printer).map((line) => `-- ${line}`),
    ]),
  ];
  const text = `${blocks.map((lines) => lines.join("\n")).join("\n\n")}\n`;
  return formatContract(text).text ?? text;
}

function scopeClause(scope: Scope): string | undefined {
  if (scope.mode === "key") return `TENANT KEY ${printName(scope.column)}`;
  if (scope.mode === "through") return `TENANT THROUGH ${scope.link.name}`;
  return {
    shared: "SHARED REFERENCE",
    by_reference: "SCOPED BY REFERENCE",
    organization: undefined,
  }[scope.mode];
}

interface Printer extends Draft {
  ready: Set<Drafted>;
  reverses: Map<DraftedLink, string>;
  /** The names of each table's columns, relationships and reverses. */
  taken: Map<Drafted, Set<string>>;
}

function preamble(tenancy: Tenancy, hasRows: boolean): string[] {
  return [
    "-- Drafted by `ambit init` from the database's catalog. Agents get what this grants, and no more.",
    "-- Columns were kept out by their names and types alone, so read each ALLOW READ with care.",
    "",
    ...("column" in tenancy
      ? [`-- A token's tenant_id must be a value of ${tenancy.column}.`]
      : []),
    "CREATE AGENT CONTEXT app",
    "  BIND tenant_id FROM HTTP_CLAIM tenant_id REQUIRED",
    "  BIND principal FROM HTTP_CLAIM sub REQUIRED",
    "END",
    "",
    "CREATE BOUNDARY app",
    "  USING CONTEXT app",
    "  SOURCE main",
    ...("organization" in tenancy
      ? [`  SINGLE ORGANIZATION ${printLine(tenancy.organization)} ACKNOWLEDGED`]
      : []),
    ...("template" in tenancy
      ? [
          `  -- Each tenant's own schema stands in for ${printName(tenancy.template)}, once \`ambit tenants set\` has named it.`,
          "  SCHEMA PER TENANT",
        ]
      : []),
    ...(hasRows ? ["  ALLOW SQL"] : []),
    "END",
  ];
}

function resourceLines(each: Drafted, printer: Printer): string[] {
  const { table, name, key } = each;
  const schema = table.schema === printer.defaultSchema ? "" : `${printName(table.schema)}.`;
  const guarded = isProtected(each, likelyScope(each, printer));
  const shown = guarded ? aggregated(each, printer, printer.ready) : undefined;
  const readable = readableOf(each);
  const clauses = [
    ...(table.comment.trim() ? [`DESCRIPTION ${description(table.comment)}`] : []),
    `ON ${schema}${printName(table.name)}`,
    ...listLines("PRIMARY KEY", key.map(printName)),
    ...scopeLines(each, printer),
    ...softDeleteLines(each),
    ...each.links.flatMap((link) => linkLines(each, link, printer)),
    ...(shown ? protectionLines(each, shown) : listLines("ALLOW READ", printedNames(readable))),
    ...keptOutLines(each),
    ...(shown ? [] : titleLines(each)),
    ...(shown ? [...shown.groups, ...shown.measures] : readable).flatMap((c) =>
      fieldLines(each, c),
    ),
    ...jsonKeyLines(each, printer.taken.get(each) ?? new Set()),
  ];
  return [`CREATE RESOURCE ${name} IN app`, ...clauses.map((line) => `  ${line}`), "END"];
}

/** Uncommenting a block never chooses between scopes: its choices stay comments. */
function scopeLines(each: Drafted, { placements, ready }: Printer): string[] {
  const { scope, options = [] } = placements.get(each) ?? {};
  const lines = (scope ? [scope] : options).flatMap((option) => {
    const clause = scopeClause(option);
    if (option.mode !== "through") return clause ?? [];
    const { link } = option;
    const remarks = [
      !ready.has(link.to) && `needs ${link.to.name} to be served`,
      isOptional(each, link) && "no tenant sees a row without one",
    ].filter(Boolean);
    return remarks.length > 0 ? `${clause} -- ${remarks.join("; ")}` : `${clause}`;
  });
  const security = each.table.rowSecurity
    ? [
        "-- Row security is on. If its policy reads a setting, add ROW SECURITY SETTING to the context.",
      ]
    : [];
  return [
    ...(lines.length > 1 ? ["-- Uncomment one:", ...lines.map((line) => `-- ${line}`)] : lines),
    ...security,
  ];
}

function softDeleteLines({ columns }: Drafted): string[] {
  const unclear: string[] = [];
  const conditions = columns
    .filter(({ name }) => marksDeletion(name))
    .flatMap(({ name, type, native, nullable }) => {
      if (nullable && isTime(type)) return `${printName(name)} IS NULL`;
      // A wide integer named `removed` may be a count.
      const isFlag =
        type === "integer" && (snakeCase(name).includes("_") || /^(tiny|small|bit)/.test(native));
      if (isFlag || type === "boolean") {
        // `= FALSE` would also drop the rows whose flag was never set.
        if (nullable) return `${printName(name)} IS NOT TRUE`;
        return `${printName(name)} = ${isFlag ? 0 : "FALSE"}`;
      }
      unclear.push(
        `-- If ${printName(name)} marks deleted rows, they are counted until an ALWAYS WHERE leaves them out.`,
      );
      return [];
    });
  return [
    ...(conditions.length > 0 ? [`ALWAYS WHERE ${conditions.join(" AND ")}`] : []),
    ...unclear,
  ];
}

function linkLines(from: Drafted, link: DraftedLink, printer: Printer): string[] {
  const { scope, options = [] } = printer.placements.get(from) ?? {};
  const [ours, theirs] = [likelyScope(from, printer), likelyScope(link.to, printer)];
  const mayScope = (scope ? [scope] : options).some(
    (each) => each.mode === "through" && each.link === link,
  );
  // No plan can follow a link into a protected resource.
  if ((isProtected(link.to, theirs) || link.to.leftOut) && !mayScope) return [];
  const isToTenant = ours?.mode === "key" && `${link.columns}` === ours.column;
  const hasReverse =
    !isToTenant && !isProtected(from, ours) && ![ours?.mode, theirs?.mode].includes("by_reference");
  const clause = [
    `RELATIONSHIP ${link.name} ON ${link.columns.map(printName).join(", ")} REFERENCES ${link.to.name}`,
    hasReverse && `REVERSE ${printer.reverses.get(link)}`,
    link.guessed &&
      `-- a guess from its name${link.isUnused ? ", and NULL in every sampled row" : ""}`,
  ];
  const isLive =
    printer.ready.has(link.to) || link.to === from || (mayScope && options.length === 1);
  return [(isLive && (mayScope || !link.isUnused) ? "" : "-- ") + clause.filter(Boolean).join(" ")];
}

function reverseNames(tables: Drafted[]): Pick<Printer, "reverses" | "taken"> {
  const namesIn = ({ table, links }: Drafted) =>
    [...table.columns, ...links].map(({ name }) => name);
  const taken = new Map(tables.map((each) => [each, new Set(namesIn(each))]));
  const entries = tables.flatMap(({ name, links }) =>
    links.map((link): [DraftedLink, string] => {
      const isOnly = links.filter(({ to }) => to === link.to).length === 1 && link.to.name !== name;
      const wanted = [...(isOnly ? [name] : []), `${name}_by_${link.name}`];
      return [link, claimName(taken.get(link.to) ?? new Set(), ...wanted)];
    }),
  );
  return { reverses: new Map(entries), taken };
}

function protectionLines(each: Drafted, { groups, measures, paths }: Aggregated): string[] {
  return [
    `MIN GROUP SIZE ${MIN_GROUP_SIZE}`,
    ...listLines("ALLOW GROUP", [...printedNames(groups), ...paths]),
    ...listLines("ALLOW MEASURE", printedNames(measures)),
    "-- To allow rows, put this in place of MIN GROUP SIZE, ALLOW GROUP and ALLOW MEASURE:",
    ...listLines("ALLOW READ", printedNames(readableOf(each))).map((line) => `-- ${line}`),
  ];
}

/** No DERIVE may read a column of KEEP OUT, so one with keys to offer is hidden by being unlisted. */
function keptOutLines(each: Drafted): string[] {
  const keptOut = [...each.keptOut].filter(([name]) => !each.suggestions.get(name)?.keys?.length);
  const reasons = [...new Set(keptOut.map(([, reason]) => reason))];
  return reasons.flatMap((reason, position) => {
    const names = keptOut.filter(([, why]) => why === reason).map(([name]) => printName(name));
    const lines = listLines(position === 0 ? "KEEP OUT" : " ", names);
    const comma = position < reasons.length - 1 ? "," : "";
    return [...lines.slice(0, -1), `${lines.at(-1)}${comma} -- ${reason}`];
  });
}

/** A clause and its list, broken after a comma where it is long. An empty list has no clause. */
export function listLines(keywords: string, items: string[]): string[] {
  const lines: string[] = [];
  for (const [position, item] of items.entries()) {
    const word = position < items.length - 1 ? `${item},` : item;
    const last = lines.pop();
    if (last === undefined) lines.push(`${keywords} ${word}`);
    else if (last.length + word.length < LINE_WIDTH) lines.push(`${last} ${word}`);
    else lines.push(last, `  ${word}`);
  }
  return lines;
}
