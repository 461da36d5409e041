import { Hono } from "hono";
import { attempt, refuse } from "../../../../shared/base/errors.ts";
import { perform } from "../../api/perform.ts";
import { personPath } from "../../base/paths.ts";
import type { AppContext, AppEnv } from "../../http/request.ts";
import { requirePerson, saved } from "../../http/session.ts";
import type { Markup } from "../components/markup.ts";
import { Secret } from "../components/notice.tsx";
import { RelativeTime } from "../components/time.tsx";
import { dispatch, formOf, isEdited, type Retry, render } from "../request.ts";
import { PeoplePage } from "./people-page.tsx";
import { PersonPage } from "./person-page.tsx";

export const peopleRoutes = new Hono<AppEnv>()
  .get("/people", requirePerson, (c) => showPeople(c, {}))
  .post("/people", requirePerson, async (c) => {
    const sent = await formOf(c);
    const { email, name, principal, role, tenant, admin } = sent;
    // A tenant's administrator sends their tenant without having typed it.
    const roles = role || (tenant && c.var.person.admin) ? [{ role, tenant }] : [];
    const input = { email, name, principal, roles, admin: admin !== undefined };
    const done = await attempt(() => perform("addPerson", input, c.var));
    if (done.ok) return saved(c, personPath(done.value.id), "Added.");
    return showPeople(c, { sent, refusal: done });
  })
  .get("/people/:id", requirePerson, (c) => showPerson(c, c.req.param("id"), {}))
  .post("/people/:id", requirePerson, async (c) => {
    const person = c.req.param("id");
    const back = (message: string) => (): Response => saved(c, personPath(person), message);
    const sent = await formOf(c);
    const { role, tenant } = sent;
    const edited = ["name", "email", "principal"]
      .filter((name) => isEdited(sent, name))
      .map((name) => [name, sent[name]]);
    const done = await dispatch(sent, {
      grant: () =>
        perform("grantRole", { person, role, tenant }, c.var).then(back("The role is granted.")),
      revoke: () =>
        perform("revokeRole", { person, role, tenant }, c.var).then(
          back("The role is taken away, with any key or approval that rested on it."),
        ),
      promote: () =>
        perform("setAdmin", { person, admin: true }, c.var).then(
          back("They are an administrator."),
        ),
      demote: () =>
        perform("setAdmin", { person, admin: false }, c.var).then(
          back("They are no longer an administrator."),
        ),
      disable: () => perform("disablePerson", { person }, c.var).then(back("They are disabled.")),
      enable: () => perform("enablePerson", { person }, c.var).then(back("They are enabled.")),
      reset: () => perform("resetSignIn", { person }, c.var).then(back("Their sign-in is reset.")),
      update: () =>
        perform("updatePerson", { person, ...Object.fromEntries(edited) }, c.var).then(
          back("Saved."),
        ),
      remove: () =>
        perform("removePerson", { person }, c.var).then(() => saved(c, "/people", "Removed.")),
      link: () => makeSetupLink(c, person),
    });
    return done.ok ? done.value : showPerson(c, person, { sent, refusal: done });
  });

async function showPeople(c: AppContext, retry: Retry): Promise<Response> {
  const people = await perform("listPeople", {}, c.var);
  return render(c, <PeoplePage person={c.var.person} {...people} {...retry} />, retry.refusal);
}

async function makeSetupLink(c: AppContext, person: string): Promise<Response> {
  const { url, expires_at } = await perform("createSetupLink", { person }, c.var);
  const notice = (
    <Secret title="Their setup link" value={url}>
      Send it to them alone. It works once, and expires <RelativeTime at={expires_at} />.
      {!c.var.person.admin &&
        " Since you have seen it, you and they count as one person in approvals, until support sends them a link of its own."}
    </Secret>
  );
  return showPerson(c, person, { notice });
}

async function showPerson(
  c: AppContext,
  id: string,
  { notice, ...retry }: Retry & { notice?: Markup },
): Promise<Response> {
  const { people, sign_in, customer_roles } = await perform("listPeople", {}, c.var);
  const member = people.find((one) => one.id === id);
  if (!member) refuse("NOT_FOUND", "There is no such person.", "Look under People and keys.");
  const page = (
    <PersonPage
      person={c.var.person}
      member={member}
      usesPasswords={sign_in === "password"}
      givable={customer_roles}
      {...retry}
    >
      {notice}
    </PersonPage>
  );
  return render(c, page, retry.refusal);
}
