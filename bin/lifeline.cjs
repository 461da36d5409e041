// Preloaded into each `wrangler dev` that `ambit dev` starts. The channel to the parent closes
// however the parent ends, SIGKILL included, and then this process group ends too.
process.on("disconnect", () => process.kill(0, "SIGKILL"));
