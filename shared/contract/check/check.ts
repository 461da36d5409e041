import type { Diagnostic } from "../diagnostic.ts";
import type { Places } from "../places.ts";
import type { Contract } from "../schema.ts";

export type Target = "edge" | "canonical";

export function check(_contract: Contract, _places: Places, _target: Target): Diagnostic[] {
  return [];
}
