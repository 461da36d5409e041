import { expect, test } from "vitest";
import { foldActivity } from "../../workers/approval/console/activity/fold.ts";

const call = (id, trace?, { tenant = "acme", actor = "ann" } = {}) => ({
  id,
  tenant,
  actor: { kind: "agent", id: actor },
  call: { tool: "explore_data", trace },
});

/** Takes calls oldest first. */
const fold = (...calls) => foldActivity(calls.toReversed());
const ids = (conversations) =>
  conversations.map(({ turns }) => turns.map(({ events }) => events.map(({ id }) => id).join("")));

test("calls fold into turns and conversations, the latest conversation first", () => {
  const folded = fold(
    call("a", { thread_id: "1", turn_id: "x" }),
    call("b", { thread_id: "2", turn_id: "x" }),
    call("c", { thread_id: "1", turn_id: "x" }),
    call("d", { thread_id: "1", turn_id: "y" }),
  );
  expect(ids(folded)).toEqual([["ac", "d"], ["b"]]);
});

test("a turn's first question wins", () => {
  const asking = (id, question) => call(id, { turn_id: "x", question });
  const [{ turns }] = fold(asking("a", undefined), asking("b", "First?"), asking("c", "Second?"));
  expect(turns.map(({ question }) => question)).toEqual(["First?"]);
});

test("a call without ids stands alone", () => {
  const folded = fold(
    call("a"),
    call("b", { question: "Same?" }),
    call("c", { question: "Same?" }),
  );
  expect(ids(folded)).toEqual([["c"], ["b"], ["a"]]);
});

test("no agent can join the conversation of another principal or tenant", () => {
  const trace = { thread_id: "1", turn_id: "x" };
  const folded = fold(
    call("a", trace),
    call("b", trace, { actor: "bob" }),
    call("c", trace, { tenant: "ACME" }),
  );
  expect(ids(folded)).toEqual([["c"], ["b"], ["a"]]);
});
