import { refuse } from "./errors.ts";

const CHOICES = {
  AMBIT_JURISDICTION: ["eu", "us", "fedramp"],
  AMBIT_LOCATION_HINT: ["wnam", "enam", "sam", "weur", "eeur", "apac", "oc", "afr", "me"],
};

/** Where Cloudflare is to create Durable Objects. */
export interface ObjectLocation {
  jurisdiction?: string;
  hint?: string;
}

export type LocationSettings = { [Name in keyof typeof CHOICES]?: string };

export function objectLocation(settings: LocationSettings): ObjectLocation {
  return {
    jurisdiction: choice(settings, "AMBIT_JURISDICTION"),
    hint: choice(settings, "AMBIT_LOCATION_HINT"),
  };
}

export function isSameLocation(recorded: ObjectLocation, settings: LocationSettings): boolean {
  const { jurisdiction, hint } = objectLocation(settings);
  return jurisdiction === recorded.jurisdiction && hint === recorded.hint;
}

export function locationInWords({ jurisdiction, hint }: ObjectLocation): string {
  const setting = (name: string, value?: string): string =>
    value ? `${name}=${value}` : `no ${name}`;
  return `${setting("AMBIT_JURISDICTION", jurisdiction)} and ${setting("AMBIT_LOCATION_HINT", hint)}`;
}

/** For a Worker whose variables were changed by other means than `ambit deploy`. */
export function refuseIfMoved(
  recorded: ObjectLocation | undefined,
  settings: LocationSettings,
): void {
  if (!recorded || isSameLocation(recorded, settings)) return;
  refuse(
    "UNAVAILABLE",
    `Tenants' objects were placed with ${locationInWords(recorded)}, and the MCP Worker now has other settings. Objects cannot move, so it serves nothing.`,
    "An operator must run `ambit deploy`, which sets them again.",
  );
}

/** A namespace's objects in the deployment's location. Address every object through this. */
export function located<T extends Rpc.DurableObjectBranded | undefined>(
  namespace: DurableObjectNamespace<T>,
  settings: LocationSettings,
): Pick<DurableObjectNamespace<T>, "idFromName" | "get"> {
  const { jurisdiction, hint } = objectLocation(settings);
  const objects = jurisdiction
    ? namespace.jurisdiction(jurisdiction as DurableObjectJurisdiction)
    : namespace;
  return {
    idFromName: (name) => objects.idFromName(name),
    get: (id) => objects.get(id, { locationHint: hint as DurableObjectLocationHint | undefined }),
  };
}

function choice(settings: LocationSettings, name: keyof typeof CHOICES): string | undefined {
  const value = settings[name]?.trim().toLowerCase();
  if (!value || CHOICES[name].includes(value)) return value || undefined;
  return refuse("UNAVAILABLE", `${name} must be one of ${CHOICES[name].join(", ")}.`, "Change it.");
}
