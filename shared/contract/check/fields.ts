import { canonicalJson } from "../../base/digest.ts";
import { quote } from "../../base/words.ts";
import { ascends, labelsOf, namesIn, sidesOf } from "../implied.ts";
import type { Condition, FieldSpec, Label, MeasureSpec, ResourceSpec } from "../schema.ts";
import type { At, Checker } from "./checker.ts";
import { MAX_PATH_LINKS, type PathEnd, type ResourceNode } from "./graph.ts";

const OPERANDS: Partial<Record<Condition["op"], string>> = {
  in: "a list",
  is_null: "no value",
  not_null: "no value",
  not_true: "no value",
};

/** What a resource says of its columns, and what it computes from them. */
export function checkFields(checker: Checker, node: ResourceNode): void {
  const { resource } = node;
  checker.unique(resource.primaryKey, "column");
  checkColumnLists(checker, resource);
  checkWithheldAreRead(checker, resource);
  checkConditions(checker, resource.always);
  for (const condition of resource.always) checkOwnColumn(checker, node, condition);
  checkFieldSpecs(checker, node);
  checkDerived(checker, node);
  checkLinkLabels(checker, node);
  checkTitle(checker, resource);

  checker.named(resource.metrics, "metric");
  for (const metric of resource.metrics) {
    for (const measure of sidesOf(metric)) {
      checkMeasure(checker, node, measure, [metric]);
    }
  }
  checker.named(resource.bands, "band");
  for (const band of resource.bands) {
    checkPath(checker, node, band.column, [band]);
    checkEdges(checker, band.edges, [band]);
  }
}

type ColumnLists = Pick<ResourceSpec, "read" | "withheld" | "keptOut">;

export function checkColumnLists(checker: Checker, { read, withheld, keptOut }: ColumnLists): void {
  for (const list of [read, withheld, keptOut]) checker.unique(list, "column");
  const readable = new Set(read);
  for (const [index, column] of keptOut.entries()) {
    if (!readable.has(column)) continue;
    const message = `${column} is both readable and kept out.`;
    checker.report("KEPT_OUT", [keptOut, index], message, "Remove it from one of the lists.");
  }
}

export function checkWithheldAreRead(checker: Checker, { read, withheld }: ColumnLists): void {
  const readable = new Set(read);
  for (const [index, column] of withheld.entries()) {
    if (readable.has(column)) continue;
    const message = `${column} is withheld, but is not in ALLOW READ.`;
    const remedy = "List it in ALLOW READ too. To hide it from people as well, use KEEP OUT.";
    checker.report("NOT_READABLE", [withheld, index], message, remedy);
  }
}

/** The language cannot pair an operator with the wrong kind of value, but JSON can. */
export function checkConditions(checker: Checker, conditions: Condition[]): void {
  for (const condition of conditions) {
    const { op, value } = condition;
    const wanted = OPERANDS[op] ?? "one value";
    if (shapeOf(value) === wanted) continue;
    const message = `The operator ${op} does not take ${shapeOf(value)}.`;
    checker.report("INVALID_VALUE", [condition], message, `Give it ${wanted}.`);
  }
}

function shapeOf(value: Condition["value"]): string {
  if (!Array.isArray(value)) return value === undefined ? "no value" : "one value";
  return value.length > 0 ? "a list" : "an empty list";
}

function checkEdges(checker: Checker, edges: string[], at: At): void {
  if (ascends(edges) && edges.length > 0) return;
  const remedy = "List them from the smallest to the largest, each once.";
  checker.report("INVALID_VALUE", at, "A band's edges must ascend.", remedy);
}

/** Follows a path whose value reaches an answer. Its column need not be readable. */
export function checkPath(checker: Checker, node: ResourceNode, path: string, at: At): PathEnd {
  const end = checkLinks(checker, node, path, at);
  if (end?.resource.keptOut.includes(end.name)) {
    const message = `${end.resource.name} keeps ${end.name} out, and this would reveal it.`;
    checker.report("KEPT_OUT", at, message, "Use another field, or remove it from KEEP OUT.");
  }
  return end ?? node.graph.follow(node.resource, path);
}

/** Where a path that the contract itself uses ends, unless one of its links is at fault. */
export function checkLinks(
  checker: Checker,
  { graph, resource }: ResourceNode,
  path: string,
  at: At,
): PathEnd | undefined {
  const end = graph.follow(resource, path);
  const { read, keptOut } = end.resource;
  const guarded = end.through.find(({ protection }) => protection);
  const [first = "", rest] = end.name.split(".");
  if (end.through.length > MAX_PATH_LINKS) {
    const message = `A path has at most ${MAX_PATH_LINKS} links.`;
    checker.report("TOO_DEEP", at, message, "Add a view that shortens it.");
  } else if (guarded) {
    const message = `No path can lead into ${guarded.name}, which is protected.`;
    checker.report("PROTECTION", at, message, "Use another field.");
  } else if (rest !== undefined && !read.includes(end.name) && !keptOut.includes(end.name)) {
    checker.find(graph.linksOf(end.resource), "relationship", first, at);
  } else {
    return end;
  }
  return undefined;
}

function checkOwnColumn(
  checker: Checker,
  { graph, resource }: ResourceNode,
  condition: Condition,
): void {
  if (graph.follow(resource, condition.field).through.length === 0) return;
  const message = "ALWAYS WHERE tests the resource's own columns.";
  const remedy = "Put the test on the related resource, and scope this one through it.";
  checker.report("INVALID_VALUE", [condition], message, remedy);
}

function checkFieldSpecs(checker: Checker, { graph, resource }: ResourceNode): void {
  checker.unique(resource.fields, "field", ({ column }) => column);
  const used = new Set([
    ...resource.read,
    ...resource.derived.map(({ name }) => name),
    ...resource.always.map(({ field }) => field),
    ...resource.derived.flatMap(({ expression }) => namesIn(expression)),
    ...(resource.protection?.measures ?? []),
  ]);
  for (const field of resource.fields) {
    checker.timeZone(field.storedIn, [field]);
    checker.unique(field.values ?? [], "value");
    checkLabels(checker, field);
    checker.unique(field.only ?? [], "use");
    if (used.has(field.column) || graph.isReached(resource, field.column)) continue;
    // A misspelled name here would leave the real column without its ONLY.
    const remedy = checker.suggest(used, field.column, "List it in ALLOW READ.");
    const message = `${quote(field.column)} is not a field of ${resource.name}.`;
    checker.report("NOT_READABLE", [field], message, remedy);
  }
}

/** A label must name one code, and must not look like a code that has no label. */
function checkLabels(checker: Checker, field: FieldSpec): void {
  const { labels = [], values } = field;
  if (labels.length > 0 && values) {
    const message = `${field.column} has both values and labels.`;
    checker.report("INVALID_VALUE", [field], message, "Keep one of the lists.");
  }
  checker.unique(labels, "code", ({ code }) => code);
  const plain = (text: string): string => text.normalize("NFKC").trim().toLowerCase();
  const isInteger = (text: string): boolean => /^-?\d+$/.test(text);
  const hasIntegers = labels.every(({ code }) => isInteger(code));
  const codes = new Set(labels.map(({ code }) => code));
  const seen = new Set<string>();
  for (const [index, { code, label }] of labels.entries()) {
    const isCode = codes.has(label) || (hasIntegers && isInteger(plain(label)));
    if (seen.has(plain(label)) || (isCode && label !== code)) {
      const message = `The label ${quote(label)} could be taken for another ${isCode ? "code" : "label"}.`;
      checker.report("DUPLICATE_NAME", [labels, index], message, "Give it a word of its own.");
    }
    seen.add(plain(label));
  }
}

/** With two lists, a join on the two ends would compare one's labels with the other's. */
function checkLinkLabels(checker: Checker, { graph, resource }: ResourceNode): void {
  const spelled = (labels: Label[]): string => labels.map(canonicalJson).sort().join();
  for (const link of resource.relationships) {
    const target = graph.resources.get(link.resource);
    for (const [index, column] of link.columns.entries()) {
      const ours = labelsOf(resource, column);
      const theirs = target && labelsOf(target, target.primaryKey[index] ?? "");
      if (!ours || !theirs || spelled(ours) === spelled(theirs)) continue;
      const message = `${column} has other labels than the key of ${link.resource} that it points at.`;
      checker.report("INVALID_VALUE", [link], message, "Give both the same VALUES.");
    }
  }
}

function checkTitle(checker: Checker, resource: ResourceSpec): void {
  const { title, name, read, derived, fields, protection } = resource;
  if (title === undefined) return;
  const at: At = [resource, "title"];
  const readable = new Set([...read, ...derived.map((each) => each.name)]);
  if (protection) {
    checker.report("PROTECTION", at, `${name} shows no single row.`, "Remove TITLE.");
  } else if (!readable.has(title)) {
    const remedy = checker.suggest(readable, title, "Name a column of ALLOW READ, or a DERIVE.");
    checker.report("NOT_READABLE", at, `${quote(title)} is not a field of ${name}.`, remedy);
  } else if (
    fields.some(({ column, only }) => column === title && only?.includes("select") === false)
  ) {
    const remedy = "Add SELECT to its ONLY, or name another field.";
    checker.report("NOT_READABLE", at, `${title} cannot be shown, so it is no title.`, remedy);
  }
}

function checkDerived(checker: Checker, node: ResourceNode): void {
  const { read, keptOut, derived } = node.resource;
  const columns = new Set([...read, ...keptOut]);
  const pending = new Set(derived.map(({ name }) => name));
  checker.named(derived, "derived field");
  for (const each of derived) {
    if (columns.has(each.name)) {
      const message = `${each.name} is already a column.`;
      checker.report("DUPLICATE_NAME", [each], message, "Give the derived field another name.");
    }
    for (const path of new Set(namesIn(each.expression))) {
      const { through, resource, name } = node.graph.follow(node.resource, path);
      const isForeign = through.length > 0 && resource.derived.some((other) => other.name === name);
      if (isForeign || (pending.has(path) && !columns.has(path))) {
        const message = `${each.name} cannot be derived from ${path}.`;
        const remedy = "Use columns, and this resource's derived fields from the lines above.";
        checker.report("UNKNOWN_NAME", [each], message, remedy);
      } else {
        checkPath(checker, node, path, [each]);
      }
    }
    pending.delete(each.name);
  }
}

function checkMeasure(checker: Checker, node: ResourceNode, measure: MeasureSpec, at: At): void {
  const { fn, field, where } = measure;
  if (field !== undefined) {
    checkPath(checker, node, field, at);
  } else if (fn !== "count") {
    checker.report("INVALID_VALUE", at, `${fn} needs a field.`, "Name the field to measure.");
  }
  checkConditions(checker, where);
  for (const condition of where) checkPath(checker, node, condition.field, at);
}
