// Opens a saved notebook's page, uses the viewer in its frame, and prints what came of that.
// usage: node in_frame.mjs VIEWER_FOLDER PAGE
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";

const [viewer, file] = process.argv.slice(2);
const { chromium } = createRequire(`${viewer}/package.json`)("@playwright/test");
const { launchOptions } = await import(`${viewer}/tests/chromium.mjs`);

const seen = { requests: [], errors: [], pages: {} };
const server = createServer((request, response) => {
  seen.requests.push(request.url);
  // Jupyter's own policy, which the frame inherits.
  const policy = "frame-ancestors 'self'";
  response.writeHead(200, { "Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": policy });
  response.end(`<!doctype html><link rel="icon" href="data:,">${readFileSync(file, "utf8")}`);
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const browser = await chromium.launch(launchOptions);
try {
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => seen.errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && seen.errors.push(message.text()));
  await page.goto(`http://127.0.0.1:${server.address().port}/lab?token=secret`);
  const frame = await (await page.waitForSelector("iframe")).contentFrame();
  const current = (name) => frame.locator("nav [aria-current]", { hasText: name }).waitFor();
  for (const name of ["Timeline", "Compare", "Ops"]) {
    await frame.locator("nav").getByRole("link", { name }).click();
    await current(name);
    seen.pages[name] = await frame.evaluate(() => location.href);
  }
  await frame.getByText("MatMul").first().waitFor();
  await frame.evaluate(() => history.back());
  await current("Compare");
  seen.origin = await frame.evaluate(() => origin);
  seen.notebook = new URL(page.url()).pathname + new URL(page.url()).hash;
  console.log(JSON.stringify(seen));
} finally {
  await browser.close();
  server.close();
}
