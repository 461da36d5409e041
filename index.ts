/* The package's public API. Every name here is frozen at release. */

export { type Client, type ClientOptions, createClient } from "./shared/api/client.ts";
export { type AppLogin, type AppUser, ambitSignInUrl } from "./shared/auth/app-login.ts";
export { type Refusal, Refused } from "./shared/base/errors.ts";
export {
  type HandlerReply,
  type HandlerRequest,
  verifyHandlerRequest,
} from "./shared/change/handler-request.ts";
export {
  type Compiled,
  type CompileOptions,
  compileContract,
  type Validation,
  validateContract,
} from "./shared/contract/compiler/compile.ts";
export { type Formatted, formatContract } from "./shared/contract/compiler/format.ts";
export { contractJsonSchema } from "./shared/contract/compiler/json-contract.ts";
export {
  type Diagnostic,
  type DiagnosticCode,
  renderDiagnostics,
} from "./shared/contract/diagnostic.ts";
export { type Change, diffContracts } from "./shared/contract/diff/diff.ts";
export { type ExplainOptions, explainContract, type Section } from "./shared/contract/explain.ts";
export type { Contract } from "./shared/contract/schema.ts";
export { type Outline, parseContract } from "./shared/contract/syntax/outline.ts";
