import { randomBytes } from "node:crypto";

/** An unguessable id such as `pr_3f9c…`, whose prefix says what it names. */
export function newId(prefix: string, bytes = 12): string {
  return `${prefix}_${randomBytes(bytes).toString("hex")}`;
}
