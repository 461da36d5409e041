import { Hono } from "hono";
import { type Brand, brandOf, fetchLogo } from "../../../shared/auth/brand.ts";
import { digest } from "../../../shared/base/digest.ts";
import { displayStyles } from "../../../shared/display/styles.ts";
import type { AppEnv } from "../http/request.ts";
import { brandStyles, paletteOf } from "./styles/brand.ts";
import { data } from "./styles/data.ts";
import { frame } from "./styles/frame.ts";
import { pages } from "./styles/pages.ts";
import { parts } from "./styles/parts.ts";
import { theme } from "./styles/theme.ts";

const STYLESHEET = [theme, frame, parts, displayStyles, data, pages].join("");

const ICON_COLOR = "#4353d4";
const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">
<rect width="32" height="32" rx="8" fill="${ICON_COLOR}"/>
<path d="M24.2 13.8a8.5 8.5 0 1 1-6-6" fill="none" stroke="#fff" stroke-width="2.6" stroke-linecap="round"/>
<circle cx="16" cy="16" r="3" fill="#fff"/><circle cx="22.2" cy="9.8" r="1.6" fill="#fff"/>
</svg>`;

const VERSION = digest([STYLESHEET, ICON]);
const FOR_GOOD = "public, max-age=31536000, immutable";
/** The file behind a logo's URL can change while the setting does not. */
const FOR_A_DAY = "public, max-age=86400";

/** The query changes with the content and the brand, so a browser may keep each file. */
export function assetUrls(brand: Brand): { stylesheet: string; logo: string } {
  const query = `?v=${digest([VERSION, brand.color ?? "", brand.logo ?? ""]).slice(-12)}`;
  return { stylesheet: `/assets/console.css${query}`, logo: `/assets/logo${query}` };
}

/** All that a page loads. No page has a script. */
export const assetRoutes = new Hono<AppEnv>()
  .get("/assets/console.css", (c) => {
    const { color } = brandOf(c.env);
    return c.body(STYLESHEET + (color ? brandStyles(color) : ""), 200, {
      "content-type": "text/css; charset=utf-8",
      "cache-control": FOR_GOOD,
    });
  })
  // The Worker fetches it, so that the policy allows no other site and none learns who reads a page.
  .get("/assets/logo", async (c) => {
    const { logo, color } = brandOf(c.env);
    const file = logo ? await fetchLogo(logo) : undefined;
    const icon = color ? ICON.replace(ICON_COLOR, paletteOf(color).accent[0]) : ICON;
    return c.body(file ? await file.arrayBuffer() : icon, 200, {
      "content-type": file?.type ?? "image/svg+xml",
      "cache-control": logo && !file ? "no-store" : FOR_A_DAY,
    });
  });
