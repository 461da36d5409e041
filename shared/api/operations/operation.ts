import type * as z from "zod";

/** One route of `/api/v1`. The router, the client, the console and the OpenAPI page share it. */
export interface Operation {
  method: "GET" | "POST";
  /** Below `/api/v1`. A `:name` segment is the input's key of that name. */
  path: string;
  summary: string;
  /**
   * `person`: anyone signed in, and the handler narrows by role. `admin`: administrators.
   * `pipeline`: administrators, and keys that may only push and activate.
   */
  access: "person" | "admin" | "pipeline";
  /** From the command line of a deployment, it needs a fresh confirmation in the browser. */
  confirm?: true;
  input: z.ZodObject;
  output: z.ZodType;
}

export type Operations = Record<string, Operation>;
