import { digest } from "../../base/digest.ts";
import { refuse } from "../../base/errors.ts";
import { check } from "../check/check.ts";
import type { Target } from "../check/context.ts";
import { leaksOf } from "../check/hiding.ts";
import {
  type Diagnostic,
  hasErrors,
  normalizeText,
  renderDiagnostics,
  START,
} from "../diagnostic.ts";
import { lower } from "../lower/lower.ts";
import { Contract } from "../schema.ts";
import { sizeFault } from "../size.ts";
import type { SourceMap } from "../source-map.ts";
import { isComplete, parse } from "../syntax/parse.ts";
import { type UnparsedBlock, withoutConsequences } from "./consequences.ts";
import { isJsonContract, readJsonContract } from "./json-contract.ts";

export interface CompileOptions {
  /** `edge`, the default, refuses what a Worker cannot serve. */
  target?: Target;
  /** Makes every warning an error. */
  strict?: boolean;
  /** The contract may be stored already, and so must go on working: its `leaksOf` are warnings. */
  stored?: boolean;
}

/** The contract and its digest are there exactly when no diagnostic is an error. */
export interface Compiled {
  contract?: Contract;
  digest?: string;
  diagnostics: Diagnostic[];
}

/** A contract that has been read and not yet checked. */
export interface Draft {
  contract?: Contract;
  sourceMap: SourceMap;
  diagnostics: Diagnostic[];
  /** The blocks in which some line could not be read. */
  unparsed: UnparsedBlock[];
}

/**
 * Compiles a contract, written in the language or as JSON, and reports every problem at once.
 *
 * @example
 * const { contract, digest, diagnostics } = compileContract(text, { strict: true });
 * if (!contract) console.error(renderDiagnostics(diagnostics, text, "contract.ambit.sql"));
 */
export function compileContract(text: string, options: CompileOptions = {}): Compiled {
  const tooLarge = sizeFault(text);
  if (tooLarge) return { diagnostics: [tooLarge] };

  const source = normalizeText(text);
  const draft = isJsonContract(source) ? readJsonContract(source) : readLanguage(source);
  const found = [...draft.diagnostics, ...checkDraft(draft, options)];
  const diagnostics = withoutConsequences(found, draft.unparsed)
    .map((each): Diagnostic => (options.strict ? { ...each, severity: "error" } : each))
    .sort((a, b) => a.line - b.line || a.column - b.column);
  if (!draft.contract || hasErrors(diagnostics)) return { diagnostics };

  // The trip through JSON drops the keys that lowering left undefined.
  const contract = Contract.parse(JSON.parse(JSON.stringify(draft.contract)));
  return { contract, digest: digest(contract), diagnostics };
}

export interface Validation {
  valid: boolean;
  diagnostics: Diagnostic[];
}

/** Checks a contract's text, or a contract that is already a JSON value. */
export function validateContract(input: string | object, options?: CompileOptions): Validation {
  const text = typeof input === "string" ? input : JSON.stringify(input);
  const { contract, diagnostics } = compileContract(text, options);
  return { valid: contract !== undefined, diagnostics };
}

/** The compiled contract, or a refusal that holds its diagnostics. */
export function contractOf(text: string, options?: CompileOptions): Contract {
  const { contract, diagnostics } = compileContract(text, options);
  if (contract) return contract;
  const isTooLarge = diagnostics[0]?.code === "FILE_TOO_LARGE";
  refuse(
    isTooLarge ? "TOO_LARGE" : "INVALID_ARGUMENTS",
    `The contract does not compile.\n\n${renderDiagnostics(diagnostics, isTooLarge ? "" : text)}\n`,
    "Fix these lines. `ambit contract check FILE` shows them again.",
  );
}

function readLanguage(source: string): Draft {
  const tree = parse(source);
  if (!isComplete(tree))
    return { sourceMap: tree.sourceMap, diagnostics: tree.diagnostics, unparsed: [] };
  const { contract, diagnostics } = lower(tree);
  const unparsed = Object.values(tree.blocks)
    .flat()
    .filter((block) => block.unread.size > 0);
  return {
    contract,
    sourceMap: tree.sourceMap,
    diagnostics: [...tree.diagnostics, ...diagnostics],
    unparsed,
  };
}

function checkDraft({ contract, sourceMap }: Draft, options: CompileOptions): Diagnostic[] {
  if (!contract) return [];
  sourceMap.inherit(contract, START);
  const severity = options.stored ? "warning" : "error";
  return [
    ...check(contract, sourceMap, options.target ?? "edge"),
    ...leaksOf(contract, sourceMap).map((leak): Diagnostic => ({ ...leak, severity })),
  ];
}
