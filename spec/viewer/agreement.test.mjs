// The page gives the answers of the text reports. viewer_spec.rb runs this among the files of TangleProfile.

import assert from "node:assert/strict";
import { test } from "node:test";

import { HOT_LINE, open, pageOf, pointInFlame, press, text, texts } from "./pages.mjs";
import { pf2c } from "./support.mjs";

const TANGLE = `${pageOf("tangle")}#view=flame`;

async function select(page, name) {
  await press(page, "2");
  await page.fill("#search", name);
  await page.locator("#table-body .table-row", { hasText: name }).click();
}

test("a task that grew leads to its own lines and its own total", async (context) => {
  const page = await open(context, `${pageOf("tasks_after", "--base=tasks_before.msgpack")}#view=diff`);
  await page.locator('#overview section:has(h3:text-is("Grew")) .entry', { hasText: "shop.rb:14" }).click();
  assert.equal(await text(page, ".costs"), "Self 4.00 s (50.0%)Total 4.00 s (50.0%)Total before 1.00 s (+300.0%)");
  assert.match(await text(page, HOT_LINE), /page\.gsub/);

  await page.mouse.click(...(await pointInFlame(page, 0.6, 2)));
  assert.equal(await text(page, ".costs"), "Self 2.00 s (25.0%)Total 2.00 s (25.0%)Total before 2.00 s (+0.0%)");
  await press(page, "1");
  assert.equal(await text(page, "#method h2"), "<main>");
});

test("a C method leads to the line that holds its self, from a list and from its box", async (context) => {
  assert.match(pf2c("report", "tangle.msgpack"), /String#gsub +from shop\.rb:15/);
  const page = await open(context, TANGLE);
  await page.locator("#overview .entry", { hasText: "String#gsub" }).click();
  assert.match(await text(page, "#source-head"), /shop\.rb:15$/);
  await press(page, "Escape");
  await page.mouse.click(...(await pointInFlame(page, 0.1, 2)));
  assert.equal(await text(page, "#method h2"), "String#gsub");
  assert.match(await text(page, "#source-head"), /shop\.rb:15$/);
});

test("a tooltip's Self is the panel's, and it names what else a box holds", async (context) => {
  const page = await open(context, TANGLE);
  const figuresAt = async (share, row) => {
    await page.mouse.click(...(await pointInFlame(page, share, row)));
    return [await text(page, ".costs"), ...(await texts(page, "#tooltip .figures"))];
  };
  assert.deepEqual(await figuresAt(0.1, 2), [
    "Self 2.00 s (20.0%)Total 5.00 s (50.0%)",
    "Total5.00 s50.0%Self2.00 s20.0%",
  ]);
  assert.deepEqual(await figuresAt(0.1, 3), [
    "Self 3.00 s (30.0%)Total 6.00 s (60.0%)",
    "Total here3.00 s30.0%Self here3.00 s30.0%",
    "Total6.00 s60.0%Self3.00 s30.0%",
  ]);
  await press(page, "g");
  assert.deepEqual(await figuresAt(0.55, 2), [
    "Self 0 (0%)Total 1.00 s (10.0%)",
    "Total1.00 s10.0%In folded gems1.00 s10.0%",
  ]);
});

test("callers and callees are those of report --method, also for a recursive method", async (context) => {
  const page = await open(context, TANGLE);
  for (const name of ["Tree#walk", "Tree#visit", "Text#clean", "String#gsub"]) {
    await select(page, name);
    const printed = pf2c("report", "--method", name, "tangle.msgpack");
    for (const kind of ["Caller", "Callee"]) {
      const table = new RegExp(` ${kind} .*\n((?:.+\n)+)`).exec(printed)?.[1] ?? "";
      const rows = [...table.matchAll(/^ *([\d,]+) +\S+ +(\w+#\w+)/gm)];
      const expected = rows.map(([, ms, method]) => `${method}\n${(ms.replace(",", "") / 1000).toFixed(2)} s`);
      await text(page, "#method h2");
      const entries = page.locator(`#neighbours section:has(h3:text-is("${kind}s")) .entry`);
      const shown = await entries.evaluateAll((all) => all.map((entry) => entry.title));
      assert.deepEqual(shown.sort(), expected.sort(), `${kind}s of ${name}`);
    }
  }
  assert.match(await text(page, "#neighbours section:last-child"), /^Native.*10\.0%onig_search$/);

  await select(page, "Tree#root");
  assert.equal(await text(page, "#neighbours p"), "20.0% (the root of the stack)");

  await select(page, "Tree#walk");
  assert.deepEqual(await texts(page, "#neighbours section:first-child .where"), ["shop.rb:4", "shop.rb:5"]);
  await page.locator("#neighbours .entry", { hasText: "shop.rb:5" }).click();
  assert.match(await text(page, HOT_LINE), /sleep/);
});
