/** The top bar, the page's columns, and the narrow frame of the sign-in pages. */
export const frame = /* css */ `
.skip { position: absolute; top: -4rem; left: 1rem; padding: 0.5rem 1rem; background: var(--surface); }
.skip:focus { top: 0.5rem; z-index: 1; }
.bar { background: var(--surface); border-bottom: 1px solid var(--line); }
.bar > div, .page { max-width: 78rem; margin-inline: auto; padding-inline: 1.5rem; }
.bar > div { display: flex; align-items: center; gap: 0 1.5rem; min-height: 3.5rem; }
.brand {
  display: inline-flex; align-items: center; gap: 0.5rem; color: var(--text);
  font-size: 1.0625rem; font-weight: 680; letter-spacing: -0.02em; text-decoration: none;
  overflow-wrap: anywhere; max-width: 20rem;
}
.brand img { flex: none; min-width: 26px; max-width: 8rem; object-fit: contain; }
/* Most logos are drawn for white, and a black one would vanish in the dark. */
.brand .logo { box-sizing: content-box; padding: 3px; border-radius: 6px; background: #fff; }
.support { margin-top: -1.5rem; padding: 0 1rem 2rem; text-align: center; overflow-wrap: anywhere; }
.bar nav { display: flex; align-self: stretch; overflow-x: auto; scrollbar-width: none; }
.bar nav a, .tabs a {
  display: flex; align-items: center; gap: 0.4rem; padding: 0.65rem 0.7rem; white-space: nowrap;
  color: var(--muted); font-size: 0.875rem; font-weight: 520; text-decoration: none;
  border-bottom: 2px solid transparent; outline-offset: -2px;
}
.bar nav a:hover, .tabs a:hover { color: var(--text); }
.bar nav a[aria-current], .tabs a[aria-current] { color: var(--text); border-color: var(--accent); }
.tabs { display: flex; flex-wrap: wrap; box-shadow: inset 0 -1px var(--line); }
.tabs a { white-space: normal; overflow-wrap: anywhere; }
.account { display: flex; align-items: center; gap: 0.5rem; margin-left: auto; min-width: 0; }
.account > span { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.page { padding-block: 2rem 4rem; gap: 1.25rem; }
.heading { display: flex; flex-wrap: wrap; gap: 0.75rem 1.5rem; align-items: end; justify-content: space-between; }
.heading > :first-child { flex: 1 1 20rem; }
.heading p { max-width: 48rem; }
.back { font-size: 0.8125rem; text-decoration: none; justify-self: start; }
.columns { display: grid; gap: 1.25rem; grid-template-columns: minmax(0, 1fr) 21rem; align-items: start; }
.columns.index-first { grid-template-columns: 15rem minmax(0, 1fr); }
.columns.workbench { grid-template-columns: minmax(0, 2fr) minmax(0, 3fr); }
.columns.even { grid-template-columns: repeat(2, minmax(0, 1fr)); }
.narrow { max-width: 27rem; margin: 0 auto; padding: min(12vh, 6rem) 1rem 3rem; gap: 1.5rem; }
.narrow > .brand { justify-self: center; font-size: 1.25rem; }
.narrow .card { padding: 1.75rem; gap: 1.1rem; }
.narrow h1 { font-size: 1.3rem; }
.narrow .button { flex: 1; }
.when-stacked { display: none; }
@media (max-width: 60rem) {
  .when-stacked { display: inline; }
  .bar > div { flex-wrap: wrap; padding-top: 0.5rem; }
  .bar nav { order: 1; flex: 1 0 100%; margin-inline: -0.7rem; }
  .account { flex: 1 1 10rem; justify-content: end; }
  .columns, .columns.index-first, .columns.workbench, .columns.even { grid-template-columns: minmax(0, 1fr); }
}
@media (max-width: 40rem) {
  .bar > div, .page { padding-inline: 1rem; }
  .bar nav { flex-wrap: wrap; }
  .bar nav a { padding-block: 0.45rem; }
  .page { padding-top: 1.25rem; gap: 1rem; }
  h1 { font-size: 1.35rem; }
}
`;
