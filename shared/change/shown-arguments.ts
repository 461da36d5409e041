import * as z from "zod";
import { Value } from "../base/value.ts";
import { nameInWords } from "../base/words.ts";
import type { Arguments } from "../contract/arguments.ts";
import { itemPath } from "../contract/prose.ts";
import type { Literal, ScalarArg } from "../contract/schema.ts";
import { amountOf, sum } from "./amounts.ts";
import { valueIn, valuesGiven } from "./change-set.ts";
import type { Write } from "./write.ts";

const Heading = z.object({
  name: z.string(),
  label: z.string(),
  description: z.string().optional(),
  unit: z.string().optional(),
  type: z.enum(["string", "number", "boolean", "rows"]),
});

/** A number is exact text. `title` is that of the row which the value names. */
const Given = z.object({ value: Value, title: z.string().optional() });
export type Given = z.infer<typeof Given>;

/** An argument that was given. A `rows` argument has `fields` and `items` in place of a value. */
export const ShownArgument = Heading.extend({
  ...Given.partial().shape,
  fields: z.array(Heading.extend({ total: z.string().optional() })).optional(),
  /** In the order of `fields`, with null for one that was left out. */
  items: z.array(z.array(Given.nullable())).optional(),
});
export type ShownArgument = z.infer<typeof ShownArgument>;

/** The title of the row that a value of `fee` or `items.fee` names. */
export const ReferenceTitle = z.object({ name: z.string(), value: z.string(), title: z.string() });
export type ReferenceTitle = z.infer<typeof ReferenceTitle>;

export interface ArgumentTerms extends z.infer<typeof Heading> {
  /** A total or a policy limits it, so it says how large the action is. */
  amount?: true;
  /** It is the `LOOKUP`'s, and the row stands for it. */
  findsRow?: true;
  fields?: ArgumentTerms[];
}

export function argumentTermsOf({ spec, body, resource }: Write): ArgumentTerms[] {
  const scalar = ({ name, type, description }: ScalarArg, list?: string): ArgumentTerms => {
    const totals = (body.itemTotals ?? []).filter((t) => t.arg === list && t.field === name);
    const isJudged = body.operation === "call" && !list && body.autoApprove?.column === name;
    const columns = totals.flatMap(({ max }) => (max.from === "field" ? max.column : []));
    return {
      name,
      label: nameInWords(name),
      description,
      unit: resource.spec.fields.find(({ column }) => columns.includes(column))?.unit,
      type,
      amount: totals.length > 0 || isJudged || undefined,
      findsRow: (!list && spec.lookup?.arg === name) || undefined,
    };
  };
  return spec.args.map((arg) => {
    if (arg.type !== "rows") return scalar(arg);
    const { name, type, description } = arg;
    const fields = arg.fields.map((field) => scalar(field, name));
    return { name, label: nameInWords(name), description, type, fields };
  });
}

export function shownArguments(
  terms: ArgumentTerms[],
  args: Arguments,
  titles: ReferenceTitle[] = [],
): ShownArgument[] {
  const known = new Map(titles.map(({ name, value, title }) => [`${name} ${value}`, title]));
  const titled = (name: string, value: Literal): Given => ({
    value,
    title: known.get(`${name} ${value}`),
  });
  return terms.flatMap((arg): ShownArgument[] => {
    const given = valueIn(args, arg.name);
    if (given === undefined) return [];
    if (!Array.isArray(given)) return [{ ...Heading.parse(arg), ...titled(arg.name, given) }];

    const { fields = [] } = arg;
    const items = given.map((item) =>
      fields.map(({ name }) => {
        const value = valueIn(item, name);
        return value === undefined ? null : titled(itemPath({ arg: arg.name, field: name }), value);
      }),
    );
    const totalled = fields.map((field) => ({
      ...Heading.parse(field),
      total: field.amount && sum(valuesGiven(args, arg.name, field.name).map(amountOf)).toFixed(),
    }));
    return [{ ...Heading.parse(arg), fields: totalled, items }];
  });
}
