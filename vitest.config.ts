import { availableParallelism } from "node:os";
import { cloudflareTest } from "@cloudflare/vitest-pool-workers";
import { kCurrentWorker } from "miniflare";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

// Nothing that a test does leaves the machine.
process.env.WRANGLER_SEND_METRICS = "false";
process.env.CLOUDFLARE_CF_FETCH_ENABLED = "false";

const WORKERD = "test/**/*.workerd.test.ts";
const FULL = "test/**/*.full.test.ts";
const PACKAGE = "test/**/*.package.test.ts";

export const workerd = cloudflareTest({
  main: "test/support/workerd-main.ts",
  miniflare: {
    compatibilityDate: "2026-04-26",
    compatibilityFlags: ["nodejs_compat"],
    durableObjects: { TENANT_BUDGET: { className: "TenantBudget", useSQLite: true } },
    serviceBindings: { APPROVAL: { name: kCurrentWorker, entrypoint: "ApprovalService" } },
  },
});

/** Until it has timed them, Vitest starts the largest files first. These take longer than their size says. */
const SLOW =
  /\/(writes\/(writes|faults)|stack\/(dev|deploy|demo-seed)|identity\/browser|upgrade\/\w+)\./;

class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (SLOW.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

/** Loading the source takes longer than most files' tests, so the files of one process share it. */
const sharingModules = { isolate: false, setupFiles: "test/support/after-each-file.ts" };
const withServers = { globalSetup: "test/support/servers.ts" };

export default defineConfig({
  test: {
    // Generous, because no test measures speed and a busy machine should fail none.
    testTimeout: 120_000,
    hookTimeout: 180_000,
    // A file spends part of its time waiting for its servers.
    maxWorkers: availableParallelism() + 1,
    sequence: { sequencer: SlowFirst },
    globalSetup: "test/support/build.ts",
    execArgv: [
      // Optimizing PGlite's code takes longer than any test would gain from it.
      "--no-wasm-tier-up",
      "--no-wasm-dynamic-tiering",
      // Tests make much short-lived garbage, which is then collected less often.
      "--max-semi-space-size=64",
    ],
    projects: [
      {
        extends: true,
        test: {
          name: "node",
          ...sharingModules,
          include: ["test/**/*.test.ts"],
          exclude: [WORKERD, FULL, PACKAGE],
        },
      },
      { extends: true, plugins: [workerd], test: { name: "workerd", include: [WORKERD] } },
      {
        extends: true,
        test: { name: "full", include: [FULL], ...sharingModules, ...withServers },
      },
      {
        extends: true,
        test: { name: "package", include: [PACKAGE], ...withServers },
      },
    ],
  },
});
