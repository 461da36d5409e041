import { eq } from "drizzle-orm";
import type * as z from "zod";
import { LOCK_CHECK } from "../../../../shared/api/approval-calls.ts";
import type { playgroundOperations } from "../../../../shared/api/operations/playground.ts";
import type { AuditEvent } from "../../../../shared/audit/event.ts";
import { principalId } from "../../../../shared/auth/caller.ts";
import { rolesInTenant } from "../../../../shared/auth/person.ts";
import { OWN_ISSUER } from "../../../../shared/auth/token.ts";
import { refuse } from "../../../../shared/base/errors.ts";
import type { Model } from "../../../../shared/contract/model.ts";
import { findAttachment } from "../../../../shared/ledger/events.ts";
import { apiKeys } from "../../../../shared/ledger/tables/people.ts";
import { strangerRefusal } from "../../../../shared/members/roles.ts";
import { planInWords } from "../../../../shared/plan/words.ts";
import { placeOf } from "../../../../shared/source/place.ts";
import { runQuery } from "../../../../shared/source/run.ts";
import { roleDenial } from "../../../../shared/tools/access.ts";
import { refuseDriftedRead } from "../../../../shared/tools/drifted.ts";
import {
  exploringQuestion,
  namedQuestion,
  type Question,
  resolveQuestion,
} from "../../../../shared/tools/question.ts";
import { parseViewId, unsealView, type View } from "../../../../shared/tools/view.ts";
import { visibleModel } from "../../../../shared/tools/visible.ts";
import { recordAct } from "../../base/record.ts";
import { MINUTE_MS, type Services } from "../../base/services.ts";
import type { Authority } from "../../contracts/authority.ts";
import { checkedFor } from "../../contracts/check-drift.ts";
import { personWithAccess } from "../../people/access.ts";
import { findLiveKey } from "../../people/keys.ts";
import { rolesNow } from "../../people/members.ts";
import { type Call, isLiveGrant } from "../../people/sessions.ts";
import { limitAtOnce } from "../../people/throttle.ts";
import { readingIn, tenantAuthority } from "../../tenants/places.ts";
import { onceArrived } from "./handler.ts";

type OpenedView = z.input<typeof playgroundOperations.openView.output>;

/** This Worker cannot reach a tenant's budget, so the ledger counts its views. */
const VIEWS_AT_ONCE = { most: 4, what: "views", windowMs: MINUTE_MS };
/** This Worker does not see agents' calls, so any view may be the first read after a quiet time. */
const CHECK = { maxAgeMs: LOCK_CHECK.quietMs };

/** Shows the person who asked what their agent saw only as tokens. Anyone else learns nothing. */
export async function openView(call: Call, text: string): Promise<OpenedView> {
  const { services, person } = call;
  const { ledger } = services;
  const id = parseViewId(text);
  const found = await onceArrived(id.evidenceId, async () => {
    const any = await findAttachment(ledger, id.evidenceId, services.now());
    return person.identities.includes(any?.event.actor.owner ?? "") ? any : undefined;
  });
  const view = found && (await unsealView(found.sealed, id, services.now()));
  if (!found || !view) {
    const next = "Sign in as the person whose agent asked, or ask again: a view lasts a day.";
    refuse("NOT_FOUND", "There is no such view.", next);
  }

  if (!(await couldAskAgain(call, view, found.event))) refuseEnded();

  // The scope was derived under that contract, and means nothing under another.
  const served = await tenantAuthority(services, view.scope.tenant, CHECK);
  if (!served || served.digest !== found.event.call?.contract) refuseOutdated();
  const askedOf = (model: Model): ReturnType<typeof questionOf> =>
    questionOf(visibleModel(model, view.scope.roles ?? []), view);
  const asked = askedOf(served.model);
  const authority = await checkedFor(services, served, asked.resource.boundary, CHECK);
  const question = askedOf(authority.model);
  if (!(await keepsRoles(services, authority, view, question))) refuseEnded();
  const query = resolveQuestion(question, {
    now: new Date(view.nowMs),
    offset: view.offset,
    shuffleKey: () => view.shuffleKey,
  });
  const { boundary } = question.resource;
  if (placeOf(authority.places, boundary)?.id !== view.scope.place) {
    refuse("CONFLICT", "The tenant has been moved since this was asked.", "Ask again.");
  }
  refuseDriftedRead(authority.drift, query.uses, boundary);

  const { tenant } = view.scope;
  const source = readingIn(services, authority, boundary).readSource(boundary.spec.source);
  const limit = view.limit ?? query.limit;
  const { rows, more, notes } = await limitAtOnce(
    services,
    { counts: ["view", tenant], ...VIEWS_AT_ONCE },
    async () => {
      await recordAct(
        { services, person },
        { kind: "view.opened", tenant, subject: id.evidenceId },
      );
      return runQuery({ ...query, limit }, view.scope, source);
    },
  );
  const { columns } = query;
  const words = planInWords(question.plan);
  return { columns, rows, more, notes, tenant, words, asked_at: found.event.at };
}

/** A view reads live rows, so it lasts only while both its person and their credential do. */
async function couldAskAgain(
  { services, person, session }: Call,
  { credential, scope: { tenant } }: View,
  asked: AuditEvent,
): Promise<boolean> {
  // The MCP Worker takes a token for some seconds after its person's access has ended.
  const issuedAtMs = credential?.kind === "token" ? credential.issuedAtMs : undefined;
  const isOwn = asked.actor.id.startsWith(principalId(OWN_ISSUER, ""));
  const sinceMs = (isOwn && issuedAtMs) || Date.parse(asked.at);
  const access = { sinceMs, tenant, admin: credential?.kind === "playground" };
  const current = await personWithAccess(services, person.id, access);
  if (!current) return false;

  // A key or an outside token gives a tenant to a person who needs no role there. But where the
  // provider has named their tenant at this sign-in, its word counts.
  const needsTenant = !credential || credential.kind === "connection" || session?.claimed.length;
  const hasTenant =
    session?.tenants.some(({ id }) => id === tenant) || rolesInTenant(current, tenant).length > 0;
  if (needsTenant && !hasTenant && !person.admin) return false;

  if (credential?.kind === "connection") return isLiveGrant(services, credential.id);
  if (credential?.kind !== "key") return true;
  return (await findLiveKey(services, eq(apiKeys.id, credential.id))) !== undefined;
}

/** Whether whoever asked is still a member, with every role that the question was answered under. */
async function keepsRoles(
  services: Services,
  authority: Authority,
  { origins, scope }: View,
  { resource, capability }: Question,
): Promise<boolean> {
  // A view from 0.1.0 has no origins, and its contract names no role.
  if (!origins) return true;
  const roles = await rolesNow(services, authority, origins);
  const required = [resource.boundary.spec.requireRoles, capability?.spec.requireRoles];
  return (
    !strangerRefusal({ tenant: scope.tenant, roles }, authority.model) &&
    (scope.roles ?? []).every((role) => roles.includes(role)) &&
    !required.some((any) => roleDenial(roles, any))
  );
}

function refuseEnded(): never {
  const message = "The access with which this was asked has ended.";
  return refuse("NOT_FOUND", message, "Ask again, with a connection or a key that works.");
}

function questionOf(model: Model, view: View): Question {
  if (view.capability === undefined) {
    const boundary = model.boundaries.get(view.boundary) ?? refuseOutdated();
    return exploringQuestion([boundary], view.arguments);
  }
  return namedQuestion(model.capabilities.get(view.capability) ?? refuseOutdated(), view.arguments);
}

function refuseOutdated(): never {
  return refuse("CONFLICT", "The contract has changed since this was asked.", "Ask again.");
}
