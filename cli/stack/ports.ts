import { once } from "node:events";
import { type AddressInfo, createServer, type Server } from "node:net";

export const LOOPBACK = "127.0.0.1";

/** Listens on a loopback port and hangs up on every caller. Port 0 asks for any free one. */
export async function holdPort(port = 0): Promise<{ port: number; server: Server }> {
  const server = createServer((socket) => socket.destroy()).listen(port, LOOPBACK);
  await once(server, "listening");
  return { port: (server.address() as AddressInfo).port, server };
}

export async function isFree(port: number): Promise<boolean> {
  try {
    const { server } = await holdPort(port);
    await once(server.close(), "close");
    return true;
  } catch {
    return false;
  }
}

/** A stack takes two ports in a row. These lie below the range that systems hand out at random. */
export async function freePortPair(): Promise<number> {
  for (;;) {
    const port = 10_000 + 2 * Math.floor(Math.random() * 5_000);
    if ((await isFree(port)) && (await isFree(port + 1))) return port;
  }
}
