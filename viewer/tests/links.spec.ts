// No link on any page ends in "0 found", an error or a blank, and each finding's evidence shows its line and its proof.
// STEPSCOPE_WHOLE_GALLERY=1 takes every recording, in place of one for each rule.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";

import { expect } from "@playwright/test";

import { startServer } from "./chromium.mjs";
import { crawl, prepareForCrawl } from "./crawl";
import { EXAMPLE, GALLERY, gallery, needs, PROGRAM, ROOT, test, view } from "./support";

const PARTS = process.env.STEPSCOPE_WHOLE_GALLERY ? 24 : 4;
const CORPUS = join(ROOT, "../shared/corpus");
const GROUPED = ["name", "scope"].map((by) => `#ops?by=${by}`);
const ALL_GROUPED = [...GROUPED, ...["line", "device", "kernels", "transfers"].map((by) => `#ops?by=${by}`)];

const programs = Object.keys(GALLERY).sort();
const hasTwin = (name) => !name.includes("healthy_");
/** As in keras-hot_op__flatten. */
const ruleOf = (name) => name.replace(/^.*-|__.*/g, "").replace(/^healthy_.*/, "healthy");

/** Each rule's programs take turns, so that every API has some. */
function chooseRecordings() {
  if (process.env.STEPSCOPE_WHOLE_GALLERY)
    return programs.flatMap((name) => (hasTwin(name) ? [name, `${name}-fixed`] : [name]));
  return [...new Set(programs.map(ruleOf))].map((rule, i) => {
    const own = programs.filter((name) => ruleOf(name) === rule);
    return own[i % own.length];
  });
}

async function crawlInput(page, input, starts, followed = []) {
  const findings = view("advise", input).advice;
  const result = await crawl(page, { starts, followed, findings });
  expect(result.checked).toBeGreaterThan(10);
  expect.soft(result.problems, basename(input)).toEqual([]);
  return result.followed;
}

test.beforeEach(({ page }) => prepareForCrawl(page));

for (let part = 0; part < PARTS; part++) {
  test(`the links of the gallery's recordings, part ${part + 1}`, async ({ page }, info) => {
    const names = chooseRecordings().filter((_, i) => Math.floor(i / 2) % PARTS === part);
    let followed = [];
    test.setTimeout(names.length * 30_000);
    for (const name of names) {
      const twin = name.endsWith("-fixed") ? name.replace(/-fixed$/, "") : hasTwin(name) ? `${name}-fixed` : name;
      const input = gallery(info, name);
      const server = await startServer(PROGRAM, ["--baseline", gallery(info, twin), input]);
      try {
        await page.goto(server.url);
        followed = await crawlInput(page, input, GROUPED, followed);
      } finally {
        await page.goto("about:blank");
        expect(await server.stop()).toMatchObject({ status: 0 });
      }
    }
  });
}

for (const trace of ["public/keras_cnn_gpu.xplane.pb.gz", "public/resnet.run_metadata.pbtxt.gz", "tf114/cluster"]) {
  test(`the links of the corpus's ${trace}`, async ({ page, serve }) => {
    const input = join(CORPUS, trace);
    needs(existsSync(input), "the corpus of traces in ../shared");
    await serve(input);
    await crawlInput(page, input, ALL_GROUPED);
  });
}

test("the links of an exported page", async ({ page, exported }, info) => {
  test.slow();
  let followed = [];
  // The second has an iteration of two kinds, and the third a finding about a kind that is not the main one.
  for (const input of [EXAMPLE, gallery(info, "graph_growth"), gallery(info, "keras-graph_growth-fixed")]) {
    await page.goto("about:blank");
    await exported("--baseline", EXAMPLE, input);
    followed = await crawlInput(page, input, ALL_GROUPED, followed);
  }
});
