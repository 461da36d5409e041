import { pathToFileURL } from "node:url";
import { present } from "../../shared/base/assert.ts";
import { groupBy } from "../../shared/base/group-by.ts";
import { plural } from "../../shared/base/words.ts";
import { safeText } from "../output.ts";
import type { Finding, Report } from "./report.ts";
import { RULES } from "./rules.ts";

const CAVEAT = "No tool was called. A tool list shows what a server offers, not what it enforces.";
const SARIF_LEVELS = { high: "error", medium: "warning", low: "note" };

export function asText(report: Report): string {
  const sections = groupsOf(report).map(({ severity, rule, risk, fix, findings }) =>
    [
      `${severity.toUpperCase()}  ${rule}`,
      `  ${risk}`,
      ...findings.map((finding) => `    - ${placeOf(finding, safeText)}`),
      `  Fix: ${fix}`,
    ].join("\n"),
  );
  return [...sections, `${safeText(report.target)}: ${summaryOf(report)}\n${CAVEAT}`].join("\n\n");
}

export function asMarkdown(report: Report): string {
  const sections = groupsOf(report).flatMap(({ severity, rule, risk, fix, findings }) => [
    `## ${severity.toUpperCase()}: ${rule}`,
    risk,
    findings.map((finding) => `- ${placeOf(finding, codeSpan)}`).join("\n"),
    `**Fix:** ${fix}`,
  ]);
  const summary = `${codeSpan(report.target)}: ${summaryOf(report)} ${CAVEAT}`;
  return ["# MCP tool audit", `Target ${summary}`, ...sections].join("\n\n");
}

/** SARIF 2.1.0. Code scanning needs a file for each result, so a server stands as its own name. */
export function asSarif({ target, findings }: Report): object {
  const rules = RULES.map(({ id, risk, fix }) => ({
    id,
    shortDescription: { text: risk },
    help: { text: fix },
  }));
  const uri = /^(\/|[a-z]:\\)/i.test(target)
    ? pathToFileURL(target).href
    : target.split(/[\\/]/).map(encodeURIComponent).join("/");
  const results = findings.map((finding) => ({
    ruleId: finding.rule,
    level: SARIF_LEVELS[finding.severity],
    message: { text: `${placeOf(finding, sarifText)}: ${finding.risk}` },
    locations: [
      {
        physicalLocation: { artifactLocation: { uri }, region: { startLine: 1 } },
        logicalLocations: [{ name: finding.tool, kind: "function" }],
      },
    ],
    partialFingerprints: { "finding/v1": `${finding.rule}:${finding.severity}:${finding.tool}` },
  }));
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [{ tool: { driver: { name: "ambit audit", rules } }, results }],
  };
}

/** Findings of one rule and severity share their explanation. */
function groupsOf({ findings }: Report): (Finding & { findings: Finding[] })[] {
  const groups = groupBy(findings, ({ severity, rule }) => `${severity} ${rule}`);
  return [...groups.values()].map((alike) => ({
    ...present(alike[0], "a finding"),
    findings: alike,
  }));
}

function summaryOf({ tools, counts: { high, medium, low } }: Report): string {
  return `${plural(tools.length, "tool")}; ${high} high, ${medium} medium and ${low} low findings.`;
}

function placeOf({ tool, arguments: paths }: Finding, show: (text: string) => string): string {
  return paths.length > 0 ? `${show(tool)} (${paths.map(show).join(", ")})` : show(tool);
}

/** Markdown reads nothing inside a code span, which only a run of backticks as long can close. */
function codeSpan(text: string): string {
  const runs = text.match(/`+/g) ?? [];
  const fence = "`".repeat(runs.reduce((most, run) => Math.max(most, run.length), 0) + 1);
  const padding = runs.length > 0 || text === "" ? " " : "";
  return [fence, safeText(text), fence].join(padding);
}

/** In a SARIF message, brackets make a link and braces a placeholder. */
function sarifText(text: string): string {
  return safeText(text)
    .replace(/[\\[\]]/g, "\\$&")
    .replace(/[{}]/g, "$&$&");
}
