// The page. viewer_spec.rb runs this among the files of ShopProfile and LeakProfile.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import {
  HOT_LINE,
  colourInFlame,
  doubleClickInFlame,
  open,
  pointInFlame,
  press,
  session,
  text,
  texts,
  total,
} from "./pages.mjs";
import { RUBY, pf2c, pointInTime, serve } from "./support.mjs";

const HOSTILE = `</script><img src=x onerror="document.title='broken'">`;
const PAGE = pathToFileURL("shop.html").href;
const LEAK = `${pathToFileURL("leak.html")}#view=flame`;

pf2c("report", "--base", "before.msgpack", "-o", "shop.html", "after.msgpack");
pf2c("report", "-o", "leak.html", "leak.msgpack");

test("a leak is found by metric, range, class and label", async (context) => {
  const page = await open(context, LEAK);
  await page.selectOption("#metric-menu", "live-bytes");
  assert.equal(await text(page, ".headline"), "2.14 MB still live");

  await page.mouse.move(...(await pointInTime(page, 0.08)));
  await page.mouse.down();
  await page.mouse.move(...(await pointInTime(page, 0.55)));
  await page.mouse.up();
  assert.equal(await total(page), 5 * 4000 + 40_000 + 2 * 2 ** 20);
  await page.locator('#overview .entry[title="String"]').click();
  assert.equal(await total(page), 5 * 4000);
  await page.locator('#overview .entry[title="/odd"]').click();
  assert.equal(await total(page), 3 * 4000);
  await page.selectOption("#classes", "");
  assert.equal(await total(page), 3 * 4000 + 40_000 + 2 ** 20);
});

test("a marker shows its data and its stack as text, and a click selects its time", async (context) => {
  const page = await open(context, LEAK);
  await press(page, "3");
  await page.locator('#overview .entry[title="sql"]').click();
  const row = page.locator("#markers-body .table-row", { hasText: "2.370 s" });
  await row.hover();
  assert.match(await text(page, "#tooltip"), /SELECT "<\/script>" FROM pagesroute=\/evenmainPage#load {2}app.rb:5/);
  await row.click();
  assert.match(await text(page, "#range-text"), /^2\.37\d* s – 2\.40\d* s/);
  assert.equal(await page.locator("#markers-body .table-row").count(), 2);
});

test("a long command gives way to the duration beside it", async (context) => {
  const page = await open(context, PAGE);
  await page.locator("#title").evaluate((title) => (title.textContent = "ruby app.rb ".repeat(40)));
  // Fonts differ from one machine to the next.
  for (const spacing of ["-0.5px", "0", "1px"]) {
    await page.locator("#masthead").evaluate((row, chosen) => (row.style.letterSpacing = chosen), spacing);
    assert.equal(await page.locator("#facts").evaluate((facts) => facts.scrollWidth - facts.clientWidth), 0);
  }
});

test("two clicks lead from the first screen of a wall profile to the hot line", async (context) => {
  const page = await open(context, PAGE);
  assert.equal(await total(page), 16_050_000);
  await page.getByRole("button", { name: "cpu", exact: true }).click();
  assert.equal(await total(page), 5_050_000);
  await page.locator("#overview .entry:has(.method)").first().click();
  assert.match(await text(page, HOT_LINE), /item\.cost \* item\.tax/);
  assert.match(await text(page, '#source [aria-current="true"]'), /^49\.5%49\.5%10/);

  await page.locator("#neighbours .entry", { hasText: "Shop#serve" }).click();
  assert.equal(await text(page, "#method h2"), "Shop#serve");
  assert.equal((await text(page, HOT_LINE)).trim(), "price");
});

test("the flame graph is coloured by kind, and selects and zooms by pointer", async (context) => {
  const page = await open(context, `${PAGE}#metric=cpu`);
  const [application, gem] = [await colourInFlame(page, 0.4, 1), await colourInFlame(page, 0.84, 1)];
  assert.ok(application.red > application.green && gem.green > gem.red);

  await page.mouse.move(...(await pointInFlame(page, 0.55, 4)));
  assert.match(await text(page, "#tooltip"), /onig_searchlibonig\.soTotal500 ms9\.9%/);
  await doubleClickInFlame(page, 0.6, 3);
  assert.equal(await text(page, "#method h2"), "String#gsub");
  assert.match(await text(page, HOT_LINE), /page\.gsub/);
  await page.mouse.move(...(await pointInFlame(page, 0.02, 2)));
  assert.match(await text(page, "#tooltip"), /^Shop#render/);

  assert.equal((await colourInFlame(page, 0.5, 4)).opacity, 255);
  await page.getByRole("button", { name: "Hide native" }).click();
  assert.equal((await colourInFlame(page, 0.5, 4)).opacity, 0);
});

test("a name that looks like markup stays text everywhere", async (context) => {
  const page = await open(context, `${PAGE}#metric=cpu`);
  assert.equal(await text(page, ".notice"), HOSTILE);
  assert.ok((await text(page, "#threads")).includes(HOSTILE));
  assert.ok((await text(page, "#labels")).includes(HOSTILE));
  await page.mouse.click(...(await pointInFlame(page, 0.84, 1)));
  assert.ok((await text(page, "#tooltip")).startsWith(HOSTILE));
  assert.equal(await text(page, "#method h2"), HOSTILE);
  await press(page, "2");
  assert.ok((await text(page, "#table-body")).includes(HOSTILE));
  await press(page, "Home");
  assert.ok((await text(page, HOT_LINE)).endsWith(HOSTILE));

  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.title(), `ruby ${HOSTILE} · pf2c`);
});

test("the page's policy forbids markup and requests", async () => {
  const page = await session.newPage();
  await page.goto(PAGE);
  await assert.rejects(
    page.evaluate(() => document.write("<b>")),
    /TrustedHTML|Sink type mismatch/,
  );
  await assert.rejects(
    page.evaluate(() => fetch("data:,")),
    /Failed to fetch|NetworkError/,
  );
  await page.close();
});

test("a dragged range gives the total of the C report, and its URL brings it back", async (context) => {
  const page = await open(context, PAGE);
  await page.mouse.move(...(await pointInTime(page, 0.21)));
  await page.mouse.down();
  await page.mouse.move(...(await pointInTime(page, 0.57)), { steps: 3 });
  const whileDragging = await total(page);
  await page.mouse.up();
  await page.waitForURL((url) => Number(/range=\d+_(\d+)/.exec(url.hash)?.[1]) > 5.6e6);

  const [, from, to] = /range=(\d+)_(\d+)/.exec(page.url());
  const stacks = pf2c("report", "--format=collapsed", `--from=${from}us`, `--to=${to}us`, "after.msgpack");
  assert.equal(
    whileDragging,
    stacks.match(/\d+$/gm).reduce((sum, weight) => sum + Number(weight), 0),
  );
  assert.equal(await total(await open(context, page.url())), whileDragging);
});

test("idle threads are hidden until they are put in", async (context) => {
  pf2c("report", "-o", "pool.html", "pool.msgpack");
  const page = await open(context, pathToFileURL("pool.html").href);
  assert.equal(await total(page), 11_000_000);
  await page.getByRole("button", { name: "Put that in" }).click();
  assert.equal(await total(page), 30_000_000);
  await page.getByRole("button", { name: "Hide 1 idle thread" }).click();
  assert.equal(await total(page), 11_000_000);
});

test("the switches choose threads, labels and states", async (context) => {
  const page = await open(context, PAGE);
  await page.getByRole("button", { name: "Leave that out" }).click();
  assert.equal(await total(page), 5_550_000);
  await page.getByRole("button", { name: "Blocked", exact: true }).click();
  assert.equal(await total(page), 16_050_000);
  await page.locator("#lanes-canvas").click({ position: { x: 50, y: 52 } });
  assert.equal(await total(page), 50_000);
  await page.selectOption("#threads", "p1");
  await page.selectOption("#labels", { label: "route = /cart" });
  assert.equal(await total(page), 3_000_000);
  await page.getByRole("button", { name: "Blocked", exact: true }).click();
  assert.equal(await total(page), 2_750_000);
  await page.selectOption("#threads", "p0");
  assert.equal(
    await text(page, "#empty:visible p"),
    "No samples are left after these filters: pid 101; route = /cart; without Blocked.",
  );
});

test("the timeline tells of states, markers and counters", async (context) => {
  const page = await open(context, PAGE);
  const [[x], { y }] = [await pointInTime(page, 0.5), await page.locator("#lanes").boundingBox()];
  await page.mouse.move(x, y + 30);
  assert.match(await text(page, "#tooltip"), /^main at .*Blocked100\.0%.*major GC10\.0 ms/);
  await page.mouse.move(x, y + 70);
  assert.match(await text(page, "#tooltip"), /rss1\.05 MBpeak 2\.10 MB/);
});

test("the table sorts, and a search narrows it and gives the matched share", async (context) => {
  const page = await open(context, `${PAGE}#metric=cpu&view=table`);
  const first = () => text(page, "#table-body .method");
  assert.equal(await first(), "Shop#price");
  await page.getByRole("button", { name: "Total" }).click();
  assert.equal(await first(), "Shop#serve");
  await page.getByRole("button", { name: "Total" }).click();
  assert.equal(await first(), "[no Ruby frames]");
  await page.fill("#search", "gsub");
  assert.equal(await text(page, "#matched"), "29.7% · 1.50 s");
  assert.equal(await page.locator("#table-body .method").count(), 1);
});

test("the theme is the system's until it is chosen", async (context) => {
  const page = await open(context, PAGE);
  await page.emulateMedia({ colorScheme: "dark" });
  await page.locator('[data-theme="dark"]').waitFor();
  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  assert.equal(await background(), "rgb(21, 22, 27)");
  await press(page, "t");
  assert.equal(await background(), "rgb(255, 255, 255)");
});

test("the keyboard alone gets around, and Back returns", async (context) => {
  const page = await open(context, PAGE);
  await press(page, "m", "ArrowDown", "ArrowDown", "ArrowRight");
  assert.equal(await text(page, "#method h2"), "Shop#render");
  await page.waitForURL(/box=\d+_\d+&/);

  await press(page, "Enter");
  await page.waitForURL(/zoom=/);
  await page.goBack();
  await page.locator("#reset-zoom").waitFor({ state: "hidden" });
  await press(page, "i", "ArrowDown");
  assert.equal(await text(page, "#method h2"), "Shop#price");
  await press(page, "Escape", "r", "ArrowRight", "Shift+ArrowRight");
  assert.equal(await text(page, "#range-text"), "0.25 s – 3.00 s (2.75 s)");
  await press(page, "?");
  assert.ok(await page.locator("#help").isVisible());
});

test("the diff view agrees with pf2c diff", async (context) => {
  const page = await open(context, `${PAGE}#view=diff`);
  const printed = pf2c("diff", "before.msgpack", "after.msgpack");
  for (const [verdict, name] of Object.entries({ Grew: "Shop#price", Appeared: "Shop#new", Vanished: "Shop#old" })) {
    const shown = await page.locator(`#overview section:has(h3:text-is("${verdict}")) .method`).allTextContents();
    const [section] = new RegExp(`^${verdict}.*\n(?:.+\n)+`, "im").exec(printed);
    assert.ok(shown.includes(name), verdict);
    for (const each of shown) assert.ok(section.includes(each), `${each} in ${section}`);
  }

  await press(page, "m");
  const [grown, same] = [await colourInFlame(page, 0.3, 2), await colourInFlame(page, 0.7, 2)];
  assert.ok(grown.red - grown.green > 50 && Math.abs(same.red - same.green) < 10);
  await page.mouse.move(...(await pointInFlame(page, 0.3, 2)));
  assert.match(await text(page, "#tooltip"), /Before1\.00 sChange\+1\.50 s\+150\.0%/);
});

test("time at an unknown line is shown at the method's first", async (context) => {
  const page = await open(context, `${PAGE}#metric=cpu`);
  await page.locator("#overview .entry:has(.method)", { hasText: "Shop#new" }).first().click();
  assert.match(await text(page, "#source-head"), /In an unknown line/);
  assert.equal(await text(page, '#source [aria-current="true"]'), "9.9%9.9%1class Shop");
  assert.equal(await text(page, "#legend"), "Application 59.4%Gem 9.9%C method 19.8%NativeGC 9.9%Other 1.0%");
});

test("without its source, a file still has its lines' costs", async (context) => {
  pf2c("report", "--no-source", "-o", "bare.html", "after.msgpack");
  const page = await open(context, `${pathToFileURL("bare.html")}#metric=cpu`);
  await page.locator("#overview .entry:has(.method)").first().click();
  assert.match(await text(page, "#source-head"), /The source was left out/);
  assert.equal(await text(page, '#source [aria-current="true"]'), "49.5%49.5%10Shop#price");
});

test("a served page fetches its data, its diff and its source", async (context) => {
  const { url, stop } = await serve("--base", "before.msgpack", "after.msgpack");
  context.after(stop);
  const page = await open(context, `${url}#view=diff`);
  await page.locator("#overview .entry:has(.method)", { hasText: "Shop#price" }).click();
  assert.match(await text(page, HOT_LINE), /item\.cost/);
  await page.close();
});

test("a stalled server and a killed program are told of in words", async (context) => {
  const program = `
    Pf2c.mark("job") { sleep 0.01 } until $stdin.wait_readable(0)
    Process.kill(:KILL, $$)`;
  const { url, server, stop } = await serve("--flush-s=0.1", "--time-mode=wall", "--", RUBY, "-e", program);
  context.after(stop);
  const page = await open(context, url);
  const says = async (kind) => {
    await page.locator(`#standing.${kind}`).waitFor();
    return texts(page, "#live:visible, #standing:visible");
  };
  await page.locator("button.unit-name", { hasText: "job" }).waitFor();
  assert.equal((await says("live"))[0], "Live");
  server.kill("SIGSTOP");
  const stale = await says("stale").finally(() => server.kill("SIGCONT"));
  assert.match(stale.join(), /^Not updating,The server .* This is the profile as of \d/);
  await says("live");
  server.stdin.write("stop\n");
  assert.deepEqual(await says("killed"), [
    "Killed",
    "The program was killed by SIGKILL, so the end of its profile is missing.",
  ]);
  await page.close();
});

test("a running program is followed, and stays when it has ended", async (context) => {
  const program = `
    def spin = 200_000.times { _1.to_s }
    def first_part = (spin until $stdin.wait_readable(0))
    def second_part = (spin until $stdin.wait_readable(0))
    first_part; $stdin.gets; second_part`;
  const { url, server, stop } = await serve("--flush-s=0.1", "--interval-ms=1", "--", RUBY, "-e", program);
  context.after(stop);
  const page = await open(context, `${url}#view=table&search=_part`);
  const row = (name) => page.locator("#table-body .method", { hasText: name });
  await row("first_part").waitFor();
  assert.equal(await text(page, "#live"), "Live");
  server.stdin.write("go on\n");
  await row("second_part").waitFor();
  server.stdin.end();
  await page.locator("#live.ended").waitFor();
  assert.equal(await text(page, "#standing:visible"), "The program has ended, and this is its whole profile.");
  assert.equal(await row("_part").count(), 2);
  await page.close();
});
