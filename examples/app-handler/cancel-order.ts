// In your own project, import these from "ambit-edge".
import { type HandlerReply, verifyHandlerRequest } from "../../shared/change/handler-request.ts";

/** Runs one Postgres statement and returns its rows. */
export type Query = (text: string, params: unknown[]) => Promise<unknown[]>;

/** The change and the record of it are one statement, so neither can exist without the other. */
const CANCEL = `
  with canceled as (
    update orders set status = 'canceled', version = version + 1
    where id = $2 and tenant_id = $3 and version = $4 and status = $5
    returning id
  )
  insert into refund_jobs (proposal_id, order_id) select $1, id from canceled`;

const WAS_DONE = "select 1 from refund_jobs where proposal_id = $1";

/** Answers Ambit's request. If this throws, Ambit calls the outcome unknown and asks again. */
export async function cancelOrder(
  request: Request,
  secret: string,
  query: Query,
): Promise<Response> {
  const approved = await verifyHandlerRequest(request, secret);
  if (!approved) return new Response(null, { status: 401 });

  const { proposal_id: id, capability, tenant, changes } = approved;
  const [order] = changes;
  if (capability !== "orders.propose_cancel" || !order) {
    return reply({ status: "failed", reason: "This handler only cancels orders." });
  }

  // A repeat changes nothing, since the version has moved. It finds the first call's record.
  await query(CANCEL, [id, order.key.id, tenant, order.guard.version, order.before?.status]);
  const isDone = (await query(WAS_DONE, [id])).length > 0;
  return reply(
    isDone ? { status: "applied" } : { status: "conflict", reason: "The order has changed." },
  );
}

function reply(body: HandlerReply): Response {
  return Response.json(body);
}
