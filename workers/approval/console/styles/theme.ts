/** Colours, type and the bare elements. Each colour is a light and dark pair. A brand replaces accents and actions. */
export const theme = /* css */ `
:root {
  color-scheme: light dark;
  --page: light-dark(#f6f7f9, #0e1116);
  --surface: light-dark(#ffffff, #161a21);
  --sunken: light-dark(#f3f4f7, #1c212a);
  --line: light-dark(#e2e5ea, #2a303b);
  --line-strong: light-dark(#8b93a1, #667082);
  --text: light-dark(#171b22, #e8ebf0);
  --muted: light-dark(#59616f, #9fa8b7);
  --accent: light-dark(#3b4bc8, #9fabff);
  --accent-soft: light-dark(#eceefd, #222848);
  --action: light-dark(#3b4bc8, #4f5fdc);
  --on-action: #ffffff;
  --info: light-dark(#3b4bc8, #9fabff);
  --info-soft: light-dark(#eceefd, #222848);
  --good: light-dark(#11663a, #74dba0);
  --good-soft: light-dark(#e3f6ea, #132d20);
  --warn: light-dark(#7d4d00, #f2c36b);
  --warn-soft: light-dark(#fdf2d9, #33280f);
  --bad: light-dark(#ab2028, #ff9d9f);
  --bad-soft: light-dark(#fdebeb, #391a1d);
  --shadow: 0 1px 2px light-dark(#171b220d, #00000040);
  --radius: 10px;
  --mono: ui-monospace, "JetBrains Mono", "Cascadia Mono", Menlo, Consolas, monospace;
}
*, *::before, *::after { box-sizing: border-box; }
html { -webkit-text-size-adjust: 100%; scroll-padding-top: 1rem; }
body {
  margin: 0; background: var(--page); color: var(--text); overflow-wrap: break-word;
  font: 0.9375rem/1.5 Inter, system-ui, -apple-system, "Segoe UI", sans-serif;
}
h1, h2, h3, h4, p, ul, ol, dl, dd, pre, figure, blockquote { margin: 0; }
h1 { font-size: 1.6rem; line-height: 1.25; font-weight: 650; letter-spacing: -0.02em; }
h2 { font-size: 1rem; font-weight: 620; letter-spacing: -0.005em; }
h3, h4 { font-size: 0.9375rem; font-weight: 600; }
h1, h2, h3 { overflow-wrap: anywhere; }
strong { font-weight: 600; }
a { color: var(--accent); text-underline-offset: 0.18em; text-decoration-thickness: 1px; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
code, pre { font-family: var(--mono); font-size: 0.86em; font-variant-ligatures: none; }
code { overflow-wrap: anywhere; }
pre {
  padding: 0.8rem 1rem; background: var(--sunken); border-radius: 8px; line-height: 1.6;
  white-space: pre-wrap; overflow-wrap: anywhere;
}
pre code { font-size: inherit; }
summary { cursor: pointer; }
time { white-space: nowrap; }
.muted { color: var(--muted); }
.small { font-size: 0.8125rem; }
.stack { display: grid; gap: 1rem; grid-template-columns: minmax(0, 1fr); align-content: start; }
.stack.tight { gap: 0.4rem; }
.row { display: flex; flex-wrap: wrap; gap: 0.5rem; align-items: center; }
.row.spread { justify-content: space-between; }
.unseen {
  position: absolute; width: 1px; height: 1px; overflow: hidden;
  clip-path: inset(50%); white-space: nowrap;
}
`;
