import type { Child } from "hono/jsx";
import type { Markup } from "../components/markup.ts";
import { percent, scaleOf } from "./scale.ts";

interface Bar {
  label: Child;
  value: number;
  /** The value, exactly. */
  text: Child;
}

/** One bar a line, from zero, with its label and its exact value in words that can wrap. */
export function BarChart({ title, bars }: { title: string; bars: Bar[] }): Markup {
  const { place } = scaleOf(bars.map((bar) => bar.value));
  return (
    <figure class="chart stack tight">
      <figcaption>{title}</figcaption>
      <div class="bars series-0 small">
        {bars.map(({ label, value, text }) => (
          <>
            <span>{label}</span>
            <svg aria-hidden="true">
              <rect
                x={percent(place(Math.min(0, value)))}
                width={percent(Math.abs(place(value) - place(0)))}
                height="100%"
                rx="3"
              />
            </svg>
            <span class="number">{text}</span>
          </>
        ))}
      </div>
    </figure>
  );
}
