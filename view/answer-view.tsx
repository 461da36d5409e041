import { useState } from "hono/jsx/dom";
import type { JSX } from "hono/jsx/jsx-runtime";
import { plural } from "../shared/base/words.ts";
import {
  AnswerCharts,
  type ChartedRows,
  type ChartKind,
  suitableCharts,
} from "../shared/display/answer-charts.tsx";
import { Prose } from "../shared/display/value.tsx";
import { Answer } from "../shared/tools/answer.ts";
import type { Caption } from "../shared/tools/caption.ts";
import { ExportButtons } from "./export-buttons.tsx";
import { type Call, callTool, hostCan, SERVICE } from "./host.ts";
import { Arguments, LinkButton, Notes, Notice, Source } from "./parts.tsx";
import { type Order, sortedRows } from "./rows.ts";
import { Table, type ViewColumn } from "./table.tsx";

interface Props {
  first: Answer;
  /** Absent if the host did not pass it on. */
  caption: Caption | undefined;
  sent: Call["arguments"];
}

export function AnswerView({ first, caption, sent }: Props): JSX.Element {
  const [pages, setPages] = useState([first]);
  const [order, setOrder] = useState<Order | undefined>(undefined);
  const { more, cursor } = pages.at(-1) ?? first;
  const offset = caption?.offset ?? 0;
  const isPartial = more || offset > 0;

  const columns: ViewColumn[] = first.columns.map((column, index) => ({
    ...column,
    ...caption?.columns?.[index],
  }));
  const loaded = pages.flatMap((page) => page.rows);
  const rows = sortedRows({ columns, rows: loaded }, order);
  const kind = chartFor({ columns, rows, isPartial }, caption);
  // Bars follow the sorting. Lines would only swap their colours.
  const drawn = kind === "line" ? loaded : rows;
  const leftOut = Math.max(...pages.map(({ withheld }) => withheld?.groups ?? 0));

  return (
    <>
      <Question caption={caption} />
      {isPartial && (
        <Notice tone="warn">
          <strong>Rows were left out.</strong> {extentOf(offset, rows.length, more)}
          {order && " Only these are sorted, so the highest or lowest may be missing."}
        </Notice>
      )}
      {leftOut > 0 && (
        <Notice tone="warn">
          <strong>Protection withheld {plural(leftOut, "group")}.</strong> Totals of these rows are
          partial.
        </Notice>
      )}
      {caption?.isNarrowed && (
        <Notice tone="info">
          <strong>Narrowed by your access.</strong> This covers only the rows that your roles may
          see.
        </Notice>
      )}
      {kind && (
        // biome-ignore lint/a11y/noStaticElementInteractions: the keys come from the chart's own marks
        <div onKeyDown={stepThroughTime}>
          <AnswerCharts kind={kind} columns={columns} rows={drawn} isPartial={isPartial} />
        </div>
      )}
      {rows.length === 0 && (
        <p class="empty">{leftOut > 0 ? "No rows can be shown" : "No rows match"}</p>
      )}
      {rows.length > 0 && kind !== "number" && (
        <Table columns={columns} rows={rows} order={order} onSort={setOrder} />
      )}
      {columns.some(({ isWithheld }) => isWithheld) && rows.length > 0 && (
        <Withheld pages={pages} offset={offset} />
      )}
      <Notes notes={[...new Set(pages.flatMap(({ notes = [] }) => notes))]} />
      <footer>
        {cursor && caption && hostCan("serverTools") && (
          <NextPage
            tool={caption.tool}
            sent={{ ...sent, cursor }}
            onPage={(page) => setPages([...pages, page])}
          />
        )}
        {rows.length > 0 && (
          <ExportButtons
            columns={columns}
            rows={rows}
            evidenceId={first.evidence_id}
            isPartial={isPartial || leftOut > 0}
          />
        )}
        <span class="reference">
          {plural(rows.length, "row")}
          {first.as_of && ` as of ${first.as_of}`} · <code>{first.evidence_id}</code>
        </span>
      </footer>
    </>
  );
}

/** The agent's choice counts only where it suits the rows. */
function chartFor(rows: ChartedRows, caption: Caption | undefined): ChartKind | undefined {
  if (!caption || caption.chart === "table") return undefined;
  const kinds = suitableCharts(rows);
  return kinds.find((kind) => kind === caption.chart) ?? kinds[0];
}

function extentOf(offset: number, count: number, more: boolean): string {
  if (offset === 0) return `This holds the first ${plural(count, "row")}, and more match.`;
  return `This skips the first ${plural(offset, "row")}${more ? ", and more follow" : ""}.`;
}

function Question({ caption }: { caption: Caption | undefined }): JSX.Element {
  return (
    <header>
      <Source>Verified by {SERVICE}</Source>
      <h1>
        <Prose
          text={caption?.words ?? "This client did not pass on which question this answers."}
        />
      </h1>
      <Arguments given={caption?.arguments} />
      {caption?.title && (
        <p class="agent-title">
          The agent's title:{" "}
          <q>
            <Prose text={caption.title} />
          </q>
        </p>
      )}
    </header>
  );
}

/** Each page has tokens of its own, and a link of its own. */
function Withheld({ pages, offset }: { pages: Answer[]; offset: number }): JSX.Element {
  let last = offset;
  const links = pages.map(({ view_url, rows }) => {
    const range = `${last + 1} to ${last + rows.length}`;
    last += rows.length;
    const name = pages.length > 1 ? `Show the values of rows ${range}` : "Show the values";
    return view_url && <LinkButton url={view_url}>{name}</LinkButton>;
  });
  return (
    <div class="notice plain with-buttons">
      <p>
        <strong>Some values are withheld from the agent,</strong> so tokens stand for them here too.
        {pages.length > 1 && " Each page of rows has tokens of its own."}
      </p>
      {links}
    </div>
  );
}

interface NextPageProps {
  tool: string;
  sent: Call["arguments"];
  onPage(page: Answer): void;
}

/** One click is one read, so nothing is spent that the person did not ask for. */
function NextPage({ tool, sent, onPage }: NextPageProps): JSX.Element {
  const [isLoading, setLoading] = useState(false);
  const [problem, setProblem] = useState("");

  async function load(): Promise<void> {
    if (isLoading) return;
    setLoading(true);
    const reply = await callTool(Answer, tool, sent);
    setLoading(false);
    setProblem("problem" in reply ? reply.problem : "");
    if ("value" in reply) onPage(reply.value);
  }

  return (
    <>
      {problem && (
        <p class="notice bad" role="alert">
          <Prose text={problem} />
        </p>
      )}
      <button type="button" class="primary" aria-disabled={String(isLoading)} onClick={load}>
        Load more rows
      </button>
    </>
  );
}

/** A line chart is one tab stop, and the arrow keys move along it. */
function stepThroughTime(event: KeyboardEvent): void {
  const moment = event.target as Element;
  const next = {
    ArrowLeft: moment.previousElementSibling,
    ArrowRight: moment.nextElementSibling,
    Home: moment.parentElement?.firstElementChild,
    End: moment.parentElement?.lastElementChild,
  }[event.key];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}
