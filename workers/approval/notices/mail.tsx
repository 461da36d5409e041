import { type Brand, brandOf } from "../../../shared/auth/brand.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { log } from "../../../shared/base/log.ts";
import { consoleUrl, NOTICES_PATH } from "../base/paths.ts";
import type { Env } from "../base/services.ts";
import { assetUrls } from "../console/assets.ts";
import type { Markup } from "../console/components/markup.ts";
import { paletteOf } from "../console/styles/brand.ts";
import { Address } from "./audience.ts";
import type { Digest } from "./digest.ts";

const TIMEOUT_MS = 10_000;
const DEFAULT_COLOR = "#3b4bc8";
const NO_REPLY = "A reply to this mail decides nothing: a decision needs a sign-in.";

/** Cloudflare's codes for an address that it will never take. Any other failure is tried again. */
const UNDELIVERABLE = ["E_RECIPIENT_SUPPRESSED", "E_RECIPIENT_NOT_ALLOWED", "E_VALIDATION_ERROR"];

/** The address that mail comes from, or undefined if mail is off. It refuses a wrong one. */
export function senderOf({ AMBIT_MAIL_FROM: text }: Env): string | undefined {
  if (!text) return undefined;
  return (
    Address.safeParse(text).data ??
    refuse(
      "UNAVAILABLE",
      "AMBIT_MAIL_FROM is not one email address.",
      "Give only the address, such as notices@example.com. The sender's name comes from AMBIT_BRAND.",
    )
  );
}

/** Whether there is nothing left to try for this address. Cloudflare's own words may name it, so only the code is logged. */
export async function sendMail(env: Env, to: string, digest: Digest): Promise<boolean> {
  const brand = brandOf(env);
  const settingsUrl = consoleUrl(env, NOTICES_PATH);
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    const email = senderOf(env);
    if (!email || !env.EMAIL) throw { code: "NOT_CONFIGURED" };
    const sending = env.EMAIL.send({
      from: { email, name: brand.name.replace(/["\\]/g, "") },
      to,
      subject: `${brand.name}: ${digest.headline}`,
      text: textOf(brand, digest, settingsUrl),
      html: `<!doctype html>${await (<Body env={env} brand={brand} digest={digest} />)}`,
      headers: {
        "Auto-Submitted": "auto-generated",
        // Cloudflare refuses the whole message if this is a plain http URL.
        ...(settingsUrl.startsWith("https:") && { "List-Unsubscribe": `<${settingsUrl}>` }),
      },
    });
    const givingUp = new Promise((_, reject) => {
      timer = setTimeout(reject, TIMEOUT_MS, { code: "TIMEOUT" });
    });
    await Promise.race([sending, givingUp]);
    return true;
  } catch (error) {
    const code = String(Object(error).code ?? "UNKNOWN");
    log("warn", "notice_mail_failed", { code });
    return UNDELIVERABLE.includes(code);
  } finally {
    clearTimeout(timer);
  }
}

function textOf(
  { name, support }: Brand,
  { headline, lines }: Digest,
  settingsUrl: string,
): string {
  const footer = [NO_REPLY, `Turn these notices off: ${settingsUrl}`];
  if (support) footer.push(`Get help from ${name}: ${support}`);
  const items = lines.map(({ text, url }) => `${text}\n${url}`);
  return `${[`${headline}.`, ...items, footer.join("\n")].join("\n\n")}\n`;
}

/** Mail programs drop style sheets, so each style is inline. */
function Body({ env, brand, digest }: { env: Env; brand: Brand; digest: Digest }): Markup {
  const { accent, action, onAction } = paletteOf(brand.color ?? DEFAULT_COLOR);
  const link = `color:${accent[0]}`;
  const button = `display:inline-block;padding:8px 16px;border:1px solid ${accent[0]};border-radius:8px;background:${action};color:${onAction};font-weight:600;text-decoration:none`;
  return (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{digest.headline}</title>
      </head>
      <body style="margin:0;background:#ffffff;color:#171b22;font:15px/1.5 system-ui,sans-serif">
        <div style="max-width:560px;margin:0 auto;padding:24px 16px;overflow-wrap:anywhere">
          <p style="font-size:17px;font-weight:700">
            {brand.logo && (
              <img
                src={consoleUrl(env, assetUrls(brand).logo)}
                alt=""
                height="26"
                style="margin-right:8px;vertical-align:middle"
              />
            )}
            {brand.name}
          </p>
          <h1 style="font-size:20px">{digest.headline}</h1>
          {digest.lines.map(({ text, url }) => (
            <div style="padding:12px 0;border-top:1px solid #e2e5ea">
              <p style="margin:0 0 8px">{text}</p>
              <a href={url} style={button}>
                Open
              </a>
            </div>
          ))}
          <p style="color:#59616f;font-size:13px">
            {NO_REPLY}{" "}
            <a href={consoleUrl(env, NOTICES_PATH)} style={link}>
              Turn these notices off
            </a>
            {brand.support && (
              <>
                {" · "}
                <a href={brand.support} style={link}>
                  Get help from {brand.name}
                </a>
              </>
            )}
          </p>
        </div>
      </body>
    </html>
  );
}
