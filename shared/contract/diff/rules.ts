import { isDeepStrictEqual } from "node:util";
import Big from "big.js";
import { canonicalJson } from "../../base/digest.ts";

export type Effect = "widens" | "narrows" | "neutral";

export interface Finding {
  effect: Effect;
  text: string;
}

/** Compares two versions of one part of a contract. It is called only when they differ. */
export type Rule<T> = (before: T, after: T) => Finding[];

/** One rule for each key, so that a key cannot join the schema without saying how it widens. */
export type Rules<T> = { [K in keyof Required<T>]: Rule<T[K]> };

type Amount = number | string;
type Show<T> = (value: T) => string;

export function compare<T>(rule: Rule<T>, before: T, after: T): Finding[] {
  return isDeepStrictEqual(before, after) ? [] : rule(before, after);
}

export function members<T>(rules: Rules<T>): Rule<T> {
  const keys = Object.keys(rules) as (keyof T)[];
  return (before, after) => keys.flatMap((key) => compare(rules[key], before[key], after[key]));
}

export function both<T>(...rules: Rule<T>[]): Rule<T> {
  return (before, after) => rules.flatMap((rule) => rule(before, after));
}

/** Applies a rule to something that follows from the part. */
export function via<T, U>(view: (value: T) => U, rule: Rule<U>): Rule<T> {
  return (before, after) => compare(rule, view(before), view(after));
}

/** A key that identifies the part, or that another rule of the same table covers. */
export const ELSEWHERE: Rule<unknown> = () => [];

export function prose(label: string): Rule<unknown> {
  return () => [{ effect: "neutral", text: `${label} changes.` }];
}

/** A part whose versions have no order. Any change may allow something new, so it widens. */
export function fixed<T>(label: string, show: Show<NonNullable<T>> = shown): Rule<T> {
  const say = (value: T): string => (value === undefined || value === null ? "none" : show(value));
  return (before, after) => [
    { effect: "widens", text: `${label} is now ${say(after)}, and was ${say(before)}.` },
  ];
}

/** An upper limit. None is the widest. */
export function ceiling(label: string): Rule<Amount | undefined> {
  return limit(label, 1);
}

/** A lower limit. None is the widest. */
export function floor(label: string): Rule<Amount | undefined> {
  return limit(label, -1);
}

function limit(label: string, wider: 1 | -1): Rule<Amount | undefined> {
  return (before, after) => {
    if (after === undefined) return [widens(`${label} is no longer limited to ${before}.`)];
    if (before === undefined) return [narrows(`${label} is now limited to ${after}.`)];
    const order = new Big(after).cmp(before);
    if (order === 0) return [];
    const text = `${label} ${order > 0 ? "rises" : "falls"} from ${before} to ${after}.`;
    return [order === wider ? widens(text) : narrows(text)];
  };
}

/** What it means that something comes or goes. `what` completes the sentence. */
interface Sense {
  added(what: string): Finding;
  removed(what: string): Finding;
}

const GRANT: Sense = {
  added: (what) => widens(`Now allows ${what}.`),
  removed: (what) => narrows(`No longer allows ${what}.`),
};
const REQUIREMENT: Sense = {
  added: (what) => narrows(`Now requires ${what}.`),
  removed: (what) => widens(`No longer requires ${what}.`),
};

/** `what` completes "Now allows". */
export function permission(what: string): Rule<boolean> {
  return (_, after) => [after ? GRANT.added(what) : GRANT.removed(what)];
}

/** A list of what is allowed. `what` completes "Now allows". */
export function grants<T>(what: Show<T>): Rule<T[]> {
  return listOf(GRANT, what);
}

/** A list of what must all hold. `what` completes "Now requires". */
export function requirements<T>(what: Show<T>): Rule<T[]> {
  return listOf(REQUIREMENT, what);
}

function listOf<T>({ added, removed }: Sense, what: Show<T>): Rule<T[]> {
  return (before, after) => [
    ...missingFrom(before, after).map((item) => added(what(item))),
    ...missingFrom(after, before).map((item) => removed(what(item))),
  ];
}

export function requirement<T>(what: Show<T>): Rule<T | undefined> {
  return via((value) => (value === undefined ? [] : [value]), requirements(what));
}

/** A list of the only values that are allowed, where no list allows every value. */
export function onlyValues<T>(label: string, show: Show<T>): Rule<T[] | undefined> {
  return (before, after) => {
    if (!after) return [widens(`Now allows any value for ${label}.`)];
    if (!before) return [narrows(`Now allows only ${after.map(show).join(", ")} for ${label}.`)];
    return grants((value: T) => `the value ${show(value)} for ${label}`)(before, after);
  };
}

export interface Keyed<T> {
  key: Show<T>;
  added(item: T): Finding[];
  removed(item: T): Finding[];
  changed(item: T): Rule<T>;
}

/** A list whose items are matched by a key. */
export function keyed<T>({ key, added, removed, changed }: Keyed<T>): Rule<T[]> {
  return (before, after) =>
    pairs(before, after, key).flatMap(([old, current]) => {
      if (old !== undefined && current !== undefined) {
        return compare(changed(current), old, current);
      }
      if (current !== undefined) return added(current);
      return old === undefined ? [] : removed(old);
    });
}

type KeyedList<T> = [key: Show<T>, what: Show<T>, changed: Keyed<T>["changed"]];

/** Like `grants`, for items that can change and keep their key. */
export function keyedGrants<T>(...list: KeyedList<T>): Rule<T[]> {
  return keyedListOf(GRANT, list);
}

/** Like `requirements`, for items that can change and keep their key. */
export function keyedRequirements<T>(...list: KeyedList<T>): Rule<T[]> {
  return keyedListOf(REQUIREMENT, list);
}

function keyedListOf<T>(sense: Sense, [key, what, changed]: KeyedList<T>): Rule<T[]> {
  return keyed({
    key,
    added: (item) => [sense.added(what(item))],
    removed: (item) => [sense.removed(what(item))],
    changed,
  });
}

/** The two versions of each item, either of which may be missing. */
export function pairs<T>(before: T[], after: T[], key: Show<T>): [T | undefined, T | undefined][] {
  const old = new Map(before.map((item) => [key(item), item]));
  const current = new Map(after.map((item) => [key(item), item]));
  const keys = new Set([...current.keys(), ...old.keys()]);
  return [...keys].map((each) => [old.get(each), current.get(each)]);
}

export function widens(text: string): Finding {
  return { effect: "widens", text };
}

export function narrows(text: string): Finding {
  return { effect: "narrows", text };
}

function missingFrom<T>(list: T[], items: T[]): T[] {
  const present = new Set(list.map(canonicalJson));
  return items.filter((item) => !present.has(canonicalJson(item)));
}

function shown(value: unknown): string {
  return typeof value === "string" ? value : canonicalJson(value);
}
