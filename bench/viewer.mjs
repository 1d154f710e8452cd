// Times the viewer on a profile, in milliseconds: node bench/viewer.mjs tmp/bench/large-10000000.msgpack
// bench/large_profile.rb makes that profile.

import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { launchBrowser, pf2c, pointInTime, serve } from "../spec/viewer/support.mjs";

const ROUNDS = 15;
const [profile] = process.argv.slice(2);

/** Waits for the next paint. */
function drawn(page) {
  return page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
}

async function time(name, work, rounds = 1) {
  const times = [];
  let result;
  for (let round = 0; round < rounds; round++) {
    const began = performance.now();
    result = await work(round);
    times.push(performance.now() - began);
  }
  const median = times.sort((a, b) => a - b)[rounds >> 1];
  console.log(name.padEnd(36), median.toFixed(0).padStart(6));
  return result;
}

async function open(browser, name, url) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await time(name, async () => {
    await page.goto(url);
    await page.waitForFunction(() => document.querySelector("#total, .unit-name"));
    await drawn(page);
  });
  return page;
}

/** The median from an input to the end of the frame that answers it. */
async function interact(page) {
  const step = (name, act) => time(name, (round) => act(round).then(() => drawn(page)), ROUNDS);
  await time("go to the flame graph", () => page.keyboard.press("1").then(() => drawn(page)));
  await step("(an idle frame)", () => page.keyboard.press("Shift"));
  for (let level = 0; level < 28; level++) await page.keyboard.press("ArrowDown");
  await step("select a box", (round) => page.keyboard.press(round % 2 ? "ArrowDown" : "ArrowUp"));
  await step("zoom", (round) => page.keyboard.press(round % 2 ? "Backspace" : "Enter"));
  for (let times = 0; times < 2; times++) await page.keyboard.press("Escape");

  const points = await Promise.all([...Array(ROUNDS).keys()].map((round) => pointInTime(page, (round + 1) / ROUNDS)));
  await page.mouse.move(...(await pointInTime(page, 0.01)));
  await page.mouse.down();
  await step("drag a range", (round) => page.mouse.move(...points[round]));
  await page.mouse.up();
  await time("invert", async () => page.keyboard.press("i").then(() => drawn(page)));
}

const directory = mkdtempSync(join(tmpdir(), "pf2c-bench-"));
const browser = await launchBrowser();
try {
  const { url, stop } = await time("pf2c serve, until its URL", () => serve(profile));
  try {
    await time("then until its data is ready", () => fetch(`${url}data`, { method: "HEAD" }));
    const page = await open(browser, "open the served page", url);
    await time("then until its answers are ready", () => fetch(`${url}answers/0`, { method: "HEAD" }));
    await interact(page);
    await page.close();
  } finally {
    await stop();
  }

  const file = join(directory, "profile.html");
  await time("write the html file", () => pf2c("report", "-o", file, profile));
  await open(browser, `open it (${(statSync(file).size / 2 ** 20).toFixed(0)} MB)`, pathToFileURL(file).href);
} finally {
  await browser.close();
  rmSync(directory, { recursive: true });
}
