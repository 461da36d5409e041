import { Hono } from "hono";
import { digest } from "../../../shared/base/digest.ts";
import { data } from "./styles/data.ts";
import { frame } from "./styles/frame.ts";
import { pages } from "./styles/pages.ts";
import { parts } from "./styles/parts.ts";
import { theme } from "./styles/theme.ts";

const STYLESHEET = [theme, frame, parts, data, pages].join("");

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">
<rect width="32" height="32" rx="8" fill="#4353d4"/>
<path d="M24.2 13.8a8.5 8.5 0 1 1-6-6" fill="none" stroke="#fff" stroke-width="2.6" stroke-linecap="round"/>
<circle cx="16" cy="16" r="3" fill="#fff"/><circle cx="22.2" cy="9.8" r="1.6" fill="#fff"/>
</svg>`;

/** The query changes with the content, so a browser may keep each file for good. */
const VERSION = digest([STYLESHEET, ICON]).slice(-12);
const CACHE_CONTROL = "public, max-age=31536000, immutable";

export const STYLESHEET_URL = `/assets/console.css?v=${VERSION}`;
export const ICON_URL = `/assets/icon.svg?v=${VERSION}`;

/** All that a page loads. No page has a script. */
export const assetRoutes = new Hono()
  .get("/assets/console.css", (c) =>
    c.body(STYLESHEET, 200, {
      "content-type": "text/css; charset=utf-8",
      "cache-control": CACHE_CONTROL,
    }),
  )
  .get("/assets/icon.svg", (c) =>
    c.body(ICON, 200, { "content-type": "image/svg+xml", "cache-control": CACHE_CONTROL }),
  );
