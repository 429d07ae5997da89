// What the pages show of the gallery's recordings. The figures come from the command line.
import { cpSync, mkdirSync, writeFileSync } from "node:fs";

import { expect } from "@playwright/test";

import { bytes, duration, scaled } from "../src/format";
import {
  card,
  cellsOf,
  cli,
  EXAMPLE,
  gallery,
  goTo,
  printedRow,
  selectedName,
  settingsOf,
  settle,
  test,
  testBoth,
  view,
} from "./support";

const headline = (page) => page.getByRole("heading", { level: 1 });
const sum = (values) => values.reduce((total, value) => total + value, 0);
const lineOf = (page, number) =>
  page.locator(".listing .line").filter({ has: page.locator(`.line-number a:text-is("${number}")`) });

async function visit(page, fragment) {
  await page.goto(`${page.url().split("#")[0]}#${fragment}`);
  await settle(page);
}

async function plotOf(figure) {
  const area = figure.locator(".u-over");
  await area.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await area.boundingBox();
  return (share): [number, number] => [x + share * width, y + height / 2];
}

test("a healthy program is called so, and is told to change nothing first", async ({ page, serve }, info) => {
  const input = gallery(info, "healthy_lstm");
  const { summary, advice } = view("advise", input);
  expect([summary.verdict, advice.length > 0]).toEqual(["healthy", true]);
  await serve(input);
  await expect(headline(page)).toHaveText(summary.headline);
  await expect(page.getByText("small finding")).toBeVisible();
  await expect(card(page, "What to change first")).toHaveCount(0);
  await expect(page.locator(".gain")).toBeHidden();
});

test("a run with no call has its verdict, its phases over time and its lines", async ({ page, serve }, info) => {
  const [program, input] = [info.outputPath("wait.py"), info.outputPath("run")];
  writeFileSync(program, "import time\n\n\ndef wait():\n    time.sleep(0.6)\n\n\nwait()\n");
  cli("record", "-o", input, "--", process.env.STEPSCOPE_TF_PYTHON ?? "python3", program);
  await serve(input);
  await expect(headline(page)).toHaveText(view("advise", input).summary.headline.replaceAll("`", ""));
  await expect(page.getByRole("figure", { name: "Phases over time" })).toBeVisible();
  await goTo(page, "Source");
  const own = view("phases", input).lines.filter((row) => row.line?.endsWith("wait.py:5"));
  await expect(lineOf(page, 5).locator(".ownNs")).toHaveText(duration(sum(own.map((row) => row.total_ns))));
  await expect(lineOf(page, 8).locator(".withCallsNs")).toHaveText(/\d/);
});

test("the phases over time add up to those of the run", async ({ page, serve }, info) => {
  const input = gallery(info, "slow_load");
  await serve(input);
  await expect(page.locator(".stretches")).toBeVisible();
  const titles = await page.locator(".stretches > div").evaluateAll((all) => all.map((stretch) => stretch.title));
  for (const { phase, share } of view("phases", input).phases) {
    const drawn = titles.map((title) => Number(title.match(new RegExp(`\n${phase}: about ([\\d.]+)`))?.[1] ?? 0));
    expect(Math.abs(sum(drawn) / drawn.length / 100 - share), phase).toBeLessThan(0.03);
  }
});

testBoth("a finding has its code, and the Source page the figures of each line", async (page, open, info) => {
  const input = gallery(info, "python_gap");
  await open(input);
  await expect(card(page, "What to change first")).toContainText("for p in row] for row in batch.tolist()");
  await page.getByRole("link", { name: "See the evidence" }).click();
  await expect(lineOf(page, 28)).toHaveAttribute("aria-current", "true");
  const { per_step_ns } = view("usage", input).python[0];
  await expect(page.locator(".proof tr.marked").last()).toContainText(duration(per_step_ns));

  // diff sums a line's wall time as the page does.
  const wall = view("diff", "--top", "0", input, input).lines.filter((row) => row.measure === "wall");
  const own = (rows, line) =>
    rows
      .filter((row) => row[line]?.includes("python_gap.py:"))
      .map((row) => [lineOf(page, row[line].split(":")[1]), row]);
  const expected = [
    ...own(wall, "name").map(([line, row]) => [line.locator(".ownNs"), duration(row.run_after_ns)]),
    ...own(view("ops", "--by", "line", input).ops, "name").map(([line, row]) => [
      line.locator(".opNs"),
      duration(row.per_step_ns),
    ]),
    ...own(view("memory", input).host, "line").map(([line, row]) => [
      line.locator(".heldBytes"),
      bytes(row.most_bytes),
    ]),
    [lineOf(page, 29).locator(".calls"), "60"],
  ];
  expect(expected.length).toBeGreaterThan(15);
  for (const [cell, text] of expected) await expect(cell).toHaveText(text);

  await page.getByRole("link", { name: "Show on the timeline" }).click();
  await expect(selectedName(page)).toBeVisible();
  await page.goBack();
  await page.getByRole("group", { name: "Lines" }).press("ArrowDown");
  await expect(card(page, "Its wall time, in the whole run")).toContainText("Session.run");
});

test("files of one name stay apart, and a helper's line has its total", async ({ page, serve }, info) => {
  // An op log is a protobuf. These fields are all shorter than 128 bytes.
  const field = (number, text) => String.fromCharCode(8 * number + 2, text.length) + text;
  const frame = (file, line) =>
    field(1, `${field(1, `/src/${file}`)}\x10${String.fromCharCode(line)}${field(3, "f")}${field(4, `in ${file}`)}`);
  const nodes = [
    ["a", 1, "enc", 100],
    ["b", 1, "dec", 200],
    ["c", 2, "dec", 400],
  ];
  const stats = nodes.map(
    ([name, , , us], i) =>
      `node_stats { node_name: "${name}" all_start_micros: ${1e15 + 1000 * i} op_end_rel_micros: ${us} all_end_rel_micros: ${us} timeline_label: "${name} = Neg()" }`,
  );
  const entries = nodes.map(([name, line, folder]) =>
    field(1, field(1, name) + field(4, frame("main.py", line) + frame(`${folder}/model.py`, 3))),
  );
  const files = [info.outputPath("step.pbtxt"), info.outputPath("tfprof_log")];
  writeFileSync(files[0], `step_stats { dev_stats { device: "/cpu:0" ${stats.join(" ")} } }`);
  writeFileSync(files[1], entries.join(""));
  await serve(...files);
  await visit(page, "ops?by=line&tree=line");
  await expect(card(page, "Ops").locator("td.name")).toHaveText(["dec/model.py:3", "enc/model.py:3"]);
  const flame = card(page, "Flame graph");
  await flame.getByRole("button", { name: "dec/model.py:3 f 200 µs" }).click();
  await expect(flame).toContainText("This line has 600 µs in all");
  await flame.getByRole("button", { name: "Innermost line" }).click();
  await expect(flame.getByRole("button", { name: /model\.py/ })).toHaveText([/dec.* 600 µs/, /enc.* 100 µs/]);
  await card(page, "Ops").getByRole("searchbox").fill("src");
  await expect(card(page, "Ops")).toContainText("No row matches");
  await card(page, "Ops").getByRole("searchbox").fill("enc/ ");
  await card(page, "Ops").getByRole("link", { name: "enc/model.py:3" }).click();
  await expect(page.locator(".listing [aria-current] code")).toHaveText("in enc/model.py");
});

test("an exported table says that its filter misses the rows left out", async ({ page, exported }, info) => {
  const stats = Array.from(
    { length: 2010 },
    (_, i) => `node_stats { node_name: "op${i}x" all_start_micros: ${1e15 + 3000 * i} all_end_rel_micros: ${i + 1} }`,
  );
  writeFileSync(info.outputPath("step.pbtxt"), `step_stats { dev_stats { device: "/cpu:0" ${stats.join(" ")} } }`);
  await exported(info.outputPath("step.pbtxt"));
  await visit(page, "ops?by=name&filter=op3x");
  await expect(card(page, "Ops")).toContainText("The other 10 were left out");
});

testBoth("the roofline has each line's speed and intensity", async (page, open, info) => {
  const input = gallery(info, "python_gap");
  await open(input);
  await goTo(page, "Ops");
  const [{ name, flops_per_second }] = view("ops", "--by", "line", input).ops;
  const cells = await cellsOf(card(page, "Lines against the machine's limits").getByRole("row").nth(1));
  expect(cells[2]).toBe(scaled(flops_per_second));
  // Two products of [192,784] by [784,768], and a ReLU's and a bias's gradient, which only move bytes to speak of.
  const [inputs, weights, outputs] = [192 * 784, 784 * 768, 192 * 768];
  const intensity = (2 * 2 * 192 * weights) / (4 * (2 * (inputs + weights + outputs) + 4 * outputs));
  expect(Number(cells[3]) / intensity).toBeCloseTo(1, 2);
  await page.getByRole("figure", { name: "Roofline" }).getByRole("link", { name }).locator("circle").click();
  expect(settingsOf(page).line).toBe(name);
});

testBoth("Compare opens on the line that a repair changed", async (page, open, info) => {
  const sides = [gallery(info, "python_gap"), gallery(info, "python_gap-fixed")];
  await open("--baseline", ...sides);
  await goTo(page, "Compare");
  const [line] = view("diff", ...sides).lines;
  const first = card(page, "Lines that changed most").getByRole("row").nth(1);
  await expect(first.locator("del")).toContainText("batch.tolist()");
  await expect(first.locator("ins")).toContainText("batch.astype(np.float32) / 255");
  await expect(first).toContainText(duration(line.run_change_ns));
  await page.getByRole("button", { name: "One step" }).click();
  await expect(first).toContainText(duration(line.change_ns));
  const cells = await cellsOf(card(page, "Phases of the whole run").getByRole("row").nth(1));
  const [phase, before, after, ratio, low, high] = printedRow(cli("diff", ...sides), "python");
  expect(cells.toSpliced(3, 1)).toEqual([phase, before, after, ratio, `${low} to ${high}`]);
});

test("flame graphs cover the steps that their tables do, and a folder of runs has its own name", async ({
  page,
  serve,
}, info) => {
  const [before, after, runs] = [
    gallery(info, "graph_growth"),
    gallery(info, "graph_growth-fixed"),
    info.outputPath("runs"),
  ];
  cpSync(before, `${runs}/a`, { recursive: true });
  cpSync(gallery(info, "memory_leak"), `${runs}/b`, { recursive: true });
  await serve("--baseline", after, before);
  await goTo(page, "Compare");
  const { ops } = view("diff", "--by", "name", "--top", "0", after, before);
  const [first, second] = ["before_ns", "after_ns"].map((side) => duration(sum(ops.map((row) => row[side]))));
  await expect(page.getByRole("button", { name: `All ${first} → ${second}` })).toBeVisible();
  await goTo(page, "Ops");
  const [total] = cli("ops", before).match(/[\d.]+ \S+ of op time per step/);
  await expect(page.getByRole("button", { name: `All ${total}` })).toBeVisible();

  await serve("--baseline", runs, after);
  await goTo(page, "Compare");
  await expect(page.locator(".headline")).toContainText(`${runs} → ${after}`);
});

test("Memory has the process by line, and the tables of the chosen step", async ({ page, serve }, info) => {
  const input = gallery(info, "memory_leak");
  await serve(input);
  await visit(page, "memory?step=15");
  const [{ line, size_bytes }] = view("memory", input).host;
  await expect(page.getByRole("figure", { name: "Resident memory" })).toContainText(line.split("/").pop());
  await expect(
    card(page, /^The process from its start/)
      .locator(".table tbody tr")
      .first(),
  ).toContainText(bytes(size_bytes));
  const [late, usual] = [["--step", "15"], []].map(
    (words) => view("memory", ...words, input).allocators[0].persistent_bytes,
  );
  expect(late).toBeGreaterThan(usual);
  await expect(card(page, "Allocators")).toContainText(bytes(late));
});

testBoth("a click gives what is live at that very moment, and undoing a zoom leaves it", async (page, open, info) => {
  const input = gallery(info, "big_temporary");
  const { curve, allocators } = view("memory", input);
  // Late in the longest flat stretch, where the next change is nearer than the one before.
  const lengths = [];
  curve.forEach((slice, i) => lengths.push(i && slice.live_bytes === curve[i - 1].live_bytes ? lengths[i - 1] + 1 : 0));
  const late = lengths.indexOf(Math.max(...lengths)) - 2;
  expect(curve[late].live_bytes).toBeGreaterThan(allocators[0].peak_bytes / 4);
  await open(input);
  await goTo(page, "Memory");
  const at = await plotOf(page.getByRole("figure", { name: "Live bytes" }));
  await page.mouse.click(...at(late / curve.length));
  await expect(page.locator(".moment")).toContainText(`${bytes(curve[late].live_bytes)} is live`);

  const picked = page.url();
  expect(settingsOf(page).at).toBeDefined();
  await page.mouse.move(...at(0.1));
  await page.mouse.down();
  await page.mouse.move(...at(0.4), { steps: 3 });
  await page.mouse.up();
  await expect(page.getByRole("button", { name: "Undo the zoom" })).toBeVisible();
  await page.mouse.dblclick(...at(0.9));
  await expect(page.getByRole("button", { name: "Undo the zoom" })).toBeHidden();
  await page.waitForTimeout(500); // A single click would have taken effect by now.
  expect(page.url()).toBe(picked);
});

test("a kind that is called now and then has its own time, and its ops their nodes", async ({ page, serve }, info) => {
  const input = gallery(info, "keras-frequent_evaluation");
  await serve(input);
  const { kinds } = view("info", input);
  const { kind } = kinds.find((own) => !own.main && own.steps > 0);
  await visit(page, `overview?kind=${kind}`);
  await expect(card(page, "Verdict")).toContainText(view("report", "--kind", kind, input).summary.headline);

  const names = (...words) => view("ops", "--by", "name", "--top", "0", ...words, input).ops.map((row) => row.name);
  const usual = names();
  const op = names("--kind", kind).find((name) => !usual.includes(name));
  await visit(page, `graph?op=${encodeURIComponent(op)}`);
  await expect(page.getByRole("complementary").getByRole("heading").first()).toHaveText(op);
  await expect(page.locator(".box.selected")).toBeInViewport();
});

test("the Graph brings the box with the focus into sight, in a narrow window too", async ({ page, serve }) => {
  await page.setViewportSize({ width: 500, height: 600 });
  await serve(EXAMPLE);
  await visit(page, `graph?open=${encodeURIComponent("/gradients/")}`);
  const graph = page.getByRole("group", { name: "Graph" });
  expect((await graph.boundingBox()).width).toBe(500);
  await graph.focus();
  for (let left = await graph.getByRole("button").count(); left > 0; left--) {
    await page.keyboard.press("Tab");
    await expect(page.locator(".box:focus")).toBeInViewport({ ratio: 0.5 });
  }
});

test("Workers says when it draws only some of them", async ({ page, serve }, info) => {
  for (let rank = 0; rank < 18; rank++) {
    const stats = `node_stats { node_name: "op" all_start_micros: ${1e15} all_end_rel_micros: ${1000 + rank} }`;
    mkdirSync(info.outputPath(`job/rank-${rank}`), { recursive: true });
    writeFileSync(
      info.outputPath(`job/rank-${rank}/step.pbtxt`),
      `step_stats { dev_stats { device: "/cpu:0" ${stats} } }`,
    );
  }
  await serve(info.outputPath("job"));
  await goTo(page, "Workers");
  await expect(page.locator(".worker-bars > span").first()).toHaveText("rank-17");
  await expect(card(page, "Workers")).toContainText("16 workers with most work of their own, out of 18");
});

testBoth("What-if predicts another batch size", async (page, open) => {
  await open(EXAMPLE);
  await goTo(page, "What-if");
  await page.getByRole("button", { name: "Batches of 512" }).click();
  await expect(headline(page)).toHaveText(view("whatif", "--batch-size", "512", EXAMPLE).summary.headline);
  await expect(page.getByRole("application")).toHaveAttribute("aria-busy", "false");
});

test("clearing What-if's factor leaves the focus alone", async ({ page, serve }) => {
  await serve(EXAMPLE);
  await goTo(page, "What-if");
  await page.getByLabel("Factor").clear();
  await page.keyboard.press("Tab");
  await settle(page);
  await expect(page.getByLabel("Inter-op threads")).toBeFocused();
});
