import { Hono } from "hono";
import { attempt, type Refusal } from "../../../../shared/base/errors.ts";
import { perform } from "../../api/perform.ts";
import { contractPath } from "../../base/paths.ts";
import type { AppContext, AppEnv } from "../../http/request.ts";
import { requirePerson } from "../../http/session.ts";
import { dispatch, formOf, type Retry, render } from "../request.ts";
import { ContractsPage } from "./contracts-page.tsx";
import { VersionPage } from "./version-page.tsx";

export const contractRoutes = new Hono<AppEnv>()
  .get("/contracts", requirePerson, (c) => showContracts(c, {}))
  .post("/contracts", requirePerson, async (c) => {
    const sent = await formOf(c);
    const done = await dispatch<{ digest: string | null }>(sent, {
      push: ({ text }) => perform("pushContract", { text }, c.var),
      disable: () => perform("disableContract", {}, c.var),
    });
    if (!done.ok) return showContracts(c, { sent, refusal: done });
    const { digest } = done.value;
    return c.redirect(digest ? contractPath(digest) : "/contracts", 303);
  })
  .get("/contracts/:digest", requirePerson, (c) => showVersion(c, c.req.param("digest")))
  .post("/contracts/:digest", requirePerson, async (c) => {
    const digest = c.req.param("digest");
    const done = await attempt(() => perform("activateContract", { digest }, c.var));
    return done.ok ? c.redirect("/contracts", 303) : showVersion(c, digest, done);
  });

async function showContracts(c: AppContext, retry: Retry): Promise<Response> {
  const [history, { active }] = await Promise.all([
    perform("listContracts", {}, c.var),
    perform("getModel", {}, c.var),
  ]);
  const page = <ContractsPage person={c.var.person} active={active} {...history} {...retry} />;
  return render(c, page, retry.refusal);
}

async function showVersion(c: AppContext, digest: string, refusal?: Refusal): Promise<Response> {
  const [version, { activations }] = await Promise.all([
    perform("getContract", { digest }, c.var),
    perform("listContracts", {}, c.var),
  ]);
  const replaced = activations.find((activation) => activation.digest !== digest)?.digest;
  const baseline = replaced ? await perform("getContract", { digest: replaced }, c.var) : undefined;
  const page = (
    <VersionPage person={c.var.person} version={version} baseline={baseline} refusal={refusal} />
  );
  return render(c, page, refusal);
}
