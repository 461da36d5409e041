import type { PropsWithChildren } from "hono/jsx";
import type { Markup } from "./markup.ts";
import { Notice } from "./notice.tsx";

/** A key or a link that is shown once. One click selects all of it. */
export function Secret(props: PropsWithChildren<{ title: string; value: string }>): Markup {
  return (
    <Notice tone="good" title={props.title}>
      <p>{props.children}</p>
      <pre class="secret">{props.value}</pre>
    </Notice>
  );
}
