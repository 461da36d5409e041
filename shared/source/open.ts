import { refuse } from "../base/errors.ts";
import { Recent } from "../base/recent.ts";
import { parseAddress, parseHttpAddress } from "../database/address.ts";
import { HyperdriveBinding } from "../database/hyperdrive.ts";
import type { Source } from "../database/source.ts";
import { ENGINES } from "../engines/reads.ts";

const byUrl = new Recent<string, Source>(100);

/** The variable or binding that holds a source's credential: `AMBIT_SOURCE_MAIN` for `main`. */
export function sourceVariable(use: "read" | "write", name: string): string {
  const prefix = use === "read" ? "AMBIT_SOURCE" : "AMBIT_WRITE_SOURCE";
  return `${prefix}_${name.toUpperCase().replace(/[^A-Z0-9]/g, "_")}`;
}

/** The source behind a URL or a Hyperdrive binding. It holds no connection between calls. */
export function openSource(env: Record<string, unknown>, variable: string): Source {
  const value = env[variable];
  if (typeof value === "string" && value.trim() !== "") {
    return byUrl.get(value) ?? openOverHttp(value, variable);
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
  return ENGINES[engine].overHyperdrive(url);
}

function openOverHttp(text: string, variable: string): Source {
  const { engine, url } = parseHttpAddress(text, variable);
  const source = ENGINES[engine].overHttp(url);
  byUrl.set(text, source);
  return source;
}
