import { Hono } from "hono";
import { attempt, type Refusal, refuse } from "../../../../shared/base/errors.ts";
import { perform } from "../../api/perform.ts";
import { contractPath } from "../../base/paths.ts";
import type { AppContext, AppEnv } from "../../http/request.ts";
import { requirePerson, saved } from "../../http/session.ts";
import { dispatch, formOf, type Retry, render } from "../request.ts";
import { ContractsPage } from "./contracts-page.tsx";
import { NO_VERSION, VersionPage } from "./version-page.tsx";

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
    return digest
      ? saved(c, contractPath(digest), "Saved. Agents get a version only once it is activated.")
      : saved(c, "/contracts", "Disabled. Agents have no tools until a version is activated.");
  })
  .get("/contracts/:digest", requirePerson, (c) => showVersion(c, c.req.param("digest")))
  .post("/contracts/:digest", requirePerson, async (c) => {
    const digest = c.req.param("digest");
    const { replaces } = await formOf(c);
    const done = await attempt(() => activate(c, digest, replaces));
    if (!done.ok) return showVersion(c, digest, done);
    return saved(c, "/contracts", "Activated. Agents get its tools within 5 seconds.");
  });

/** The page listed what this version widens, against the one that it then would have replaced. */
async function activate(c: AppContext, digest: string, replaces?: string): Promise<void> {
  const { activations } = await perform("listContracts", {}, c.var);
  if (replaces && replaces !== (replacedBy(digest, activations) ?? NO_VERSION)) {
    refuse(
      "CONFLICT",
      "The active contract changed after you opened this page, so nothing was activated.",
      "Read the differences again, and then activate.",
    );
  }
  await perform("activateContract", { digest }, c.var);
}

function replacedBy(digest: string, activations: { digest: string | null }[]): string | undefined {
  return activations.find((activation) => activation.digest !== digest)?.digest ?? undefined;
}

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
  const replaced = replacedBy(digest, activations);
  const baseline = replaced ? await perform("getContract", { digest: replaced }, c.var) : undefined;
  const page = (
    <VersionPage person={c.var.person} version={version} baseline={baseline} refusal={refusal} />
  );
  return render(c, page, refusal);
}
