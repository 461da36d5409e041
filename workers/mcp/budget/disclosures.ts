import { present } from "../../../shared/base/assert.ts";
import { type Outcome, Refused, refuse } from "../../../shared/base/errors.ts";
import { plural } from "../../../shared/base/words.ts";
import {
  type DatedCell,
  decide,
  type Verdict,
} from "../../../shared/query/release/protection/decide.ts";
import type {
  Disclosure,
  Release,
  Sketch,
} from "../../../shared/query/release/protection/disclosure.ts";
import {
  packSketch,
  sketchId,
  unpackSketch,
} from "../../../shared/query/release/protection/sketch.ts";
import { DAY_MS, endOf, HOUR_MS, numberFrom } from "./storage.ts";

/** A kilobyte each while an answer is checked, in an isolate that has 128 MB. */
export const MAX_STORED_SKETCHES = 20_000;

/** A row of a Durable Object holds 2 MB. */
const MAX_ANSWER_BYTES = 1_900_000;

interface StoredAnswer {
  cells: (Omit<DatedCell, "sketches"> & { sketches: string[] })[];
  withheld: number;
  at: number;
}

/** The sketches of each field that are still remembered, by their ids. */
type Remembered = Map<string, Map<string, Sketch>>;

/** What a tenant's agents have been shown of protected data in the last 24 hours. */
export class Disclosures {
  constructor(private readonly sql: SqlStorage) {}

  /** Decides what an answer may show, and remembers it. A refusal leaves the memory as it was. */
  check(
    question: string,
    disclosure: Disclosure,
    now: number,
  ): Outcome<{ release: Release; tooNear: number }> {
    const remembered = this.recall(disclosure.fields, now);
    const stored = this.storedAnswer(question, now);
    const earlier = stored && { ...stored, cells: cellsOf(stored, disclosure.fields, remembered) };
    const shown = new Map([...remembered].map(([field, byId]) => [field, [...byId.values()]]));
    try {
      const verdict = decide(disclosure, { shown, earlier }, now);
      const answer = this.remember(question, verdict, remembered, now);
      return { ok: true, value: { release: releaseOf(answer), tooNear: verdict.tooNear } };
    } catch (error) {
      if (error instanceof Refused) return { ...error.refusal, source_queried: true };
      throw error;
    }
  }

  lastRelease(question: string, now: number): Release {
    return releaseOf(present(this.storedAnswer(question, now), "the answer of a settled call"));
  }

  private recall(fields: string[], now: number): Remembered {
    const query = "select id, buckets from sketches where field = ? and expires_at > ?";
    const remembered: Remembered = new Map();
    for (const field of new Set(fields)) {
      const byId = new Map<string, Sketch>();
      for (const [id, buckets] of this.sql.exec(query, field, now).raw<[string, ArrayBuffer]>()) {
        byId.set(id, unpackSketch(buckets));
      }
      remembered.set(field, byId);
    }
    return remembered;
  }

  private storedAnswer(question: string, now: number): StoredAnswer | undefined {
    const query = "select answer from answers where question = ? and expires_at > ?";
    const [row] = this.sql.exec<{ answer: string }>(query, question, now).toArray();
    return row && JSON.parse(row.answer);
  }

  private remember(
    question: string,
    { cells, withheld, at, shown }: Verdict,
    remembered: Remembered,
    now: number,
  ): StoredAnswer {
    const rows = shown.map((entry) => ({ ...entry, id: sketchId(entry.sketch) }));
    const ids = new Map(rows.map(({ sketch, id }) => [sketch, id]));
    const idOf = (sketch: Sketch): string => present(ids.get(sketch), "a cell among those shown");
    const stored = cells.map((cell) => ({ ...cell, sketches: cell.sketches.map(idOf) }));
    const answer = { cells: stored, withheld, at };
    const text = JSON.stringify(answer);
    if (Buffer.byteLength(text) > MAX_ANSWER_BYTES) {
      refuse("TOO_LARGE", "This protected answer is too large to keep.", "Ask for fewer groups.");
    }
    const adding = rows.filter(({ field, id }) => !remembered.get(field)?.has(id)).length;
    this.refuseIfFull(adding, now);

    // Showing a value again starts its 24 hours again. By the hour, most repeats write nothing.
    const expiresAt = endOf(HOUR_MS, now) + DAY_MS;
    const { rowsWritten } = this.sql.exec(
      `insert into answers values (?, ?, ?) on conflict do update
       set expires_at = excluded.expires_at, answer = excluded.answer
       where expires_at <> excluded.expires_at or answer <> excluded.answer`,
      ...[question, expiresAt, text],
    );
    if (rowsWritten === 0 && adding === 0) return answer;
    for (const { field, id, sketch } of rows) {
      this.sql.exec(
        `insert into sketches values (?, ?, ?, ?) on conflict do update
         set expires_at = excluded.expires_at where expires_at < excluded.expires_at`,
        ...[field, id, expiresAt, packSketch(sketch)],
      );
    }
    return answer;
  }

  /** Refuses when full. Evicting would let an agent flush an earlier answer, then subtract from it. */
  private refuseIfFull(adding: number, now: number): void {
    if (adding === 0) return;
    const live = "from sketches where expires_at > ?";
    if (numberFrom(this.sql, `select count(*) ${live}`, now) + adding <= MAX_STORED_SKETCHES)
      return;
    refuse(
      "BUDGET_EXHAUSTED",
      `This tenant's limit of ${plural(MAX_STORED_SKETCHES, "protected cell")} in 24 hours is reached.`,
      "Ask for fewer groups, repeat an earlier question, or try again later.",
      { retry_after_ms: numberFrom(this.sql, `select min(expires_at) ${live}`, now) - now },
    );
  }
}

function cellsOf(answer: StoredAnswer, fields: string[], remembered: Remembered): DatedCell[] {
  return answer.cells.map((cell) => ({
    ...cell,
    sketches: fields.map((field, slot) =>
      present(remembered.get(field)?.get(cell.sketches[slot] ?? ""), "a stored cell's sketch"),
    ),
  }));
}

function releaseOf({ cells, withheld, at }: StoredAnswer): Release {
  const times = cells.length > 0 ? cells.map((cell) => cell.at) : [at];
  return {
    cells: cells.map(({ labels, values }) => ({ labels, values })),
    withheld,
    asOf: new Date(Math.min(...times)).toISOString(),
    newestAsOf: new Date(Math.max(...times)).toISOString(),
  };
}
