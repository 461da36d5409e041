import { once } from "node:events";
import { connect, createServer } from "node:net";

const ADDED_ROUND_TRIP_MS = 20;

/** A loopback port that leads to `port`, and holds back every reply. */
async function farPort(port, teardown) {
  const sockets = new Set();
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: "127.0.0.1", port: Number(port), noDelay: true });
    near.pipe(far);
    far.on("data", (chunk) => setTimeout(() => near.write(chunk), ADDED_ROUND_TRIP_MS));
    far.on("end", () => setTimeout(() => near.end(), ADDED_ROUND_TRIP_MS));
    for (const socket of [near, far]) sockets.add(socket.on("error", () => socket.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  teardown.add(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return String(server.address().port);
}

/** The same database URL, with every mention of its port replaced by a far one. */
export async function farUrl(url, teardown) {
  const { port } = new URL(url);
  return url.replaceAll(`:${port}/`, `:${await farPort(port, teardown)}/`);
}
