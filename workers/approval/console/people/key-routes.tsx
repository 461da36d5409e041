import { Hono } from "hono";
import { KeyRight } from "../../../../shared/api/operations/keys.ts";
import { READ_SCOPE, SCOPES } from "../../../../shared/auth/caller.ts";
import { perform } from "../../api/perform.ts";
import type { AppContext, AppEnv } from "../../http/request.ts";
import { requirePerson, saved } from "../../http/session.ts";
import { customerRoles, membersBlock } from "../../people/tenant-admins.ts";
import { Secret } from "../components/notice.tsx";
import { countOf, dispatch, formOf, type Retry, render } from "../request.ts";
import { ConnectionsPage } from "./connections-page.tsx";
import { KeysPage } from "./keys-page.tsx";

export const keyRoutes = new Hono<AppEnv>()
  .get("/keys", requirePerson, (c) => showKeys(c, {}))
  .post("/keys", requirePerson, async (c) => {
    const back = (message: string) => (): Response => saved(c, "/keys", message);
    const reveal = ({ secret }: { secret: string }): Promise<Response> => showKeys(c, { secret });
    const sent = await formOf(c);
    const further = sent.scopes?.match(/\S+/g) ?? [];
    const scopes = [...new Set([...SCOPES.filter((scope) => scope in sent), ...further])];
    const done = await dispatch(sent, {
      agent: ({ tenant, principal, name, owner, days }) => {
        const roles = (sent.roles ?? "").split(",").flatMap((role) => role.trim() || []);
        const input = {
          tenant,
          principal,
          name,
          owner,
          scopes,
          roles,
          expires_in_days: countOf(days, "Days to last"),
        };
        return perform("createKey", input, c.var).then(reveal);
      },
      own: ({ tenant, name, role, days }) => {
        const seat = c.var.session.tenants.find(({ id }) => id === tenant);
        const input = {
          tenant,
          name,
          principal: role ? name : (seat?.principal ?? c.var.person.id),
          roles: role ? [role] : [],
          scopes: [...new Set([READ_SCOPE, ...scopes])],
          expires_in_days: countOf(days, "Days to last"),
        };
        return perform("createKey", input, c.var).then(reveal);
      },
      service: ({ name, days }) => {
        const rights = KeyRight.options.filter((right) => right in sent);
        const input = { name, rights, expires_in_days: countOf(days, "Days to last") };
        return perform("createServiceKey", input, c.var).then(reveal);
      },
      pause: ({ id }) => perform("pauseKey", { id }, c.var).then(back("The key is paused.")),
      resume: ({ id }) => perform("resumeKey", { id }, c.var).then(back("The key is resumed.")),
      revoke: ({ id }) => perform("revokeKey", { id }, c.var).then(back("The key is revoked.")),
    });
    return done.ok ? done.value : showKeys(c, { sent, refusal: done });
  })
  .get("/connections", requirePerson, async (c) => {
    const { connections } = await perform("listConnections", {}, c.var);
    return c.html(<ConnectionsPage person={c.var.person} connections={connections} />);
  })
  .post("/connections", requirePerson, async (c) => {
    const { id } = await formOf(c);
    await perform("revokeConnection", { id }, c.var);
    return saved(c, "/connections", "Disconnected.");
  });

async function showKeys(
  c: AppContext,
  { secret, ...retry }: Retry & { secret?: string },
): Promise<Response> {
  const { keys } = await perform("listKeys", {}, c.var);
  const givable = customerRoles(await membersBlock(c.var.services));
  const page = (
    <KeysPage person={c.var.person} keys={keys} givable={givable} {...retry}>
      {secret && (
        <Secret title="The new key" value={secret}>
          Copy it now. Only its hash is kept, so it cannot be shown again.
        </Secret>
      )}
    </KeysPage>
  );
  return render(c, page, retry.refusal);
}
