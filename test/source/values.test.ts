import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeValue } from "../../shared/database/values.ts";

test.each([
  ["integer", "9007199254740991", 9007199254740991],
  ["integer", "9007199254740992", "9007199254740992"],
  ["integer", "-9007199254740993", "-9007199254740993"],
  ["integer", "00042", 42],
  ["integer", "42.000", 42],
  ["integer", "42.5", "42.5"],
  ["decimal", "10.50", "10.50"],
  ["decimal", "0010.50", "10.50"],
  ["decimal", "-0.00", "0.00"],
  ["decimal", "1e-07", "0.0000001"],
  ["decimal", "NaN", "NaN"],
  ["float", "1e+21", 1e21],
  ["float", "-Infinity", "-Infinity"],
  ["boolean", "t", true],
  ["boolean", "0", false],
  ["date", "0000-00-00", "0000-00-00"],
  ["timestamp", "2026-03-01 10:00:00.120000", "2026-03-01T10:00:00.12Z"],
  ["timestamp", "2026-03-01 10:00:10.000000", "2026-03-01T10:00:10Z"],
  ["timestamp", "2026-03-01 10:00:00.000001+00", "2026-03-01T10:00:00.000001Z"],
  ["timestamp", "2026-05-00 00:00:00", "2026-05-00 00:00:00"],
  ["timestamp", "infinity", "infinity"],
  ["timestamp", "0044-03-15 12:00:00 BC", "0044-03-15 12:00:00 BC"],
  ["json", '{"n": 9007199254740993}', '{"n": 9007199254740993}'],
  ["binary", "\\x00ff80", "AP+A"],
  ["binary", "\\x", ""],
] as const)("the %s %s is %j", (type, text, value) => {
  expect(decodeValue(text, { type })).toBe(value);
});

test("an array keeps its depth, its NULLs and its elements' exact values", () => {
  const integers = { type: "array", elementType: "integer" } as const;
  expect(decodeValue("{{1,NULL},{9007199254740993,4}}", integers)).toEqual([
    [1, null],
    ["9007199254740993", 4],
  ]);
  expect(decodeValue("[0:1]={7,8}", integers)).toEqual([7, 8]);
  expect(decodeValue("{}", integers)).toEqual([]);
});

test("any text survives being an array's element", () => {
  const awkward = fc.string({ unit: fc.constantFrom(...'{}",\\ \nNULé') });
  const property = fc.property(fc.array(fc.oneof(awkward, fc.constant("NULL"))), (texts) => {
    const quoted = texts.map((text) => `"${text.replace(/["\\]/g, "\\$&")}"`);
    expect(decodeValue(`{${quoted.join(",")}}`, { type: "array" })).toEqual(texts);
  });
  fc.assert(property, { seed: 1 });
});
