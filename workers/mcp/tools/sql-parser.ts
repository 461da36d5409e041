import type { Parser } from "../../../shared/query/sql/translate.ts";

let loading: Promise<Parser> | undefined;

/** The parser is large, so the first call that needs it loads it. */
export function sqlParser(): Promise<Parser> {
  loading ??= load();
  return loading;
}

async function load(): Promise<Parser> {
  const parser = await import("libpg-query");
  // A Worker may not compile WebAssembly from bytes, so the bundle brings it as a module.
  const { default: wasm } = await import("libpg-query/wasm/libpg-query.wasm");
  await parser.loadModule({ wasm });
  return parser;
}
