import type { Browser, BrowserContextOptions, Page } from "playwright-core";

interface Login {
  email: string;
  password: string;
}

/** Opens `url` in a fresh profile, and signs in on the page that it leads to. */
export async function signIn(
  browser: Browser,
  url: string,
  login: Login,
  options?: BrowserContextOptions,
) {
  const page = await (await browser.newContext(options)).newPage();
  await page.goto(url);
  await page.getByLabel("Email").fill(login.email);
  await page.getByLabel("Password").fill(login.password);
  await press(page, "Sign in");
  return page;
}

/** Clicks a form's button, and waits for the page that follows. */
export async function press(page: Page, name: string) {
  const loaded = page.waitForEvent("load");
  await page.getByRole("button", { name, exact: true }).click();
  await loaded;
}

export async function fill(page: Page, values: Record<string, string>) {
  for (const [label, value] of Object.entries(values)) {
    await page.getByLabel(label, { exact: true }).first().fill(value);
  }
}

export async function textOf(page: Page) {
  return (await page.locator("main").innerText()).replace(/\s+/g, " ");
}
