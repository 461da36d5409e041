import type { Tool as Definition } from "@modelcontextprotocol/server";
import type { Trace } from "../../../shared/audit/event.ts";
import type { Caller } from "../../../shared/auth/caller.ts";
import type { Variables } from "../../../shared/auth/scope.ts";
import type { Denial } from "../../../shared/auth/token.ts";
import type { Answer } from "../../../shared/tools/answer.ts";
import type { ProposalAnswer } from "../../../shared/tools/proposal.ts";
import { TRACE_JSON_SCHEMA } from "../../../shared/tools/trace.ts";
import type { Authority } from "../authority.ts";
import type { Meter } from "../budget/meter.ts";
import type { Visit } from "../call.ts";

export type Success = Answer | ProposalAnswer | { ok: true; more: boolean; cursor?: string };

export interface ToolCall extends Visit {
  authority: Authority;
  meter: Meter;
  trace: Trace | undefined;
}

export interface Tool {
  definition: Definition;
  /** A call by this name works too. */
  dottedName: string;
  denial(caller: Caller, variables: Variables): Denial | undefined;
  run(args: Record<string, unknown>, call: ToolCall): Promise<Success>;
}

export const READS = {
  readOnlyHint: true,
  destructiveHint: false,
  idempotentHint: true,
  openWorldHint: false,
};

/** A proposal changes no row, and the same call again returns the same proposal. */
export const PROPOSES = { ...READS, readOnlyHint: false };

/** A tool's own arguments, and those that every tool of its kind takes. */
export function inputSchemaOf(
  own: { properties?: object; required?: string[] },
  more: object = {},
): Definition["inputSchema"] {
  const properties = { ...own.properties, ...more, trace: TRACE_JSON_SCHEMA };
  return { ...own, type: "object", properties, additionalProperties: false };
}
