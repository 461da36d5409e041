import type { Child, PropsWithChildren } from "hono/jsx";
import type { Refusal } from "../../../../shared/base/errors.ts";
import type { Markup, Tone } from "./markup.ts";
import { Prose } from "./value.tsx";

export function Notice(props: PropsWithChildren<{ tone: Tone; title?: Child }>): Markup {
  return (
    <div class={`notice ${props.tone}`} role={props.tone === "bad" ? "alert" : "status"}>
      {props.title && <strong>{props.title}</strong>}
      {props.children}
    </div>
  );
}

/** Why a form was refused, and how to go on. Without a refusal it shows nothing. */
export function RefusalNotice({ refusal }: { refusal?: Refusal }): Markup | null {
  if (!refusal) return null;
  return (
    <Notice tone="bad" title={<Prose text={refusal.message} />}>
      <Prose text={refusal.next} />
    </Notice>
  );
}

export function Badge({ tone = "plain", children }: PropsWithChildren<{ tone?: Tone }>): Markup {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** Stands where a list would be, and says what would fill it. */
export function Empty({ title, children }: PropsWithChildren<{ title: string }>): Markup {
  return (
    <div class="empty stack tight">
      <strong>{title}</strong>
      {children && <p class="muted">{children}</p>}
    </div>
  );
}

/** A key or a link that is shown once. One click selects all of it. */
export function Secret(props: PropsWithChildren<{ title: string; value: string }>): Markup {
  return (
    <Notice tone="good" title={props.title}>
      <p>{props.children}</p>
      <pre class="secret">{props.value}</pre>
    </Notice>
  );
}
