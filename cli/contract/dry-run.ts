import { type Caller, principalId, rolesIn, SCOPES } from "../../shared/auth/caller.ts";
import { STATIC_DEV_PREFIX, scopeOf, type Variables } from "../../shared/auth/scope.ts";
import type { Denial } from "../../shared/auth/token.ts";
import { refuse } from "../../shared/base/errors.ts";
import type { Value } from "../../shared/base/value.ts";
import { choices, quote } from "../../shared/base/words.ts";
import type { FrozenRequest } from "../../shared/change/change-set.ts";
import { withLabel } from "../../shared/change/shown.ts";
import { findWrite, patchedColumns, type Write } from "../../shared/change/write.ts";
import { parseArguments } from "../../shared/contract/arguments.ts";
import { labelsOf } from "../../shared/contract/implied.ts";
import type { Boundary, Capability, Model } from "../../shared/contract/model.ts";
import { toolName } from "../../shared/contract/schema.ts";
import type { Source } from "../../shared/database/source.ts";
import { strangerRefusal, withAllRoles } from "../../shared/members/roles.ts";
import { readMember } from "../../shared/members/table.ts";
import { checkScope } from "../../shared/query/passes/ownership.ts";
import { type Parser, sqlQuestion } from "../../shared/query/sql/translate.ts";
import { runQuery } from "../../shared/source/run.ts";
import { capabilityDenial, explorerDenial, openBoundaries } from "../../shared/tools/access.ts";
import { parseInput, SqlArguments } from "../../shared/tools/input.ts";
import {
  explorableBoundaries,
  exploringQuestion,
  namedQuestion,
  type Question,
  resolveQuestion,
} from "../../shared/tools/question.ts";
import { visibleModel } from "../../shared/tools/visible.ts";
import { freezeChange } from "../../workers/approval/proposals/freeze.ts";
import { inspectWrite } from "../../workers/approval/proposals/inspect.ts";
import type { TestCaller } from "./cases.ts";

const ISSUER = "urn:ambit:contract-test";
/** The same in every run, so that a case can expect it in a request. */
const PROPOSAL_ID = "pr_test";
const EXPLORE = ["explore_data", "app.explore_data"];
const QUERY_SQL = ["query_sql", "app.query_sql"];

export interface Bench {
  model: Model;
  now(): Date;
  readSource(name: string): Source;
}

/** What a call would give. A protected answer has no rows here, since only a Worker releases them. */
export interface Result {
  columns: string[];
  withheld: string[];
  rows?: Value[][];
  request?: FrozenRequest;
}

/** Takes one call down the Workers' own path, as far as it goes without spending or storing. */
export class DryRun {
  #caller: Caller;
  readonly #variables: Variables;

  constructor(
    private readonly bench: Bench,
    caller: TestCaller,
  ) {
    ({ caller: this.#caller, variables: this.#variables } = impersonate(bench.model, caller));
  }

  async call(tool: string, args: Record<string, unknown>): Promise<Result> {
    await this.#addRoles();
    const model = visibleModel(this.bench.model, this.#caller.roles);
    if (EXPLORE.includes(tool)) {
      const all = explorableBoundaries(model);
      if (all.length === 0)
        refuse("NOT_ALLOWED", "No boundary is explorable to this caller.", "Use a capability.");
      return this.#read(exploringQuestion(this.#open(all), args));
    }
    if (QUERY_SQL.includes(tool)) {
      const all = explorableBoundaries(model).filter(({ spec }) => spec.allowSql);
      if (all.length === 0) refuse("NOT_ALLOWED", "No boundary says ALLOW SQL.", "Use a plan.");
      const open = this.#open(all);
      const { sql } = parseInput(SqlArguments, args);
      return this.#read(sqlQuestion(sql, open, await sqlParser()));
    }
    const capability = findCapability(model, tool) ?? refuseUnknown(model, tool);
    obey(capabilityDenial(this.#caller, capability, this.#variables));
    const write = findWrite(this.bench.model, capability.spec.name);
    return write ? this.#propose(write, args) : this.#read(namedQuestion(capability, args));
  }

  /** From the members table. There is no ledger here, so a case's own roles stand for granted ones. */
  async #addRoles(): Promise<void> {
    const { model, readSource } = this.bench;
    const variables = this.#variables;
    this.#caller = await withAllRoles(this.#caller, model, variables, {
      granted: async () => [],
      async listed(table, seat) {
        const open = (): Source => readSource(table.resource.boundary.spec.source);
        const connection = { open, drift: [], variables };
        return (await readMember(table, seat, connection, { withNames: false })).roles;
      },
    });
    const stranger = strangerRefusal(this.#caller, model);
    if (stranger)
      refuse(
        stranger.code,
        stranger.message,
        "Give the case's caller a role, or a member's principal.",
      );
  }

  #open(boundaries: Boundary[]): Boundary[] {
    obey(explorerDenial(this.#caller, boundaries, this.#variables));
    return openBoundaries(this.#caller, boundaries, this.#variables);
  }

  async #read(question: Question): Promise<Result> {
    const { boundary } = question.resource;
    const scope = scopeOf(this.#caller, boundary, this.#variables);
    checkScope(boundary, scope);
    const query = resolveQuestion(question, {
      now: this.bench.now(),
      offset: 0,
      shuffleKey: () => ISSUER,
    });
    const columns = query.columns.map(({ name }) => name);
    const withheld = query.columns.filter((each) => each.withheld).map(({ name }) => name);
    if (query.minGroupSize > 1) return { columns, withheld };

    const { rows } = await runQuery(query, scope, this.bench.readSource(boundary.spec.source));
    if (rows.length === 0 && question.capability?.spec.body.kind === "lookup") {
      refuse("NOT_FOUND", "No such row is in the caller's scope.", "Check the value.");
    }
    return { columns, withheld, rows };
  }

  /** The patched columns, their values after the change, and the request that would be sent. */
  async #propose(write: Write, sent: Record<string, unknown>): Promise<Result> {
    const scope = scopeOf(this.#caller, write.resource.boundary, this.#variables);
    const args = parseArguments(write.spec, sent);
    const inspected = await inspectWrite(this.bench, write);
    const change = await freezeChange(this.bench, inspected, { id: PROPOSAL_ID, scope, args });
    const columns = patchedColumns(write);
    const rows = change.rows.map(({ after }) =>
      columns.map((column) =>
        withLabel(labelsOf(write.resource.spec, column), after?.[column] ?? null),
      ),
    );
    return { columns, withheld: write.spec.withheld, rows, request: change.request };
  }
}

export function isKnownTool(model: Model, tool: string): boolean {
  return [...EXPLORE, ...QUERY_SQL].includes(tool) || findCapability(model, tool) !== undefined;
}

function findCapability({ capabilities }: Model, tool: string): Capability | undefined {
  return [...capabilities.values()].find(({ spec }) =>
    [spec.name, toolName(spec.name)].includes(tool),
  );
}

function refuseUnknown({ capabilities }: Model, tool: string): never {
  const names = choices(["explore_data", "query_sql", ...capabilities.keys()], tool);
  refuse("NOT_FOUND", `The contract has no tool ${quote(tool)}.`, `Use one of ${names}.`);
}

/** The parser is large, so only a case with SQL loads it. */
async function sqlParser(): Promise<Parser> {
  const parser = await import("libpg-query");
  await parser.loadModule();
  return parser;
}

function obey(denial: Denial | undefined): void {
  if (denial) refuse("NOT_ALLOWED", denial.reason, "Give the case's caller what is missing.");
}

/** A caller whose tenant and principal stand wherever the contract looks for them. */
function impersonate(
  { contract }: Model,
  { tenant, principal: subject, scopes = [...SCOPES], roles, claims }: TestCaller,
): { caller: Caller; variables: Variables } {
  const bound = contract.contexts.flatMap(({ bindings, tenantBinding, principalBinding }) =>
    bindings.flatMap(({ name, key }) => {
      if (name === tenantBinding) return [[key, tenant]];
      return name === principalBinding ? [[key, subject]] : [];
    }),
  );
  const values = { ...Object.fromEntries(bound), ...claims };
  const forDevelopment = Object.entries(values).map(([key, value]) => [
    STATIC_DEV_PREFIX + key,
    value,
  ]);
  const id = principalId(ISSUER, subject);
  const principal = { id, issuer: ISSUER, subject, owner: id };
  return {
    caller: {
      tenant,
      principal,
      scopes,
      roles: rolesIn(roles),
      claims: values,
      issuedByAmbit: true,
      credential: { kind: "token" },
    },
    variables: { ...values, ...Object.fromEntries(forDevelopment) },
  };
}
