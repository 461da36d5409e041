import type * as z from "zod";
import type { Person } from "../../../shared/auth/person.ts";
import type { Operations } from "../../../shared/client/operation.ts";
import type { Session } from "../auth/sessions.ts";
import type { Services } from "../services.ts";

/** Who is asking, already checked against the operation's `access`. */
export interface Call {
  services: Services;
  person: Person;
  session?: Session;
  /** `person` stands for a pipeline key. */
  pipeline?: true;
}

export type Handlers<Group extends Operations> = {
  [Name in keyof Group]: (
    input: z.output<Group[Name]["input"]>,
    call: Call,
  ) => Promise<z.input<Group[Name]["output"]>>;
};
