import type { Plan } from "../../../shared/plan/schema.ts";
import type { Formula, Step, StepTable } from "../../../shared/plan/steps.ts";
import { type Kind, WORDS } from "./columns.ts";
import { childrenOf, shapeOf } from "./evaluate.ts";
import type { Random } from "./random.ts";
import type { Boundary } from "./world.ts";

const STARTS = [
  "accounts",
  "orders",
  "orders",
  "items",
  "marks",
  "notes",
  "replies",
  "kinds",
  "parts",
];

type Fields = [name: string, kind: Kind][];

const fn = (name: string, ...of: Formula[]): Formula => ({ fn: name, of });

/** A plan with steps, over every scope mode. Each step's first two outputs are integers. */
export function randomSteps(random: Random, boundary: Boundary): Plan {
  const { pick, chance, int, some } = random;
  const one = <T>(...options: (() => T)[]) => pick(options)();
  const steps: Step[] = [];
  let aliases = 0;

  const table = (name: string): StepTable => ({ name, as: `t${aliases++}` });
  const fieldsOf = ({ name, as }: StepTable): Fields =>
    steps.some((step) => step.as === name)
      ? [0, 1].map((index) => [`${as}.v${index}`, "integer"])
      : Object.entries(shapeOf(name).columns)
          .filter(([column]) => column !== "serial")
          .map(([column, kind]) => [`${as}.${column}`, kind]);

  function formulas(fields: Fields) {
    const field = (kind: Kind): Formula | undefined => {
      const fitting = fields.filter((each) => each[1] === kind);
      return fitting.length > 0 ? { field: pick(fitting)[0] } : undefined;
    };
    const text = () => field("text") ?? { value: pick(WORDS) };
    const whole = () => field("integer") ?? { value: 1 };
    const integer = (depth = 1): Formula =>
      depth <= 0 || chance(0.4)
        ? one(whole, whole, () => ({ value: int(-2, 6) }))
        : one<Formula>(
            () => fn(pick(["add", "subtract", "multiply", "divide"]), whole(), integer(depth - 1)),
            () => fn("coalesce", whole(), integer(depth - 1)),
            () => fn("case", condition(depth - 1), whole(), ...some(0, 1, whole)),
            () => fn("length", text()),
          );
    const decimal = () =>
      fn("round", fn("multiply", field("decimal") ?? { value: 1.5 }, whole()), { value: 1 });
    const year = (): Formula => ({
      ...fn("extract", field("date") ?? { value: "2024-02-29", type: "date" }),
      option: "year",
    });
    const condition = (depth = 1): Formula =>
      one(
        () => fn(pick(["eq", "neq", "lt", "gte"]), integer(depth), integer(depth)),
        () => fn("gte", year(), { value: 2024 }),
        () => fn("in", whole(), ...some(1, 3, () => (chance(0.2) ? fn("null") : integer(0)))),
        () => fn("like", text(), { value: pick(["%sh%", "A%", "%n"]) }),
        () => fn("is_null", one(text, whole)),
        () => fn("not", condition(depth - 1)),
        () =>
          depth > 0
            ? fn(pick(["and", "or"]), condition(0), condition(0))
            : fn("neq", whole(), whole()),
      );
    const measure = (): Formula => ({
      ...one<Formula>(
        () => fn("count"),
        () => ({ ...fn("count", one(text, whole)), distinct: true }),
        () => fn(pick(["sum", "min", "max"]), fn("add", whole(), integer())),
      ),
      where: chance(0.2) ? condition(0) : undefined,
    });
    return { integer, whole, text, decimal, condition, measure };
  }

  /** A subquery of one row's children, or else of all the orders. */
  function subquery(outer: StepTable, select: (inner: ReturnType<typeof formulas>) => Formula) {
    const child = childrenOf(outer.name)[0];
    const inner = table(child?.table ?? "orders");
    const make = formulas(fieldsOf(inner));
    const links = (child?.on ?? []).map((column, index) => {
      const key = shapeOf(outer.name).key[index];
      return fn("eq", { field: `${inner.as}.${column}` }, { field: `${outer.as}.${key}` });
    });
    return {
      from: [inner],
      where: fn("and", make.condition(0), ...links),
      select: [{ is: select(make) }],
    };
  }

  function source(): StepTable[] {
    const from = [table(pick(STARTS))];
    for (let joins = int(0, 2); joins > 0; joins--) {
      const { name, as } = pick(from);
      const ups = Object.entries(shapeOf(name).links).map(([link, { to, exclude }]) => ({
        name: link,
        table: to,
        exclude,
      }));
      const way: { name: string; table: string; exclude?: boolean } = pick([
        ...ups,
        ...childrenOf(name),
      ]);
      const next = table(way.table);
      const join = way.exclude ? "inner" : pick(["inner", "left", "left", "right"] as const);
      const on = chance(0.3) ? formulas(fieldsOf(next)).condition() : undefined;
      from.push({ ...next, join, via: `${as}.${way.name}`, on });
    }
    return from;
  }

  function stepOver(from: StepTable[], isLast: boolean): Step {
    const make = formulas(from.flatMap(fieldsOf));
    const outer = pick(from);
    const conditions = some(0, 1, () =>
      one<Formula>(
        make.condition,
        () => ({ fn: "exists", step: subquery(outer, ({ whole }) => whole()) }),
        () =>
          fn("not", { ...fn("in", make.whole()), step: subquery(outer, ({ whole }) => whole()) }),
      ),
    );
    const ordering = (by: Formula) => ({
      by,
      dir: pick(["asc", "desc"] as const),
      nulls: pick([undefined, "first", "last"] as const),
    });
    const over = () => ({ per: some(0, 1, make.whole), order_by: [ordering(make.whole())] });
    const key = make.integer();
    const { outputs, ...rest } = one<Step & { outputs: Formula[] }>(
      () => ({
        outputs: [key, make.integer(2), make.text(), make.decimal()],
        distinct: chance(0.4),
      }),
      () => ({
        outputs: [
          key,
          { fn: "scalar", step: { ...subquery(outer, ({ measure }) => measure()), group_by: [] } },
        ],
      }),
      () => ({
        outputs: [
          key,
          {
            ...one(
              () => fn("rank"),
              () => fn("max", make.whole()),
              () => fn("count"),
            ),
            over: over(),
          },
        ],
      }),
      () => ({ outputs: [make.measure(), make.measure()], group_by: [] }),
      () => ({
        outputs: [key, make.measure(), fn("avg", make.decimal())],
        group_by: [key],
        having: chance(0.3) ? fn("gte", fn("count"), { value: 2 }) : undefined,
      }),
    );
    const shown = isLast ? outputs : outputs.slice(0, 2);
    return {
      ...rest,
      from,
      where: conditions[0],
      select: shown.map((is, index) => ({ is, as: `v${index}` })),
      order_by: shown.map((_, index) => ordering({ position: index + 1 })),
      ...(chance(0.2) && { limit: int(1, 9), offset: int(0, 2) }),
    };
  }

  function add(step: Step) {
    const as = `s${steps.length}`;
    steps.push({ ...step, as });
    return table(as);
  }

  const earlier = () => add(stepOver(source(), false));
  const combine = pick(["union", "union_all", "intersect", "except"] as const);
  const from = one(
    source,
    () => [earlier()],
    () => [add({ combine, from: [earlier(), earlier()].map(({ name }) => ({ name })) })],
  );
  const last = stepOver(from, true);
  return { from: `${boundary.name}.orders`, steps: [...steps, last] };
}
