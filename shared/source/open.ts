import * as z from "zod";
import { refuse } from "../base/errors.ts";
import { parseAddress, parseHttpAddress } from "./address.ts";
import type { Source } from "./source.ts";
import { hyperdriveMysql } from "./transports/hyperdrive-mysql.ts";
import { hyperdrivePostgres } from "./transports/hyperdrive-postgres.ts";
import { neonSource } from "./transports/neon.ts";
import { planetScaleSource } from "./transports/planetscale.ts";

const OVER_HTTP = { postgres: neonSource, mysql: planetScaleSource };
const OVER_HYPERDRIVE = { postgres: hyperdrivePostgres, mysql: hyperdriveMysql };

const HyperdriveBinding = z.object({ connectionString: z.string() });

/** The variable or binding that holds a source's credential: `AMBIT_SOURCE_MAIN` for `main`. */
export function sourceVariable(use: "read" | "write", name: string): string {
  const prefix = use === "read" ? "AMBIT_SOURCE" : "AMBIT_WRITE_SOURCE";
  return `${prefix}_${name.toUpperCase().replace(/[^A-Z0-9]/g, "_")}`;
}

/** The source behind a URL or a Hyperdrive binding. It holds no connection between calls. */
export function openSource(env: Record<string, unknown>, variable: string): Source {
  const value = env[variable];
  if (typeof value === "string" && value.trim() !== "") {
    const { engine, url } = parseHttpAddress(value, variable);
    return OVER_HTTP[engine](url);
  }
  const binding = HyperdriveBinding.safeParse(value);
  if (!binding.success) {
    refuse(
      "SOURCE_UNAVAILABLE",
      `This deployment has no ${variable}.`,
      "An operator must set it to the database's URL, or bind a Hyperdrive under that name.",
    );
  }
  const { engine, url } = parseAddress(binding.data.connectionString, variable);
  return OVER_HYPERDRIVE[engine](url);
}
