import { existsSync } from "node:fs";
import { handlerVariable } from "../../../shared/change/executor-settings.ts";
import { editContract, readContract } from "../../contract-file.ts";
import { print, safeText, WrongUsage } from "../../output.ts";
import { type InitOptions, init } from "../init.ts";
import { OpenApiDocument } from "./document.ts";
import { draftCall, EXECUTOR } from "./draft.ts";

export interface AddCallOptions extends InitOptions {
  openapi?: string;
  operation?: string;
}

/** Appends an action that sends one operation of an OpenAPI document. Only a first contract needs a database. */
export async function addCall(options: AddCallOptions): Promise<void> {
  const { action: name, on, openapi: file, operation: id, contract: contractPath } = options;
  if (name === undefined || file === undefined || id === undefined) {
    throw new WrongUsage("A call needs --action NAME, --openapi FILE and --operation ID.");
  }
  const document = OpenApiDocument.read(file);
  const operation = document.operation(id);
  if (!existsSync(contractPath)) await init({ ...options, action: undefined, on: undefined });
  const { contract } = readContract(contractPath);
  const { text, questions, secretHeaders } = draftCall(contract, document, operation, { name, on });
  editContract(contractPath, (before) => `${before}\n${text}`);

  if (questions.length === 0) {
    print(
      `Added the action to ${contractPath}. Check its limits, its comments and its APPROVAL ROLE.`,
    );
  } else {
    print(`Added the action to ${contractPath}, commented out until you decide:`);
    for (const question of questions) print(`- ${safeText(question)}`);
  }
  const variable = handlerVariable(EXECUTOR);
  const server = operation.server?.startsWith("http")
    ? `, such as ${safeText(operation.server)}`
    : "";
  const base = operation.server?.startsWith("/")
    ? `, with ${safeText(operation.server)} at its end`
    : "";
  print(`Next: set ${variable} to the API's URL${server}${base}`);
  if (secretHeaders.length === 0) return;
  const headers = Object.fromEntries(secretHeaders.map((header) => [header, "..."]));
  print(`and the secret ${variable}_HEADERS to ${safeText(JSON.stringify(headers))}`);
}
