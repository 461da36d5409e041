import { brandOf } from "../../../shared/auth/brand.ts";
import { isSecureUrl } from "../../../shared/auth/urls.ts";
import { digest } from "../../../shared/base/digest.ts";
import { attemptSync, refuse } from "../../../shared/base/errors.ts";
import { log } from "../../../shared/base/log.ts";
import { MIN_HANDLER_SECRET_LENGTH, signWebhook } from "../../../shared/change/handler-request.ts";
import type { Env, Services } from "../base/services.ts";
import { digestOf, urlOf } from "./digest.ts";
import type { News } from "./queue.ts";

const NOTICE_FORMAT = 1;
const TIMEOUT_MS = 10_000;

/** Where notices are posted, or undefined if nowhere. It refuses a wrong URL. */
export function noticeUrl({ AMBIT_NOTICE_URL: text }: Env): string | undefined {
  if (!text || isSecureUrl(text)) return text?.trim() || undefined;
  const next = "Give the whole address of the webhook.";
  return refuse("UNAVAILABLE", "AMBIT_NOTICE_URL is not an https URL, or http on loopback.", next);
}

export function noticeSecret({ AMBIT_NOTICE_SECRET: secret = "" }: Env): string {
  if (secret.length >= MIN_HANDLER_SECRET_LENGTH) return secret;
  return refuse(
    "UNAVAILABLE",
    `AMBIT_NOTICE_SECRET is missing, or shorter than ${MIN_HANDLER_SECRET_LENGTH} characters.`,
    "Make one with `openssl rand -hex 32`.",
  );
}

/** Whether the URL took the message. Its reply is never read, so it can decide nothing. */
export async function postNotices(services: Services, news: News[]): Promise<boolean> {
  const { env } = services;
  const id = `msg_${digest(news.map((one) => one.id).sort()).slice(-32)}`;
  const target = attemptSync(() => ({ url: noticeUrl(env) ?? "", secret: noticeSecret(env) }));
  if (!target.ok) {
    log("warn", "notice_post_failed", { code: "NOT_CONFIGURED" });
    return false;
  }
  const response = await fetch(target.value.url, {
    ...signWebhook(id, payloadOf(env, news), target.value.secret, services.now()),
    method: "POST",
    // A redirect would carry tenants' ids to an address that no operator chose.
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => undefined);
  await response?.body?.cancel().catch(() => {});
  if (!response?.ok) log("warn", "notice_post_failed", { status: response?.status });
  return response?.ok ?? false;
}

/**
 * Slack shows `blocks`, and puts `text` in a phone's alert. Its markup has no escape for `*` or
 * for a bare URL, so a tenant's id stands only in `plain_text`.
 */
function payloadOf(env: Env, news: News[]): unknown {
  const { headline, lines } = digestOf(env, news);
  const title = `${brandOf(env).name}: ${headline}`;
  const plain = (text: string): unknown => ({
    type: "section",
    text: { type: "plain_text", text: slackEscaped(text), emoji: false },
  });
  const link = (url: string): unknown => ({
    type: "context",
    elements: [{ type: "mrkdwn", text: `<${slackEscaped(url)}|Open>`, verbatim: true }],
  });
  return {
    text: slackEscaped([title, ...lines.map(({ url }) => url)].join("\n")),
    blocks: [plain(title), ...lines.flatMap(({ text, url }) => [plain(text), link(url)])],
    mrkdwn: false,
    unfurl_links: false,
    format: NOTICE_FORMAT,
    notices: news.map((one) => ({
      id: one.id,
      kind: one.kind,
      tenant: one.tenant ?? undefined,
      ...(one.proposal
        ? {
            proposal_id: one.proposal.id,
            capability: one.proposal.capability,
            expires_at: one.proposal.expiresAt.toISOString(),
            review_url: urlOf(env, one),
          }
        : { url: urlOf(env, one) }),
    })),
  };
}

/** Otherwise `<!channel>` would alert everyone, and `<https://…|Approve>` would be a link. */
function slackEscaped(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
