declare module "libpg-query/wasm/libpg-query.wasm" {
  const compiled: import("libpg-query").LoadModuleOptions["wasm"];
  export default compiled;
}
