import type { Column } from "../../shared/contract/lock.ts";
import { printName } from "../../shared/contract/print.ts";

const MAX_NAME_LENGTH = 63;
const DELETED = /^(is_)?(soft_)?(deleted?|discarded|removed|trashed)(_at|_on|_date|_time)?$/;

/** `createdBy_userID` as `created_by_user_id`, so that one rule serves every naming style. */
export function snakeCase(name: string): string {
  return name
    .replace(/(\p{Ll}|\d)(\p{Lu})/gu, "$1_$2")
    .replace(/(\p{Lu}{2,})(\p{Lu}\p{Ll}{2})/gu, "$1_$2")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, "_")
    .replace(/^_|_$/g, "");
}

/** The same for a noun and its plural. It need not be a word: `companies` gives `compani`. */
export function stemOf(name: string): string {
  return snakeCase(name)
    .replace(/people$/, "person")
    .replace(/children$/, "child")
    .replace(/(?<![su])s$/, "")
    .replace(/e$/, "")
    .replace(/y$/, "i");
}

/** What a column such as `customer_id` points to, by its name alone. */
export function referentOf(column: string): string | undefined {
  return snakeCase(column).match(/^(.+)_(id|uuid|fk)$/)?.[1];
}

/** The first of the wanted names that is free, as a bare word of the language. It is then taken. */
export function claimName(taken: Set<string>, ...wanted: string[]): string {
  const words = wanted.map((name) =>
    [...name.replace(/[^\p{L}\p{N}_]+/gu, "_").replace(/^(?![\p{L}_])|^(?=__proto__$)/u, "t")]
      .slice(0, MAX_NAME_LENGTH)
      .join(""),
  );
  let name = words.find((word) => !taken.has(word));
  for (let count = 2; name === undefined || taken.has(name); count++) {
    name = `${[...(words[0] ?? "")].slice(0, MAX_NAME_LENGTH - 5).join("")}_${count}`;
  }
  taken.add(name);
  return name;
}

export function printedNames(columns: Column[]): string[] {
  return columns.map(({ name }) => printName(name));
}

export function marksDeletion(column: string): boolean {
  return DELETED.test(snakeCase(column));
}
