import { fileURLToPath } from "node:url";

export const CONTRACT_FILE = "contract.ambit.sql";
export const STATE_FOLDER = ".ambit";

/** A file that ships with Ambit. Both `cli/` and `dist/` are one folder below the package's root. */
export function packagePath(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}
