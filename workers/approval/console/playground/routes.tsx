import { Hono } from "hono";
import type { ActiveContract } from "../../../../shared/api/operations/contract.ts";
import { refuse } from "../../../../shared/base/errors.ts";
import { buildModel } from "../../../../shared/contract/model.ts";
import { AnswerCharts, suitableCharts } from "../../../../shared/display/answer-charts.tsx";
import { parsePlan } from "../../../../shared/plan/schema.ts";
import { examplePlan } from "../../../../shared/tools/describe/example-plan.ts";
import { describeFields } from "../../../../shared/tools/describe/fields.ts";
import { planName } from "../../../../shared/tools/describe/names.ts";
import { explorableBoundaries } from "../../../../shared/tools/question.ts";
import { perform, requireAdmin } from "../../api/perform.ts";
import { eventPath } from "../../base/paths.ts";
import type { AppContext, AppEnv } from "../../http/request.ts";
import { requirePerson } from "../../http/session.ts";
import { typedTenant } from "../../people/known-tenants.ts";
import { AnswerTable } from "../components/answer-table.tsx";
import { Card } from "../components/card.tsx";
import type { Markup } from "../components/markup.ts";
import { Notice, RefusalNotice } from "../components/notice.tsx";
import { RelativeTime } from "../components/time.tsx";
import { Exact, Prose } from "../components/value.tsx";
import { NoContract } from "../contracts/notices.tsx";
import { Heading, Page } from "../layout.tsx";
import { dispatch, type Fields, formOf, queryOf, render } from "../request.ts";
import { readBindings, readPlan, readRoles, writePlan } from "./plan-text.ts";
import { PlaygroundPage } from "./playground-page.tsx";

export const playgroundRoutes = new Hono<AppEnv>()
  .get("/playground", requirePerson, async (c) => {
    const { active } = await perform("getModel", {}, c.var);
    const sent = { plan: active ? exampleFor(active, queryOf(c)) : undefined };
    return c.html(
      <PlaygroundPage person={c.var.person} sent={sent}>
        {active ? undefined : <NoContract />}
      </PlaygroundPage>,
    );
  })
  .post("/playground", requirePerson, async (c) => {
    requireAdmin(c.var.person);
    const sent = await formOf(c);
    const done = await dispatch(sent, {
      run: () => run(c, sent),
      explain: () => explain(c, sent),
      protect: () => protect(c, sent),
    });
    const page = (
      <PlaygroundPage person={c.var.person} sent={sent}>
        {done.ok ? done.value.result : <RefusalNotice refusal={done} />}
      </PlaygroundPage>
    );
    return render(c, page, done.ok ? undefined : done);
  })
  .get("/v/:id", requirePerson, async (c) => {
    const view = await perform("openView", c.req.param(), c.var);
    return c.html(
      <Page title="Your answer" person={c.var.person}>
        <Heading title="Your answer, with its values" lead={<Prose text={view.words} />} />
        <Notice tone="info">
          You asked <RelativeTime at={view.asked_at} />, in tenant <Exact value={view.tenant} />.
          The plan ran again just now, so the rows may differ. The model is not shown this page.
        </Notice>
        <AnswerTable answer={view} />
      </Page>,
    );
  });

/** Markup may itself be a promise, so an async function hands it back wrapped. */
type Shown = Promise<{ result: Markup }>;

async function run(c: AppContext, sent: Fields): Shown {
  const { plan: text, principal } = sent;
  const roles = readRoles(sent.roles);
  const { tenant } = sent;
  if (!tenant) refuse("INVALID_ARGUMENTS", "A run needs a tenant.", "Enter the id of one.");
  const plan = readPlan(text);
  const answer = await perform(
    "runPlan",
    { plan, tenant, principal, roles, bindings: readBindings(sent.bindings) },
    c.var,
  );
  const { select, group_by: groups = [] } = parsePlan(plan);
  const columns = answer.columns.map((column, index) => ({
    ...column,
    isKey: index < groups.length,
    bucket: groups[index]?.by,
  }));
  const charted = { columns, rows: answer.rows, isPartial: answer.more };
  const [kind] = select ? [] : suitableCharts(charted);
  const result = (
    <>
      {kind && (
        <Card>
          <AnswerCharts kind={kind} {...charted} />
        </Card>
      )}
      <AnswerTable answer={answer} />
      <p class="muted small">
        As tenant <Exact value={await typedTenant(c.var, tenant)} />
        {principal && [", principal ", <Exact value={principal} />]}
        {roles && [
          principal ? ", and also the role " : ", with the role ",
          <Exact value={roles.join(", ")} />,
        ]}
        . Evidence <a href={eventPath(answer.evidence_id)}>{answer.evidence_id}</a>.{" "}
        {answer.view_url && <a href={answer.view_url}>Show the withheld values</a>}
      </p>
    </>
  );
  return { result };
}

async function explain(c: AppContext, sent: Fields): Shown {
  const { source, sql, words } = await perform(
    "explainPlan",
    { plan: readPlan(sent.plan), roles: readRoles(sent.roles) },
    c.var,
  );
  const result = (
    <Card
      title={`SQL for ${source}`}
      footer={`Values and the tenant go in the placeholders. Nothing ran${sent.principal ? ", so the principal's own roles were not looked up" : ""}.`}
    >
      <p>
        <Prose text={words} />
      </p>
      <pre>{sql}</pre>
    </Card>
  );
  return { result };
}

async function protect(c: AppContext, { plan, name, description }: Fields): Shown {
  if (!name) refuse("INVALID_ARGUMENTS", "A tool needs a name.", "Enter one like billing.revenue.");
  const { text } = await perform("protectPlan", { plan: readPlan(plan), name, description }, c.var);
  const result = (
    <Card
      title="The capability"
      footer="Add it to the contract, then push and activate that version."
    >
      <pre class="whole-text">{text}</pre>
    </Card>
  );
  return { result };
}

/** The example that `describe_data` gives for the chosen resource, or for one with metrics. */
function exampleFor({ contract, lock }: ActiveContract, query: Fields): string | undefined {
  const boundaries = explorableBoundaries(buildModel(contract, lock));
  const starts = boundaries
    .flatMap(({ resources }) => [...resources.values()])
    .filter(({ spec }) => spec.tenant.mode !== "by_reference");
  const resource =
    starts.find(
      (one) => one.name === query.resource && one.boundary.spec.name === query.boundary,
    ) ??
    starts.find(({ spec }) => spec.metrics.length > 0) ??
    starts[0];
  if (!resource) return undefined;
  return writePlan(examplePlan(planName(resource, boundaries), describeFields(resource), resource));
}
