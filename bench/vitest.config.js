import { defineConfig } from "vitest/config";
import tests, { workerd } from "../vitest.config.ts";

const WORKERD = "bench/*.workerd.bench.js";

// Vitest only runs the TypeScript here: each benchmark prints its figures, and none is a test.
export default defineConfig({
  root: new URL("..", import.meta.url).pathname,
  test: {
    ...tests.test,
    testTimeout: 1_800_000,
    fileParallelism: false,
    projects: [
      { extends: true, plugins: [workerd], test: { name: "workerd", include: [WORKERD] } },
      {
        extends: true,
        test: {
          name: "node",
          include: ["bench/*.bench.js"],
          exclude: [WORKERD],
          globalSetup: "test/support/servers.ts",
        },
      },
    ],
  },
});
