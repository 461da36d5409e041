import { effectOf } from "./effect.ts";
import { RULES, type Rule, SEVERITIES, type Severity } from "./rules.ts";
import { parseTool, type Tool } from "./tool.ts";

export interface Finding {
  rule: string;
  severity: Severity;
  tool: string;
  /** Dotted paths. Empty where the finding is about the tool as a whole. */
  arguments: string[];
  risk: string;
  fix: string;
}

export interface Report {
  format: 1;
  target: string;
  tools: string[];
  counts: Record<Severity, number>;
  /** The gravest first. */
  findings: Finding[];
}

export function auditTools(target: string, listed: unknown[]): Report {
  const tools = listed.map(parseTool);
  const all = RULES.flatMap((rule) => tools.flatMap((tool) => findingsOf(rule, tool)));
  const [high = [], medium = [], low = []] = SEVERITIES.map((level) =>
    all.filter(({ severity }) => severity === level),
  );
  return {
    format: 1,
    target,
    tools: tools.map(({ name }) => name),
    counts: { high: high.length, medium: medium.length, low: low.length },
    findings: [...high, ...medium, ...low],
  };
}

function findingsOf({ id, risk, fix, ofTool, ofArgument }: Rule, tool: Tool): Finding[] {
  const effect = effectOf(tool);
  return SEVERITIES.flatMap((severity) => {
    const named = tool.arguments.filter((one) => ofArgument?.(one, tool, effect) === severity);
    if (named.length === 0 && ofTool?.(tool, effect) !== severity) return [];
    const paths = [...new Set(named.map(({ path }) => path))];
    return [{ rule: id, severity, tool: tool.name, arguments: paths, risk, fix }];
  });
}
