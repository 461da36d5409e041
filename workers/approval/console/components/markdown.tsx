import { raw } from "hono/html";
import type { Child } from "hono/jsx";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { Markup } from "./markup.ts";
import { Table } from "./table.tsx";

const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const ENTITY = /(&#?[a-z\d]{1,32};)/i;

/** Markdown from its tokens, so that no HTML string is trusted. HTML shows as text; no image loads. */
export function Markdown({ text }: { text: string }): Markup {
  return <div class="markdown stack">{showAll(Lexer.lex(text))}</div>;
}

function showAll(tokens: Token[]): Child[] {
  // Only an extension makes other tokens, and there is none.
  return tokens.map((token) => show(token as MarkedToken));
}

function show(token: MarkedToken): Child {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "heading":
      return <h3>{showAll(token.tokens)}</h3>;
    case "paragraph":
      return <p>{showAll(token.tokens)}</p>;
    case "blockquote":
      return <blockquote>{showAll(token.tokens)}</blockquote>;
    case "list":
      return showList(token);
    case "table":
      return showTable(token);
    case "code":
      return <pre>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "strong":
      return <strong>{showAll(token.tokens)}</strong>;
    case "em":
      return <em>{showAll(token.tokens)}</em>;
    case "del":
      return <s>{showAll(token.tokens)}</s>;
    case "hr":
      return <hr />;
    case "br":
      return <br />;
    case "link":
      return showLink(token.href, showAll(token.tokens));
    case "image":
      return showLink(token.href, withEntities(token.text || token.href));
    case "text":
      return token.tokens ? showAll(token.tokens) : withEntities(token.text);
    case "escape":
      return token.text;
    default:
      return token.raw;
  }
}

/** An entity can only ever be text, so it is left for the browser to read. */
function withEntities(text: string): Child[] {
  return text.split(ENTITY).map((part, index) => (index % 2 === 1 ? raw(part) : part));
}

function showLink(href: string, label: Child): Child {
  if (!SAFE_LINK.test(href)) return label;
  return (
    <a href={href.replaceAll("&amp;", "&")} rel="noreferrer nofollow">
      {label}
    </a>
  );
}

function showList(list: Tokens.List): Markup {
  const items = list.items.map((item) => <li>{showAll(item.tokens)}</li>);
  return list.ordered ? <ol start={Number(list.start)}>{items}</ol> : <ul>{items}</ul>;
}

function showTable({ header, rows }: Tokens.Table): Markup {
  return (
    <Table
      label="Table in the notes"
      heads={header.map((cell) => ({ name: showAll(cell.tokens) }))}
    >
      {rows.map((row) => (
        <tr>
          {row.map((cell) => (
            <td>{showAll(cell.tokens)}</td>
          ))}
        </tr>
      ))}
    </Table>
  );
}
