/** Cards, forms, notices, badges and tables. */
export const parts = /* css */ `
.card { background: var(--surface); border: 1px solid var(--line); border-radius: var(--radius); box-shadow: var(--shadow); }
.card > header { padding: 0.85rem 1.25rem; border-bottom: 1px solid var(--line); }
.card > .body { padding: 1.1rem 1.25rem; }
.card > footer { padding: 0.75rem 1.25rem; border-top: 1px solid var(--line); color: var(--muted); font-size: 0.8125rem; }

.button {
  display: inline-flex; align-items: center; justify-content: center; min-height: 2.4rem;
  padding: 0.3rem 0.95rem; border: 1px solid var(--line); border-radius: 8px; box-shadow: var(--shadow);
  background: var(--surface); color: var(--text); cursor: pointer; white-space: nowrap;
  font: inherit; font-size: 0.875rem; font-weight: 560; text-decoration: none;
}
.button:hover { background: var(--sunken); border-color: var(--line-strong); }
.button.primary { background: var(--action); border-color: var(--action); color: var(--on-action); }
.button.primary:hover { filter: brightness(0.92); }
.button.danger { color: var(--bad); }
.button.danger:hover { background: var(--bad-soft); border-color: var(--bad); }
.button.quiet { background: none; border-color: transparent; box-shadow: none; color: var(--muted); }
.button.quiet:hover { background: var(--sunken); color: var(--text); }
.button.quiet, .entry .button { min-height: 1.9rem; padding: 0.1rem 0.6rem; font-size: 0.8125rem; }

.field { display: grid; gap: 0.3rem; align-content: start; grid-template-columns: minmax(0, 1fr); }
.field > label { font-size: 0.8125rem; font-weight: 560; }
.field :is(input, select, textarea) {
  width: 100%; min-height: 2.4rem; padding: 0.35rem 0.65rem; font: inherit; color: inherit;
  background: var(--surface); border: 1px solid var(--line-strong); border-radius: 8px; outline-offset: -1px;
}
.field textarea { resize: vertical; }
.field textarea.code { font: 0.8125rem/1.6 var(--mono); font-variant-ligatures: none; }
::placeholder { color: var(--muted); opacity: 0.8; }
.check { display: flex; gap: 0.5rem; align-items: center; min-height: 1.75rem; }
.check input { width: 1.05rem; height: 1.05rem; margin: 0; accent-color: var(--accent); }
.fields { display: flex; flex-wrap: wrap; gap: 0.75rem; align-items: end; }
.fields > .field { flex: 1 1 9rem; }
.halves > .field { flex-basis: 6rem; }
fieldset { min-width: 0; margin: 0; padding: 0; border: 0; }
legend { margin-bottom: 0.4rem; padding: 0; font-size: 0.875rem; font-weight: 600; }
.fields > .field:has([type="search"]) { flex: 2 1 14rem; }

.good { --tone: var(--good); --tone-soft: var(--good-soft); }
.warn { --tone: var(--warn); --tone-soft: var(--warn-soft); }
.bad { --tone: var(--bad); --tone-soft: var(--bad-soft); }
.info { --tone: var(--info); --tone-soft: var(--info-soft); }
.plain { --tone: var(--muted); --tone-soft: var(--sunken); }
.notice {
  padding: 0.75rem 1rem; border-radius: 8px; background: var(--tone-soft); font-size: 0.875rem;
  border: 1px solid color-mix(in srgb, var(--tone) 25%, transparent);
}
.notice > strong { display: block; color: var(--tone); }
.notice ul { margin-block: 0.25rem; padding-left: 1.2rem; }
.badge {
  display: inline-block; padding: 0.1rem 0.55rem; border-radius: 0.75rem; max-width: 100%;
  background: var(--tone-soft); color: var(--tone); font-size: 0.75rem; font-weight: 580; letter-spacing: 0;
}
td > .badge { white-space: nowrap; }
.empty { padding: 2.75rem 1.5rem; text-align: center; justify-items: center; }
.empty p { max-width: 30rem; }

.facts { display: grid; grid-template-columns: fit-content(40%) minmax(0, 1fr); gap: 0.5rem 1.25rem; font-size: 0.875rem; }
.facts > div { display: contents; }
.facts dt { color: var(--muted); }
.facts time { white-space: normal; }

/* The covers scroll with the content, so a shadow shows only on a side that has more. */
.scroll {
  overflow-x: auto; position: relative; outline-offset: -2px;
  --shade: light-dark(#171b2230, #ffffff26);
  background:
    linear-gradient(90deg, var(--surface) 50%, transparent) left / 2.5rem 100% no-repeat local,
    linear-gradient(270deg, var(--surface) 50%, transparent) right / 2.5rem 100% no-repeat local,
    linear-gradient(90deg, var(--shade), transparent) left / 1rem 100% no-repeat,
    linear-gradient(270deg, var(--shade), transparent) right / 1rem 100% no-repeat;
}
.card > .scroll:last-child { border-radius: 0 0 var(--radius) var(--radius); }
.card > .scroll:first-child { border-radius: var(--radius); }
table { width: 100%; border-collapse: collapse; font-size: 0.875rem; }
th, td { padding: 0.6rem 0.75rem; text-align: left; vertical-align: baseline; }
th { font-weight: 560; }
thead th { color: var(--muted); font-size: 0.75rem; white-space: nowrap; padding-block: 0.5rem; }
tbody tr { border-top: 1px solid var(--line); }
tr > :first-child { padding-left: 1.25rem; }
tr > :last-child { padding-right: 1.25rem; }
:is(th, td) > code, :is(th, td) > a > code { overflow-wrap: normal; }
th a { text-decoration: none; }
th a:hover { text-decoration: underline; }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; }

@media (max-width: 40rem) {
  .card > header, .card > .body, .card > footer { padding-inline: 1rem; }
  tr > :first-child { padding-left: 1rem; }
  .button { min-height: 2.75rem; }
  /* Below 16px, a phone zooms in on a field that has the focus. */
  .field :is(input, select, textarea) { font-size: 1rem; }
}
`;
