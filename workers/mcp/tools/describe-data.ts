import { refuse } from "../../../shared/base/errors.ts";
import type { Boundary } from "../../../shared/contract/model.ts";
import { object } from "../../../shared/plan/forgiving.ts";
import { findResource } from "../../../shared/query/fields/resources.ts";
import { explorerDenial, openBoundaries } from "../../../shared/tools/access.ts";
import { describeAll } from "../../../shared/tools/describe/overview.ts";
import { type Description, pageOf } from "../../../shared/tools/describe/page.ts";
import { describeResource } from "../../../shared/tools/describe/resource.ts";
import { searchCatalog } from "../../../shared/tools/describe/search.ts";
import { parseInput, text } from "../../../shared/tools/input.ts";
import { DESCRIPTION_SCHEMA } from "../../../shared/tools/output-schemas.ts";
import { Cursors } from "./cursor.ts";
import { inputSchemaOf, READS, type Tool } from "./tool.ts";

const Input = object({
  resource: text(200).optional(),
  search: text(200).optional(),
  cursor: text(1000).optional(),
});

export function describeData(boundaries: Boundary[]): Tool {
  return {
    dottedName: "app.describe_data",
    definition: {
      name: "describe_data",
      description: "Says what explore_data can read. With no arguments, it lists every resource.",
      inputSchema: inputSchemaOf({
        properties: {
          resource: { type: "string", description: "Its fields, links, metrics and an example." },
          search: { type: "string", description: "Finds resources, fields and terms by word." },
          cursor: { type: "string" },
        },
      }),
      outputSchema: DESCRIPTION_SCHEMA,
      annotations: READS,
    },
    denial: (caller, variables) => explorerDenial(caller, boundaries, variables),
    async run(args, call) {
      const { cursor, ...asked } = parseInput(Input, args);
      const open = openBoundaries(call.caller, boundaries, call.env);
      const description = describe(open, asked);
      const cursors = new Cursors(call, [
        asked,
        open.map(({ spec }) => spec.name),
        call.caller.roles,
      ]);
      const place = await cursors.open(cursor);
      const { body, nextOffset } = pageOf(description, place.offset);
      if (nextOffset === undefined) return { ok: true, ...body, more: false };
      const next = await cursors.make({ ...place, offset: nextOffset });
      return { ok: true, ...body, more: true, cursor: next };
    },
  };
}

function describe(open: Boundary[], asked: { resource?: string; search?: string }): Description {
  const { resource, search } = asked;
  if (resource !== undefined && search !== undefined) {
    refuse("INVALID_ARGUMENTS", "The call has both resource and search.", "Give one of them.");
  }
  if (resource !== undefined) return describeResource(findResource(open, resource), open);
  return search === undefined ? describeAll(open) : searchCatalog(open, search);
}
