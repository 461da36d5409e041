import { CONTEXT } from "../../support/context.ts";
import { type Kind, nativeOf, type Server, STORED_IN, typeOn, WORDS } from "./columns.ts";
import { DERIVED } from "./derived.ts";
import type { Random } from "./random.ts";

/* A small database with every scope mode, and rows made to be awkward. */

/** A timestamp is milliseconds since 1970, on UTC's clock or, if STORED IN, on that zone's. */
export type Cell = string | number | null;
export type Data = Record<string, Record<string, Cell>[]>;

export const TENANTS = ["acme", "ACME", "acme ", "globex"];

export interface Shape {
  key: string[];
  columns: Record<string, Kind>;
  links: Record<string, { on: string[]; to: string; reverse?: string; exclude?: boolean }>;
}

export const SHAPES: Record<string, Shape> = {
  kinds: { key: ["id"], columns: { id: "integer", label: "text", weight: "integer" }, links: {} },
  places: {
    key: ["id"],
    columns: { id: "integer", city: "text", kind_id: "integer" },
    links: { kind: { on: ["kind_id"], to: "kinds", exclude: true } },
  },
  accounts: {
    key: ["id"],
    columns: {
      id: "integer",
      name: "text",
      tier: "enum",
      credit: "decimal",
      opened: "date",
      ...{ standing: "integer", renews: "date" },
      place_id: "integer",
    },
    links: { place: { on: ["place_id"], to: "places" } },
  },
  orders: {
    key: ["id"],
    columns: {
      id: "integer",
      account_id: "integer",
      kind_id: "integer",
      name: "text",
      amount: "decimal",
      quantity: "integer",
      serial: "integer",
      score: "float",
      placed: "timestamp",
      packed: "timestamp",
      due: "date",
    },
    links: {
      account: { on: ["account_id"], to: "accounts", reverse: "orders" },
      payer: { on: ["account_id"], to: "accounts", exclude: true },
      kind: { on: ["kind_id"], to: "kinds", reverse: "orders" },
    },
  },
  items: {
    key: ["order_id", "n"],
    columns: { order_id: "integer", n: "integer", price: "decimal", name: "text", facts: "listed" },
    links: { sale: { on: ["order_id"], to: "orders", reverse: "items" } },
  },
  marks: {
    key: ["id"],
    columns: { id: "integer", order_id: "integer", n: "integer", points: "integer" },
    links: { item: { on: ["order_id", "n"], to: "items", reverse: "marks" } },
  },
  notes: {
    key: ["id"],
    columns: { id: "integer", account_id: "integer", words: "integer", written: "timestamp" },
    links: { account: { on: ["account_id"], to: "accounts", reverse: "notes" } },
  },
  replies: {
    key: ["id"],
    columns: { id: "integer", note_id: "integer", words: "integer" },
    links: { note: { on: ["note_id"], to: "notes", reverse: "replies" } },
  },
  parts: {
    key: ["id"],
    columns: {
      ...{ id: "integer", account_id: "integer", seen: "timestamp", digits: "text" },
      ...{ cost: "decimal", mass: "decimal", title: "text" },
      ...{
        phase: "text",
        channel: "text",
        following: "integer",
        quarter: "decimal",
        route: "text",
      },
      ...{ flag: "integer", mask: "integer", made: "integer", stock: "integer" },
      ...{ ratio: "listed", grade: "listed", level: "listed", opens: "listed", digest: "listed" },
      ...{ extra: "listed", active: "listed", token: "listed", address: "listed" },
      ...{ took: "listed", code: "listed", trail: "listed", tags: "listed" },
      ...{ facts: "listed", labels: "listed", sizes: "listed", levels: "listed" },
    },
    links: { account: { on: ["account_id"], to: "accounts", reverse: "parts" } },
  },
  folders: {
    key: ["id"],
    columns: {
      ...{ id: "integer", parent_id: "integer", account_id: "integer", name: "text" },
      ...{ amount: "decimal", score: "float", digits: "text", due: "date", tier: "enum" },
    },
    links: {
      parent: { on: ["parent_id"], to: "folders", reverse: "children" },
      account: { on: ["account_id"], to: "accounts" },
    },
  },
};

/** The columns of a table that a question may name on this server. */
export function columnsOn(server: Server, table: string, form: "plan" | "sql" = "sql") {
  return Object.entries(SHAPES[table]?.columns ?? {})
    .filter(([column, kind]) => typeOn(server, column, kind))
    .filter(([column, kind]) => form === "sql" || !nativeOf(column, kind).onlyInSql)
    .map(([column, kind]) => ({ column, kind, native: nativeOf(column, kind) }));
}

const SCOPES: Record<string, string[]> = {
  kinds: ["SHARED REFERENCE"],
  places: ["SCOPED BY REFERENCE"],
  accounts: ["TENANT KEY org", "ALWAYS WHERE hidden = 0"],
  orders: ["TENANT KEY org", `FIELD packed STORED IN '${STORED_IN}'`],
  items: ["TENANT THROUGH sale"],
  marks: ["TENANT THROUGH item"],
  notes: ["TENANT KEY org", "PRINCIPAL SCOPE KEY author"],
  replies: ["TENANT KEY org", "PRINCIPAL THROUGH note"],
  parts: ["TENANT KEY org"],
  folders: ["TENANT THROUGH account"],
};

export interface Boundary {
  name: string;
  zone: string;
  sundays: boolean;
  fiscalMonth: number;
}

export const BOUNDARIES: Boundary[] = [
  { name: "plain", zone: "UTC", sundays: false, fiscalMonth: 1 },
  { name: "local", zone: "America/New_York", sundays: true, fiscalMonth: 11 },
];

/** `rules` are further clauses, by resource. */
export function contractText(rules: Record<string, string[]> = {}) {
  return [CONTEXT, ...BOUNDARIES.flatMap((boundary) => boundaryText(boundary, rules))].join("\n");
}

function boundaryText(boundary: Boundary, rules: Record<string, string[]>) {
  const { name, zone, sundays, fiscalMonth } = boundary;
  const resources = Object.entries(SHAPES).flatMap(([table, { key, columns, links }]) => [
    `CREATE RESOURCE ${table} IN ${name}`,
    `ON ${table}`,
    `PRIMARY KEY ${key.join(", ")}`,
    ...(SCOPES[table] ?? []),
    `ALLOW READ ${Object.keys(columns).filter((column) => !DERIVED[table]?.[column])}`,
    ...Object.entries(columns).flatMap(([column, kind]) => {
      const [formula] = DERIVED[table]?.[column] ?? [];
      if (formula) return `DERIVE ${column} = ${formula}`;
      const codes = Object.entries(nativeOf(column, kind).codes ?? {});
      const labels = codes.map(([label, code]) => `${code} AS '${label}'`);
      return labels.length > 0 ? `FIELD ${column} VALUES (${labels})` : [];
    }),
    ...(rules[table] ?? []),
    ...Object.entries(links).map(
      ([link, { on, to, reverse, exclude }]) =>
        `RELATIONSHIP ${link} ON ${on.join(", ")} REFERENCES ${to}${reverse ? ` REVERSE ${reverse}` : ""}${exclude ? " UNMATCHED EXCLUDE" : ""}`,
    ),
    "END",
  ]);
  return [
    `CREATE BOUNDARY ${name}`,
    "USING CONTEXT app",
    "SOURCE main",
    "ALLOW SQL",
    `TIME ZONE '${zone}'`,
    `WEEK STARTS ${sundays ? "SUNDAY" : "MONDAY"}`,
    `FISCAL YEAR STARTS ${fiscalMonth}`,
    "END",
    ...resources,
  ];
}

/** When clocks changed in New York, Berlin and Sydney, and when years and a leap February ended. */
const EDGES = [
  "2024-03-10T07:00Z",
  "2024-11-03T06:00Z",
  "2024-03-31T01:00Z",
  "2024-10-27T01:00Z",
  "2024-10-27T02:00Z",
  "2024-04-06T16:00Z",
  "2024-01-01T00:00Z",
  "2024-03-01T00:00Z",
  "2023-11-01T04:00Z",
  "2023-03-10T05:00Z",
].map(Date.parse);

const HOUR = 3_600_000;

export function randomInstant(random: Random) {
  const near = random.pick([0, 0, -1, 1, HOUR / 2, -HOUR / 2, HOUR, -HOUR, 1.5 * HOUR]);
  const far = random.chance(0.5) ? random.int(-60, 60) * HOUR : 0;
  return random.pick(EDGES) + near + far;
}

export function randomCell(random: Random, kind: Kind, name: string): string | number {
  if (name === "serial") return `900719925474099${random.int(0, 5)}`;
  const { values } = nativeOf(name, kind);
  if (values) return random.pick(values);
  switch (kind) {
    case "integer":
      return name.endsWith("_id") ? random.int(1, 12) : random.int(-1, 5);
    case "decimal":
      return random.pick(["0.00", "0.10", "0.20", "2.50", "-3.75", "10.00", "99.99", "1234567.89"]);
    case "float":
      return random.int(-4, 12) / 4;
    case "text":
      return random.pick(WORDS);
    case "date":
      return new Date(randomInstant(random)).toISOString().slice(0, 10);
    default:
      return randomInstant(random);
  }
}

const SIZES = {
  kinds: 8,
  places: 9,
  accounts: 11,
  orders: 40,
  items: 48,
  marks: 30,
  notes: 14,
  replies: 20,
  parts: 24,
  folders: 30,
};

/** Links are random, so many point at another tenant's row or at none. */
export function randomData(random: Random): Data {
  const tables = Object.entries(SIZES).map(([table, size]) => {
    const rows = Array.from({ length: size }, (_, index) => {
      const cells = Object.entries(SHAPES[table]?.columns ?? {}).map(([name, kind]) => [
        name,
        random.chance(0.15) ? null : randomCell(random, kind, name),
      ]);
      const key =
        table === "items"
          ? { order_id: 1 + Math.floor(index / 3), n: index % 3 }
          : { id: index + 1 };
      return {
        ...Object.fromEntries(cells),
        ...(table === "marks" && { n: random.int(0, 3) }),
        // A parent comes first, so there is no cycle.
        ...(table === "folders" && {
          parent_id: random.int(Math.max(0, index - 4), index) || null,
        }),
        ...key,
        org: random.chance(0.6) ? "acme" : random.pick(TENANTS),
        author: random.pick(["ann", "ann", "ann", "ANN", "bob"]),
        hidden: Number(random.chance(0.15)),
      };
    });
    return [table, rows];
  });
  const data: Data = Object.fromEntries(tables);
  const { accounts = [] } = visibleData(data);
  for (const [table, fields] of Object.entries(DERIVED)) {
    for (const row of data[table] ?? []) {
      const account = accounts.find(({ id }) => id === row.account_id);
      for (const [name, [, compute]] of Object.entries(fields)) row[name] = compute(row, account);
    }
  }
  return data;
}

/** The rows that acme's ann may see: the scope rules, said again in the plainest way. */
export function visibleData(data: Data): Data {
  const rows = (table: string) => data[table] ?? [];
  const own = (table: string) => rows(table).filter((row) => row.org === "acme");
  const orders = own("orders");
  const items = rows("items").filter((item) => orders.some(({ id }) => id === item.order_id));
  const notes = own("notes").filter(({ author }) => author === "ann");
  const accounts = own("accounts").filter(({ hidden }) => hidden === 0);
  return {
    kinds: rows("kinds"),
    places: rows("places"),
    accounts,
    orders,
    items,
    marks: rows("marks").filter((m) => items.some((i) => i.order_id === m.order_id && i.n === m.n)),
    notes,
    replies: own("replies").filter((reply) => notes.some(({ id }) => id === reply.note_id)),
    parts: own("parts"),
    folders: rows("folders").filter((f) => accounts.some(({ id }) => id === f.account_id)),
  };
}
