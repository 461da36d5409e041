import { expect, test } from "vitest";
import { Markdown } from "../../workers/approval/console/components/markdown.tsx";

const html = (text) => String(Markdown({ text }));

test("notes are formatted", () => {
  const page = html(
    "# Fees\r\n\r\nA **flat** `a<b` & [terms](https://example.com/?a=1&b=2)\n\n3. one\n\n|a|\n|-:|\n|1|",
  );
  expect(page).toContain("<h3>Fees</h3>");
  expect(page).toContain("A <strong>flat</strong> <code>a&lt;b</code> &amp; ");
  expect(page).toContain('<a href="https://example.com/?a=1&amp;b=2"');
  expect(page).toContain('<ol start="3"><li>one</li></ol>');
  expect(page).toContain("<td>1</td>");
  expect(page).not.toContain("style=");
});

test("an entity is left for the browser to read, except in code", () => {
  expect(html("&copy; &lt;b&gt; & `&lt;` [a](https://example.com/?a&amp;b)")).toMatch(
    /&copy; &lt;b&gt; &amp; <code>&amp;lt;<\/code> <a href="https:\/\/example.com\/\?a&amp;b"/,
  );
});

test.each([
  "&#60;img src=x&#62;",
  "<script>alert(1)</script>",
  "a <img src=x onerror=alert(1)> b",
  "[a](javascript:alert(1))",
  "[a](JaVaScRiPt&#58;alert(1))",
  "<javascript:alert(1)>",
  "[a]: data:text/html,x\n\n[a]",
  "[a](//example.com)",
  "![a](/sign-out)",
  "- [x] <b>done</b>",
])("%j makes no element of its own, and no link", (text) => {
  const tags = [...html(text).matchAll(/<(\w+)/g)].map(([, tag]) => tag);
  expect(tags.filter((tag) => !["div", "p", "ul", "li"].includes(tag))).toEqual([]);
});

test("an image becomes a link, so that nothing loads from outside", () => {
  expect(html("![map](https://example.com/a.png)")).toMatch(
    /<p><a href="[^"]+a.png"[^>]*>map<\/a>/,
  );
});
