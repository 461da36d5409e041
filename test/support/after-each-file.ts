import { afterAll, vi } from "vitest";

// The next file runs in this same process. Vitest itself restores only the spies.
afterAll(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
  vi.unstubAllEnvs();
});
