import type { IncomingHttpHeaders } from "node:http";

/** The size of a request or a reply beyond which both services refuse. */
export const MAX_BODY_BYTES = 64 * 1024 * 1024;

export interface Reply {
  status: number;
  body: unknown;
}

export interface Credential {
  user: string;
  password: string;
}

/** One database, served in one service's protocol. */
export interface Service {
  /** The statements in a request, and the work of running them. It throws on a malformed body. */
  accept(body: unknown, headers: IncomingHttpHeaders): Accepted;
  /** Fails, in the driver's words, unless the database lets this credential in. */
  check(): Promise<void>;
  close(): Promise<void>;
}

export interface Accepted {
  statements: string[];
  run(): Promise<Reply>;
}

/** What a service's HTTP protocol looks like before a request has reached a database. */
export interface Protocol {
  scheme: string;
  path: string;
  credentialOf(headers: IncomingHttpHeaders): Credential | undefined;
  unauthorized: Reply;
  badRequest(message: string): Reply;
  tooLarge: Reply;
}

export function isOnLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/i.test(hostname);
}
