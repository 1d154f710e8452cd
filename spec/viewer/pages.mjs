// A browser for a file of tests, and ways to work the page.

import assert from "node:assert/strict";
import { after } from "node:test";
import { pathToFileURL } from "node:url";

import { IS_FIREFOX, launchBrowser, pf2c } from "./support.mjs";

export const HOT_LINE = '#source [aria-current="true"] code';

const browser = await launchBrowser();
export const session = await browser.newContext({ viewport: { width: 1280, height: 800 }, reducedMotion: "reduce" });
after(() => browser.close());

/** Fails the test if the page meets an error, or asks for anything that is not under its URL. */
export async function open(context, url, size) {
  const page = await session.newPage();
  if (size) await page.setViewportSize(size);
  const allowed = url.split("#")[0];
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on(
    "request",
    (request) => /^data:/.test(request.url()) || request.url().startsWith(allowed) || problems.push(request.url()),
  );
  context.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  // The answers come after the first paint, and replace the lists.
  await page.locator('#app[aria-busy="false"]').waitFor();
  return page;
}

/** Waits for a frame that changes nothing. A scroll or a new size is drawn a frame after its cause. */
export function drawn(page) {
  return page.evaluate(async () => {
    let hasChanged;
    const observer = new MutationObserver(() => (hasChanged = true));
    observer.observe(document, { subtree: true, childList: true, attributes: true });
    do {
      hasChanged = false;
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    } while (hasChanged);
    observer.disconnect();
  });
}

export async function press(page, ...keys) {
  for (const key of keys) {
    await page.keyboard.press(key);
    await drawn(page);
  }
}

export async function text(page, selector) {
  await drawn(page);
  return page.locator(selector).first().textContent();
}

export async function total(page) {
  await drawn(page);
  return Number.parseInt(await page.locator("#total").getAttribute("title"));
}

/** The point at a share of the flame graph's width, in a row. */
export async function pointInFlame(page, share, row) {
  await drawn(page);
  const { x, y, width } = await page.locator("#flame-canvas").boundingBox();
  return [x + width * share, y + row * 20 + 10];
}

/** Firefox's driver sends two single clicks, and never the event that follows them. */
export async function doubleClickInFlame(page, share, row) {
  const [clientX, clientY] = await pointInFlame(page, share, row);
  await page.mouse.dblclick(clientX, clientY);
  if (IS_FIREFOX) await page.locator("#flame-canvas").dispatchEvent("dblclick", { clientX, clientY });
}

export async function colourInFlame(page, share, row) {
  await drawn(page);
  const read = (canvas, [x, y]) => [...canvas.getContext("2d").getImageData(canvas.width * x, y, 1, 1).data];
  const [red, green, blue, opacity] = await page.locator("#flame-canvas").evaluate(read, [share, row * 20 + 2]);
  return { red, green, blue, opacity };
}

/** Writes the page of a profile, and gives its URL. */
export function pageOf(name, ...words) {
  pf2c("report", ...words, "-o", `${name}.html`, `${name}.msgpack`);
  return pathToFileURL(`${name}.html`).href;
}

export async function texts(page, selector) {
  await drawn(page);
  return page.locator(selector).allTextContents();
}

/** The id of what has the focus, or else its text. */
export async function focused(page) {
  await drawn(page);
  return page.evaluate(() => document.activeElement.id || document.activeElement.textContent);
}

/** Whether the middle of it is on the screen, and nothing lies over it. */
export async function isInSight(page, selector) {
  await drawn(page);
  return page.locator(selector).evaluate((node) => {
    const { x, y, width, height } = node.getBoundingClientRect();
    return node.contains(document.elementFromPoint(x + Math.min(width / 2, 20), y + height / 2));
  });
}
