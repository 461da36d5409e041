import { groupBy } from "../../../../shared/base/group-by.ts";
import {
  EXPOSURE_KINDS,
  type Exposure,
  scopesOf,
} from "../../../../shared/contract/check/exposure.ts";
import { findTable } from "../../../../shared/contract/lock.ts";
import type { Resource } from "../../../../shared/contract/model.ts";
import { toolName } from "../../../../shared/contract/schema.ts";
import { pathWith } from "../../base/paths.ts";
import { Card } from "../components/card.tsx";
import type { Markup } from "../components/markup.ts";
import { Badge } from "../components/notice.tsx";

/** Those of this resource's table, however each tool spells its name. */
export function onTableOf({ boundary: { source }, table }: Resource, all: Exposure[]): Exposure[] {
  return all.filter(
    ({ boundary, resource }) =>
      boundary.source === source.name &&
      resource.table.name === table.name &&
      findTable(source, resource.table) === table,
  );
}

/** A named tool's published name, or the resource that agents explore. */
export function revealerOf({ capability, boundary, start }: Exposure): string {
  return capability ? toolName(capability.name) : `${boundary.name}.${start.name}`;
}

/** Each tool and each explorable resource that reaches one table. */
export function TableExposures({ exposures }: { exposures: Exposure[] }): Markup | null {
  if (exposures.length === 0) return null;
  return (
    <Card title="What tools reveal of this table" flush>
      <ul class="list">
        {[...groupBy(exposures, revealerOf)].map(([name, own]) => (
          <li class="entry">
            <div>
              {own.slice(0, 1).map(({ capability, boundary, start }) =>
                capability ? (
                  <code>
                    <strong>{name}</strong>
                  </code>
                ) : (
                  <a href={pathWith("/model", { boundary: boundary.name, resource: start.name })}>
                    Exploring {name}
                  </a>
                ),
              )}
              <ExposedColumns exposures={own} />
            </div>
            <div class="row muted small">
              {own[0]?.start.protection && <Badge tone="info">Aggregates only</Badge>}
              {[...new Set(own.flatMap(scopesOf))].map((scope) => (
                <Badge tone="info">Needs {scope}</Badge>
              ))}
            </div>
          </li>
        ))}
      </ul>
    </Card>
  );
}

/** A sentence for each way in which one tool uses columns. What it shows anyway is not said again. */
export function ExposedColumns(props: { exposures: Exposure[]; withTables?: boolean }): Markup {
  const nameOf = ({ start, resource, column }: Exposure): string =>
    props.withTables && resource !== start ? `${resource.table.name}.${column}` : column;
  const shown = new Set(props.exposures.filter(({ kind }) => kind === "shows").map(nameOf));
  const worthSaying = props.exposures.filter(
    (each) => each.kind === "shows" || each.kind === "writes" || !shown.has(nameOf(each)),
  );
  const byKind = groupBy(worthSaying, ({ kind }): string => kind);
  return (
    <>
      {Object.entries(EXPOSURE_KINDS).map(([kind, verb]) => {
        const columns = [...new Set(byKind.get(kind)?.map(nameOf))];
        return (
          columns.length > 0 && (
            <p class="small">
              It {verb} <code>{columns.join(", ")}</code>
            </p>
          )
        );
      })}
    </>
  );
}
