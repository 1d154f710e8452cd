// All can be read in a small window. viewer_spec.rb runs this among the files of TangleProfile and ShopProfile.

import assert from "node:assert/strict";
import { test } from "node:test";

import {
  HOT_LINE,
  doubleClickInFlame,
  focused,
  isInSight,
  open,
  pageOf,
  pointInFlame,
  press,
  text,
  texts,
  total,
} from "./pages.mjs";

const TANGLE_PAGE = pageOf("tangle");
const TANGLE = `${TANGLE_PAGE}#view=flame`;
const SMALL = { width: 800, height: 600 };

/** The controls that stick out of the bar that holds them. */
function strays() {
  return ["masthead", "timeline-bar", "stage-bar", "chips"].flatMap((id) => {
    const bar = document.getElementById(id).getBoundingClientRect();
    const sticksOut = ({ right, bottom }) => right > Math.min(bar.right, innerWidth) || bottom > bar.bottom;
    const controls = [...document.querySelectorAll(`#${id} :is(button, select, label)`)];
    return controls
      .filter((each) => sticksOut(each.getBoundingClientRect()))
      .map((each) => each.id || each.textContent);
  });
}

for (const size of [SMALL, { width: 1024, height: 600 }, { width: 1440, height: 900 }]) {
  test(`at ${size.width} by ${size.height} the source has room, and each control stays in its bar`, async (context) => {
    const page = await open(context, `${TANGLE}&range=0_9000000&search=leaf`, size);
    await press(page, "f", "Enter");
    assert.deepEqual(await page.evaluate(strays), []);
    assert.ok((await page.locator("#source").boundingBox()).height >= 120);
    assert.ok((await page.locator("#flame").boundingBox()).height >= 120);
    assert.ok(await isInSight(page, HOT_LINE));
    assert.ok(await isInSight(page, "#neighbours .entry >> nth=0"));
    const { scrollWidth, scrollHeight } = await page.evaluate(() => {
      const root = document.documentElement;
      return { scrollWidth: root.scrollWidth, scrollHeight: root.scrollHeight };
    });
    assert.deepEqual({ width: scrollWidth, height: scrollHeight }, size);
  });
}

test("a long name is cut in what it shares, and keeps what differs", async (context) => {
  const page = await open(context, `${TANGLE_PAGE}#view=markers`, { width: 1024, height: 600 });
  /** The text of each piece, or null for one that is cut. */
  const pieces = (selector) =>
    page
      .locator(selector)
      .first()
      .evaluate((name) =>
        [...name.children].map((each) => (each.scrollWidth > each.clientWidth ? null : each.textContent)),
      );
  assert.deepEqual(await pieces('#overview .entry[title$="part0"] .cut'), [null, "part0"]);
  assert.deepEqual(await pieces("#markers-body .where .cut"), [null, "003"]);

  await page.evaluate(() => {
    const { fillText } = CanvasRenderingContext2D.prototype;
    window.painted = [];
    CanvasRenderingContext2D.prototype.fillText = function (...words) {
      window.painted.push(words[0]);
      fillText.apply(this, words);
    };
  });
  await press(page, "t");
  assert.ok((await page.evaluate(() => window.painted)).includes("a pool w…001"));
});

test("the lighter rows of a list can be opened, and closed again", async (context) => {
  const page = await open(context, TANGLE);
  const routes = async () => (await texts(page, '#overview .entry[title^="/api"]')).length;
  assert.equal(await routes(), 6);
  await page.getByRole("button", { name: "12 lighter ones" }).press("Enter");
  assert.equal(await routes(), 18);
  assert.match(await focused(page), /\/part\d+/);
  await page.getByRole("button", { name: "Fewer" }).press("Enter");
  assert.equal(await focused(page), "12 lighter ones");

  await page.locator("#overview .entry", { hasText: "Tree#leaf" }).first().click();
  await page.getByRole("button", { name: "17 lighter ones" }).click();
  assert.equal((await texts(page, "#neighbours .entry")).length, 21);
});

test("boxes that are too narrow to draw can be opened", async (context) => {
  const page = await open(context, TANGLE);
  await page.locator("#flame").evaluate((flame) => (flame.style.width = "150px"));
  await press(page, "t");
  await page.mouse.move(...(await pointInFlame(page, 0.95, 1)));
  assert.match(await text(page, "#tooltip"), /^20 methods, too narrow/);
  await doubleClickInFlame(page, 0.95, 1);
  await page.mouse.move(...(await pointInFlame(page, 0.5, 1)));
  assert.match(await text(page, "#tooltip"), /^Many#call/);
});

test("folded threads can be opened, and one of them chosen", async (context) => {
  const page = await open(context, pageOf("after"));
  await page.locator("#lanes-canvas").click({ position: { x: 180, y: 50 } });
  assert.equal(await total(page), 16_050_000);
  await page.selectOption("#threads", "t3");
  assert.equal(await total(page), 10_000);
  assert.equal(await text(page, ".chip"), "thread 104");
  await press(page, "u");
  assert.equal(await page.locator("#unfold").getAttribute("aria-pressed"), "false");
});
