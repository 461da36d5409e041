import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const VERSION = "00000000-0000-0000-0000-000000000000";

interface Binding {
  type: string;
  name: string;
  text?: string;
}

/**
 * The few routes of Cloudflare's API that the real wrangler calls in a deploy, on loopback. As
 * there, an upload replaces a Worker's bindings, apart from the kinds that it asks to keep.
 */
export async function mockCloudflare(afterUpload: (name: string) => Promise<void>) {
  const scripts = new Map<string, Binding[]>();
  const previews = new Map<string, boolean>();
  const cloudflare = {
    /** Whether a Worker's old versions are public. As there, that follows `workers.dev` unless told. */
    hasPreviewUrls: (name: string) => previews.get(name) ?? true,
    uploads: [] as string[],
    /** Set it to refuse the requests whose method and path match. */
    refuses: undefined as RegExp | undefined,
    bindingsOf: (name: string) => scripts.get(name) ?? [],
    variablesOf: (name: string) =>
      Object.fromEntries(
        cloudflare.bindingsOf(name).flatMap((b) => (b.text ? [[b.name, b.text]] : [])),
      ),
  };

  async function answer(route: string, body: Response): Promise<[number, unknown]> {
    if (cloudflare.refuses?.test(route)) return [403, { code: 10023, message: "Not allowed." }];
    // A configuration's id says here whether its cache is off.
    const [, id] = route.match(/^GET .*\/hyperdrive\/configs\/(.+)/) ?? [];
    if (id) return [200, { id, caching: { disabled: id === "uncached" } }];
    const [, name = "", rest] = route.match(/\/workers\/(?:scripts|services)\/([\w-]+)(.*)/) ?? [];
    if ((route.startsWith("PUT") && rest === "") || rest === "/versions") {
      const { bindings, keep_bindings = [] } = JSON.parse(
        `${(await body.formData()).get("metadata")}`,
      );
      const isKept = (old: Binding) =>
        keep_bindings.includes(old.type) && !bindings.some((b: Binding) => b.name === old.name);
      scripts.set(name, [...bindings, ...cloudflare.bindingsOf(name).filter(isKept)]);
      cloudflare.uploads.push(name);
      await afterUpload(name);
      return [200, { id: VERSION, deployment_id: VERSION, resources: { script: {} } }];
    }
    if (name && !scripts.has(name)) return [404, { code: 10007, message: "No such Worker." }];
    if (rest === "/secrets") {
      const secrets = cloudflare.bindingsOf(name).filter(({ type }) => type === "secret_text");
      return [200, secrets.map(({ name, type }) => ({ name, type }))];
    }
    if (rest === "/subdomain") {
      if (route.startsWith("POST")) {
        const { enabled, previews_enabled = enabled } = await body.json();
        previews.set(name, previews_enabled);
      }
      return [200, { enabled: true, previews_enabled: cloudflare.hasPreviewUrls(name) }];
    }
    if (rest === "")
      return [200, { default_environment: { script: { last_deployed_from: "wrangler" } } }];
    if (route.endsWith("/workers/scripts")) return [200, [...scripts.keys()].map((id) => ({ id }))];
    return [200, { subdomain: "team", enabled: true, previews_enabled: false, deployments: [] }];
  }

  const server = createServer(async (request, response) => {
    const headers = { "content-type": request.headers["content-type"] ?? "" };
    const body = new Response(await buffer(request), { headers });
    const [status, result] = await answer(`${request.method} ${request.url?.split("?")[0]}`, body);
    const success = status === 200;
    response.writeHead(status, { "content-type": "application/json" });
    response.end(
      JSON.stringify({ success, result, errors: success ? [] : [result], messages: [] }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());

  const env = {
    CLOUDFLARE_API_BASE_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    CLOUDFLARE_API_TOKEN: "test-token",
    CLOUDFLARE_ACCOUNT_ID: "test-account",
  };
  return Object.assign(cloudflare, { env });
}
