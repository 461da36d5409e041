import type { Child } from "hono/jsx";
import type { Markup } from "./markup.ts";

interface Tab {
  name: Child;
  href: string;
  current: boolean;
}

export function Tabs({ label, tabs }: { label: string; tabs: Tab[] }): Markup {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map(({ name, href, current }) => (
        <a href={href} aria-current={current ? "page" : undefined}>
          {name}
        </a>
      ))}
    </nav>
  );
}
