import * as prompts from "@clack/prompts";
import { refuse } from "../../shared/base/errors.ts";
import { plural } from "../../shared/base/words.ts";
import type { Column } from "../../shared/contract/lock.ts";
import { type Draft, isProtected } from "./draft.ts";
import { type Drafted, isView, readableOf } from "./tables.ts";
import { isOptional, readyTables, type Scope, type Tenancy, tenantCandidates } from "./tenancy.ts";

/* The questions that only a person can answer. Enter alone always takes the narrower choice. */

const MAX_ITEMS = 12;
const SEARCH = "Type to search, Tab picks, Enter goes on.";
const PICK = "Space picks, A picks all, Enter goes on.";

export function askUrl(): Promise<string> {
  const message =
    "The database's URL (postgres://… or mysql://…), best for a user with only SELECT";
  return answer(
    prompts.password({ message, validate: (url) => (url ? undefined : "Paste the URL.") }),
  );
}

export function askToReplace(path: string): Promise<boolean> {
  return answer(prompts.confirm({ message: `Replace ${path}?`, initialValue: false }));
}

export async function askTenancy(tables: Drafted[]): Promise<Tenancy> {
  const columns = tenantCandidates(tables).map(({ column, tables: count }) => ({
    value: column,
    label: `${column} (in ${plural(count, "table")})`,
  }));
  const none = { value: "", label: "None: the whole database is one organization's" };
  const options = [...columns.slice(0, MAX_ITEMS - 1), none];
  const message = "Which column says whose a row is? For another, use --tenant-key.";
  const column = await answer(prompts.select({ message, options }));
  if (column !== "") return { column };
  const id = prompts.text({
    message: "That organization's id, as tokens will name it",
    defaultValue: "main",
    placeholder: "main",
  });
  return { organization: await answer(id) };
}

export function askColumns(resource: string, columns: Column[]): Promise<string[]> {
  if (columns.length === 0) return Promise.resolve([]);
  const options = columns.map(({ name, type }) => ({ value: name, label: name, hint: type }));
  const message = `Which fields of ${resource} may it change? ${PICK}`;
  return answer(prompts.multiselect({ message, options, maxItems: MAX_ITEMS }));
}

/** Each step is one list, however many tables there are, but for a choice between tenant paths. */
export async function review(draft: Draft, allRows: boolean): Promise<void> {
  await leaveOut(draft);
  await confirmGuesses(draft);
  await choosePaths(draft);
  await placeUnowned(draft);
  await confirmKeys(draft);
  if (!allRows) await allowRows(draft);
  await restoreFields(draft);
  await reviewFields(draft);
}

async function leaveOut({ placements }: Draft): Promise<void> {
  const all = [...placements.keys()];
  const guessed = all.filter(({ leftOut }) => leftOut);
  const tables = [...guessed, ...all.filter(({ leftOut }) => !leftOut)];
  const picked = await search(
    `Which tables should be left out? Those that look like plumbing are picked (${guessed.length}).`,
    tables.map(({ name, leftOut }) => (leftOut ? `${name} (${leftOut})` : name)),
    guessed.length,
  );
  for (const [position, each] of tables.entries()) {
    each.leftOut = picked.has(position) ? (each.leftOut ?? "by choice") : undefined;
  }
}

/** One list of every guess, so that undoing one takes a few letters of its name. */
async function restoreFields({ placements }: Draft): Promise<void> {
  const hidden = [...readyTables(placements)].flatMap((each) =>
    [...each.keptOut].map(([column, reason]) => ({ each, column, reason })),
  );
  if (hidden.length === 0) return;
  const picked = await search(
    "These columns are kept out. Which may agents use after all?",
    hidden.map(({ each, column, reason }) => `${each.name}.${column} (${reason})`),
  );
  for (const [position, { each, column }] of hidden.entries()) {
    if (picked.has(position)) each.keptOut.delete(column);
  }
}

/** The positions of the labels that are picked. The first `preselected` start out so. */
async function search(question: string, labels: string[], preselected = 0): Promise<Set<number>> {
  const picked = prompts.autocompleteMultiselect({
    message: `${question}\n${SEARCH}`,
    options: labels.map((label, value) => ({ value, label })),
    initialValues: [...labels.keys()].slice(0, preselected),
    maxItems: MAX_ITEMS,
  });
  return new Set(await answer(picked));
}

async function confirmGuesses(draft: Draft): Promise<void> {
  const guessed = undecided(draft).filter(
    ([, options]) => options.length === 1 && hasPath(options),
  );
  const labels = new Map(
    guessed.map(([each, [only]]) => {
      const rival = draft.placements.get(each)?.rival;
      const remark = rival ? `, though it points to ${rival.name} too` : "";
      return [each, only ? pathInWords(each, only) + remark : ""];
    }),
  );
  const message = "These paths to a tenant are guesses. Which are right?";
  for (const each of await pickTables(
    message,
    [...labels.keys()],
    (table) => labels.get(table) ?? "",
  )) {
    settle(draft, each, draft.placements.get(each)?.options[0]);
  }
}

async function choosePaths(draft: Draft): Promise<void> {
  const forks = undecided(draft).filter(([, options]) => options.length > 1 && hasPath(options));
  for (const [position, [each, scopes]] of forks.entries()) {
    const left = forks.length - position - 1;
    const options = [
      { value: -1, label: "Decide later" },
      ...scopes.map((scope, value) => ({ value, label: pathInWords(each, scope) })),
      ...(left > 0 ? [{ value: -2, label: `Decide this and the other ${left} later` }] : []),
    ];
    const message = `Whose is a row of ${each.name}? These paths may lead to different tenants.`;
    const chosen = await answer(prompts.select({ message, options, maxItems: MAX_ITEMS }));
    if (chosen === -2) return;
    settle(draft, each, scopes[chosen]);
  }
}

async function placeUnowned(draft: Draft): Promise<void> {
  // A view shows no links, however many tenants' rows it holds, so one keystroke must not share it.
  const offered = (wanted: Scope["mode"]): Drafted[] =>
    undecided(draft)
      .filter(([each, options]) => !isView(each) && !hasPath(options))
      .filter(([, options]) => options.some(({ mode }) => mode === wanted))
      .map(([each]) => each);
  const warning = (each: Drafted): string =>
    draft.placements.get(each)?.options[0]?.mode === "shared" ? "" : "looks personal or secret";
  const shared = "No link leads from these to a tenant. Which may EVERY tenant read in full?";
  for (const each of await pickTables(shared, offered("shared"), warning)) {
    settle(draft, each, { mode: "shared" });
  }

  const links = [...draft.placements.keys()].flatMap((each) => (each.leftOut ? [] : each.links));
  const targets = offered("by_reference").filter((each) => links.some(({ to }) => to === each));
  const linked = "Which may a tenant read only where one of its own rows points to them?";
  for (const each of await pickTables(linked, targets)) {
    settle(draft, each, { mode: "by_reference" });
  }
}

async function confirmKeys({ placements }: Draft): Promise<void> {
  const unsure = [...placements]
    .filter(([each, { scope }]) => scope && !each.keyIsSure && !each.leftOut)
    .map(([each]) => each);
  const message = "These have no key in the catalog. Which are unique by these columns?";
  for (const each of await pickTables(message, unsure, ({ key }) => key.join(", "))) {
    each.keyIsSure = true;
  }
}

async function allowRows({ placements }: Draft): Promise<void> {
  const guarded = [...readyTables(placements)].filter((each) =>
    isProtected(each, placements.get(each)?.scope),
  );
  const message =
    "Which may an agent read row by row? The rest give only totals over 5 or more rows.";
  for (const each of await pickTables(message, guarded)) each.rows = true;
}

async function reviewFields({ placements }: Draft): Promise<void> {
  const tables = [...readyTables(placements)];
  for (;;) {
    const options = [
      { value: -1, label: "Done: write the contract" },
      ...tables.map(({ name, keptOut }, value) => ({
        value,
        label: fitted(
          name,
          keptOut.size > 0 ? `keeps out ${[...keptOut.keys()].join(", ")}` : "keeps out nothing",
        ),
      })),
    ];
    const message = "Change a table's fields? Type to search.";
    const each =
      tables[await answer(prompts.autocomplete({ message, options, maxItems: MAX_ITEMS }))];
    if (!each) return;
    await chooseFields(each);
  }
}

async function chooseFields(each: Drafted): Promise<void> {
  const { name: table, columns, keptOut } = each;
  const readable = await answer(
    prompts.multiselect({
      message: `Which fields of ${table} may agents use? ${PICK}`,
      options: columns.map(({ name, type }) => ({
        value: name,
        label: keptOut.has(name) ? `${name} (${keptOut.get(name)})` : name,
        hint: type,
      })),
      initialValues: readableOf(each).map(({ name }) => name),
      maxItems: MAX_ITEMS,
    }),
  );
  for (const { name } of columns) {
    if (readable.includes(name)) keptOut.delete(name);
    else if (!keptOut.has(name)) keptOut.set(name, "by choice");
  }
}

function undecided({ placements }: Draft): [Drafted, Scope[]][] {
  return [...placements]
    .filter(([each, { scope }]) => !scope && !each.leftOut)
    .map(([each, { options }]) => [each, options]);
}

function hasPath(options: Scope[]): boolean {
  return options.some(({ mode }) => mode === "through" || mode === "key");
}

function settle({ placements }: Draft, each: Drafted, scope: Scope | undefined): void {
  if (scope) placements.set(each, { scope, options: [scope] });
}

function pathInWords(from: Drafted, scope: Scope): string {
  if (scope.mode === "by_reference") return "the tenant's whose row points to it";
  if (scope.mode !== "through") return `its own ${"column" in scope ? scope.column : ""}`;
  const { columns, to, guessed } = scope.link;
  const remarks = [guessed && "a guess", isOptional(from, scope.link) && "may be NULL"].filter(
    Boolean,
  );
  return `${columns.join(", ")} → ${to.name}${remarks.length > 0 ? ` (${remarks.join(", ")})` : ""}`;
}

/** The fields that a table would show stand beside it once it is pointed at or picked. */
async function pickTables(
  question: string,
  tables: Drafted[],
  remarkOn: (each: Drafted) => string = () => "",
): Promise<Drafted[]> {
  if (tables.length === 0) return [];
  const options = tables.map((each, value) => {
    const remark = remarkOn(each);
    const label = remark ? `${each.name}: ${remark}` : each.name;
    return {
      value,
      label,
      hint: readableOf(each)
        .map(({ name }) => name)
        .join(", "),
    };
  });
  const message = `${question}\n${PICK}`;
  const picked = await answer(
    prompts.multiselect({ message, options, required: false, maxItems: MAX_ITEMS }),
  );
  return tables.filter((_, position) => picked.includes(position));
}

/** One line of a list. */
function fitted(name: string, detail: string): string {
  const width = (process.stdout.columns || 80) - 8;
  const line = `${name.padEnd(20)}  ${detail}`;
  return line.length > width ? `${line.slice(0, width - 1)}…` : line;
}

async function answer<T>(asked: Promise<T | typeof prompts.CANCEL_SYMBOL>): Promise<T> {
  const value = await asked;
  if (!prompts.isCancel(value)) return value;
  refuse(
    "NOT_ALLOWED",
    "Stopped, and nothing was written.",
    "Run `ambit init` again, or add --yes to skip the questions.",
  );
}
