import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { AnswerCharts, suitableCharts } from "../../shared/display/answer-charts.tsx";
import { scaleOf } from "../../shared/display/scale.ts";
import { BoundaryView } from "../../workers/approval/console/model/boundary-view.tsx";
import { MAX_BOXES } from "../../workers/approval/console/model/diagram.tsx";
import { layOut } from "../../workers/approval/console/model/layers.ts";
import { ResourceView } from "../../workers/approval/console/model/resource-view.tsx";
import { sampleBoundary, visibleText } from "./samples.ts";

const count = (markup, text) => String(markup).split(text).length - 1;
const strokes = (html) =>
  count(
    [...html.matchAll(/class="stroke" d="([^"]*)"/g)].map(([, d]) => d),
    "L",
  );

describe("a chart", () => {
  const chart = (types, rows, buckets?) => {
    const columns = types.map((type, index) => ({
      name: `c${index}`,
      type,
      isKey: index < types.length - 1,
      bucket: buckets?.[index],
    }));
    const [kind] = suitableCharts({ columns, rows });
    return String(AnswerCharts({ kind, columns, rows, isPartial: false }));
  };

  test("has a scale that holds zero and every value", () => {
    const value = fc.oneof(
      fc.integer(),
      fc.integer().map((n) => n / 1e9),
      fc.constant(0),
    );
    fc.assert(
      fc.property(fc.array(value, { maxLength: 5 }), (values) => {
        const { place, ticks } = scaleOf(values);
        for (const one of [0, ...values]) expect(Math.abs(place(one) - 0.5)).toBeLessThan(0.500001);
        expect(ticks.length).toBeLessThan(8);
      }),
      { seed: 1 },
    );
  });

  test("spaces its points by time, and leaves a gap for NULL", () => {
    const days = [
      ["2026-01-01", "1"],
      ["2026-01-02", "2"],
      ["2026-01-03", null],
      ["2026-01-11", "4"],
    ];
    const html = chart(["date", "decimal"], days);
    expect([...html.matchAll(/class="dot" cx="([^"]+)"/g)].map(([, x]) => x)).toEqual([
      "0.00%",
      "10.00%",
      "100.00%",
    ]);
    expect(strokes(html)).toBe(1);
  });

  test.each([
    [undefined, ["2026-01-01", "2026-02-01", "2026-03-01", "2026-06-01"], 2],
    [undefined, ["2026-01-01", "2026-01-03", "2026-01-05"], 0],
    ["day", ["2026-01-01", "2026-02-01"], 0],
    ["week", ["2026-01-05", "2026-01-12", "2026-01-26"], 1],
    ["quarter", ["2026-01-01", "2026-04-01", "2026-07-01", "2027-01-01"], 2],
  ])("by %s, joins none of %j across a period with no row", (bucket, days, lines) => {
    const html = chart(
      ["date", "integer"],
      days.map((day) => [day, 1]),
      [bucket],
    );
    expect(strokes(html)).toBe(lines);
  });

  test("draws a line for each value of a second group", () => {
    const rows = ["EU", "US"].flatMap((region) => [
      [region, "2026-01-01", 1],
      [region, "2026-02-01", 2],
    ]);
    expect(count(chart(["text", "date", "integer"], rows), '<g class="line series-')).toBe(2);
  });

  test("prints values exactly, and takes a numeric group for a label", () => {
    const html = chart(
      ["integer", "decimal"],
      [
        [1, "123456789012345678.91"],
        [2, "-0.10"],
      ],
    );
    expect(visibleText(html)).toBe("c11123456789012345678.912-0.10");
    expect(html).not.toContain("NaN");
  });

  test.each([
    ["12345.678", "12|345|.678"],
    ["-123456", "-123|456|"],
    ["-1234567", "-1|234|567|"],
    ["000420", "000|420|"],
  ])("sets the thousands of a lone %s apart, and changes no digit", (value, groups) => {
    const [, shown] = /thousands">(.*?)<\/bdi>/.exec(chart(["decimal"], [[value]]));
    expect(shown.replaceAll("<span>", "").replaceAll("</span>", "|")).toBe(groups);
  });

  test("never shows one row of several as the answer's number", () => {
    const one = { columns: [{ name: "total", type: "integer" }], rows: [[7]] };
    expect(suitableCharts({ ...one, isPartial: false })).toEqual(["number"]);
    expect(suitableCharts({ ...one, isPartial: true })).toEqual([]);
  });

  test("falls back to bars for a date that no calendar has", () => {
    expect(
      chart(
        ["date", "integer"],
        [
          ["0000-00-00", 1],
          ["2026-01-01", 2],
        ],
      ),
    ).toContain('class="bars');
  });
});

describe("the relationship diagram", () => {
  test("overlaps nothing, whatever the cycles", () => {
    const name = fc.constantFrom(..."abcdefgh");
    fc.assert(
      fc.property(fc.array(fc.record({ from: name, to: name }), { maxLength: 20 }), (edges) => {
        const { boxes, routes, height } = layOut(
          new Map([..."abcdefgh"].map((box) => [box, 50])),
          edges,
        );
        const slots = [...new Set([...boxes.values(), ...[...routes.values()].flat()])];
        for (const slot of slots) {
          const below = slots.filter(
            (other) => other !== slot && other.column === slot.column && other.y >= slot.y,
          );
          expect(Math.min(height + 1, ...below.map(({ y }) => y))).toBeGreaterThan(
            slot.y + slot.height,
          );
        }
        for (const [{ from, to }, route] of routes) {
          const steps = route
            .slice(1)
            .map((slot, index) => Math.abs(slot.column - route[index].column));
          expect(steps).toEqual(steps.map(() => (from === to ? 0 : 1)));
        }
      }),
      { seed: 1 },
    );
  });

  test("has a box for each resource and an arrow for each link", () => {
    const page = BoundaryView(sampleBoundary([[0, 1], [2, 2], [0]]));
    expect([count(page, 'class="box'), count(page, 'class="link"')]).toEqual([3, 5]);
  });

  test("stays readable with 500 resources, and says what it leaves out", () => {
    const { boundary } = sampleBoundary(
      Array.from({ length: 500 }, (_, index) => (index ? [0] : [])),
    );
    for (const page of [
      BoundaryView({ boundary }),
      ResourceView({ resource: boundary.resources.get("r0"), exposures: [] }),
    ]) {
      expect(count(page, 'class="box')).toBe(MAX_BOXES);
      expect(visibleText(page)).toContain(`The ${MAX_BOXES} most linked of 500 resources`);
      expect(String(page)).toContain("resource=r499");
    }
  });
});
