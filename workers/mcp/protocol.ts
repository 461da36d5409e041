import {
  createMcpHandler,
  isLegacyRequest,
  type Server,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";

/** Hands a message to the server, in whichever revision of the protocol it came. */
export async function exchange(
  server: Server,
  request: Request,
  parsedBody: unknown,
): Promise<Response> {
  // A batch is streamed, so that its answers need not all wait in memory for the slowest.
  const isSingle = request.method === "POST" && !Array.isArray(parsedBody);
  if (!isSingle || !(await isLegacyRequest(request, parsedBody))) {
    return createMcpHandler(() => server).fetch(request, { parsedBody });
  }
  // The handler would answer a 2025 client with an event stream, which costs more than JSON.
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
  await server.connect(transport);
  return transport.handleRequest(request, { parsedBody });
}
