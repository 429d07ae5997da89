import { defineConfig } from "@playwright/test";

import { launchOptions } from "./tests/chromium.mjs";

export default defineConfig({
  testDir: "tests",
  fullyParallel: true,
  workers: 2,
  forbidOnly: true,
  reporter: "dot",
  timeout: 120_000,
  expect: { timeout: 15_000 },
  use: { launchOptions, viewport: { width: 1366, height: 768 } },
});
