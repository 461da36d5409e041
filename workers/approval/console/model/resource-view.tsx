import { groupBy } from "../../../../shared/base/group-by.ts";
import type { Exposure, ExposureKind } from "../../../../shared/contract/check/exposure.ts";
import { labelsOf, sidesOf } from "../../../../shared/contract/implied.ts";
import type { Link, Resource } from "../../../../shared/contract/model.ts";
import { expressionInWords } from "../../../../shared/contract/prose.ts";
import type { Metric } from "../../../../shared/contract/schema.ts";
import { isProtected } from "../../../../shared/query/fields/field.ts";
import { describeFields, type FieldDescription } from "../../../../shared/tools/describe/fields.ts";
import { conditionInWords, measureInWords } from "../../../../shared/tools/describe/formula.ts";
import { pathWith, resourcePath } from "../../base/paths.ts";
import { Card, Fact, Facts } from "../components/card.tsx";
import type { Markup } from "../components/markup.ts";
import { Badge, Notice } from "../components/notice.tsx";
import { Table } from "../components/table.tsx";
import { Exact } from "../components/value.tsx";
import { GrantsView } from "./access-view.tsx";
import { Relationships } from "./boundary-view.tsx";
import { revealerOf, TableExposures } from "./exposures.tsx";

interface Props {
  resource: Resource;
  /** What every tool reveals of this resource's table. */
  exposures: Exposure[];
}

export function ResourceView({ resource, exposures }: Props): Markup {
  const { spec, table, boundary } = resource;
  const links = [...boundary.resources.values()]
    .flatMap((other) => [...other.links.values()])
    .filter(({ from, to }) => from === resource || to === resource);
  const neighbours = [...new Set([resource, ...links.flatMap(({ from, to }) => [from, to])])];
  const playground = pathWith("/playground", { boundary: boundary.spec.name, resource: spec.name });
  return (
    <>
      <Card
        title={spec.name}
        aside={
          boundary.spec.explorable &&
          spec.tenant.mode !== "by_reference" && (
            <a class="small" href={playground}>
              Try it in the playground
            </a>
          )
        }
      >
        {spec.description && <p>{spec.description}</p>}
        {spec.caveat && <Notice tone="warn">{spec.caveat}</Notice>}
        <Facts>
          <Fact name="Reads">
            <code>{`${table.schema}.${table.name}`}</code>, a {KINDS[table.kind]} of{" "}
            {boundary.source.name}
          </Fact>
          <Fact name="Tenant's rows">{scopeInWords(spec.tenant)}</Fact>
          <Fact name="Principal's rows">{spec.principal && scopeInWords(spec.principal)}</Fact>
          {spec.always.length > 0 && (
            <Fact name="Always where">
              <code>{spec.always.map(conditionInWords).join(" and ")}</code>
            </Fact>
          )}
          {isProtected(resource) && (
            <Fact name="Protection">
              Aggregates only, each over at least {spec.protection?.minGroupSize} distinct{" "}
              {spec.protection?.entity ?? "rows"}
            </Fact>
          )}
          {spec.bands.map(({ name, column, edges }) => (
            <Fact name={`Band ${name}`}>{`${column}, cut at ${edges.join(", ")}`}</Fact>
          ))}
        </Facts>
      </Card>
      {spec.grants && <GrantsView grants={spec.grants} />}
      <Fields resource={resource} exposures={exposures} />
      <TableExposures exposures={exposures} />
      {spec.metrics.length > 0 && <Metrics metrics={spec.metrics} />}
      <Relationships resources={neighbours} current={resource} />
      {links.length > 0 && <Links links={links} />}
    </>
  );
}

const KINDS: Record<Resource["table"]["kind"], string> = {
  table: "table",
  partitioned: "partitioned table",
  view: "view",
  materialized_view: "materialized view",
  foreign: "foreign table",
};

function scopeInWords(scope: Resource["spec"]["tenant"]): string {
  switch (scope.mode) {
    case "key":
      return `Those whose ${scope.column} is the caller's`;
    case "through":
      return `Those whose ${scope.relationship} is in scope`;
    case "shared":
      return "All: every tenant sees the same";
    case "by_reference":
      return "Those that a row in scope refers to";
    case "organization":
      return "All: the table is one tenant's";
  }
}

function Fields({ resource, exposures }: Props): Markup {
  const { spec, table } = resource;
  const byColumn = groupBy(exposures, ({ column }) => column);
  const usersOf = (column: string, kinds?: ExposureKind[]): string => {
    const uses = byColumn.get(column)?.filter(({ kind }) => kinds?.includes(kind) ?? true);
    return [...new Set(uses?.map(revealerOf))].join(", ");
  };
  return (
    <Card title="Fields" flush>
      <Table label="Fields" heads={["Field", "Type", "Tier", "About"]}>
        {describeFields(resource).map((field) => (
          <tr>
            <th scope="row">
              <span class="key">
                <code>{field.name}</code>{" "}
                {spec.primaryKey.includes(field.name) && <Badge tone="info">Key</Badge>}{" "}
                {spec.title === field.name && <Badge tone="info">Title</Badge>}
              </span>
            </th>
            <td>
              <span class="key">
                {table.columns.find(({ name }) => name === field.name)?.native ?? field.type}
              </span>
              <p class="muted small key">
                {[
                  labelsOf(spec, field.name) && "shown as labels",
                  field.unit,
                  field.nullable && "may be NULL",
                ]
                  .filter(Boolean)
                  .join(" · ")}
              </p>
            </td>
            <td>
              <Tier field={field} aggregatesOnly={isProtected(resource)} />
            </td>
            <td class="wide">
              <About
                field={inFull(field, resource)}
                revealedBy={field.withheld && usersOf(field.name, ["shows", "computes"])}
              />
            </td>
          </tr>
        ))}
        {spec.keptOut.map((name) => (
          <tr>
            <th scope="row">
              <code>{name}</code>
            </th>
            <td />
            <td>
              <Badge tone="bad">Kept out</Badge>
            </td>
            <td class="wide">
              {byColumn.has(name) ? (
                <p class="caveat">Kept out of this resource only. Used by {usersOf(name)}.</p>
              ) : (
                <p class="muted">Agents cannot tell that it exists.</p>
              )}
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

/** An administrator may see every formula, and the code behind each label, though the model may not. */
function inFull(field: FieldDescription, { spec }: Resource): FieldDescription {
  const { expression } = spec.derived.find(({ name }) => name === field.name) ?? {};
  const labels = labelsOf(spec, field.name)?.map(({ code, label }) => `${label} (${code})`);
  return {
    ...field,
    is: expression && expressionInWords(expression),
    ...(labels && field.values && { values: labels.slice(0, field.values.length) }),
  };
}

function Tier(props: { field: FieldDescription; aggregatesOnly: boolean }): Markup {
  if (props.aggregatesOnly) return <Badge tone="info">Aggregates only</Badge>;
  return props.field.withheld ? <Badge tone="warn">Withheld</Badge> : <Badge>Readable</Badge>;
}

function About({ field, revealedBy }: { field: FieldDescription; revealedBy?: string }): Markup {
  const { label, description, caveat, values, more_values, only, is, withheld } = field;
  return (
    <>
      {label && <strong>{label}</strong>}
      {description && <p>{description}</p>}
      {is && <code>{is}</code>}
      {values && (
        <p class="muted">
          One of {values.map((value, index) => [index > 0 && ", ", <Exact value={value} />])}
          {more_values && " and more"}
        </p>
      )}
      {withheld && <p class="muted">The model gets tokens in place of its values.</p>}
      {revealedBy && <p class="caveat">Its real values are used by {revealedBy}.</p>}
      {only && <p class="muted">Only to {only.join(", ")}.</p>}
      {caveat && <p class="caveat">Caveat: {caveat}</p>}
    </>
  );
}

function Metrics({ metrics }: { metrics: Metric[] }): Markup {
  return (
    <Card title="Metrics" flush>
      <ul class="list">
        {metrics.map((metric) => (
          <li class="entry">
            <div>
              <strong>{metric.name}</strong> {metric.unit && <Badge>{metric.unit}</Badge>}
              <p class="muted small">{metric.description}</p>
            </div>
            <code>{formulaOf(metric)}</code>
          </li>
        ))}
      </ul>
    </Card>
  );
}

/** An administrator may see every column of a formula, though the model may not. */
function formulaOf(metric: Metric): string {
  const sides = sidesOf(metric);
  const used = sides.flatMap((side) => [side, ...side.where]).flatMap(({ field }) => field ?? []);
  return sides.map((side) => measureInWords(side, new Set(used))).join(" / ");
}

function Links({ links }: { links: Link[] }): Markup {
  return (
    <Card title="Links" flush>
      <Table label="Links" heads={["From", "Name", "To", "Reverse name", "Without a match"]}>
        {links.map(({ from, to, spec }) => (
          <tr>
            <td>
              <a href={resourcePath(from)}>{from.name}</a>
            </td>
            <td>
              <code>{spec.name}</code>
            </td>
            <td>
              <a href={resourcePath(to)}>{to.name}</a>
            </td>
            <td>
              <code>{spec.reverse}</code>
            </td>
            <td>{spec.unmatched === "exclude" ? "Row dropped" : "NULL"}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
