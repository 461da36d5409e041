// Old versions of Node must be able to parse this file, so it uses nothing recent.
const [major, minor] = process.versions.node.split(".").map(Number);

if (major < 20 || (major === 20 && minor < 19)) {
  console.error(
    `Ambit needs Node 20.19 or later, and this is ${process.versions.node}.\n` +
      "Next: Install a newer one from https://nodejs.org.",
  );
  process.exit(1);
}
