// What the platform alone costs a read: two durable writes around one request to the source.
// There is no protocol, token, plan, budget or event.
import { DurableObject } from "cloudflare:workers";

export class Counter extends DurableObject {
  table = this.ctx.storage.sql.exec("create table if not exists calls (at integer)");

  count() {
    this.ctx.storage.sql.exec("insert into calls values (?)", Date.now());
  }
}

export default {
  async fetch(request, env) {
    const { url, query } = (await request.json()).params.arguments;
    const counter = env.COUNTER.getByName("tenant");
    await counter.count();
    const reply = await fetch(new URL(url).searchParams.get("http_endpoint"), {
      method: "POST",
      headers: { "neon-connection-string": url, "neon-batch-read-only": "true" },
      body: JSON.stringify({ queries: [{ query, params: [] }] }),
    });
    const { results } = await reply.json();
    await counter.count();
    return Response.json({ result: results[0] });
  },
};
