import type { Context } from "hono";
import type { Person } from "../../shared/auth/person.ts";
import type { Session } from "./auth/sessions.ts";
import type { Env } from "./env.ts";
import type { Services } from "./services.ts";

/** The Hono environment of every route. `person` and `session` are set behind `requirePerson`. */
export interface AppEnv {
  Bindings: Env;
  Variables: {
    services: Services;
    person: Person;
    session: Session;
    /** The page's form ends in a redirect to another site. */
    formLeavesSite?: true;
  };
}

export type AppContext = Context<AppEnv>;
