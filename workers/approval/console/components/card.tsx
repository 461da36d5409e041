import type { Child, PropsWithChildren } from "hono/jsx";
import type { Markup } from "./markup.ts";

interface CardProps {
  title?: Child;
  /** Stands at the end of the title's line. */
  aside?: Child;
  footer?: Child;
  /** For a table or a list, which reaches the card's edges. */
  flush?: boolean;
}

export function Card(props: PropsWithChildren<CardProps>): Markup {
  return (
    <section class="card">
      {props.title && (
        <header class="row spread">
          <h2>{props.title}</h2>
          {props.aside}
        </header>
      )}
      {props.flush ? props.children : <div class="body stack">{props.children}</div>}
      {props.footer && <footer>{props.footer}</footer>}
    </section>
  );
}

/** Names and values, side by side. Its children are `Fact`s. */
export function Facts({ children }: PropsWithChildren): Markup {
  return <dl class="facts">{children}</dl>;
}

/** A fact without a value is left out. */
export function Fact({ name, children }: PropsWithChildren<{ name: Child }>): Markup | null {
  if (children === undefined || children === null || children === false) return null;
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}
