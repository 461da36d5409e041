import * as z from "zod";
import { Refusal, refuse, unlessRefused } from "../base/errors.ts";
import { operations } from "./operations/index.ts";
import type { Operation } from "./operations/operation.ts";

export const API_PATH = "/api/v1";
export const CONFIRMATION_HEADER = "Ambit-Confirmation";

const POLL_INTERVAL_MS = 1000;

/** The answer, with HTTP 428, while an operation waits for its person's word in the browser. */
export const Unconfirmed = Refusal.extend({
  confirmation: z.object({ id: z.string(), url: z.string() }),
});

export type OperationName = keyof typeof operations;
export type InputOf<Name extends OperationName> = z.input<(typeof operations)[Name]["input"]>;
export type OutputOf<Name extends OperationName> = z.output<(typeof operations)[Name]["output"]>;

export type Client = {
  [Name in OperationName]: (input: InputOf<Name>) => Promise<OutputOf<Name>>;
};

export interface ClientOptions {
  /** The approval Worker's URL. */
  url: string;
  /** A session from `ambit login`, or a service key. */
  credential: string;
  /** Shows the page where the person confirms, while the call waits. Without it the call is refused. */
  onConfirm?: (url: string) => void;
  fetch?: (request: Request) => Response | Promise<Response>;
}

type Input = Record<string, unknown>;

/**
 * A method for each operation of `/api/v1`. A refusal is thrown as `Refused`.
 *
 * @example
 * const ambit = createClient({ url: "https://ambit.example.com", credential: serviceKey });
 * const { digest } = await ambit.pushContract({ text });
 * await ambit.activateContract({ digest });
 */
export function createClient(options: ClientOptions): Client {
  const methods = Object.entries(operations).map(([name, operation]) => [
    name,
    (input: Input) => call(operation, input, options),
  ]);
  return Object.fromEntries(methods);
}

async function call(operation: Operation, input: Input, options: ClientOptions): Promise<unknown> {
  let confirmation: string | undefined;
  for (;;) {
    const request = requestFor(operation, input, options);
    if (confirmation) request.headers.set(CONFIRMATION_HEADER, confirmation);
    const response = await send(request, options);
    const body: unknown = await response.json().catch(() => undefined);
    if (response.ok && body !== undefined) return body;

    const waiting = Unconfirmed.safeParse(body).data?.confirmation;
    if (!waiting || !options.onConfirm) return refuseAs(body, response.status, options.url);
    if (!confirmation) options.onConfirm(waiting.url);
    confirmation = waiting.id;
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
  }
}

function requestFor({ method, path }: Operation, input: Input, options: ClientOptions): Request {
  const rest = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const filled = path.replace(/:(\w+)/g, (_, name: string) => {
    const segment = String(rest.get(name) ?? "");
    rest.delete(name);
    // A URL drops these segments, and the call would reach another operation.
    if (/^\.{0,2}$/.test(segment)) refuse("INVALID_ARGUMENTS", `${name} is missing.`, "Give it.");
    return encodeURIComponent(segment);
  });

  const url = new URL(API_PATH + filled, options.url);
  const headers = { authorization: `Bearer ${options.credential}` };
  if (method === "GET") {
    for (const [name, value] of rest) {
      url.searchParams.set(name, typeof value === "string" ? value : JSON.stringify(value));
    }
    return new Request(url, { headers, redirect: "manual" });
  }
  return new Request(url, {
    method,
    headers: { ...headers, "content-type": "application/json" },
    body: JSON.stringify(Object.fromEntries(rest)),
    redirect: "manual",
  });
}

async function send(request: Request, options: ClientOptions): Promise<Response> {
  try {
    return await (options.fetch ?? fetch)(request);
  } catch {
    return refuse("UNAVAILABLE", `${options.url} did not answer.`, "Check that Ambit is running.");
  }
}

function refuseAs(body: unknown, status: number, url: string): never {
  unlessRefused(body);
  return refuse(
    "UNAVAILABLE",
    `${url} answered HTTP ${status}, and not as Ambit's API does.`,
    "Check that this is the console's URL.",
  );
}
