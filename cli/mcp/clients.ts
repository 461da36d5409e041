import { homedir } from "node:os";
import { join } from "node:path";

export interface McpClient {
  title: string;
  /** The key under which its file lists servers. */
  section: string;
  projectFile?: string;
  userFile?(): string;
  /** What an entry for a URL holds, if its file takes one. `key` names the variable, never its value. */
  http?: { type?: "http"; key: string };
  /** Whether an entry says `"type": "stdio"`. */
  isTyped?: boolean;
  /** What makes it read the file. */
  reload: string;
}

export const CLIENTS = {
  "claude-code": {
    title: "Claude Code",
    section: "mcpServers",
    projectFile: ".mcp.json",
    userFile: () => join(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json"),
    http: { type: "http", key: `\${AMBIT_API_KEY}` },
    isTyped: true,
    reload: "Start Claude Code again, and open /mcp.",
  },
  "claude-desktop": {
    title: "Claude Desktop",
    section: "mcpServers",
    userFile: () => join(settingsFolder(), "Claude", "claude_desktop_config.json"),
    reload: "Quit Claude Desktop, and open it again.",
  },
  cursor: {
    title: "Cursor",
    section: "mcpServers",
    projectFile: join(".cursor", "mcp.json"),
    userFile: () => join(homedir(), ".cursor", "mcp.json"),
    http: { key: `\${env:AMBIT_API_KEY}` },
    isTyped: true,
    reload: "Start Cursor again, and switch the server on in its MCP settings.",
  },
  vscode: {
    title: "VS Code",
    section: "servers",
    projectFile: join(".vscode", "mcp.json"),
    userFile: () => join(settingsFolder(), "Code", "User", "mcp.json"),
    http: { type: "http", key: `\${env:AMBIT_API_KEY}` },
    isTyped: true,
    reload: 'In VS Code, run "MCP: List Servers" and start it.',
  },
  "generic-stdio": {
    title: "the client",
    section: "mcpServers",
    reload: "Start the client again.",
  },
} satisfies Record<string, McpClient>;

export type ClientName = keyof typeof CLIENTS;

/** Where desktop programs keep their settings. */
export function settingsFolder(): string {
  const { APPDATA, XDG_CONFIG_HOME } = process.env;
  if (process.platform === "darwin") return join(homedir(), "Library", "Application Support");
  if (process.platform === "win32") return APPDATA || join(homedir(), "AppData", "Roaming");
  return XDG_CONFIG_HOME || join(homedir(), ".config");
}
