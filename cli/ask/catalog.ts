import { unlessRefused } from "../../shared/base/errors.ts";
import type { Agent } from "../agent.ts";
import { print, printFields, safeText } from "../output.ts";
import type { Chat } from "./chat.ts";

type Entry = Record<string, unknown>;

/** The resources and tools, or one resource's fields. Nothing goes to the model. */
export async function showCatalog(agent: Agent, chat: Chat, resource?: string): Promise<void> {
  const canDescribe = chat.tools.some(({ name }) => name === "describe_data");
  const pages = canDescribe ? await describe(agent, resource) : [];
  for (const list of resource ? ["fields", "metrics", "links", "children"] : ["resources"]) {
    showList(
      list,
      pages.flatMap((page) => (page[list] ?? []) as Entry[]),
    );
  }
  if (resource) return;
  showList(
    "tools",
    chat.tools.map(({ name, description }) => ({ name, description })),
  );
  if (canDescribe) print("\n/catalog RESOURCE lists its fields.");
}

async function describe(agent: Agent, resource?: string, cursor?: unknown): Promise<Entry[]> {
  const page = Object(unlessRefused(await agent.call("describe_data", { resource, cursor })));
  return page.cursor ? [page, ...(await describe(agent, resource, page.cursor))] : [page];
}

function showList(title: string, entries: Entry[]): void {
  if (entries.length === 0) return;
  const lines = entries.map(({ name, type, resource, unit, values, is, description }) => {
    const [sentence] = String(description ?? "").split(/(?<=\.) /);
    const facts = [type, resource, unit, [values].flat().join(", "), is, sentence].filter(Boolean);
    return [`  ${safeText(String(name))}`, facts.join(" · ")];
  });
  print(`\n${title.toUpperCase()}`);
  printFields(Object.fromEntries(lines));
}
