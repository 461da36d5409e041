import type { OutputOf } from "../../../../shared/api/client.ts";
import type { Usage } from "../../../../shared/api/operations/budget.ts";
import type { Person } from "../../../../shared/auth/person.ts";
import { LineChart, type Point } from "../../../../shared/display/line-chart.tsx";
import { pathWith, tenantPath } from "../../base/paths.ts";
import { Card } from "../components/card.tsx";
import { Button, Field, Form, LinkButton, Select } from "../components/form.tsx";
import type { Markup } from "../components/markup.ts";
import { Empty, Notice, RefusalNotice } from "../components/notice.tsx";
import { Table } from "../components/table.tsx";
import { Tabs } from "../components/tabs.tsx";
import { RelativeTime } from "../components/time.tsx";
import { Exact, Prose } from "../components/value.tsx";
import { Heading, Page } from "../layout.tsx";
import { editing, type Fields, type Retry } from "../request.ts";
import { Alerts, countText, Meter, PACES, PRINCIPAL_UNITS, stoppage, UNITS } from "./meters.tsx";

type TenantBudget = OutputOf<"getBudget">;

const HOURS_IN_WINDOW = 24;
/** Under this share of its limit, use would be a flat line on a scale that holds the limit. */
const FAR_BELOW_LIMIT = 0.1;

/** An hourly range asks for a day more than it shows, since each point sums the day before it. */
export const RANGES = [
  { days: "2", name: "24 hours" },
  { days: "4", name: "3 days" },
  { days: "30", name: "30 days" },
  { days: "90", name: "90 days" },
] as const;

/** The figures that can be overridden, for the whole tenant and for each of its principals. */
export const FIGURES = {
  tenant: [...UNITS, ...PACES],
  principal: [...PRINCIPAL_UNITS, ...PACES],
};

export const LEGENDS = { tenant: "For the whole tenant", principal: "For each principal" };

interface TenantProps extends Retry {
  person: Person;
  budget: TenantBudget;
  days: string;
}

export function TenantPage({ person, budget, days, sent, refusal }: TenantProps): Markup {
  const { tenant, as_of } = budget;
  const stopped = stoppage(budget);
  const tabs = RANGES.map((range) => ({
    name: range.name,
    href: tenantPath(tenant, range.days),
    current: range.days === days,
  }));
  return (
    <Page title="A tenant's budget" person={person} section="Budgets">
      <Heading
        back="Budgets"
        title={["Tenant ", <Exact value={tenant} />]}
        lead={
          as_of
            ? ["The newest call on record was ", <RelativeTime at={as_of} />, "."]
            : "No recent calls."
        }
      >
        <LinkButton href={pathWith("/activity", { tenant })}>Activity</LinkButton>
      </Heading>
      <RefusalNotice refusal={refusal} />
      {stopped && (
        <Notice tone="warn" title="This tenant is stopped">
          {stopped}
        </Notice>
      )}
      <Alerts alerts={budget.alerts} />
      <Tabs label="Period" tabs={tabs} />
      <div class="columns even">
        {UNITS.map((unit) => (
          <UseOverTime budget={budget} {...unit} />
        ))}
        <Pace budget={budget} />
      </div>
      <Principals budget={budget} />
      {person.admin && <Overrides budget={budget} sent={sent} />}
    </Page>
  );
}

function UseOverTime({
  budget,
  unit,
  name,
}: { budget: TenantBudget } & (typeof UNITS)[number]): Markup {
  const limit = budget.limits.tenant[unit];
  const points = pointsOf(budget, unit);
  const peak = Math.max(...points.map(({ value }) => value ?? 0));
  const isFarBelow = peak > 0 && peak < limit * FAR_BELOW_LIMIT;
  const period = budget.step === "hour" ? "In the 24 hours up to each hour" : "On each day";
  return (
    <Card
      title={name}
      aside={
        <div class="small">
          <Meter used={budget.used[unit]} limit={limit} />
        </div>
      }
    >
      <LineChart
        title={`${period} (UTC)${isFarBelow ? ", far below the limit" : ""}`}
        series={[{ name, points }]}
        limit={isFarBelow ? undefined : limit}
      />
    </Card>
  );
}

function Pace({ budget: { limits, tier, override } }: { budget: TenantBudget }): Markup {
  const heads = [
    "Limit",
    { name: "Tenant", numeric: true },
    { name: "Each principal", numeric: true },
  ];
  const origin = override.tier ? "as the operator set it" : "as its newest call claimed it";
  return (
    <Card
      title="Rate and concurrency"
      footer={tier ? `Its tier is ${tier}, ${origin}.` : undefined}
      flush
    >
      <Table label="Rate and concurrency" heads={heads}>
        {PACES.map(({ unit, name }) => (
          <tr>
            <th scope="row">{name}</th>
            <td class="number">{countText(limits.tenant[unit])}</td>
            <td class="number">{countText(limits.principal[unit])}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function pointsOf({ series, step }: TenantBudget, unit: keyof Usage): Point[] {
  const steps = step === "hour" ? HOURS_IN_WINDOW : 1;
  return series.slice(steps - 1).map(({ at }, index) => {
    const value = series.slice(index, index + steps).reduce((sum, one) => sum + one[unit], 0);
    const label = step === "hour" ? at.slice(0, 16).replace("T", " ") : at.slice(0, 10);
    return { atMs: Date.parse(at), label, value, text: countText(value) };
  });
}

function Principals({ budget: { principals, limits } }: { budget: TenantBudget }): Markup {
  const heads = [
    "Principal",
    ...PRINCIPAL_UNITS.map(({ name }) => name),
    { name: "Refusals", numeric: true },
  ];
  return (
    <Card title="Principals, in the last 24 hours" flush>
      {principals.length === 0 ? (
        <Empty title="No calls" />
      ) : (
        <Table label="Principals" heads={heads}>
          {principals.map((used) => (
            <tr>
              <th scope="row">
                <Prose text={used.name} />
              </th>
              {PRINCIPAL_UNITS.map(({ unit }) => (
                <td>
                  <Meter used={used[unit]} limit={limits.principal[unit]} />
                </td>
              ))}
              <td class="number">{countText(used.refusals)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}

function Overrides({ budget, sent }: { budget: TenantBudget; sent?: Fields }): Markup {
  const figuresFor = (level: "tenant" | "principal"): Markup => {
    const override: Partial<Record<string, number>> = budget.override[level] ?? {};
    const limits: Partial<Record<string, number>> = budget.limits[level];
    return (
      <fieldset class="fields">
        <legend>{LEGENDS[level]}</legend>
        {FIGURES[level].map(({ unit, name }) => (
          <Field
            label={name}
            {...editing(`${level}.${unit}`, override[unit], sent)}
            inputmode="numeric"
            placeholder={override[unit] === undefined ? String(limits[unit]) : undefined}
          />
        ))}
      </fieldset>
    );
  };
  const { tier } = budget.override;
  const tiers = [...new Set([...budget.tiers, ...(tier ? [tier] : [])])];
  const options = [["", "None set"] as const, ...tiers.map((name) => [name, name] as const)];
  return (
    <Card
      title="Overrides"
      footer="A blank figure is the tier's, or else the contract's. A change takes hold within 5 seconds."
    >
      <Form action={tenantPath(budget.tenant)}>
        {tiers.length > 0 && (
          <div class="fields">
            <Select label="Tier" options={options} {...editing("tier", tier, sent)} />
          </div>
        )}
        {figuresFor("tenant")}
        {figuresFor("principal")}
        <div class="row">
          <Button kind="primary">Save overrides</Button>
        </div>
      </Form>
    </Card>
  );
}
