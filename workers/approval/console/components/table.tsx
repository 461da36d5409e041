import type { Child, PropsWithChildren } from "hono/jsx";
import type { Markup } from "./markup.ts";

/** A column's name, or the name of one that holds numbers. */
type Head = string | { name: Child; numeric?: boolean };

/** A table that scrolls sideways where the screen is narrow. Its children are its rows. */
export function Table(props: PropsWithChildren<{ label: string; heads: Head[] }>): Markup {
  const heads = props.heads.map((head) => (typeof head === "string" ? { name: head } : head));
  return (
    <Scroll label={props.label}>
      <table>
        <thead>
          <tr>
            {heads.map((head) => (
              <th scope="col" class={head.numeric ? "number" : undefined}>
                {head.name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{props.children}</tbody>
      </table>
    </Scroll>
  );
}

export function Scroll({ label, children }: PropsWithChildren<{ label: string }>): Markup {
  return (
    <section class="scroll" aria-label={label} tabindex={0}>
      {children}
    </section>
  );
}
