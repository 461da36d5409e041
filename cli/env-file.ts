import { statSync } from "node:fs";
import { readText } from "./text-file.ts";

const FILES = [".env.local", ".env", ".dev.vars"];

const ASSIGNMENT =
  /^[ \t]*(?:export[ \t]+)?([\w.]+)[ \t]*=[ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|`([^`]*)`|(.*))/gm;

/** A variable from the shell, or else from an env file in this folder, and where it was found. */
export function findVariable(name: string): { value: string; from: string } | undefined {
  const inShell = process.env[name];
  if (inShell) return { value: inShell, from: "the environment" };
  for (const path of FILES) {
    // A Python project's `.env` is often a folder.
    const isFile = statSync(path, { throwIfNoEntry: false })?.isFile();
    const value = isFile && parseEnvFile(readText(path)).get(name);
    if (value) return { value, from: path };
  }
  return undefined;
}

/** Node's own parser would cut a password at a `#`, and expands no variable. */
export function parseEnvFile(text: string): Map<string, string> {
  const values = new Map<string, string>();
  const expand = (value: string): string =>
    value.replace(
      /\\([$"\\])|\$\{(\w+)(?::?-([^}]*))?\}|\$([A-Z_][A-Z0-9_]+)/g,
      (whole, escaped, braced, fallback, bare) => {
        const name = braced ?? bare;
        return escaped ?? values.get(name) ?? (braced && process.env[name]) ?? fallback ?? whole;
      },
    );
  for (const [, name = "", double, single, ticked, plain = ""] of text.matchAll(ASSIGNMENT)) {
    values.set(name, single ?? ticked ?? expand(double ?? plain.replace(/(^|\s)#.*/, "").trim()));
  }
  return values;
}

/** A database URL as other tools take it: with a driver in its scheme, or a raw password. */
export function tidyUrl(text: string): string {
  const url = text.trim().replace(/^(postgres(?:ql)?|mysql)(?:2|\+\w+)?:/i, "$1:");
  // The credential ends at the last @ that a host follows.
  const [, start, password, rest] =
    url.match(/^(\w+:\/\/[^:/]*:)(.*)(@[^@/?#]+(?:[/?].*)?)$/) ?? [];
  const isWellFormed = /^\w+:\/\/([^@/?#%]|%[\dA-Fa-f]{2})*@[^@/?#]+\/[^@?]*(\?|$)/.test(url);
  if (password === undefined || isWellFormed) return url;
  return `${start}${encodeURIComponent(decoded(password))}${rest}`;
}

function decoded(password: string): string {
  try {
    return decodeURIComponent(password);
  } catch {
    return password;
  }
}
