import type { JSX } from "hono/jsx/jsx-runtime";

/** What a component returns. Text inside it is already escaped. */
export type Markup = JSX.Element;

export type { Tone } from "../../../../shared/display/proposal-states.ts";
