/** Exact values, charts, the relationship diagram and Markdown. */
export const data = /* css */ `
.exact { font-variant-numeric: tabular-nums; font-variant-ligatures: none; }
.prose { white-space: pre-wrap; }
.absent {
  padding: 0 0.35rem; border: 1px dashed var(--line-strong); border-radius: 4px;
  color: var(--muted); font-size: 0.75rem; font-style: italic; white-space: nowrap;
}
.character {
  margin-inline: 1px; padding: 0 0.2rem; border: 1px solid var(--warn); border-radius: 4px;
  background: var(--warn-soft); color: var(--warn); font: 0.7rem var(--mono); white-space: nowrap;
}

.series-0 { --series: light-dark(#4353d4, #8c9aff); }
.series-1 { --series: light-dark(#c9640a, #f5a85c); }
.series-2 { --series: light-dark(#0b8577, #4fd1c0); }
.series-3 { --series: light-dark(#bd2f7c, #f58cc4); }
.series-4 { --series: light-dark(#6b7280, #b6bdc9); }
.series-5 { --series: light-dark(#7a8a0a, #c9d95a); }
.chart figcaption { font-size: 0.875rem; font-weight: 580; }
.plot { width: calc(100% - 3.25rem); height: 10rem; margin: 1.25rem 0.5rem 2rem 2.75rem; overflow: visible; }
.plot text { fill: var(--muted); font-size: 0.72rem; font-variant-numeric: tabular-nums; }
.plot .grid line { stroke: var(--line); }
.plot .limit line { stroke: var(--bad); stroke-dasharray: 5 4; }
.plot .limit text { fill: var(--bad); }
.plot .line { stroke: var(--series); stroke-width: 2; stroke-linecap: round; fill: var(--surface); }
.plot .dense circle:not(:hover, .lone) { opacity: 0; }
@media (max-width: 40rem) {
  .plot text[text-anchor="middle"] { display: none; }
}
.legend { padding: 0; list-style: none; column-gap: 1rem; }
.legend li::before {
  content: ""; display: inline-block; width: 0.65rem; height: 0.65rem; margin-right: 0.35rem;
  border-radius: 50%; background: var(--series);
}
.bars { display: grid; grid-template-columns: fit-content(35%) minmax(0, 1fr) auto; gap: 0.4rem 0.75rem; align-items: center; }
.bars svg { width: 100%; height: 1.1rem; fill: var(--series); }
.meter { display: block; width: 100%; min-width: 7rem; height: 0.4rem; margin-top: 0.3rem; border-radius: 1rem; background: var(--line); fill: var(--tone); }
.meter.warn { fill: light-dark(#d98a06, var(--warn)); }

.diagram { display: block; margin: 1rem auto; padding-inline: 0.75rem; box-sizing: content-box; }
.diagram marker { fill: var(--line-strong); }
.diagram .link { fill: none; stroke: var(--line-strong); stroke-width: 1.25; }
.diagram .link:hover { stroke: var(--accent); stroke-width: 2; }
.box { text-decoration: none; }
.box rect { fill: var(--sunken); stroke: var(--line); }
.box line { stroke: var(--line); }
.box:hover rect, .box.current rect { stroke: var(--accent); }
.box.current rect { fill: var(--accent-soft); }
.box text { fill: var(--muted); font: 11.5px var(--mono); }
.box .key { fill: var(--text); text-decoration: underline; }
.box .name { fill: var(--text); font-size: 12px; font-weight: 700; }

.markdown { gap: 0.7rem; max-width: 46rem; }
.markdown :is(ul, ol) { padding-left: 1.4rem; }
.markdown blockquote { padding-left: 1rem; border-left: 3px solid var(--line); color: var(--muted); }
.markdown hr { width: 100%; border: 0; border-top: 1px solid var(--line); }
`;
