import { expect, test } from "vitest";
import { brandOf, parseBrand } from "../../shared/auth/brand.ts";
import { paletteOf } from "../../workers/approval/console/styles/brand.ts";
import { theme } from "../../workers/approval/console/styles/theme.ts";

const parse = (brand) => parseBrand({ AMBIT_BRAND: JSON.stringify(brand) });

function contrast(...colors: string[]) {
  const [a, b] = colors.map((color) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, weight, at) => {
      const value = Number.parseInt(color.slice(1 + 2 * at, 3 + 2 * at), 16) / 255;
      return sum + weight * (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    }, 0.05),
  );
  return Math.max(a / b, b / a);
}

test("whatever the colour, links and buttons can be read on every background of both themes", () => {
  const pairs = theme.matchAll(/--(?:page|surface|sunken|\w+-soft): light-dark\((#\w+), (#\w+)\)/g);
  const backgrounds = [...pairs].map(([, light, dark]) => [light, dark]);
  expect(backgrounds.length).toBeGreaterThan(6);
  const levels = ["00", "33", "66", "80", "99", "cc", "ff"];
  const colors = levels.flatMap((r) => levels.flatMap((g) => levels.map((b) => `#${r}${g}${b}`)));
  const unreadable = colors.filter((color) => {
    const { accent, accentSoft, action, onAction } = paletteOf(color);
    const links = [...backgrounds, accentSoft].flatMap((pair) =>
      pair.map((background, scheme) => contrast(accent[scheme], background)),
    );
    return Math.min(...links, contrast(action, onAction)) < 4.5;
  });
  expect(unreadable).toEqual([]);
});

test("a colour that is readable already stays as it is", () => {
  expect(paletteOf("#4a154b")).toMatchObject({ action: "#4a154b", onAction: "#ffffff" });
  expect(paletteOf("#4a154b").accent[0]).toBe("#4a154b");
});

test("a brand is taken as people type it", () => {
  expect(parse({ name: " Acme ", colour: "0A7", support: "help@example.com " })).toEqual({
    name: "Acme",
    color: "#00aa77",
    support: "mailto:help@example.com",
  });
});

test.each([
  [{ name: "Acme\r\nBcc: x@example.com" }, /one line.*name/s],
  [{ color: "red; } body { display: none" }, /hexadecimal.*color/s],
  [{ logo: "http://example.com/logo.png" }, /https URL.*logo/s],
  [{ logo: "data:text/html,hello" }, /image.*logo/s],
  [{ support: "javascript:alert(1)" }, /https URL.*support/s],
  [{ support: "the help desk" }, /https URL.*support/s],
  [{ title: "Acme" }, /title/],
])("%j is refused by name, and a Worker goes on without it", (brand, message) => {
  expect(() => parse(brand)).toThrow(message);
  expect(brandOf({ AMBIT_BRAND: JSON.stringify(brand) })).toEqual({ name: "Ambit" });
});
