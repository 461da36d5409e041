import type { ProposalView } from "../../../../shared/api/operations/proposal.ts";
import type { Value } from "../../../../shared/base/value.ts";
import { valueIn } from "../../../../shared/change/change-set.ts";
import type { Values } from "../../../../shared/tools/proposal.ts";
import { Card, Fact, Facts } from "../components/card.tsx";
import type { Markup } from "../components/markup.ts";
import { Badge } from "../components/notice.tsx";
import { Table } from "../components/table.tsx";
import { Exact } from "../components/value.tsx";
import { effectOf } from "./state.tsx";

type Change = ProposalView["changes"][number];
type Props = { proposal: ProposalView };

/** The exact before and after: field by field for one row, and row by row for a set. */
export function Changes({ proposal }: Props): Markup {
  const [first, ...rest] = proposal.changes;
  return (
    <Card title={effectOf(proposal)} aside={<Freshness proposal={proposal} />} flush>
      {first && rest.length === 0 ? (
        <OneRow proposal={proposal} change={first} />
      ) : (
        <>
          <Totals proposal={proposal} />
          <ManyRows proposal={proposal} />
        </>
      )}
    </Card>
  );
}

/** For an unknown outcome: each row as it is now, beside what the proposal would make of it. */
export function PresentRows({ proposal }: Props): Markup | null {
  const { changes, present } = proposal;
  if (!present) return null;
  return (
    <Card title="The rows as they are now" flush>
      <Table label="Present rows" heads={["Row", "Field", "Before", "Proposed", "Now"]}>
        {changes.map((change, index) =>
          changedNames(change).map((name) => (
            <tr>
              <th scope="row">
                <Key values={change.key} />
              </th>
              <td>{labelOf(proposal, name)}</td>
              {[change.before, change.after, present[index]].map((row) => (
                <td>
                  {row ? <Cell value={valueIn(row, name)} /> : <span class="absent">no row</span>}
                </td>
              ))}
            </tr>
          )),
        )}
      </Table>
    </Card>
  );
}

export function Key({ values }: { values: Values }): Markup {
  const entries = Object.entries(values);
  if (entries.length === 0) return <span class="muted">New row</span>;
  return (
    <>
      {entries.map(([name, value]) => (
        <span class="key">
          <span class="muted">{name}</span> <Exact value={value} />{" "}
        </span>
      ))}
    </>
  );
}

function Freshness({ proposal: { freshness } }: Props): Markup | null {
  if (!freshness) return null;
  if (freshness.status === "fresh") return <Badge tone="good">Still fresh</Badge>;
  if (freshness.status === "stale") return <Badge tone="bad">Stale</Badge>;
  return <Badge tone="warn">Freshness not checked</Badge>;
}

function OneRow({ proposal, change }: Props & { change: Change }): Markup {
  const { changed, others } = partsOf(change, proposal.fields[0]);
  return (
    <>
      <table class="diff">
        <caption>
          <Key values={change.key} />
        </caption>
        <thead>
          <tr>
            <th scope="col">Field</th>
            {change.before && <th scope="col">Before</th>}
            {change.after && <th scope="col">{change.before ? "After" : "New value"}</th>}
          </tr>
        </thead>
        <tbody>
          {changed.map((name) => (
            <tr>
              <th scope="row">{labelOf(proposal, name)}</th>
              {change.before && <td>{sideOf(change, name, "before")}</td>}
              {change.after && <td>{sideOf(change, name, "after")}</td>}
            </tr>
          ))}
        </tbody>
      </table>
      {others.length > 0 && (
        <div class="body stack rest">
          <h3 class="muted small">The rest of the row, when this was proposed</h3>
          <Others proposal={proposal} others={others} />
        </div>
      )}
    </>
  );
}

function Totals({ proposal }: Props): Markup {
  return (
    <>
      {proposal.totals.map(({ column, before, after, change }) => (
        <dl class="totals">
          <Fact name={`${labelOf(proposal, column)}, total before`}>{before}</Fact>
          <Fact name="After">{after}</Fact>
          <Fact name="Change">{/^-|^[0.]+$/.test(change) ? change : `+${change}`}</Fact>
        </dl>
      ))}
    </>
  );
}

/** A list that wraps, and not a table that scrolls, so that no change can lie out of sight. */
function ManyRows({ proposal }: Props): Markup {
  return (
    <ol class="list">
      {proposal.changes.map((change, index) => {
        const { changed, others } = partsOf(change, proposal.fields[index]);
        return (
          <li class="change">
            <p>
              <Key values={change.key} />
              {proposal.freshness?.stale_rows.includes(index) && <Badge tone="bad">Stale</Badge>}
            </p>
            <div class="inline">
              <Facts>
                {changed.map((name) => (
                  <Fact name={labelOf(proposal, name)}>
                    {sideOf(change, name, "before")}
                    {change.before && change.after && <span class="muted"> → </span>}
                    {sideOf(change, name, "after")}
                  </Fact>
                ))}
              </Facts>
              <Others proposal={proposal} others={others} />
            </div>
          </li>
        );
      })}
    </ol>
  );
}

function Others({ proposal, others }: Props & { others: [string, Value][] }): Markup | null {
  if (others.length === 0) return null;
  return (
    <Facts>
      {others.map(([name, value]) => (
        <Fact name={labelOf(proposal, name)}>
          <Exact value={value} />
        </Fact>
      ))}
    </Facts>
  );
}

/** A row's columns apart from its key, which no change moves: those written, and those only read. */
function partsOf(
  change: Change,
  fields: Values = {},
): { changed: string[]; others: [string, Value][] } {
  const isKey = (name: string): boolean => Object.hasOwn(change.key, name);
  const changed = changedNames(change).filter((name) => !isKey(name));
  const others = Object.entries(fields).filter(([name]) => !isKey(name) && !changed.includes(name));
  return { changed, others };
}

/** One side of a field's change. A value that stays the same gets no colour. */
function sideOf(change: Change, name: string, side: "before" | "after"): Markup | null {
  const value = valueIn(change[side], name);
  if (value === undefined) return null;
  const other = valueIn(side === "before" ? change.after : change.before, name);
  if (JSON.stringify(value) === JSON.stringify(other)) return <Exact value={value} />;
  const shown = <Exact value={value} against={other} />;
  return side === "before" ? <del>{shown}</del> : <ins>{shown}</ins>;
}

function Cell({ value }: { value: Value | undefined }): Markup | null {
  return value === undefined ? null : <Exact value={value} />;
}

function changedNames({ before, after }: Change): string[] {
  return Object.keys({ ...after, ...before });
}

function labelOf({ columns }: ProposalView, name: string): string {
  const { label = name, unit } = columns.find((column) => column.name === name) ?? {};
  return unit ? `${label} (${unit})` : label;
}
