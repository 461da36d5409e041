import type { z } from "zod";
import type { Person } from "../../../shared/auth/person.ts";
import type { Operations } from "../../../shared/client/operation.ts";
import type { Services } from "../services.ts";

/** Who is asking, already checked against the operation's `access`. */
export interface Call {
  services: Services;
  person: Person;
}

export type Handlers<Group extends Operations> = {
  [Name in keyof Group]: (
    input: z.output<Group[Name]["input"]>,
    call: Call,
  ) => Promise<z.input<Group[Name]["output"]>>;
};
