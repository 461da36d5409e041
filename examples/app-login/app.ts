import type { PGlite } from "@electric-sql/pglite";
import { type Context, Hono } from "hono";
import { getSignedCookie, setSignedCookie } from "hono/cookie";
import { csrf } from "hono/csrf";
import { html } from "hono/html";
// In your own project, import this from "ambit-edge/app-login".
import { ambitSignInUrl } from "../../shared/auth/app-login.ts";
import { passwordMatches } from "../../shared/auth/password.ts";

export interface Settings {
  database: PGlite;
  cookieSecret: string;
  ambit: { mcpUrl: string; consoleUrl: string; secret: string };
}

type Markup = ReturnType<typeof html>;

const PROJECTS = `
  select w.name as workspace, p.name, case when m.role = 'admin' then p.budget end as budget
  from memberships m
  join workspaces w on w.id = m.workspace_id
  join projects p on p.workspace_id = w.id and (m.role = 'admin' or p.lead_id = m.user_id)
  where m.user_id = $1 order by p.id`;

/** A small application with a login of its own. */
export function createApp({ database, cookieSecret, ambit }: Settings): Hono {
  const app = new Hono().use(csrf());
  const userId = (c: Context): Promise<string | false | undefined> =>
    getSignedCookie(c, cookieSecret, "user");

  // The one route that Ambit needs.
  app.get("/ambit/sign-in", async (c) => {
    const { challenge, prompt } = c.req.query();
    const id = await userId(c);
    if (!id || prompt === "login") return c.html(loginPage(challenge));
    const { consoleUrl, secret } = ambit;
    return c.redirect(await ambitSignInUrl({ consoleUrl, secret, challenge, user: { id } }));
  });

  app.post("/login", async (c) => {
    const form = new URLSearchParams(await c.req.text());
    const challenge = form.get("challenge") ?? "";
    const { rows } = await database.query<{ id: number; password_hash: string }>(
      "select id, password_hash from users where email = lower(trim($1))",
      [form.get("email")],
    );
    const [user] = rows;
    const matches = await passwordMatches(form.get("password") ?? "", user?.password_hash ?? null);
    if (!user || !matches) return c.html(loginPage(challenge, "That did not match."), 403);
    await setSignedCookie(c, "user", `${user.id}`, cookieSecret, {
      httpOnly: true,
      sameSite: "Lax",
    });
    return c.redirect(
      challenge ? `/ambit/sign-in?${new URLSearchParams({ challenge })}` : "/",
      303,
    );
  });

  app.get("/", async (c) => {
    const id = await userId(c);
    if (!id) return c.html(loginPage());
    const { rows } = await database.query<Record<string, unknown>>(PROJECTS, [id]);
    const cells = rows.map(
      ({ workspace, name, budget }) => html`<tr><td>${workspace}<td>${name}<td>${budget}</tr>`,
    );
    const body = html`<table><tr><th>Workspace<th>Project<th>Budget</tr>${cells}</table>
      <p>To ask an agent about them, give it <code>${ambit.mcpUrl}</code></p>`;
    return c.html(page("Your projects", body));
  });

  return app;
}

function loginPage(challenge = "", problem = ""): Markup {
  return page(
    "Log in to Planner",
    html`<p>${problem}</p>
    <form method="post" action="/login">
      <input type="hidden" name="challenge" value="${challenge}">
      <label>Email <input name="email" type="email" required></label>
      <label>Password <input name="password" type="password" required></label>
      <button>Log in</button>
    </form>`,
  );
}

function page(title: string, body: Markup): Markup {
  return html`<!doctype html>
    <html lang="en">
    <meta name="viewport" content="width=device-width">
    <title>${title}</title>
    <style>
      body { font: 1rem/1.5 system-ui; max-width: 26rem; margin: 3rem auto; padding: 0 1rem }
      form, label { display: grid; gap: 0.4rem } form { gap: 1rem }
      input, button { font: inherit; padding: 0.5rem } table { width: 100%; text-align: left }
    </style>
    <main><h1>${title}</h1>${body}</main>`;
}
