import type { Column } from "../../shared/contract/lock.ts";
import { isPrintable, printLine, printName } from "../../shared/contract/print.ts";
import { canScope } from "../../shared/source/fit.ts";
import { type Draft, isProtected, likelyScope } from "./draft.ts";
import { claimName, printedNames, referentOf, snakeCase, stemOf } from "./names.ts";
import { columnIn, type Drafted, type DraftedLink } from "./tables.ts";

/* Finds the table that says who belongs to a tenant, and drafts `CREATE MEMBERS` on it. */

export interface Roster {
  table: Drafted;
  /** Missing where the whole table is one tenant's. */
  tenantKey?: string;
  principalKey: string;
  /** The link to the table of users, unless this is that table. */
  user?: DraftedLink;
  role?: Role;
}

/** A column, perhaps behind a link to a table of roles. */
interface Role {
  link?: DraftedLink;
  column: Column;
}

const USERS = /(^|_)(user|member|person|staff(er)?|employe|profil)$/;
const JOINING = /^(member(ship)?|user|staff(er)?|employe|person|rol|access|collaborator)$/;
const ROLE =
  /^((user|member|membership|org|team|account|workspace)_)?(roles?|access_level|permission_level)(_(name|key))?$/;
const ADMIN_FLAG = /^(is_)?(admin|owner)$/;
const ADMIN_ROLE = /^(owner|admin(istrator)?)$/i;
const STANDING =
  /^(status|state|(is_)?(active|enabled|disabled|suspended|blocked|pending|accepted|deactivated)(_at|_on)?)$/;
/** Such as `invited_by_id`: it points at a user, and not at the member. */
const ASIDE = /(^|_)(by|inviter|creator|manager|supervisor|approver)(_|$)/;

/** A join table comes before a table of users, whose tenant column may be only the one last opened. */
export function findRoster(draft: Draft, ready: Set<Drafted>): Roster | undefined {
  const rank = ({ user, role }: Roster): number => 2 * Number(!!role) + Number(!!user);
  return [...ready]
    .flatMap((table) => rosterIn(table, draft) ?? [])
    .sort((a, b) => rank(b) - rank(a))[0];
}

function rosterIn(table: Drafted, { placements }: Draft): Roster | undefined {
  const scope = placements.get(table)?.scope;
  if (scope?.mode !== "key" && scope?.mode !== "organization") return undefined;
  const tenantKey = scope.mode === "key" ? scope.column : undefined;
  const role = roleIn(table);
  const pointers = table.columns.filter(
    ({ name }) =>
      name !== tenantKey &&
      (referentOf(name) || linkOn(table, name)) &&
      !ASIDE.test(snakeCase(name)),
  );
  const targetOf = ({ name }: Column): string =>
    stemOf(linkOn(table, name)?.to.table.name ?? referentOf(name) ?? "");
  const words = snakeCase(table.table.name).split("_").map(stemOf);
  // A role in `project_members` holds for one project, and must not become the tenant's.
  const isOfAPart = pointers.some((column) => {
    const target = targetOf(column);
    const isKeyed = table.table.uniqueKeys.some(
      (key) => key.length > 1 && key.includes(column.name),
    );
    return !USERS.test(target) && !/rol$/.test(target) && (isKeyed || words.includes(target));
  });
  if (isOfAPart) return undefined;

  const principal = pointers.find(
    (column) => USERS.test(targetOf(column)) && canScope(column) && `${table.key}` !== column.name,
  );
  const tenantWord = stemOf(referentOf(tenantKey ?? "") ?? "");
  const last = words.at(-1) ?? "";
  const joins =
    JOINING.test(last) || (last === tenantWord && words.some((word) => JOINING.test(word)));
  if (principal && joins && (role || tenantKey)) {
    return {
      table,
      tenantKey,
      role,
      principalKey: principal.name,
      user: linkOn(table, principal.name),
    };
  }
  const [key, ...more] = table.key
    .filter((name) => name !== tenantKey)
    .map((name) => columnIn(table, name));
  const isUsers =
    USERS.test(stemOf(table.table.name)) && role && key && canScope(key) && more.length === 0;
  return isUsers ? { table, tenantKey, role, principalKey: key.name } : undefined;
}

function linkOn({ links }: Drafted, name: string): DraftedLink | undefined {
  return links.find(({ columns }) => columns.at(-1) === name);
}

function roleIn(table: Drafted): Role | undefined {
  const own = find(table, ROLE, ["text", "integer", "array"]);
  if (own && !linkOn(table, own.name)) return { column: own };
  const link = table.links.find(({ to }) => /(^|_)rol$/.test(stemOf(to.table.name)));
  const named = link && find(link.to, /^(slug|key|code|(role_)?name)$/);
  if (named) return { link, column: named };
  const column =
    own ??
    find(table, /^role_id$/, ["text", "integer"]) ??
    find(table, ADMIN_FLAG, ["boolean", "integer"]);
  return column && { column };
}

function find({ columns }: Drafted, name: RegExp, types = ["text"]): Column | undefined {
  return columns.find((column) => name.test(snakeCase(column.name)) && types.includes(column.type));
}

/** The block is left as comments, since with it a caller who has no role is refused. */
export function memberLines(roster: Roster, draft: Draft, ready: Set<Drafted>): string[] {
  const { table, tenantKey, principalKey, user, role } = roster;
  const tenant = tenantKey === undefined ? undefined : linkOn(table, tenantKey);
  const isOpen = ({ to }: DraftedLink): boolean =>
    ready.has(to) && !isProtected(to, likelyScope(to, draft));
  const needs = ({ to }: DraftedLink): string =>
    `needs ${to.name} to be served, without MIN GROUP SIZE`;
  const named = (keywords: string, link: DraftedLink | undefined, name: RegExp): string[] => {
    const column = find(link?.to ?? table, name);
    if (!column) return [];
    const line = `${keywords} ${pathTo({ link, column })}`;
    return [!link || isOpen(link) ? line : `-- ${line} -- ${needs(link)}`];
  };
  const { key, steps, roles, remark } = rolesOf(roster);
  const administrators = roles.filter((each) => ADMIN_ROLE.test(each));
  const standing = printedNames(table.columns.filter(({ name }) => STANDING.test(snakeCase(name))));
  const hasOwnNames = user !== undefined || table.key.includes(principalKey);
  const clauses = [
    `ON RESOURCE ${table.name}`,
    `PRINCIPAL KEY ${printName(principalKey)}`,
    `ROLE KEY ${key}${role?.link && !isOpen(role.link) ? ` -- ${needs(role.link)}` : ""}`,
    `ROLES ${roles.map(printRole).join(", ")}${remark ? ` -- ${remark}` : ""}`,
    ...(administrators.length > 0
      ? [`ADMINISTRATORS ${administrators.map(printRole).join(", ")}`]
      : []),
    ...(hasOwnNames ? named("EMAIL", user, /^e_?mail(_address)?$/) : []),
    ...(hasOwnNames ? named("NAME", user, /^((full|display)_)?name$/) : []),
    ...(tenant ? named("TENANT NAME", tenant, /^(display_)?name$/) : []),
  ];
  return [
    `${table.name} seems to say who belongs to a tenant. To take roles from it, check and uncomment the`,
    `block below. A token's sub must then be a value of ${printName(principalKey)}, and anyone with no role is refused.`,
    ...steps,
    ...(standing.length > 0
      ? [
          `If ${standing.join(" or ")} marks people who are invited or suspended, leave them out with an ALWAYS WHERE.`,
        ]
      : []),
    "CREATE MEMBERS",
    ...clauses.map((line) => `  ${line}`),
    "END",
  ].map((line) => `-- ${line}`);
}

function pathTo({ link, column }: Role): string {
  return (link ? `${link.name}.` : "") + printName(column.name);
}

interface Roles {
  key: string;
  /** What the resource needs first. */
  steps: string[];
  roles: string[];
  remark?: string;
}

/** No number is given a name here: a wrong guess would make members administrators. */
function rolesOf({ table, role }: Roster): Roles {
  const key = claimName(
    new Set(table.table.columns.map(({ name }) => name)),
    "role",
    "member_role",
  );
  const add = (clause: string): string[] => [`First add to ${table.name}: ${clause}`];
  if (!role) return { key, steps: add(`DERIVE ${key} = 'member'`), roles: ["member"] };
  const path = pathTo(role);
  const { column, link } = role;
  if (ADMIN_FLAG.test(snakeCase(column.name))) {
    const test = column.type === "boolean" ? path : `${path} <> 0`;
    const formula = `DERIVE ${key} = CASE WHEN ${test} THEN 'admin' ELSE 'member' END`;
    return { key, steps: add(formula), roles: ["admin", "member"] };
  }
  const guessed = { key: path, steps: [], roles: ["owner", "admin", "member"] };
  if (column.type === "integer") {
    const steps = add(`FIELD ${path} VALUES (n AS 'admin', ...), with the name of each number`);
    return { ...guessed, steps, remark: "a guess" };
  }
  const {
    table: { allowedValues },
    suggestions,
  } = link?.to ?? table;
  const known =
    column.members ?? allowedValues.get(column.name) ?? suggestions.get(column.name)?.values ?? [];
  const roles = known
    .map(String)
    .filter((each) => isPrintable(each) && /^[^\s,]([^,]*[^\s,])?$/.test(each));
  return roles.length > 0
    ? { ...guessed, roles }
    : { ...guessed, remark: "a guess: list the roles as the table spells them" };
}

function printRole(role: string): string {
  return /^[A-Za-z_]\w*$/.test(role) && !/^anyone$/i.test(role) ? role : printLine(role);
}
