import { type SQL, sql } from "drizzle-orm";
import { refuse } from "../../base/errors.ts";
import { choices, quote } from "../../base/words.ts";
import { labelsOf } from "../../contract/implied.ts";
import type { Label } from "../../contract/schema.ts";
import { call, fixedText, pairsOf, refuseType } from "../tree/build.ts";
import { readLiteral } from "../tree/literal.ts";
import type { Expr, Node } from "../tree/tree.ts";
import { isInteger } from "../tree/types.ts";
import { isCall } from "../tree/walk.ts";
import { binaryTextSql, MYSQL_EXACT_TEXT } from "./storage.ts";
import { define, fill, numberSql, optionOf } from "./table.ts";

/* `VALUES (0 AS 'draft')`: a stored code as its label, and a code without one as its own text. */

/** As both engines spell an integer. */
const INTEGER = /^(0|-?[1-9]\d{0,19})$/;

/** Its argument is the code, and its option the labels as JSON. */
export type Labelled = Node<"call">;

const labelledOp = define({
  name: "labelled",
  use: "same",
  fails: false,
  postgres(args, node) {
    const own = fill('(cast({0} as text) collate "default")', args);
    return caseSql(
      node,
      hasIntegerCodes(node) ? fill("{0}", args) : binaryTextSql("postgres", own),
      own,
    );
  },
  mysql(args, node) {
    // Without `+ 0`, a ZEROFILL column would spell 7 as 007.
    const code = fill(hasIntegerCodes(node) ? "({0} + 0)" : MYSQL_EXACT_TEXT, args);
    return fill(MYSQL_EXACT_TEXT, [caseSql(node, code, fill(MYSQL_EXACT_TEXT, [code]))]);
  },
});

function caseSql(node: Expr, subject: SQL, otherwise: SQL): SQL {
  const branches = labelsIn(node).map(
    ({ code, label }) => sql`when ${hasIntegerCodes(node) ? numberSql(code) : code} then ${label}`,
  );
  return sql`(case ${subject} ${sql.join(branches, sql` `)} else ${otherwise} end)`;
}

/** A code shown as its label. It keeps its origin, so a labelled key still identifies its row. */
export function labelled(code: Expr, labels: Label[]): Expr {
  if (!isInteger(code) && !["text", "enum", "uuid"].includes(code.type)) {
    refuseType(code, "takes no labels", "Give labels to integers or to text.");
  }
  const stranger = labels.find((each) => !canHold(code, each.code));
  if (stranger) {
    const message = `${quote(stranger.code)} is not a code of ${code.name}.`;
    refuse("INVALID_ARGUMENTS", message, "Write each code as the column stores it.");
  }
  const option = JSON.stringify(labels.map(({ code, label }) => ({ code, label })));
  return call(labelledOp, "text", [code], { origin: code.origin, option });
}

/** Whether some value of this field is spelled just so. */
function canHold(code: Expr, text: string): boolean {
  if (isInteger(code)) return INTEGER.test(text);
  const textKind = code.type === "uuid" ? "uuid" : undefined;
  const { maxLength = Infinity, textKind: kind } = code.origin?.column ?? {};
  const isCut = [...text].length > maxLength || (kind === "padded" && text.endsWith(" "));
  const typed = { name: code.name, type: "text", textKind, members: code.members } as const;
  return !isCut && readLiteral(text, typed) === text;
}

function labelsIn(node: Expr): Label[] {
  return JSON.parse(optionOf(node));
}

function hasIntegerCodes({ args }: Expr): boolean {
  return args.every(isInteger);
}

/** The labelled field that a value is, under its other forms. `isDeep` looks into other queries too. */
export function labelledIn(value: Expr, isDeep = true): Labelled | undefined {
  if (isCall(value, "labelled")) return value;
  const isForm = value.kind === "field" || (value.kind === "call" && value.op.use === "same");
  const inner = isForm ? value.args[0] : isDeep && passedOn(value);
  return inner ? labelledIn(inner, isDeep) : undefined;
}

function passedOn(value: Expr): Expr | undefined {
  if (value.kind === "output") return value.source;
  return value.kind === "subquery" && value.test === "scalar" ? value.rel.columns[0] : undefined;
}

/** The codes that show as this text. A column of text may hold a label's own words as well. */
export function codesOf(node: Labelled, text: string): string[] {
  const labels = labelsIn(node);
  const isUnlisted =
    node.args.every((code) => canHold(code, text)) && !labels.some(({ code }) => code === text);
  const listed = labels.filter(({ label }) => label === text).map(({ code }) => code);
  return isUnlisted ? [...listed, text] : listed;
}

/** Refuses a test for a text that no row can show, such as a misspelled label or a listed code. */
export function requireLabel(subject: Expr, value: Expr, isWithheld = false): void {
  const [node, text] = [labelledIn(subject), fixedText(value)];
  if (!node || text === undefined || codesOf(node, text).length > 0) return;
  const labels = labelsIn(node);
  const meant = labels.find(({ code }) => code === text)?.label;
  const names = labels.map(({ label }) => label);
  const instead = meant ? `its label, ${quote(meant)}` : `one of ${choices(names, text)}`;
  const message = `${quote(text)} is not a value of ${subject.name}.`;
  refuse("INVALID_ARGUMENTS", message, `Use ${isWithheld ? "another value" : instead}.`);
}

/** The sides of a comparison, where one is labelled and another would be taken for a code. */
export function besideLabels(sides: Expr[], needsOrder: boolean): Expr[] {
  const subject = sides.find(labelsBehind);
  const labels = subject && labelsBehind(subject);
  if (!subject || !labels) return sides;
  const isNumber = (side: Expr): boolean =>
    side.kind === "literal" &&
    labels.every(({ code }) => INTEGER.test(code)) &&
    (isInteger(side) || (needsOrder && INTEGER.test(fixedText(side) ?? "")));
  // `status > 1` would compare each label with the text '1', and so hold of every row.
  if (sides.some(isNumber)) {
    const message = `${subject.name} holds labels, which are not compared with a number.`;
    refuse("INVALID_ARGUMENTS", message, "Name the labels that you mean, as text.");
  }
  // The other end of a relationship holds the same codes, so it is compared by the same labels.
  return sides.map((side) =>
    !labelsBehind(side) && (pointsAt(side, subject) || pointsAt(subject, side))
      ? labelled(side, labels)
      : side,
  );
}

/** A recursion's column has no formula to look into, but it has its origin. */
function labelsBehind(value: Expr): Label[] | undefined {
  const [node, { origin }] = [labelledIn(value), value];
  return node ? labelsIn(node) : origin && labelsOf(origin.resource.spec, origin.column.name);
}

function pointsAt({ origin: from }: Expr, { origin: to }: Expr): boolean {
  return [...(from?.resource.links.values() ?? [])].some(
    (link) =>
      link.to === to?.resource &&
      pairsOf(link).some(([name, key]) => name === from?.column.name && key === to.column.name),
  );
}
