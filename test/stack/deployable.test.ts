import { expect, test } from "vitest";
import { unstable_readConfig as readConfig } from "wrangler";
import { packagePath } from "../../cli/paths.ts";
import { WRANGLER_FILES } from "../../cli/project.ts";
import { ensureSecrets } from "../../cli/stack/secrets.ts";
import { addressesOf } from "../../cli/stack/start.ts";
import { workerVariables } from "../../cli/stack/variables.ts";
import { WORKERS } from "../../cli/stack/workers.ts";
import { contractOf } from "../../shared/contract/compile.ts";
import { bundleOf } from "../support/bundles.ts";
import { scratchFolder } from "../support/cli.ts";

const contract = contractOf(`
  CREATE AGENT CONTEXT app
    BIND tenant_id FROM ENVIRONMENT SHOP_TENANT
    BIND principal FROM STATIC_DEV SHOP_USER
    BIND greedy FROM ENVIRONMENT AMBIT_WRITE_SOURCE_MAIN
  END
  CREATE CAPABILITY shop.inspect_order
    USING CONTEXT app
    SOURCE main
    ON orders
    TENANT KEY shop_id
    LOOKUP order_id BY id
    ALLOW READ id
  END`);

async function variablesUnder(shell) {
  const secrets = await ensureSecrets(scratchFolder());
  const sources = { AMBIT_SOURCE_MAIN: "read-url", AMBIT_WRITE_SOURCE_MAIN: "write-url" };
  const recipe = { port: 8787, publicOrigins: [], contract, environment: shell };
  const stack = addressesOf(recipe, "ledger-url", sources);
  return workerVariables({ stack, secrets }, contract, shell);
}

test.each(["mcp", "approval"] as const)(
  "wrangler deploy --dry-run builds the %s Worker",
  async (worker) => {
    expect(await bundleOf(worker)).toContain(worker === "mcp" ? "TenantBudget" : "ApprovalService");
  },
);

test.each(["mcp", "approval"] as const)(
  "the local %s Worker is the one that is deployed",
  (worker) => {
    expect(readConfig({ config: packagePath(WRANGLER_FILES[worker]) })).toMatchObject(
      WORKERS[worker],
    );
  },
);

test("the MCP Worker's code knows no ledger and its config holds no variable", async () => {
  const code = await bundleOf("mcp");
  for (const name of ["AMBIT_LEDGER_URL", "// shared/ledger/", "// shared/sql/write"]) {
    expect(code.includes(name), name).toBe(false);
  }
  expect(readConfig({ config: packagePath(WRANGLER_FILES.mcp) })).toMatchObject({ hyperdrive: [] });
  expect(readConfig({ config: packagePath(WRANGLER_FILES.mcp) }).vars).toEqual({});
});

test("the MCP Worker gets no write credential, ledger URL or private key, whatever the shell holds", async () => {
  const { mcp } = await variablesUnder({
    AMBIT_WRITE_SOURCE_MAIN: "from-shell",
    AMBIT_LEDGER_URL: "from-shell",
    AMBIT_HANDLER_SECRET: "from-shell",
    AMBIT_OIDC_SECRET: "from-shell",
  });
  expect(Object.keys(mcp).sort()).toEqual([
    "AMBIT_CONSOLE_URL",
    "AMBIT_DATA_KEY",
    "AMBIT_MCP_URL",
    "AMBIT_PUBLIC_KEYS",
    "AMBIT_SOURCE_MAIN",
  ]);
  expect(mcp.AMBIT_SOURCE_MAIN).toBe("read-url");
  expect(JSON.parse(mcp.AMBIT_PUBLIC_KEYS).keys[0]).not.toHaveProperty("d");
});

test("settings and bound values pass from the shell, and a deployment's credentials do not", async () => {
  const { mcp, approval } = await variablesUnder({
    SHOP_TENANT: "7",
    SHOP_USER: "sam",
    UNRELATED: "x",
    AMBIT_RECEIPTS: "ledger",
    AMBIT_HANDLER_REFUNDS: "http://127.0.0.1:3000/refunds",
    AMBIT_LEDGER_URL: "production",
    AMBIT_WRITE_SOURCE_OTHER: "production",
    AMBIT_PIPELINE_KEY: "production",
  });
  const bound = { SHOP_TENANT: "7", AMBIT_DEV_SHOP_USER: "sam" };
  expect(mcp).toMatchObject(bound);
  expect(approval).toMatchObject({
    ...bound,
    AMBIT_RECEIPTS: "ledger",
    AMBIT_HANDLER_REFUNDS: "http://127.0.0.1:3000/refunds",
    AMBIT_LEDGER_URL: "ledger-url",
    AMBIT_WRITE_SOURCE_MAIN: "write-url",
  });
  expect(Object.values(approval)).not.toContain("production");
  expect(approval).not.toHaveProperty("UNRELATED");
});
