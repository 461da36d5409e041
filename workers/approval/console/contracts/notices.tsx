import type { Drift } from "../../../../shared/contract/lock.ts";
import { Card } from "../components/card.tsx";
import type { Markup } from "../components/markup.ts";
import { Empty, Notice } from "../components/notice.tsx";

const MAX_LISTED = 20;

export function DriftNotice({ drift = [] }: { drift?: Drift[] }): Markup | null {
  if (drift.length === 0) return null;
  return (
    <Notice tone="warn" title="The database has drifted from the contract's lock">
      <ul>
        {drift.slice(0, MAX_LISTED).map(({ source, schema, table, column, change, writesOnly }) => (
          <li>
            <code>{[schema, table, column].filter(Boolean).join(".")}</code> in {source}: {change}
            {writesOnly && " (only writes depend on it)"}
          </li>
        ))}
        {drift.length > MAX_LISTED && <li>and {drift.length - MAX_LISTED} more</li>}
      </ul>
      Tools that depend on these are refused. Undo the change, or activate the contract again.
    </Notice>
  );
}

export function NoContract(): Markup {
  return (
    <Card flush>
      <Empty title="No contract is active">
        Agents get no tools until you push a version and activate it, under{" "}
        <a href="/contracts">Contracts</a> or with <code>ambit contract push</code>.
      </Empty>
    </Card>
  );
}
