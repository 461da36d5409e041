import { describe, expect, test } from "vitest";
import { type HandlerRequest, verifyHandlerRequest } from "../../shared/change/handler-request.ts";
import { type Billing, CONTRACT } from "./billing.ts";
import { DANA } from "./desk.ts";

const SECRET = "a secret of more than thirty-two characters";

export function handlerSuite(b: Billing) {
  describe("app handlers", () => {
    /** Approves a proposal whose handler, a service binding, gives these replies in turn. */
    async function approveWith(...replies: Response[]) {
      const heard: (HandlerRequest | undefined)[] = [];
      b.env.AMBIT_HANDLER_SECRET = SECRET;
      b.env.AMBIT_HANDLER_APP = {
        async fetch(url: string, init: RequestInit) {
          heard.push(await verifyHandlerRequest(new Request(url, init), SECRET, b.services.now()));
          return replies.shift();
        },
      };
      const id = await b.invoice();
      return { id, heard, view: await b.commit("b.handled", { id, fee: 0, why: "Goodwill" }) };
    }

    test("the handler gets the signed change, and Ambit writes nothing itself", async () => {
      const { id, heard, view } = await approveWith(Response.json({ status: "applied" }));
      expect(view).toMatchObject({ state: "applied", receipt: { authority: "handler" } });
      expect(heard).toMatchObject([
        {
          proposal_id: view.proposal_id,
          tenant: "acme",
          remarks: { why: "Goodwill" },
          approved_by: ["dana"],
          changes: [
            {
              key: { id },
              guard: { version: 1 },
              before: { fee: "55.00" },
              after: { fee: "0.00" },
            },
          ],
        },
      ]);
      expect(await b.read(id)).toEqual(["55.00", "1"]);
    });

    test.each([
      ["conflict", 409, '{"status":"conflict"}'],
      ["failed", 200, '{"status":"failed","reason":"No funds."}'],
      ["unknown", 500, '{"status":"failed"}'],
      ["unknown", 404, '{"status":"applied"}'],
      ["unknown", 200, '{"status":"done"}'],
      ["unknown", 302, "<html>"],
    ])("it is %s after %i %s", async (state, status, body) => {
      const { view } = await approveWith(new Response(body, { status }));
      expect(view.state).toBe(state);
      if (state === "unknown") {
        await b.as(DANA, "reconcileProposal", {
          id: view.proposal_id,
          outcome: "applied",
          reason: "Seen.",
        });
      }
    });

    test("an unclear answer is asked for again under the same key, though the row has moved", async () => {
      const { id, heard, view } = await approveWith(
        new Response("?"),
        Response.json({ status: "applied" }),
      );
      await b.change(id, "fee = 0, version = 2");
      b.wait(10);
      await b.cron();
      expect((await b.status(view)).state).toBe("applied");
      expect(heard).toEqual([heard[0], heard[0]]);
    });

    test("a handler that may not be asked again leaves the proposal to a person", async () => {
      const { heard, view } = await approveWith(new Response("?"));
      await b.activate(CONTRACT.replace("EXECUTOR app", "EXECUTOR other"));
      b.wait(10);
      await b.cron();
      await b.activate(CONTRACT);
      const shown = await b.as(DANA, "getProposal", { id: view.proposal_id });
      expect([shown.state, shown.waits_for_me, heard.length]).toEqual(["unknown", true, 1]);
    });
  });
}
