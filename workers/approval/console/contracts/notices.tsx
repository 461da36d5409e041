import { plural } from "../../../../shared/base/words.ts";
import { leaksOf } from "../../../../shared/contract/check/hiding.ts";
import { compileContract } from "../../../../shared/contract/compiler/compile.ts";
import type { Diagnostic } from "../../../../shared/contract/diagnostic.ts";
import type { Drift } from "../../../../shared/contract/lock.ts";
import type { Contract } from "../../../../shared/contract/schema.ts";
import { Card } from "../components/card.tsx";
import type { Markup } from "../components/markup.ts";
import { Empty, Notice } from "../components/notice.tsx";
import { Prose } from "../components/value.tsx";

const MAX_LISTED = 20;
const MAX_PROBLEMS = 100;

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

/** A stored contract is served even with what the compiler refuses in a new one. */
export function LeakNotice({ contract }: { contract?: Contract }): Markup | null {
  const leaks = contract ? leaksOf(contract) : [];
  if (leaks.length === 0) return null;
  return (
    <Notice tone="warn" title="The active contract reveals columns that it seems to hide">
      <Problems problems={leaks} />
    </Notice>
  );
}

/** What the compiler says of a version, for the person who is about to activate it. */
export function WarningsNotice({ text }: { text: string }): Markup | null {
  const { diagnostics } = compileContract(text, { stored: true });
  if (diagnostics.length === 0) return null;
  return (
    <Notice tone="warn" title={`The compiler gives ${plural(diagnostics.length, "warning")}`}>
      <Problems problems={diagnostics} withLines />
    </Notice>
  );
}

function Problems(props: { problems: Diagnostic[]; withLines?: boolean }): Markup {
  const { problems, withLines } = props;
  return (
    <ul>
      {problems.slice(0, MAX_PROBLEMS).map(({ code, line, message, remedy }) => (
        <li>
          <code>{code}</code>
          {withLines && ` on line ${line}`}: <Prose text={`${message} ${remedy}`} />
        </li>
      ))}
      {problems.length > MAX_PROBLEMS && (
        <li>
          and {problems.length - MAX_PROBLEMS} more, which <code>ambit contract check --json</code>{" "}
          lists
        </li>
      )}
    </ul>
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
