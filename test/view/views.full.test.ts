import { once } from "node:events";
import { serve } from "@hono/node-server";
import { afterAll, afterEach, describe, expect, test, vi } from "vitest";
import { CAPTION_KEY } from "../../shared/tools/caption.ts";
import { testAgent } from "../support/agent.ts";
import { accessibilityProblems, launchBrowser, PHONE } from "../support/browser.ts";
import { startStack } from "../support/stack.ts";
import { AMOUNTS, MARKUP, NAMES, VIEW_CONTRACT, VIEW_SQL } from "./fixture.ts";
import { startHost } from "./host.ts";

const api = serve({
  overrideGlobalObjects: false,
  hostname: "127.0.0.1",
  port: 0,
  fetch: () => Response.json({ number: MARKUP }),
});
await once(api, "listening");
const variables = {
  AMBIT_BRAND: JSON.stringify({ name: MARKUP }),
  AMBIT_HANDLER_SHOP: `http://127.0.0.1:${api.address().port}`,
};
const [stack, browser] = await Promise.all([
  startStack({ engine: "postgres", contract: VIEW_CONTRACT, setup: VIEW_SQL, variables }),
  launchBrowser(),
]);
afterAll(() => Promise.all([browser.close(), stack.stop(), api.close()]));

const host = await startHost(browser, new URL("/host", stack.mcpUrl).href);
const { page } = host;
const lead = stack.agent("1", "ada", { roles: ["lead"] });

const SUM = { fn: "sum", field: "amount", as: MARKUP };
const LIST = { from: "sales", select: ["id", "name", "amount"] };
const BY_MONTH = { from: "sales", group_by: [{ field: "sold_on", by: "month" }], measures: [SUM] };

const show = (sent: object, options?: object) => host.show(lead, "show_answer", sent, options);
const column = (view, n: number) => view.locator(`tbody td:nth-child(${n})`).allInnerTexts();
const textOf = (view) => view.locator("main").innerText();
const press = (view, name: string) => view.getByRole("button", { name }).click();
const sees = (view, text: string) => view.getByText(text).first().waitFor();

afterEach(async () => {
  expect(await page.frames().at(-1).locator("#planted").count()).toBe(0);
  expect(host.complaints.splice(0)).toEqual([]);
});

describe("the endpoint", () => {
  test("attaches the view to show_answer, saved plans and proposals, and to no other tool", async () => {
    const { tools } = await lead.rpc("tools/list");
    const withView = tools.filter(({ _meta }) => _meta?.ui.resourceUri);
    expect(withView.map(({ name }) => name).sort()).toEqual([
      "shop_propose_rename",
      "shop_refund",
      "shop_sales_except",
      "show_answer",
    ]);
    expect(JSON.stringify(withView[0]).length).toBeLessThan(1600);
  });

  test("gives every property of every schema a type, and every list that it takes its items", async () => {
    const faults = (schema, path: string, isInput: boolean) => [
      ...(schema.type && !(isInput && schema.type.includes("array") && !schema.items)
        ? []
        : [path]),
      ...Object.entries({
        ...schema.properties,
        ...(schema.items && { "[]": schema.items }),
      }).flatMap(([name, part]) => faults(part, `${path}.${name}`, isInput)),
    ];
    for (const { name, inputSchema, outputSchema } of (await lead.rpc("tools/list")).tools) {
      expect([...faults(inputSchema, name, true), ...faults(outputSchema, name, false)]).toEqual(
        [],
      );
    }
  });

  test.each(["", "/shop.reports"])("serves the view at /mcp%s, in under 150 KB", async (path) => {
    const agent = testAgent(stack.mcpUrl + path, stack.token("1", "ada", { roles: ["lead"] }));
    const [{ uri }] = (await agent.rpc("resources/list")).resources;
    const [{ text, mimeType }] = (await agent.rpc("resources/read", { uri })).contents;
    expect(mimeType).toBe("text/html;profile=mcp-app");
    expect(Buffer.byteLength(text)).toBeLessThan(150_000);
    await expect(agent.rpc("resources/read", { uri: "ui://other" })).rejects.toThrow(/not found/i);
  });

  test("answers show_answer as it does explore_data and query_sql, and refuses what they do", async () => {
    const sql = "select name, amount from sales order by id";
    const same = { evidence_id: expect.any(String) };
    expect(
      await lead.call("show_answer", { plan: JSON.stringify(LIST), sql: "", chart: "Bars" }),
    ).toEqual({
      ...(await lead.explore(LIST)),
      ...same,
    });
    expect(await lead.call("show_answer", { sql })).toEqual({
      ...(await lead.call("query_sql", { sql })),
      ...same,
    });
    for (const [sent, code] of [
      [{}, "INVALID_ARGUMENTS"],
      [{ plan: LIST, sql }, "INVALID_ARGUMENTS"],
      [{ plan: LIST, chart: "pie" }, "INVALID_ARGUMENTS"],
      [{ plan: { from: "sales", select: ["owner"] } }, "UNKNOWN_FIELD"],
    ]) {
      expect(await lead.call("show_answer", sent)).toMatchObject({ code });
    }
  });

  test.each([
    ["select id, amount from sales", "table", [true, undefined]],
    [
      "select extract(month from sold_on), sum(amount) from sales group by 1",
      undefined,
      [true, undefined],
    ],
    ["select name, sum(amount) from sales group by rollup(name)", "table", [true, undefined]],
  ])("tells keys from quantities in %s", async (sql, chart, keys) => {
    const { _meta } = await lead.rpc("tools/call", { name: "show_answer", arguments: { sql } });
    const caption = _meta[CAPTION_KEY];
    expect([caption.chart, caption.columns.map(({ isKey }) => isKey)]).toEqual([chart, keys]);
  });
});

describe("an answer's view", () => {
  test("states the question in Ambit's words, marks the agent's, and gives every note", async () => {
    const where = [{ field: "sold_on", op: "within", value: "last_240_months" }];
    const plan = { from: "sales", where, measures: [{ fn: "count", as: MARKUP }] };
    const noted = (result) => {
      result.structuredContent.notes.push(MARKUP);
      return result;
    };
    const { view, answer } = await show({ plan, title: MARKUP }, { edit: noted });
    expect(await view.locator("h1").innerText()).toBe(
      "Show the count from sales, where sold_on is within last 240 months.",
    );
    const text = await textOf(view);
    expect(text).toContain(`Verified by ${MARKUP}`);
    expect(text).toContain(`The agent's title: ${MARKUP}`);
    expect(await view.locator(".numbers dt").textContent()).toBe(`${MARKUP} the count`);
    expect(await view.locator(".numbers dd").innerText()).toBe(String(answer.rows[0][0]));
    expect(await view.locator(".notes li").allInnerTexts()).toEqual(answer.notes);
    expect(text).not.toMatch(/left out|Narrowed|withheld/);
  });

  test("draws lines with gaps, and shows exact values to the pointer and the keyboard", async () => {
    const { view } = await show({ plan: BY_MONTH });
    const strokes = await view.locator(".stroke").getAttribute("d");
    expect(strokes.replace(/[^ML]/g, "")).toBe("MLLML");
    const readout = async () => (await view.locator(".readout:visible").innerText()).split(/\s+/);

    await view.locator(".moments li").first().focus();
    await page.keyboard.press("ArrowRight");
    expect(await readout()).toEqual(["2026-02-01", AMOUNTS[1]]);
    await view.locator(".moments rect").nth(3).hover();
    expect(await readout()).toEqual(["2026-06-01", AMOUNTS[3]]);
    expect(await accessibilityProblems(view)).toEqual([]);
  });

  test("follows the host's theme and size, on a phone too", async () => {
    const plan = { ...BY_MONTH, group_by: ["name", ...BY_MONTH.group_by] };
    const { view } = await show(
      { plan, chart: "bar", title: MARKUP },
      { context: { theme: "dark" } },
    );
    const background = () =>
      view.evaluate("getComputedStyle(document.documentElement).backgroundColor");
    expect(await view.locator(".bars .number").allInnerTexts()).toEqual(await column(view, 3));
    expect(await background()).toBe("rgb(22, 26, 33)");
    expect(await accessibilityProblems(view)).toEqual([]);

    const styles = { variables: { "--color-background-primary": "rgb(250, 249, 245)" } };
    await page.evaluate((changed) => window.bridge.sendHostContextChange(changed), {
      theme: "light",
      styles,
    });
    await expect.poll(background, { timeout: 30_000 }).toBe("rgb(250, 249, 245)");
    await page.setViewportSize(PHONE);
    const overflow = `[innerWidth, document.querySelector("main").scrollWidth, document.documentElement.scrollHeight - innerHeight]`;
    await expect
      .poll(() => view.evaluate(overflow), { timeout: 30_000 })
      .toEqual([PHONE.width, PHONE.width, 0]);
  });

  test("sorts exactly, says that a part is only a part, and reads the next page through the host", async () => {
    const { view, calls, files } = await show({ plan: { ...LIST, limit: 3 } });
    expect(await view.locator("thead th").allTextContents()).toEqual([
      "id",
      MARKUP,
      `amount (${MARKUP})`,
    ]);
    await view.getByRole("button", { name: "amount" }).press("Enter");
    await sees(view, "Only these are sorted");
    expect(await column(view, 1)).toEqual(["2", "3", "1"]);
    await page.keyboard.press("Enter");
    await view.locator("[aria-sort=descending]").waitFor();
    await press(view, "Save CSV");
    await sees(view, "Saved 3 rows, which are not all.");
    expect(files[0].contents[0].resource.uri).toMatch(/-partial\.csv$/);

    const counts = await stack.count(async () => {
      await press(view, "Load more rows");
      await sees(view, "5 rows ·");
    });
    expect([calls.length, counts.source]).toEqual([1, 1]);
    expect(await column(view, 3)).toEqual([0, 2, 1, 4, 3].map((n) => AMOUNTS[n]));
    expect(await textOf(view)).not.toMatch(/left out|Load more/);
  });

  test("keeps its rows if the next page is refused, and never takes a later page for the whole", async () => {
    const plan = { ...BY_MONTH, limit: 4 };
    const spoil = (result) => ({
      ...result,
      structuredContent: { ...result.structuredContent, cursor: "old" },
    });
    const first = await show({ plan }, { edit: spoil });
    await press(first.view, "Load more rows");
    await sees(first.view, "The cursor has expired");
    expect(await column(first.view, 1)).toHaveLength(4);
    expect(await first.view.locator("figcaption").innerText()).toContain("Partial");

    const { view } = await show({ plan, cursor: first.answer.cursor });
    expect(await textOf(view)).toContain("This skips the first 4 rows.");
    expect(await view.locator(".numbers").count()).toBe(0);
  });

  test("saves and copies CSV in which text stays text and numbers keep their digits", async () => {
    const inQuotes = `"${MARKUP.replaceAll('"', '""')}"`;
    const fields = [inQuotes, `"'=1+1"`, `"'007"`, '"Zoë"', `"'-5"`];
    const csv = [
      `"id",${inQuotes},"amount (${inQuotes.slice(1, -1)})"`,
      ...NAMES.map((_, n) => `${n + 1},${fields[n]},${AMOUNTS[n]}`),
      "",
    ].join("\r\n");
    const { view, files } = await show({ plan: LIST });
    await press(view, "Save CSV");
    await sees(view, "Saved 5 rows.");
    expect(files[0].contents[0].resource).toMatchObject({
      mimeType: "text/csv",
      text: `\uFEFF${csv}`,
    });
    await press(view, "Copy CSV");
    await sees(view, "Copied 5 rows.");
    expect(await page.evaluate("navigator.clipboard.readText()")).toBe(csv);
  });

  test("keeps withheld values as tokens, and opens their link through the host", async () => {
    const plan = { from: "sales", select: ["id", "email"] };
    const { view, answer, result, links } = await show({ plan });
    expect(await column(view, 2)).toEqual(answer.rows.map(([, token]) => token));
    expect(JSON.stringify(result)).not.toContain("secret");
    await press(view, "Show the values");
    await vi.waitFor(() => expect(links).toEqual([{ url: answer.view_url }]), 30_000);
  });

  test("offers text to copy in a host that opens, saves and calls nothing", async () => {
    const plan = { from: "sales", select: ["name", "email"], limit: 2 };
    const { view, answer } = await show({ plan }, { capabilities: {}, allow: "" });
    expect(await textOf(view)).not.toMatch(/Save CSV|Load more/);
    await press(view, "Show the values");
    expect(await view.getByLabel("did not open").inputValue()).toBe(answer.view_url);
    await press(view, "Copy CSV");
    expect(await view.getByLabel("clipboard").inputValue()).toContain(`"'=1+1",`);
  });

  test("says when a grant narrows the rows, or protection withholds a group", async () => {
    const seller = stack.agent("1", "mo", { roles: ["seller"] });
    const narrowed = await host.show(seller, "show_answer", { plan: LIST });
    expect(await column(narrowed.view, 1)).toEqual(["1", "2"]);
    expect(await textOf(narrowed.view)).toContain("Narrowed by your access.");
    const plan = { from: "ratings", group_by: ["team"], measures: [{ fn: "avg", field: "score" }] };
    expect(await textOf((await show({ plan })).view)).toMatch(/Protection withheld \d groups?\./);
  });

  test("shows a saved plan by its description and arguments, and tells nothing of its filters", async () => {
    const { view, result } = await host.show(lead, "shop_sales_except", { name: `no ${MARKUP}` });
    expect(await view.locator("h1").innerText()).toBe(MARKUP);
    expect(await view.locator(".arguments dd").innerText()).toBe(`no ${MARKUP}`);
    expect(await view.locator(".bars > div").count()).toBe(5);
    expect(JSON.stringify(result)).not.toContain("for reviewers only");
  });

  test("shows a refusal, a cancelled call, and an answer that came without its caption", async () => {
    const refused = await show({ plan: { from: MARKUP } });
    expect(await textOf(refused.view)).toContain(refused.answer.message);
    expect(await textOf((await show({ plan: LIST }, { edit: () => null })).view)).toMatch(
      /cancelled/,
    );
    const bare = await show({ plan: BY_MONTH }, { edit: ({ _meta, ...rest }) => rest });
    expect(await textOf(bare.view)).toContain("did not pass on which question");
    expect(await column(bare.view, 2)).toEqual(AMOUNTS);
  });
});

describe("a proposal's view", () => {
  // The view's pauses end at once, and are noted. The library's timeouts are functions with a body.
  const HURRY = `{
    const wait = setTimeout;
    window.pauses = [];
    window.setTimeout = (then, ms) =>
      String(then).includes("[native code]") ? wait(then, 0 * pauses.push(ms)) : wait(then, ms);
  }`;
  const propose = (id: number, options?: object) =>
    host.show(lead, "shop_propose_rename", { id, name: `new ${MARKUP}` }, options);

  test("shows the change, opens the review page, cannot approve, and follows the state", async () => {
    const { view, answer, links, calls } = await propose(1);
    expect(await view.locator("tbody td").allInnerTexts()).toEqual([MARKUP, `new ${MARKUP}`]);
    expect(await view.getByRole("status").innerText()).toMatch(/^Pending\..*0 of 1 approval/);
    expect(await view.getByRole("button").allInnerTexts()).toEqual(["Open the review page ↗"]);
    expect(await accessibilityProblems(view)).toEqual([]);

    const { proposal_id: id } = answer;
    const { digest } = await (await stack.admin()).getProposal({ id });
    await press(view, "Open the review page");
    await (await stack.reviewer({ tenant: "1" })).rejectProposal({ id, digest, reason: MARKUP });
    await sees(view, "Rejected.");
    expect(await view.getByRole("status").innerText()).toContain(MARKUP);
    expect(links).toEqual([{ url: answer.review_url }]);
    expect(new Set(calls.map(({ name }) => name))).toEqual(new Set(["proposal_status"]));
  });

  test("shows an action's items, and then what the application answered", async () => {
    const items = [
      { note: "late", cents: 250 },
      { note: MARKUP, cents: 1 },
    ];
    const { view, answer } = await host.show(lead, "shop_refund", { id: 3, items });
    expect(await view.locator("header dd").allInnerTexts()).toEqual([
      "3",
      "note late, cents 250",
      `note ${JSON.stringify(MARKUP)}, cents 1`,
    ]);
    expect(await view.locator("table").count()).toBe(0);

    await stack.approve(answer.proposal_id);
    await sees(view, "Applied.");
    expect(await view.getByLabel("Result").locator("dd").innerText()).toBe(MARKUP);
  });

  test("stops asking after ten minutes, until the person asks again", async () => {
    const { view, answer, calls } = await propose(2, { script: HURRY });
    await sees(view, "no longer being checked");
    const pauses = await view.evaluate("window.pauses");
    expect([calls.length, pauses.reduce((sum, ms) => sum + ms)]).toEqual([14, 600_000]);

    await stack.approve(answer.proposal_id);
    await press(view, "Check again");
    await sees(view, "Applied.");
    expect([calls.length, (await view.evaluate("window.pauses")).length]).toEqual([15, 15]);
  });
});
