import type {
  BodyTemplate,
  HandlerWriteback,
  Placeholder,
  ProposalBody,
  RequestTemplate,
  Returned,
} from "./schema.ts";

/* Which values an action takes from its arguments, its row and its caller. */

/** A placeholder where it stands. `key` is the query parameter, header or member that it fills. */
export interface Slot {
  value: Placeholder;
  place: "path" | "query" | "header" | "body";
  key?: string;
}

export function handlerOf({ writeback }: ProposalBody): HandlerWriteback | undefined {
  return writeback.via === "handler" ? writeback : undefined;
}

export function requestOf(body: ProposalBody): RequestTemplate | undefined {
  return handlerOf(body)?.request;
}

/** Every placeholder of the action's request, and none if it sends no request. */
export function slotsOf(proposal: ProposalBody): Slot[] {
  const { path = [], query = [], headers = [], body } = requestOf(proposal) ?? {};
  return [
    ...path.flatMap(({ value }): Slot[] => (value ? [{ value, place: "path" }] : [])),
    ...query.flatMap(({ name: key, value: { value } }): Slot[] =>
      value ? [{ value, place: "query", key }] : [],
    ),
    ...headers.flatMap(({ name: key, value }): Slot[] =>
      value.from === "literal" ? [] : [{ value, place: "header", key }],
    ),
    ...(body ? bodySlots(body) : []),
  ];
}

function bodySlots(template: BodyTemplate, key?: string): Slot[] {
  switch (template.from) {
    case "literal":
      return [];
    case "list":
      return template.items.flatMap((item) => bodySlots(item));
    case "object":
      return template.members.flatMap((member) => bodySlots(member.value, member.key));
    default:
      return [{ value: template, place: "body", key }];
  }
}

/** The columns of the row that the request sends, or that a `MAX TOTAL ... FIELD` compares with. */
export function rowFieldsOf(body: ProposalBody): string[] {
  const values = [
    ...slotsOf(body).map(({ value }) => value),
    ...(body.itemTotals ?? []).map(({ max }) => max),
  ];
  return [...new Set(values.flatMap((value) => (value.from === "field" ? value.column : [])))];
}

/** The last key of a returned path, and the key of the object that holds it. Indexes are passed over. */
export function returnedKey({ path }: Returned): { key: string; parent: string } {
  const [key = "", parent = ""] = path.filter((step) => !/^\d+$/.test(step)).reverse();
  return { key, parent };
}
