import { isUtf8 } from "node:buffer";
import * as fs from "node:fs";
import { dirname } from "node:path";
import { getNodeValue, type Node, type ParseError, parseTree } from "jsonc-parser";
import { assert } from "../../shared/base/assert.ts";
import { refuse } from "../../shared/base/errors.ts";
import { quote } from "../../shared/base/words.ts";
import { BOM, replaceFile } from "../text-file.ts";
import { withoutProperty, withProperty, withValue } from "./jsonc.ts";

/** One named server in a client's configuration file, which is JSON with comments. */
export class ConfigFile {
  constructor(
    readonly path: string,
    private readonly section: string,
    private readonly name: string,
  ) {}

  /** The entry as it is now, or undefined if there is none. */
  entry(): unknown {
    const { entry } = this.parse(this.read());
    // The library's objects have no prototype, and so would equal no ordinary one.
    return entry && structuredClone(getNodeValue(entry));
  }

  set(value: object): void {
    const text = this.read();
    const { root, servers, entry } = this.parse(text);
    if (entry) this.write(withValue(text, entry, value));
    else if (servers) this.write(withProperty(text, servers, this.name, value));
    else if (root) this.write(withProperty(text, root, this.section, { [this.name]: value }));
    else {
      const whole = JSON.stringify({ [this.section]: { [this.name]: value } }, null, 2);
      const added = `${text.trim() === "" ? "" : "\n"}${whole}\n`;
      this.write(text + (text.includes("\r\n") ? added.replaceAll("\n", "\r\n") : added));
    }
  }

  remove(): void {
    const text = this.read();
    const property = this.parse(text).entry?.parent;
    if (property) this.write(withoutProperty(text, property));
  }

  private read(): string {
    if (!fs.existsSync(this.path)) return "";
    if (!fs.statSync(this.path).isFile()) this.refuse("is not a file", "Name a JSON file.");
    const bytes = fs.readFileSync(this.path);
    if (!isUtf8(bytes)) this.refuse("is not UTF-8 text", "Save it as UTF-8.");
    return bytes.toString();
  }

  private parse(text: string): Partial<Record<"root" | "servers" | "entry", Node>> {
    const errors: ParseError[] = [];
    // A space in the mark's place keeps every offset true.
    const json = text.startsWith(BOM) ? ` ${text.slice(1)}` : text;
    const root = parseTree(json, errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (errors[0]) {
      const line = text.slice(0, errors[0].offset).split("\n").length;
      this.refuse(`is not valid JSON at line ${line}`, "Fix that line, and run this again.");
    }
    const servers = this.child(root, this.section);
    return { root, servers, entry: this.child(servers, this.name) };
  }

  private child(object: Node | undefined, key: string): Node | undefined {
    if (!object) return undefined;
    if (object.type !== "object") {
      this.refuse(`has no object where ${quote(key)} belongs`, "Fix it, and run this again.");
    }
    const found = object.children?.filter(({ children }) => children?.[0]?.value === key) ?? [];
    if (found.length > 1) this.refuse(`has ${quote(key)} twice`, "Keep one, and run this again.");
    return found[0]?.children?.[1];
  }

  /** Replaces the file in one step, through any link to it, and keeps its permissions. */
  private write(text: string): void {
    assert(this.parse(text).root, "an edit to leave the file valid");
    if (!fs.existsSync(this.path)) {
      fs.mkdirSync(dirname(this.path), { recursive: true });
      fs.writeFileSync(this.path, text);
      return;
    }
    const path = fs.realpathSync(this.path);
    fs.accessSync(path, fs.constants.W_OK);
    const { mode } = fs.statSync(path);
    replaceFile(path, text);
    fs.chmodSync(path, mode);
  }

  private refuse(fault: string, next: string): never {
    return refuse("INVALID_ARGUMENTS", `${this.path} ${fault}. It was not changed.`, next);
  }
}
