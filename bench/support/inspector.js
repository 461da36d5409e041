import { execFileSync } from "node:child_process";
import { EventEmitter } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fetch } from "miniflare";

const TICK_MS = 10;
const MOST_PAUSE_MS = 300;

/**
 * Runs `work` with a function that sends commands to V8's inspector in one Worker's isolate, and an emitter of its events.
 * An isolate has one session at a time, and never answers one that another has displaced.
 */
export async function inspecting({ inspectorPort }, worker, work) {
  const url = `http://127.0.0.1:${inspectorPort}/core:user:ambit-${worker}`;
  const { webSocket } = await fetch(url, { headers: { upgrade: "websocket" } });
  const waiting = new Map();
  const events = new EventEmitter();
  webSocket.accept();
  webSocket.addEventListener("message", ({ data }) => {
    const { id, method, result, error } = JSON.parse(data);
    // workerd's replies to the profiler's commands have a method too.
    if (id === undefined) events.emit(method);
    else if (error) waiting.get(id)?.reject(new Error(error.message));
    else waiting.get(id)?.resolve(result);
  });
  function send(method, params = {}) {
    const id = waiting.size + 1;
    webSocket.send(JSON.stringify({ id, method, params }));
    return new Promise((resolve, reject) => waiting.set(id, { resolve, reject }));
  }
  try {
    return await work(send, events);
  } finally {
    webSocket.close();
  }
}

/** What the MCP Worker's isolate holds, with its array buffers. */
async function heapMb(send) {
  const { usedSize, backingStorageSize } = await send("Runtime.getHeapUsage");
  return (usedSize + backingStorageSize) / 2 ** 20;
}

/**
 * Reading a sampling profile collects at once, and so does stopping it, by when array buffers are freed.
 * `HeapProfiler.collectGarbage` would let other work run, and make garbage, before the heap is read.
 */
async function afterCollecting(send) {
  const commands = ["startSampling", "getSamplingProfile", "stopSampling"];
  const collected = commands.map((command) => send(`HeapProfiler.${command}`));
  const [mb] = await Promise.all([heapMb(send), ...collected]);
  return mb;
}

export function liveHeapMb(stack) {
  return inspecting(stack, "mcp", afterCollecting);
}

/** The most that is seen while `work` runs and just after it. Garbage counts until it is collected. */
export function peakHeapMb(stack, work) {
  return peakOf(heapMb, stack, work);
}

/** The same without garbage, which local workerd, having no limit, lets pile up. */
export function peakLiveHeapMb(stack, work) {
  return peakOf(afterCollecting, stack, work);
}

/** The most that is live where `work` throws. Other samples fall between tasks, and miss what one task holds. */
export function liveHeapAtThrowMb(stack, work) {
  return inspecting(stack, "mcp", async (send, events) => {
    let peak = 0;
    events.on("Debugger.paused", async () => {
      peak = Math.max(peak, await afterCollecting(send));
      void send("Debugger.resume");
    });
    await send("Debugger.enable");
    await send("Debugger.setPauseOnExceptions", { state: "all" });
    await work();
    await send("Debugger.disable");
    return peak;
  });
}

function peakOf(measure, stack, work) {
  return inspecting(stack, "mcp", async (send) => {
    let isRunning = true;
    let peak = 0;
    async function watch() {
      while (isRunning) {
        const start = performance.now();
        peak = Math.max(peak, await measure(send));
        // A collection stops the Worker, which must still have the time to send its answers.
        await sleep(Math.min(3 * (performance.now() - start), MOST_PAUSE_MS));
      }
    }
    await Promise.all([watch(), work().finally(() => (isRunning = false))]);
    return Math.max(peak, await measure(send));
  });
}

/** The CPU time and the resident memory of the newest workerd that this process started. Linux only. */
export function workerdUsage() {
  const args = ["--newest", "--parent", String(process.pid), "workerd"];
  const pid = execFileSync("pgrep", args, { encoding: "utf8" }).trim();
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13, 15);
  const [, kilobytes] = /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"));
  return { cpuMs: (Number(user) + Number(system)) * TICK_MS, residentMb: kilobytes / 1024 };
}
