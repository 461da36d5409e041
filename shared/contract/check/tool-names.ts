import { quote } from "../../base/words.ts";
import { toolName } from "../schema.ts";
import type { Checker } from "./checker.ts";

const DOTTED_NAME = /^[A-Za-z_]\w*\.[A-Za-z_]\w*$/;
const PUBLISHED_NAME = /^[a-z][a-z0-9_]{0,47}$/;
const BUILT_IN_TOOLS = ["describe_data", "explore_data", "query_sql", "proposal_status"];

export function checkToolNames(checker: Checker): void {
  const { capabilities, workflows } = checker.contract;
  for (const named of [...capabilities, ...workflows]) {
    if (DOTTED_NAME.test(named.name)) continue;
    const remedy = "Use two parts of ASCII letters, digits and underscores, with a dot between.";
    const message = `${quote(named.name)} is not of the form area.name.`;
    checker.report("INVALID_NAME", [named], message, remedy);
  }
  checker.unique(capabilities, "capability", ({ name }) => name);
  checker.unique(workflows, "workflow", ({ name }) => name.toLowerCase());

  // A built-in tool also answers to "app." and its name.
  const owners = new Map(
    BUILT_IN_TOOLS.flatMap((name) =>
      [name, `app_${name}`].map((taken) => [taken, "a built-in tool"]),
    ),
  );
  for (const capability of capabilities.filter(({ name }) => DOTTED_NAME.test(name))) {
    const published = toolName(capability.name);
    const owner = owners.get(published) ?? capability.name;
    owners.set(published, owner);
    const fault = `${capability.name} would be published as ${published}`;
    if (!PUBLISHED_NAME.test(published)) {
      const remedy = "Choose a name of at most 48 characters that begins with a letter.";
      checker.report("TOOL_NAME", [capability], `${fault}, which hosts reject.`, remedy);
    } else if (owner !== capability.name) {
      checker.report("TOOL_NAME", [capability], `${fault}, as ${owner} is.`, "Rename it.");
    }
  }
}
