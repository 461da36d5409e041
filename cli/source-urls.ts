import { attemptSync } from "../shared/base/errors.ts";
import type { Engine } from "../shared/contract/lock.ts";
import { parseAddress } from "../shared/database/address.ts";
import { tidyUrl } from "./env-file.ts";
import { WrongUsage } from "./output.ts";

/** Reads `--source NAME=URL`. No message repeats what was typed, since it holds a password. */
export function parseSourceUrls(flag: string, pairs: string[] = []): Map<string, string> {
  const sources = new Map<string, string>();
  for (const pair of pairs) {
    const [, name, url] = pair.match(/^([\w.:-]+)=(.*)$/s) ?? [];
    if (name === undefined || url === undefined) {
      throw new WrongUsage(`${flag} takes NAME=URL, such as main=postgres://localhost/app.`);
    }
    if (sources.has(name)) throw new WrongUsage(`${flag} names ${name} twice.`);
    engineOf(`${flag} ${name}`, url);
    sources.set(name, url);
  }
  return sources;
}

export function engineOf(flag: string, url: string): Engine {
  const address = attemptSync(() => parseAddress(tidyUrl(url), flag));
  if (address.ok) return address.value.engine;
  throw new WrongUsage(`${address.message} ${address.next}`);
}
