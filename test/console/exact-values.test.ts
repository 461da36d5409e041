import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Exact, Prose } from "../../workers/approval/console/components/value.tsx";
import { visibleText } from "./samples.ts";

const seen = (value) => visibleText(Exact({ value }));

describe("a value on a page", () => {
  test.each([
    ["pay\u202Egpj.exe", "payU+202Egpj.exe"],
    ["ad\u200Bmin", "adU+200Bmin"],
    ["a\u00A0b", "aU+00A0b"],
    ["\uFEFFa\u3164\u2800", "U+FEFFaU+3164U+2800"],
    ["a\u{E0041}", "aU+E0041"],
    ["a\0\uD800", "aU+0000U+D800"],
    ["a\tb\r\nc", "aTABbCR↵c"],
    [" a b  c ", "SPa bSP×2cSP"],
    ["größe 東京 שלום 🙂", "größe 東京 שלום 🙂"],
    ["123456789012345678.90", "123456789012345678.90"],
    [0, "0"],
    [false, "false"],
    [[], "[]"],
    [["a", null, "null"], "[&quot;a&quot;,null,&quot;null&quot;]"],
  ])("%j reads as %s", (value, text) => {
    expect(seen(value)).toBe(text);
  });

  test("NULL, empty text and the words for them all differ", () => {
    const shown = [null, "", "NULL", "empty text"].map((value) => String(Exact({ value })));
    expect(shown.map((html) => html.includes('class="absent"'))).toEqual([
      true,
      true,
      false,
      false,
    ]);
    expect(new Set(shown).size).toBe(4);
  });

  test("only the words that changed are marked", () => {
    const html = String(Exact({ value: "Pay to DE02 by May", against: "Pay to DE01 by May" }));
    expect(html).toContain("Pay to <mark>DE02</mark> by May");
  });

  test("marking a change loses and adds nothing, and nothing invisible is left", () => {
    const text = fc.string({ unit: fc.constantFrom(..."ab ,<\n\u202E\u200B\u00A0"), minLength: 1 });
    fc.assert(
      fc.property(text, text, (value, against) => {
        const marked = String(Exact({ value, against }));
        expect(marked.replace(/<\/?mark>/g, "")).toBe(String(Exact({ value })));
        expect(marked).not.toMatch(/[\n\u202E\u200B\u00A0]/);
      }),
      { seed: 1 },
    );
  });

  test("a text that is mostly hidden characters is escaped, and does not swell the page", () => {
    const value = "a\n".repeat(130_000);
    expect(String(Exact({ value, against: "a" })).length).toBeLessThan(2 * value.length);
    expect(seen("\\n\n\u202E".repeat(40))).toBe(`with escapes: ${"\\\\n\\n\\u{202e}".repeat(40)}`);
  });

  test("prose keeps its joiners and line breaks, but cannot change direction unseen", () => {
    expect(visibleText(Prose({ text: "می\u200Cخواهم\nyes\u202Eon" }))).toBe(
      "می\u200Cخواهم\nyesU+202Eon",
    );
  });
});
