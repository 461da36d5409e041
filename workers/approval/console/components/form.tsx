import type { Child, PropsWithChildren } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Markup } from "./markup.ts";

interface FormProps {
  action: string;
  method?: "get" | "post";
  /** Values sent along unseen. An undefined one is left out. */
  hidden?: Record<string, string | undefined>;
  /** `fields` puts the controls on one line. */
  layout?: "stack" | "fields";
}

export function Form(props: PropsWithChildren<FormProps>): Markup {
  const { action, method = "post", hidden = {}, layout = "stack", children } = props;
  return (
    <form action={action} method={method} class={layout}>
      {Object.entries(hidden).map(
        ([name, value]) => value !== undefined && <input type="hidden" name={name} value={value} />,
      )}
      {children}
    </form>
  );
}

type ButtonKind = "primary" | "danger" | "quiet";

export function Button(props: JSX.IntrinsicElements["button"] & { kind?: ButtonKind }): Markup {
  const { kind, ...attributes } = props;
  return <button type="submit" class={buttonClass(kind)} {...attributes} />;
}

export function LinkButton(props: PropsWithChildren<{ href: string; kind?: ButtonKind }>): Markup {
  return (
    <a class={buttonClass(props.kind)} href={props.href}>
      {props.children}
    </a>
  );
}

function buttonClass(kind?: ButtonKind): string {
  return kind ? `button ${kind}` : "button";
}

interface Labelled {
  label: string;
  name: string;
  /** Needed only where two controls of a page have one name. */
  id?: string;
  hint?: Child;
}

/** A labelled `<input>`. Other properties become its attributes. */
export function Field(props: JSX.IntrinsicElements["input"] & Labelled): Markup {
  const { label, hint, ...attributes } = props;
  return (
    <Label {...props}>
      <input {...attributes} {...controlAttributes(props)} />
    </Label>
  );
}

export function TextArea(props: JSX.IntrinsicElements["textarea"] & Labelled): Markup {
  const { label, hint, children, ...attributes } = props;
  return (
    <Label {...props}>
      <textarea {...attributes} {...controlAttributes(props)}>
        {children}
      </textarea>
    </Label>
  );
}

type Option = readonly [value: string, label: string];

export function Select(props: Labelled & { options: readonly Option[]; value?: string }): Markup {
  return (
    <Label {...props}>
      <select name={props.name} {...controlAttributes(props)}>
        {props.options.map(([value, label]) => (
          <option value={value} selected={value === props.value}>
            {label}
          </option>
        ))}
      </select>
    </Label>
  );
}

export function Checkbox(props: JSX.IntrinsicElements["input"] & { label: Child }): Markup {
  const { label, ...attributes } = props;
  return (
    <label class="check">
      <input type="checkbox" {...attributes} />
      <span>{label}</span>
    </label>
  );
}

function Label(props: PropsWithChildren<Labelled>): Markup {
  const { id, "aria-describedby": hintId } = controlAttributes(props);
  return (
    <div class="field">
      <label for={id}>{props.label}</label>
      {props.children}
      {props.hint && (
        <p id={hintId} class="muted small">
          {props.hint}
        </p>
      )}
    </div>
  );
}

function controlAttributes(control: Labelled): { id: string; "aria-describedby"?: string } {
  const id = control.id ?? `field-${control.name}`;
  return { id, "aria-describedby": control.hint ? `${id}-hint` : undefined };
}
