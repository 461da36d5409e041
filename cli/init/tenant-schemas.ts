import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { refuse } from "../../shared/base/errors.ts";
import { groupBy } from "../../shared/base/group-by.ts";
import { choices, quote } from "../../shared/base/words.ts";
import { isPrintable } from "../../shared/contract/print.ts";
import type { Catalog } from "../../shared/database/catalog.ts";
import { type TableList, tablesIn } from "../../shared/source/catalog.ts";
import { print } from "../output.ts";
import { STATE_FOLDER } from "../paths.ts";
import { draftTables } from "./tables.ts";
import {
  evidentTenantKey,
  type TenantCandidate,
  type TenantSchemas,
  tenantCandidates,
} from "./tenancy.ts";

/* Finds the schemas of an application that has one for each tenant. */

/** A tenant that has missed a migration or two is still one. */
const LEAST_OVERLAP = 0.7;
const MAX_COMMANDS_SHOWN = 100;

const TEMPLATE = /(^|_)(template|tmpl|skeleton)(_|$)|^public$/i;
/** `app_test` is a copy of `app`, and no tenant. */
const COPY =
  /(^|_)(test|testing|dev|development|staging|shadow|backup|archive|audit|history)(_?\d+)?$/i;

export interface TenancyOptions {
  tenantKey?: string;
  singleOrganization?: string;
  schemaPerTenant?: string;
}

/** The largest group of schemas with much the same tables, if two or more could be tenants'. */
export function findTenantSchemas({
  bySchema,
  defaultSchema,
}: TableList): TenantSchemas | undefined {
  const names = [...bySchema.keys()].filter(isPrintable).sort();
  const namesIn = (schema: string): string[] => bySchema.get(schema) ?? [];
  const shapes = groupBy(names, (schema) => JSON.stringify([...namesIn(schema)].sort()));
  const [alike = []] = [...shapes.values()].sort(
    (a, b) => b.length - a.length || namesIn(b[0] ?? "").length - namesIn(a[0] ?? "").length,
  );
  const shape = new Set(namesIn(alike[0] ?? ""));
  const members = names.filter((schema) => {
    const common = namesIn(schema).filter((table) => shape.has(table)).length;
    return common >= LEAST_OVERLAP * Math.max(shape.size, namesIn(schema).length);
  });
  const tenants = members.filter((schema) => !TEMPLATE.test(schema) && !COPY.test(schema));
  if (tenants.length < 2) return undefined;

  const template =
    alike.find((schema) => TEMPLATE.test(schema)) ??
    alike.find((schema) => schema === defaultSchema) ??
    tenants.find((schema) => alike.includes(schema)) ??
    tenants[0];
  return template === undefined ? undefined : { template, tenants };
}

/** Schemas of one shape are taken for tenants', unless a tenant key says otherwise, as that of shards does. */
export async function chosenSchemas(
  { tenantKey, singleOrganization, schemaPerTenant }: TenancyOptions,
  list: TableList,
  alike: TenantSchemas | undefined,
  catalogOf: (schema: string) => Promise<Catalog>,
): Promise<TenantSchemas | undefined> {
  if (schemaPerTenant !== undefined) {
    const template = schemaPerTenant.trim();
    if (!list.bySchema.has(template)) {
      const next = `Choose among ${choices([...list.bySchema.keys()], template)}.`;
      refuse("NOT_FOUND", `This user can read no table in the schema ${quote(template)}.`, next);
    }
    return { template, tenants: alike?.tenants ?? [] };
  }
  if (!alike || tenantKey !== undefined) return undefined;

  const found = `${alike.tenants.length} schemas have the same tables, such as ${alike.tenants.slice(0, 2).join(" and ")}`;
  const flag = `--schema-per-tenant ${alike.template}`;
  // On MySQL a draft holds only the URL's database, and the others may be another application's.
  const isMysql = list.engine === "mysql";
  if (singleOrganization) {
    if (isMysql) return undefined;
    refuse(
      "NOT_ALLOWED",
      `${found}. As one organization's, all of them would be served to that one tenant.`,
      `Use ${flag}, or draft with a user that may read only that organization's schemas.`,
    );
  }
  const keyIn = async (
    schema: string,
  ): Promise<(TenantCandidate & { isInMost: boolean }) | undefined> => {
    const tables = draftTables(await catalogOf(schema), false);
    const candidates = tenantCandidates(tables);
    const [first] = evidentTenantKey(candidates) ? candidates : [];
    return first && { ...first, isInMost: first.tables > tables.length / 2 };
  };
  const [own, home] = await Promise.all([keyIn(alike.template), keyIn(list.defaultSchema)]);
  const tenantsTables = alike.tenants.length * tablesIn(list, [alike.template]).length;
  const isElsewhere = ![alike.template, ...alike.tenants].includes(list.defaultSchema);
  const isShard = own?.isInMost && /^(tenant|org|workspace)/i.test(own.column);
  // Drafted by that key, tenant 1 would get the rows with that id from every schema.
  if (isShard && !isMysql) {
    refuse(
      "INVALID_ARGUMENTS",
      `${found}, and most of those tables have ${own.column}.`,
      `Add ${flag} if each schema is one tenant's, or --tenant-key ${own.column} if that names the tenant in all of them.`,
    );
  }
  if (isShard || (isElsewhere && home && (isMysql || home.tables > tenantsTables))) {
    print(`${found}. If each is one tenant's, draft again with ${flag}.`);
    return undefined;
  }
  print(
    `${found}, so each is taken for a tenant's. If they are not, draft again with --tenant-key COLUMN.`,
  );
  return alike;
}

/** Only a person knows the tenants' ids, so these are a guess, and are never run for them. */
export function printRegistration({ tenants }: TenantSchemas, state: string): void {
  const stateWords = state === STATE_FOLDER ? [] : ["--state", state];
  const start =
    tenants[0]?.match(/^(tenant|org|account|customer|client|company|schema|db)[_-]/i)?.[0] ?? "";
  const isCommon = tenants.every(
    (schema) => schema.startsWith(start) && schema.length > start.length,
  );
  const commands = tenants.map((schema) => {
    const id = isCommon ? schema.slice(start.length) : schema;
    const named = id.startsWith("-") ? ["--schema", schema, "--", id] : [id, "--schema", schema];
    return `npx ambit tenants set ${[...stateWords, ...named].map(shellWord).join(" ")}`;
  });
  if (commands.length === 0) commands.push("npx ambit tenants set ID --schema NAME");
  print("\nWhile it runs, register each tenant. Change each id to the one that its tokens carry:");
  if (commands.length <= MAX_COMMANDS_SHOWN) {
    for (const command of commands) print(`  ${command}`);
    return;
  }
  const path = join(state, "register-tenants.sh");
  writeFileSync(path, `${commands.join("\n")}\n`);
  print(`  ${commands[0]}\nAll ${commands.length} commands are in ${path}.`);
}

function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
