import { refuse } from "../../shared/base/errors.ts";
import { readState, type State } from "../state.ts";

export interface RunningStack {
  stack: State<"stack">;
  secrets: State<"secrets">;
}

/** What the stack in a state folder has published about itself. */
export function runningStack(folder: string): RunningStack {
  const stack = readState(folder, "stack");
  const secrets = readState(folder, "secrets");
  return stack && secrets ? { stack, secrets } : refuseNotRunning(folder);
}

export function refuseNotRunning(folder: string): never {
  return refuse(
    "UNAVAILABLE",
    `No local stack is running in ${folder}.`,
    "Start one with `ambit dev`, name its folder with --state, or run `ambit login URL`.",
  );
}
