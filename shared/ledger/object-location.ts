import { eq } from "drizzle-orm";
import type { ObjectLocation } from "../base/object-location.ts";
import type { Ledger } from "./ledger.ts";
import { objectLocations } from "./tables/deployment.ts";

const BINDING = "TENANT_BUDGET";

/** Where the last `ambit deploy` had tenants' objects placed. A local stack records nothing. */
export async function findLocation(ledger: Ledger): Promise<ObjectLocation | undefined> {
  const [recorded] = await ledger
    .select()
    .from(objectLocations)
    .where(eq(objectLocations.binding, BINDING));
  return recorded?.location;
}

export async function recordLocation(ledger: Ledger, location: ObjectLocation): Promise<void> {
  await ledger
    .insert(objectLocations)
    .values({ binding: BINDING, location })
    .onConflictDoUpdate({ target: objectLocations.binding, set: { location } });
}
