import * as z from "zod";
import { attemptSync } from "../base/errors.ts";
import { log } from "../base/log.ts";
import { isSecureUrl } from "./urls.ts";
import { parseVariable } from "./variable.ts";

const MAX_NAME_LENGTH = 60;
const INLINE_IMAGE = /^data:image\/[\w.+-]+[;,]/i;

const Colour = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^#?([\da-f]{3}){1,2}$/, "Write it in hexadecimal, such as #0b7a5c.")
  .transform((text) => text.replace("#", ""))
  .transform((digits) => `#${digits.length === 3 ? digits.replace(/./g, "$&$&") : digits}`);

const BrandSetting = z
  .strictObject({
    // It goes into mail headers, where a line break would begin another header.
    name: z
      .string()
      .trim()
      .min(1)
      .max(MAX_NAME_LENGTH)
      .regex(/^[^\p{Cc}\p{Zl}\p{Zp}]*$/u, "Write it on one line.")
      .default("Ambit"),
    logo: z
      .string()
      .trim()
      .refine((url) => isSecureUrl(url) || INLINE_IMAGE.test(url), {
        error: "Give an https URL, or a data: URL of an image.",
      })
      .optional(),
    color: Colour.optional(),
    colour: Colour.optional(),
    support: z
      .string()
      .trim()
      .transform((text) => (/^[^\s:/@]+@[^\s:/@]+$/.test(text) ? `mailto:${text}` : text))
      .refine((url) => isSecureUrl(url) || URL.parse(url)?.protocol === "mailto:", {
        error: "Give an https URL, or an email address.",
      })
      .transform((url) => new URL(url).href)
      .optional(),
  })
  .transform(({ colour, color = colour, ...rest }) => ({ ...rest, color }));

/** What the deployment calls itself to those who sign in. `color` is `#rrggbb`. */
export type Brand = z.infer<typeof BrandSetting>;

interface Variables {
  AMBIT_BRAND?: string;
}

/** Refuses a wrong setting. `ambit dev`, `doctor` and `deploy` ask this before any Worker has it. */
export function parseBrand({ AMBIT_BRAND: text }: Variables): Brand {
  return parseVariable("AMBIT_BRAND", BrandSetting, text || "{}");
}

let kept: { text: string | undefined; brand: Brand } | undefined;

/** For the Workers, where a wrong colour is no reason to turn away a sign-in or a call. */
export function brandOf({ AMBIT_BRAND: text }: Variables): Brand {
  if (kept && kept.text === text) return kept.brand;
  const parsed = attemptSync(() => parseBrand({ AMBIT_BRAND: text }));
  if (!parsed.ok) log("warn", "brand_invalid");
  kept = { text, brand: parsed.ok ? parsed.value : parseBrand({}) };
  return kept.brand;
}

/** The logo's file, or undefined unless its URL answers with an image. */
export async function fetchLogo(url: string): Promise<Blob | undefined> {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(5000) });
    const file = await response.blob();
    return response.ok && file.type.startsWith("image/") ? file : undefined;
  } catch {
    return undefined;
  }
}
