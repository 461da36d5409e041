import { SQL, type SQLChunk, type SQLWrapper, StringChunk, sql } from "drizzle-orm";

/*
 * Under PER TENANT, one model serves every tenant and holds the template's names. These parts of a
 * statement stand where a tenant's place may have another name, until `withNames` fills it in.
 */

/** Left unfilled it fails, so that a path which forgot the tenant's place cannot read the template. */
export class PlacedSchema implements SQLWrapper {
  constructor(readonly name: string) {}

  getSQL(): never {
    throw new Error("Expected a tenant's place for a table of a PER TENANT boundary");
  }
}

/** A type as Postgres spells it. An enum belongs to a schema, so each tenant may have its own. */
export class TypeName extends StringChunk {
  constructor(readonly native: string) {
    super(native);
  }
}

/** How a place's names differ from the template's. */
export interface PlaceNames {
  schema?: {
    template: string;
    own: string;
    /** Tables of the template's schema that other boundaries read for every tenant. */
    except: string[];
  };
  types: [template: string, own: string][];
}

export const TEMPLATE_NAMES: PlaceNames = { types: [] };

export function withNames(statement: SQL, { schema, types }: PlaceNames): SQL {
  const fill = (chunk: SQLChunk): SQLChunk => {
    if (chunk instanceof SQL) return new SQL(chunk.queryChunks.map(fill));
    if (Array.isArray(chunk)) return chunk.map(fill);
    if (chunk instanceof PlacedSchema) {
      return sql.identifier(chunk.name === schema?.template ? schema.own : chunk.name);
    }
    const own = chunk instanceof TypeName && types.find(([native]) => native === chunk.native);
    return own ? new StringChunk(own[1]) : chunk;
  };
  return new SQL(statement.queryChunks.map(fill));
}
