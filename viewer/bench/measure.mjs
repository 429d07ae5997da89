// Times the viewer in Chromium, and prints the figures as JSON. Use bench/run.
// usage: node measure.mjs PROGRAM INPUT...
import { chromium } from "@playwright/test";

import { launchOptions, startServer } from "../tests/chromium.mjs";

const [program, ...inputs] = process.argv.slice(2);
const ROUNDS = 5;

/** From each gesture to the frame after the one that drew the server's answer for the new view. */
async function timeGestures(rounds) {
  const canvas = document.querySelector("canvas");
  const box = canvas.getBoundingClientRect();
  const press = (key) => () => dispatchEvent(new KeyboardEvent("keydown", { key }));
  const turn = (deltaY, place) => () =>
    canvas.dispatchEvent(new WheelEvent("wheel", { deltaY, clientX: box.left + box.width * place, clientY: box.top }));
  const drawn = () =>
    new Promise((done) => {
      const observer = new MutationObserver(() => {
        if (canvas.ariaBusy !== "false") return;
        observer.disconnect();
        setTimeout(done);
      });
      observer.observe(canvas, { attributeFilter: ["aria-busy"] });
    });
  const times = [];
  for (let round = 1; round <= rounds; round++) {
    // Down to single ops and back, with a pan at each level.
    const down = Array(12).fill([turn(-360, round / (rounds + 1)), press(round % 2 ? "d" : "a")]);
    const up = Array(12).fill([turn(360, 0.5), press(round % 2 ? "a" : "d")]);
    for (const gesture of [...down, ...up].flat()) {
      const start = performance.now();
      gesture();
      await drawn();
      times.push(performance.now() - start);
    }
  }
  return times.sort((a, b) => a - b);
}

const browser = await chromium.launch(launchOptions);
const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
const tools = await page.context().newCDPSession(page);
await tools.send("Performance.enable");
let heapBytes = 0;
const weigh = async () => {
  const { metrics } = await tools.send("Performance.getMetrics");
  heapBytes = Math.max(heapBytes, metrics.find(({ name }) => name === "JSHeapTotalSize").value);
};
const secondsFor = async (work) => {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
};
const appears = (selector) => page.waitForFunction((wanted) => document.querySelector(wanted), selector);

let server;
const drawnSeconds = await secondsFor(async () => {
  server = await startServer(program, inputs);
  await page.goto(`${server.url}#timeline`);
  await appears('canvas[aria-busy="false"]');
});
const weighing = setInterval(weigh, 100);
const times = await page.evaluate(timeGestures, ROUNDS);
const pageSeconds = {};
for (const [name, selector] of Object.entries({ overview: "h1", ops: ".flame", graph: ".box", memory: ".moment" })) {
  pageSeconds[name] = await secondsFor(async () => {
    await page.evaluate((hash) => (location.hash = hash), name);
    await appears(selector);
  });
}
clearInterval(weighing);
await weigh();
await browser.close();
await server.stop();
const quantile = (share) => times[Math.floor(share * (times.length - 1))];
console.log(JSON.stringify({ drawnSeconds, medianMs: quantile(0.5), p95Ms: quantile(0.95), heapBytes, pageSeconds }));
