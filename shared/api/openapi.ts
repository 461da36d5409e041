import * as z from "zod";
import { Refusal } from "../base/errors.ts";
import { API_PATH, CONFIRMATION_HEADER, Unconfirmed } from "./client.ts";
import { operations } from "./operations/index.ts";
import type { Operation } from "./operations/operation.ts";

type Json = Record<string, unknown>;

const WHO_MAY: Record<Operation["access"], string> = {
  person: "For anyone signed in, as far as their roles reach.",
  tenant_admin: "For administrators, and for a tenant's administrators within that tenant.",
  admin: "For administrators.",
};

/** The OpenAPI 3.1 description of `/api/v1`, from the schemas that check its calls. */
export function openApiDocument(consoleUrl: string): Json {
  const schemas: Json = {};
  const paths: Record<string, Json> = {};
  for (const [name, operation] of Object.entries<Operation>(operations)) {
    const path = operation.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = {
      ...paths[path],
      [operation.method.toLowerCase()]: describe(name, operation, schemas),
    };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Ambit", version: "1" },
    servers: [{ url: new URL(API_PATH, consoleUrl).href }],
    security: [{ bearer: [] }],
    paths,
    components: { schemas, securitySchemes: { bearer: { type: "http", scheme: "bearer" } } },
  };
}

function describe(name: string, operation: Operation, schemas: Json): Json {
  const { method, path, access, right, input, output } = operation;
  const inPath: string[] = path.match(/(?<=:)\w+/g) ?? [];
  const parameters: Json[] = Object.entries<z.ZodType>(input.shape)
    .filter(([key]) => method === "GET" || inPath.includes(key))
    .map(([key, field]) => ({
      name: key,
      in: inPath.includes(key) ? "path" : "query",
      required: !field.safeParse(undefined).success,
      ...parameterSchema(field),
    }));
  if (operation.confirm) {
    parameters.push({ name: CONFIRMATION_HEADER, in: "header", schema: { type: "string" } });
  }

  const content = (title: string, schema: z.ZodType, io: "input" | "output"): Json => {
    schemas[title] = componentOf(title, schema, io);
    return { "application/json": { schema: { $ref: `#/components/schemas/${title}` } } };
  };
  const response = (description: string, title: string, schema: z.ZodType): Json => ({
    description,
    content: content(title, schema, "output"),
  });
  const body = z.object(
    Object.fromEntries(Object.entries(input.shape).filter(([key]) => !inPath.includes(key))),
  );
  return {
    operationId: name,
    summary: operation.summary,
    description:
      WHO_MAY[access] + (right ? ` Also for a service key with the right ${right}.` : ""),
    parameters,
    requestBody:
      method === "POST" ? { content: content(`${name}Input`, body, "input") } : undefined,
    responses: {
      200: response("Done.", `${name}Output`, output),
      428: operation.confirm && response("Not yet confirmed.", "Unconfirmed", Unconfirmed),
      default: response("Refused.", "Refusal", Refusal),
    },
  };
}

/** A list or an object travels in a query as JSON text. */
function parameterSchema(field: z.ZodType): Json {
  const { $schema, ...schema } = z.toJSONSchema(field, { io: "input", unrepresentable: "any" });
  const isJson = schema.type === "array" || schema.type === "object";
  return isJson ? { content: { "application/json": { schema } } } : { schema };
}

/** A recursive schema refers to itself from its own root, which here lies inside the document. */
function componentOf(title: string, schema: z.ZodType, io: "input" | "output"): Json {
  const { $schema, ...json } = z.toJSONSchema(schema, { io, unrepresentable: "any" });
  const root = `"$ref":"#/components/schemas/${title}`;
  return JSON.parse(JSON.stringify(json).replaceAll('"$ref":"#', root));
}
