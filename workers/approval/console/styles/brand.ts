const WHITE = "#ffffff";
const BLACK = "#000000";

/** WCAG asks 4.5 of text. The rest is for a button that darkens under the pointer. */
const READABLE = 5;
/** At least as dark as any light background in theme.ts, and as light as any dark one. */
const HARDEST_BACKGROUND = { light: "#ebebeb", dark: "#303030" };
const DARK_SURFACE = "#161a21";

export interface Palette {
  /** For text and outlines, in light and in dark. */
  accent: [light: string, dark: string];
  accentSoft: [light: string, dark: string];
  /** A primary button, and its text. */
  action: string;
  onAction: string;
}

/** Stays as near to a `#rrggbb` colour as is readable. A yellow button keeps its yellow, and a yellow link darkens. */
export function paletteOf(color: string): Palette {
  const isDark = contrast(color, WHITE) >= 3;
  return {
    accent: [
      readableOn(HARDEST_BACKGROUND.light, color, BLACK),
      readableOn(HARDEST_BACKGROUND.dark, color, WHITE),
    ],
    accentSoft: [mix(WHITE, color, 0.07), mix(DARK_SURFACE, color, 0.08)],
    action: isDark ? readableOn(WHITE, color, BLACK) : color,
    onAction: isDark ? WHITE : BLACK,
  };
}

/** Overrides the theme's own colours. */
export function brandStyles(color: string): string {
  const { accent, accentSoft, action, onAction } = paletteOf(color);
  // The border keeps a white button from vanishing on white, and a black one in the dark.
  return /* css */ `
:root {
  --accent: light-dark(${accent.join(", ")});
  --accent-soft: light-dark(${accentSoft.join(", ")});
  --action: ${action};
  --on-action: ${onAction};
}
.button.primary { border-color: var(--accent); }
`;
}

function readableOn(background: string, color: string, toward: string): string {
  const shades = Array.from({ length: 50 }, (_, step) => mix(color, toward, step / 50));
  return shades.find((shade) => contrast(shade, background) >= READABLE) ?? toward;
}

function channelsOf(color: string): number[] {
  return [...Buffer.from(color.slice(1), "hex")];
}

function mix(color: string, other: string, share: number): string {
  const ends = channelsOf(other);
  const mixed = channelsOf(color).map((start, at) => start + ((ends[at] ?? 0) - start) * share);
  return `#${Buffer.from(mixed.map(Math.round)).toString("hex")}`;
}

/** WCAG 2's contrast ratio, from 1 to 21. */
function contrast(one: string, other: string): number {
  const [a, b] = [luminance(one) + 0.05, luminance(other) + 0.05];
  return Math.max(a / b, b / a);
}

function luminance(color: string): number {
  const [red = 0, green = 0, blue = 0] = channelsOf(color)
    .map((channel) => channel / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}
