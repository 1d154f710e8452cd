// Getting around the page: filters, history, matches and the keyboard. viewer_spec.rb runs this among the files of
// TangleProfile and ShopProfile.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";

import { HOT_LINE, drawn, focused, isInSight, open, pageOf, press, text, texts, total } from "./pages.mjs";
import { RUBY, serve } from "./support.mjs";

const TANGLE_PAGE = pageOf("tangle");
const TANGLE = `${TANGLE_PAGE}#view=flame`;
const LAPTOP = { width: 1024, height: 600 };
const ROUTE = "route = /api/v2/organisations/:organisation/projects/:project/part1";

async function scrollOf(page, selector) {
  await drawn(page);
  return page.locator(selector).evaluate((node) => node.scrollTop);
}

async function back(page) {
  await page.evaluate(() =>
    new Promise((resolve) => (addEventListener("hashchange", resolve), history.back())).then(() => {}),
  );
  await drawn(page);
}

test("every filter is shown and can be removed, and an empty view says why", async (context) => {
  const page = await open(context, `${TANGLE_PAGE}#view=markers`);
  await page.locator('#overview .entry[title="query"]').click();
  await page.selectOption("#labels", { label: ROUTE });
  assert.deepEqual(await texts(page, ".chip"), [ROUTE, "marker query"]);
  assert.equal(
    await text(page, "#empty:visible p"),
    `No markers are left after these filters: ${ROUTE}; marker query.`,
  );
  await page.locator(".chip", { hasText: "route" }).click();
  assert.equal((await texts(page, "#markers-body .table-row")).length, 10);

  await press(page, "2");
  await page.fill("#search", "nothing");
  assert.equal(await text(page, "#matched"), "No match");
  assert.equal(await text(page, "#empty:visible p"), "No methods are left after this filter: search “nothing”.");
  await page.getByRole("button", { name: "Remove it" }).click();
  assert.deepEqual(await texts(page, ".chip"), []);
  assert.equal(await focused(page), "table");
});

test("a request that is opened drops the search, and is in sight in the list and the timeline", async (context) => {
  const page = await open(context, `${TANGLE_PAGE}#view=markers&search=request&window=9000000_10000000`, LAPTOP);
  await press(page, "End", "Enter");
  assert.equal(await page.inputValue("#search"), "");
  assert.deepEqual(await texts(page, "#markers-body .method"), ["request", "query"]);
  assert.ok(await isInSight(page, '#markers-body [aria-selected="true"]'));
  assert.ok((await page.locator("#range").boundingBox()).width > 100);
});

test("a marker leads to its line in three clicks, or by keyboard", async (context) => {
  const page = await open(context, TANGLE, LAPTOP);
  await page.getByRole("button", { name: "Markers" }).click();
  await page.locator("#markers-body .table-row").first().click();
  await page.locator("#overview .entry:has(.method)").first().click();
  assert.match(await text(page, HOT_LINE), /item\.cost/);
  assert.ok(await isInSight(page, HOT_LINE));

  const keyed = await open(context, TANGLE, LAPTOP);
  await press(keyed, "3", "ArrowDown", "ArrowDown", "Enter", "s");
  // Its tenth sample ends after it, and so is in no unit.
  assert.equal(await total(keyed), 90_000);
  await press(keyed, "Enter");
  assert.match(await text(keyed, HOT_LINE), /item\.cost/);
  assert.equal(await focused(keyed), "source");
  await press(keyed, "Escape");
  assert.match(await focused(keyed), /Text#clean/);
});

test("Back undoes each change, and a typed search as one", async (context) => {
  const page = await open(context, TANGLE);
  await press(page, "n", "/", "q", "u", "e", "Enter", "3");
  await page.locator('#overview .entry[title="query"]').click();
  assert.deepEqual(await texts(page, ".chip"), ["marker query", "search “que”"]);
  await back(page);
  assert.deepEqual(await texts(page, ".chip"), ["search “que”"]);
  await back(page);
  assert.ok(await page.locator("#flame").isVisible());
  await back(page);
  assert.equal(await page.inputValue("#search"), "");
  assert.equal(await page.locator("#native").getAttribute("aria-pressed"), "true");
  await back(page);
  assert.equal(await page.locator("#native").getAttribute("aria-pressed"), "false");
});

test("a link selects nothing in another recording, and says so", async (context) => {
  const page = await open(context, `${TANGLE}&metric=cpu`);
  await page.locator("#overview .entry", { hasText: "String#gsub" }).click();
  assert.equal(await text(await open(context, page.url()), "#method h2"), "String#gsub");

  const other = await open(context, pageOf("after") + new URL(page.url()).hash);
  assert.match(await text(other, "#chips"), /another recording/);
  assert.ok(await other.locator("#details").isHidden());
  assert.equal(await total(other), 5_050_000);
});

test("a selection and a match are scrolled into view", async (context) => {
  const page = await open(context, TANGLE, LAPTOP);
  assert.equal(await scrollOf(page, "#flame"), 0);
  await page.locator("#overview .entry", { hasText: "Deep#needle" }).first().click();
  assert.ok((await scrollOf(page, "#flame")) > 40 * 20);
  await page.fill("#search", "gsub");
  assert.ok((await scrollOf(page, "#flame")) <= 2 * 20);

  await page.fill("#search", "Layer#call59");
  await press(page, "Enter", "/", "Escape", "2");
  assert.match(await text(page, '#table-body [aria-selected="true"]'), /Layer#call59/);
  assert.ok(await isInSight(page, '#table-body [aria-selected="true"]'));
});

test("the next match is the next heaviest, and one too narrow to see is zoomed to", async (context) => {
  const page = await open(context, TANGLE);
  const match = async (key) => press(page, key).then(() => texts(page, "#match-place, #method h2"));
  await page.fill("#search", "/gsub|needle/");
  assert.deepEqual(await match("Enter"), ["1 of 2", "String#gsub"]);
  assert.deepEqual(await match("f"), ["2 of 2", "Deep#needle"]);
  assert.deepEqual(await match("f"), ["1 of 2", "String#gsub"]);
  assert.deepEqual(await match("Shift+F"), ["2 of 2", "Deep#needle"]);
  // A range has other matches, which are counted afresh.
  assert.deepEqual(await match("r"), ["", "Deep#needle"]);

  // Of the second request, this range holds 100 µs in Many#call1.
  for (const shape of ["", "&inverted=1"]) {
    const narrow = await open(context, `${TANGLE}&range=100000_190100&search=Many${shape}`);
    await narrow.getByRole("button", { name: "Next match" }).click();
    assert.equal(await text(narrow, "#method h2"), "Many#call1");
    assert.ok(await narrow.locator("#reset-zoom").isVisible());
  }
});

test("the keyboard resizes the panes, shows where it is, and is three tabs from the source", async (context) => {
  const page = await open(context, TANGLE);
  const ring = (selector, part) =>
    page.locator(selector).evaluate((node, pseudo) => {
      const style = getComputedStyle(node, pseudo);
      return pseudo ? style.borderTopStyle : style.outlineStyle;
    }, part);
  await press(page, "ArrowDown");
  assert.equal(await ring("#flame", null), "solid");
  const box = (selector) => page.locator(selector).boundingBox();
  const [{ width }, { height }] = [await box("#panel"), await box("#lanes")];
  await press(page, "Tab", "ArrowLeft", "Tab", "Tab");
  assert.equal(await focused(page), "source");
  assert.equal(Math.round((await box("#panel")).width - width), 20);
  await page.focus("#timeline-handle");
  await press(page, "ArrowUp");
  assert.equal((await box("#lanes")).height, height - 20);

  await press(page, "2");
  await drawn(page);
  assert.equal(await ring("#table", "::after"), "solid");
  await press(page, "Escape", "s", "Enter");
  assert.match(await focused(page), /part0/);
});

test("a live update takes neither the focus, nor the place in a list, nor a click", async (context) => {
  const program = `
    12.times { |n| eval("def part#{n} = 50_000.times { _1.to_s }", binding, __FILE__, __LINE__) }
    12.times { send("part#{_1}") } until $stdin.wait_readable(0)`;
  writeFileSync("parts.rb", program);
  const { url, stop } = await serve("--flush-s=0.1", "--interval-ms=1", "--", RUBY, "parts.rb");
  context.after(stop);
  const page = await open(context, `${url}#view=table`, { width: 1024, height: 400 });
  const grown = async () => {
    const before = await total(page);
    await page.waitForFunction((sum) => Number.parseInt(document.getElementById("total").title) > sum, before);
  };
  await page.waitForFunction(() => document.getElementById("table").ariaRowCount > 14);
  // Found and focused in one step, or an update could replace it in between.
  await page.waitForFunction(() => {
    const entry = document.querySelector('#overview .entry[title^="Integer#to_s"]');
    entry?.focus();
    return entry;
  });
  for (const id of ["#overview", "#table-body"]) await page.locator(id).evaluate((list) => (list.scrollTop = 60));
  await grown();
  assert.match(await focused(page), /^[\d.]+%Integer#to_s$/);
  assert.deepEqual([await scrollOf(page, "#overview"), await scrollOf(page, "#table-body")], [60, 60]);

  // The button is down for as long as two updates take.
  await page.locator("#overview .entry", { hasText: "Integer#to_s" }).click({ delay: 1200 });
  assert.equal(await text(page, "#method h2"), "Integer#to_s");
  await page.close();
});
