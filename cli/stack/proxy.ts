import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { pipeline } from "node:stream";
import { refuse } from "../../shared/base/errors.ts";
import { freePortPair, LOOPBACK } from "./ports.ts";

export interface ReverseProxy {
  /** Until this is called, every request gets 503. */
  forwardTo(port: number): void;
  close(): void;
}

/**
 * Stands on a Worker's port as Cloudflare's edge would. By itself workerd drops a connection after
 * five idle seconds, which fails the client that reuses it just then, and wrangler serves its own
 * controls under /cdn-cgi/, which a tunnel would publish.
 */
export async function openProxy(port: number): Promise<ReverseProxy> {
  let target: number | undefined;
  const server = createServer({ keepAliveTimeout: 0 }, (incoming, outgoing) => {
    const path = URL.parse(incoming.url ?? "", "http://worker")?.pathname;
    if (path === undefined || path.startsWith("/cdn-cgi/")) outgoing.writeHead(404).end();
    else if (target === undefined) outgoing.writeHead(503, { "retry-after": "1" }).end();
    else forward(incoming, outgoing, target);
  });
  await once(server.listen(port, LOOPBACK), "listening").catch(async () =>
    refuse(
      "CONFLICT",
      `Port ${port} is in use, or not allowed. Ambit needs two ports in a row.`,
      `Stop what is using it, or add --port ${await freePortPair()}.`,
    ),
  );
  return {
    forwardTo(workerPort) {
      target = workerPort;
    },
    close: () => server.close().closeAllConnections(),
  };
}

function forward(incoming: IncomingMessage, outgoing: ServerResponse, port: number): void {
  const { method, url: path, headers } = incoming;
  const upstream = request(
    { host: LOOPBACK, port, method, path, headers, agent: false },
    (reply) => {
      outgoing.writeHead(reply.statusCode ?? 502, reply.headers);
      pipeline(reply, outgoing, () => {});
    },
  );
  upstream.on("error", () => {
    if (!outgoing.headersSent) outgoing.writeHead(502).end();
  });
  // A Worker may answer before it has read the body. What is left must not block the connection.
  upstream.on("close", () => incoming.unpipe(upstream).resume());
  outgoing.on("close", () => upstream.destroy());
  incoming.pipe(upstream);
}
