import { expect, test } from "vitest";
import { argumentsSchema, parseArguments } from "../../shared/contract/arguments.ts";
import type { Arg } from "../../shared/contract/schema.ts";

const optional = { required: false };
const args: Arg[] = [
  { name: "id", type: "string", required: true, maxLength: 16 },
  { name: "amount", type: "number", min: "0", max: "9007199254740993", ...optional },
  { name: "size", type: "number", values: ["1", "2.5"], ...optional },
  { name: "state", type: "string", values: ["open"], description: "Where.", ...optional },
  { name: "constructor", type: "boolean", ...optional },
  {
    name: "items",
    type: "rows",
    maxRows: 2,
    fields: [{ name: "n", type: "number", required: true }],
    ...optional,
  },
];
const parse = (raw: object) => ({ ...parseArguments({ args }, { id: "a", ...raw }) });

test.each([
  [{ amount: "25" }, { amount: "25" }],
  [{ amount: 0 }, { amount: "0" }],
  [{ amount: " +1.50e1 " }, { amount: "15" }],
  [{ amount: 1e-7 }, { amount: "0.0000001" }],
  [{ amount: "9007199254740993" }, { amount: "9007199254740993" }],
  [{ size: "2.50" }, { size: "2.5" }],
  [{ id: "007" }, { id: "007" }],
  [{ id: 7 }, { id: "7" }],
  [{ id: "" }, { id: "" }],
  [{ id: "😀".repeat(16) }, { id: "😀".repeat(16) }],
  [{ amount: null, state: "", items: "" }, {}],
  [{ constructor: "False" }, { constructor: false }],
  [{ items: '[{"n": "1"}, {"n": 2}]' }, { items: [{ n: "1" }, { n: "2" }] }],
])("%j means %j", (raw, parsed) => {
  expect(parse(raw)).toEqual({ id: "a", ...parsed });
});

test.each([
  [{ id: null }, "id is required"],
  [{ id: 2 ** 53 }, "Send it as a string"],
  [{ id: "x".repeat(17) }, "at most 16 characters"],
  [{ id: "a\0" }, "id cannot be"],
  [{ id: ["a"] }, "id cannot be"],
  [{ amount: "9007199254740994" }, "from 0 to 9007199254740993"],
  [{ amount: -0.01 }, "from 0 to"],
  [{ amount: "1,000" }, "amount cannot be"],
  [{ amount: "1e999999999" }, "amount cannot be"],
  [{ amount: true }, "amount cannot be"],
  [{ state: "OPEN" }, 'one of "open"'],
  [{ size: 3 }, "one of 1, 2.5"],
  [{ constructor: 1 }, "true or false"],
  [{ tenant_id: "other" }, 'no argument "tenant_id"'],
  [JSON.parse('{"__proto__": {"amount": 1}}'), 'no argument "__proto__"'],
  [{ items: [] }, "has 0 rows"],
  [{ items: [{ n: 1 }, { n: 2 }, { n: 3 }] }, "1 to 2 objects"],
  [{ items: [{ n: 1 }, {}] }, "items[1].n is required"],
  [{ items: [null] }, "items[0] must be an object"],
])("%j is refused", (raw, words) => {
  expect(() => parse(raw)).toThrow("[INVALID_ARGUMENTS]");
  expect(() => parse(raw)).toThrow(words);
});

test("an option that is left out is absent, whatever its name", () => {
  expect(parseArguments({ args }, { id: "a" }).constructor).toBeUndefined();
});

test("the schema states each limit, and allows nothing else", () => {
  expect(argumentsSchema({ args })).toMatchObject({
    required: ["id"],
    additionalProperties: false,
    properties: {
      id: { type: "string", maxLength: 16 },
      amount: { type: "number", minimum: 0 },
      size: { enum: [1, 2.5] },
      state: { enum: ["open"], description: "Where." },
      items: {
        type: "array",
        maxItems: 2,
        items: { required: ["n"], additionalProperties: false },
      },
    },
  });
});
