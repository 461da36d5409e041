import { refuse } from "../../shared/base/errors.ts";
import { readState, type State } from "../state.ts";
import { holderOf } from "./lock.ts";

export interface RunningStack {
  stack: State<"stack">;
  secrets: State<"secrets">;
}

/** The stack in a state folder. A dead one's ports may be anyone's by now, so it is refused. */
export async function runningStack(folder: string): Promise<RunningStack> {
  const isLocked = (await holderOf(folder)) !== undefined;
  const stack = isLocked && readState(folder, "stack");
  const secrets = stack && readState(folder, "secrets");
  if (stack && secrets) return { stack, secrets };
  return refuse(
    "UNAVAILABLE",
    `No local stack is running in ${folder}.`,
    "Start one with `ambit dev`, name its folder with --state, or run `ambit login URL`.",
  );
}
