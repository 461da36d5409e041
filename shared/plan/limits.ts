/** How large a plan may be. Each figure is well above what a real question needs. */
export const PLAN_LIMITS = {
  /** In one list. */
  filters: 50,
  /** In the whole plan. */
  comparisons: 200,
  /** In one `in` or `not_in`. */
  listValues: 1000,
  /** In the whole plan. */
  values: 5000,
  textLength: 4000,
  nameLength: 320,
  selected: 200,
  derived: 20,
  /** The fields, numbers and operators of one derived value, with earlier ones written out. */
  derivedParts: 100,
  groups: 8,
  measures: 30,
  calculations: 30,
  orderKeys: 10,
  bands: 100,
  pathLinks: 4,
  tables: 24,
  windowUnits: 10_000,
  /** With their subqueries. */
  steps: 40,
  stepTables: 60,
  /** In one step, with each step that it reads written out. */
  spreadTables: 200,
  /** In one list of a step that groups or sorts. */
  stepKeys: 50,
  /** What one step is sorted by, with the keys that break ties. */
  stepSorts: 500,
  /** The objects and lists of all the steps, and how deep they nest. */
  stepParts: 6000,
  stepDepth: 100,
  /** From the first value of a series to its last. */
  seriesSteps: 10_000,
  /** The levels of a recursion, after the rows that it starts from. */
  recursionDepth: 100,
  /** In one step. Each reads the step's tables again. */
  groupingSets: 32,
  /** How many stored or given texts one computed text may be as long as. */
  textGrowth: 100,
  /** The nodes of one formula in the tree, where an operator may use an argument twice. */
  formulaParts: 20_000,
  /** Rows times outputs, where all rows are worked on in a Worker's memory. */
  heldValues: 200_000,
  /** Whatever the contract allows, so that one answer leaves most of a Worker's memory free. */
  answerCells: 50_000,
  answerBytes: 2 * 1024 * 1024,
} as const;
