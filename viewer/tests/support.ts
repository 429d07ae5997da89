import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { expect, type Locator, type Page, test as base } from "@playwright/test";

import { startServer } from "./chromium.mjs";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const EXAMPLE = join(ROOT, "examples/recording");
export const PAGES = ["Overview", "Timeline", "Source", "Ops", "Graph", "Memory", "What-if", "Compare"];
export const PROGRAM = process.env.STEPSCOPE ?? join(ROOT, "build/stepscope");

export const cli = (...words) =>
  execFileSync(PROGRAM, words, { encoding: "utf8", stdio: "pipe", env: { ...process.env, LC_ALL: "C.UTF-8" } });
export const view = (...words) => JSON.parse(cli(...words, "--json"));

const GALLERY_FOLDER = join(ROOT, "tests/fixtures/gallery");
/** The archive of each of the gallery's programs, by name. */
export const GALLERY = Object.fromEntries(
  readdirSync(GALLERY_FOLDER, { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".tar.xz"))
    .map((path) => [basename(path, ".tar.xz"), join(GALLERY_FOLDER, path)]),
);

/** The cells of the row of a printed table that starts with `name`. */
export const printedRow = (text, name) =>
  text
    .split("\n")
    .map((line) => line.trim().split(/\s{2,}/))
    .find((cells) => cells[0] === name);

export const test = base.extend({
  /** Any message on the console fails the test, and so does a request to anything but the page's own server. */
  complaints: [
    async ({ page }, use) => {
      const complaints = [];
      page.on("console", (message) => complaints.push(message.text()));
      page.on("pageerror", (error) => complaints.push(error.message));
      page.on("dialog", (dialog) => complaints.push(dialog.message()));
      page.on(
        "request",
        (request) => /^(file:|http:..127.0.0.1:)/.test(request.url()) || complaints.push(request.url()),
      );
      await use(complaints);
      expect(complaints).toEqual([]);
    },
    { auto: true },
  ],
  serve: async ({ page }, use) => {
    const servers = [];
    await use(async (...words) => {
      servers.push(await startServer(PROGRAM, words));
      await page.goto(servers.at(-1).url);
      return servers.at(-1);
    });
    await page.close();
    for (const server of servers) expect(await server.stop()).toMatchObject({ status: 0 });
  },
  exported: async ({ page, context }, use, info) => {
    await use(async (...words) => {
      cli("export", "--to", "html", "-o", info.outputPath("page.html"), ...words);
      await context.setOffline(true);
      await page.goto(pathToFileURL(info.outputPath("page.html")).href);
    });
  },
});

/** Defines the test twice: on the server's page, and on the exported file with no network. */
export function testBoth(title, body) {
  test(`served: ${title}`, ({ page, serve }, info) => body(page, serve, info));
  test(`exported: ${title}`, ({ page, exported }, info) => body(page, exported, info));
}

export async function settle(page: Page) {
  for (let quiet = 0; quiet < 3; quiet++) {
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done, 20))));
    if (await page.locator('[aria-busy="true"]').count()) quiet = -1;
  }
}

export async function goTo(page: Page, title) {
  await page.getByRole("navigation").getByRole("link", { name: title }).click();
  await settle(page);
}

export async function visit(page: Page, place) {
  await page.goto(`${page.url().split("#")[0]}#${place}`);
  await settle(page);
}

/** Longer than a field waits before it acts on what was typed, so that the page gets to react between keys. */
const PAUSE_MS = 250;

/** Presses keys as a person does. A word that is no key's name is typed. */
export async function press(page: Page, ...keys) {
  for (const key of keys) {
    await (/^(Enter|Escape|Tab|Arrow\w+|Shift\+\w+)$/.test(key) ? page.keyboard.press(key) : page.keyboard.type(key));
    await page.waitForTimeout(PAUSE_MS);
    await settle(page);
  }
}

/** Unpacks a recording of the gallery. */
export function gallery(info, name) {
  mkdirSync(info.outputDir, { recursive: true });
  const archive = GALLERY[name.replace(/-fixed$/, "")];
  execFileSync("tar", ["xf", archive, "-C", info.outputDir]);
  return info.outputPath(name);
}

export const settingsOf = (page: Page) => Object.fromEntries(new URLSearchParams(page.url().split(/#\w+\??/)[1]));
export const card = (page: Page, name): Locator => page.getByRole("region", { name, exact: true });
export const selectedName = (page: Page): Locator => page.locator(".selected-name");
export const fact = (page: Page, name): Locator => page.locator(`dt:text-is("${name}") + dd`);
export const cellsOf = async (row: Locator) => (await row.getByRole("cell").allInnerTexts()).map((text) => text.trim());

/** Skips the test by name if what it needs is missing, unless no skips are allowed. */
export function needs(isThere, what) {
  if (process.env.STEPSCOPE_NO_SKIPS) expect(isThere, `needs ${what}`).toBeTruthy();
  test.skip(!isThere, `needs ${what}`);
}
