import type { Resource } from "../../../shared/contract/model.ts";
import type { Env } from "./services.ts";

export const NOTICES_PATH = "/notices";

export function consoleUrl(env: Env, path: string): string {
  return new URL(path, env.AMBIT_CONSOLE_URL).href;
}

/** A path with a query. An undefined value is left out. */
export function pathWith(path: string, query: Record<string, string | undefined>): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined) search.set(name, value);
  }
  return search.size > 0 ? `${path}?${search}` : path;
}

export function proposalPath(id: string): string {
  return `/r/${encodeURIComponent(id)}`;
}

export function contractPath(digest: string): string {
  return `/contracts/${digest}`;
}

export function resourcePath({ boundary, name }: Resource): string {
  return pathWith("/model", { boundary: boundary.spec.name, resource: name });
}

export function eventPath(id: string): string {
  return `/activity/events/${encodeURIComponent(id)}`;
}

export function tenantPath(tenant: string, days?: string): string {
  return pathWith("/budgets/tenant", { tenant, days });
}

export function personPath(id: string): string {
  return `/people/${encodeURIComponent(id)}`;
}
