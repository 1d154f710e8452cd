// A real service's page, held to `pf2c why` and the reports, in a small window.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Profile } from "../../lib/pf2c/viewer/profile.js";
import { HOT_LINE, drawn, focused, isInSight, open, pageOf, press, text, texts, total } from "./pages.mjs";
import { RUBY, payloadIn, pf2c, pointInTime } from "./support.mjs";

const LAPTOP = { width: 1024, height: 600 };
const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const words = (printed) => printed.replaceAll("µs", "us").replace(/\s+/g, " ");

execFileSync(RUBY, ["-I", here("../../lib"), here("busy_service.rb")]);
const SERVICE = pageOf("service");

function totalOf(...flags) {
  const stacks = pf2c("report", "--format=collapsed", ...flags, "service.msgpack");
  return stacks.match(/\d+$/gm).reduce((sum, weight) => sum + Number(weight), 0);
}

function openService(context, fragment = "") {
  return open(context, SERVICE + fragment, LAPTOP);
}

async function assertAtUpload(page) {
  assert.match(await text(page, HOT_LINE), /^def upload/);
  assert.ok(await isInSight(page, HOT_LINE));
}

const nameRow = (page, name) => page.locator("button.unit-name", { hasText: name });
const edgesOf = (page) => new URLSearchParams(new URL(page.url()).hash).get("latency").split("_");

test("a service opens on the words and figures of pf2c why, and each is a link to its line", async (context) => {
  const page = await openService(context, "#opened=findings");
  assert.ok(await page.locator("#timeline").isHidden());
  assert.ok(await isInSight(page, ".finding button >> nth=0"));
  const printed = words(pf2c("why", "--limit=10", "service.msgpack"));
  const rows = await page
    .locator("button.unit-name, .explanation > *, .finding p")
    .evaluateAll((all) =>
      all.map((row) =>
        row.matches("h4, p")
          ? [row.textContent]
          : [...row.querySelectorAll(":scope > :not(.site)")].map((cell) => cell.textContent),
      ),
    );
  assert.ok(rows.length > 12);
  for (const row of rows) assert.ok(printed.includes(words(row.join(" "))), `${row} in ${printed}`);

  const why = JSON.parse(pf2c("why", "--limit=10", "--json", "service.msgpack"));
  const causes = why.explanations.flatMap((each) => each.causes);
  const isLinked = (cause) => cause.kind !== "gvl" || cause.holders.length === 0;
  const sites = [
    ...why.findings,
    ...causes.flatMap((cause) => [...(isLinked(cause) ? [cause] : []), ...cause.holders]),
  ];
  const shown = [];
  for (const link of await page.locator(":is(.finding, .explanation) button").all()) {
    await link.dispatchEvent("click");
    shown.push(Number(await text(page, '#source [aria-current="true"] .line-number')));
  }
  assert.deepEqual(
    shown,
    sites.filter(({ file }) => file).map(({ line }) => line),
  );
});

test("a slow request leads to its own line, or its holder's, in three clicks", async (context) => {
  const page = await openService(context);
  await nameRow(page, "report").click();
  await page.locator("#overview .entry", { hasText: "report" }).first().click();
  await page.locator("#overview .entry:has(.method)").first().click();
  assert.match(await text(page, HOT_LINE), /^def work/);
  assert.ok(await isInSight(page, HOT_LINE));

  await press(page, "Escape", "Escape", "0");
  await nameRow(page, "cart").click();
  assert.ok(await isInSight(page, ".explanation h4 >> nth=0"));
  // Which cart is the slowest depends on the machine, so all of them are taken.
  await page.locator("#bins").hover({ position: { x: 1, y: 10 } });
  assert.match(await text(page, "#latency-text"), /^60 units slower than/);
  await page.locator("#bins").click({ position: { x: 1, y: 10 } });
  await page.locator("#overview .holder", { hasText: "held by export, waiting in Object#upload" }).click();
  await assertAtUpload(page);
  assert.deepEqual(await texts(page, ".chip"), ["export"]);
  assert.match(await text(page, '#source [aria-current="true"]'), /^\d+\.\d%/);
});

test("the keyboard leads from a service's first screen to that line", async (context) => {
  const page = await openService(context);
  const goDownTo = async (wanted) => {
    for (let steps = 0; steps < 24 && !wanted.test(await focused(page)); steps++) await press(page, "ArrowDown");
    await press(page, "Enter");
  };
  await goDownTo(/cart$/);
  await press(page, "l", "Home", "ArrowRight");
  const [, count] = /^(\d+) units? slower than/.exec(await text(page, "#latency-text"));
  await press(page, "Enter");
  assert.equal(await total(page), totalOf("--thread=cart", `--slower-than=${edgesOf(page)[0]}us`));
  assert.ok((await text(page, "#overview")).includes(`In ${count} unit`));
  await press(page, "s");
  await goDownTo(/held by export, waiting in/);
  await assertAtUpload(page);
  assert.equal(await focused(page), "source");
  await press(page, "Escape", "Escape");
  assert.deepEqual(await texts(page, ".chip"), []);
});

test("a drag in the histogram opens exactly those units, and their markers", async (context) => {
  const page = await openService(context);
  const dragOver = async (from, to) => {
    await drawn(page);
    const { x, y, width } = await page.locator("#bins").boundingBox();
    await page.mouse.move(x + width * from, y + 20);
    await page.mouse.down();
    await page.mouse.move(x + width * to, y + 20, { steps: 2 });
    await page.mouse.up();
    await page.locator("#flame").waitFor();
    return edgesOf(page).map((edge) => totalOf(`--slower-than=${edge}us`));
  };
  assert.deepEqual(await dragOver(0.7, 1.02), [await total(page)]);
  assert.equal(await total(await open(context, page.url())), await total(page));
  await page.bringToFront();
  const [, count] = /In (\d+) unit/.exec(await text(page, "#overview"));
  await press(page, "3");
  await page.fill("#search", "/^(cart|export|report|ping)$/");
  await drawn(page);
  assert.equal(await page.locator("#markers").getAttribute("aria-rowcount"), String(Number(count) + 1));

  await press(page, "Escape", "0");
  const [slower, slowest] = await dragOver(0.6, 0.1);
  assert.equal(await total(page), slower - slowest);
  assert.match(await text(page, ".chip"), /^units between /);
});

test("the slowest unit opens on only its own samples, from its list and from its marker", async (context) => {
  const page = await openService(context);
  const [, next] = new Profile(payloadIn(readFileSync("service.html", "utf8"), "profile")).units.listed;
  await page.locator("#overview .entry").first().click();
  const own = await total(page);
  assert.equal(own, totalOf(`--slower-than=${next.time}us`));
  assert.match(await text(page, "#overview"), /In 1 unit\./);
  assert.ok((await page.locator("#range").boundingBox()).width > 10);
  await page.locator(".chip").click();
  await press(page, "3", "Enter");
  assert.equal(await total(page), own);
  assert.match(await text(page, ".chip"), /^one \w+ of [\d,.]+ ms$/);
});

test("a wait that is selected in the flame graph names its holder", async (context) => {
  const page = await open(context, `${SERVICE}#view=flame&unitName=cart&search=add_to_cart`, LAPTOP);
  await page.locator("#overview .holder").first().waitFor();
  await press(page, "f");
  assert.match(await text(page, "#holders"), /Waiting for a lock/);
  assert.ok(await isInSight(page, HOT_LINE));
  await page.locator("#holders .holder", { hasText: "held by export, waiting in" }).click();
  await assertAtUpload(page);
  assert.ok(await page.locator("#holders").isHidden());
});

test("the table names the holders of a whole method, also after one of its boxes was selected", async (context) => {
  const openAt = async (fragment) => {
    const page = await openService(context);
    await page.goto(SERVICE + fragment);
    await page.locator("#units").waitFor({ state: "hidden" });
    return page;
  };
  // It has a box under add_to_cart and one under upload, which share its waits.
  for (const steps of [["f"], ["f", "f"]]) {
    const page = await openAt("#view=flame&search=Mutex%23synchronize");
    await press(page, ...steps, "2");
    const holders = await text(page, "#holders");
    assert.equal(holders, await text(await openAt(new URL(page.url()).hash), "#holders"));
  }
});

test("the count of units is only a bound under a filter that may leave some out", async (context) => {
  const page = await open(context, `${SERVICE}#view=flame&unitName=cart`, LAPTOP);
  assert.match(await text(page, "#overview"), /In 60 units\./);
  await press(page, "r");
  assert.match(await text(page, "#overview"), /In at most 60 units\./);
});

test("the metrics of delay and of exceptions are a click from the units", async (context) => {
  const page = await openService(context);
  for (const metric of ["gvl-delay", "lock-delay", "exceptions"]) {
    await page.locator("#units button", { hasText: metric }).click();
    assert.equal(await total(page), totalOf(`--metric=${metric}`));
    assert.doesNotMatch(await text(page, "#overview"), /, every /);
    await press(page, "0");
  }
});

test("objects that were sampled in only some requests are not given for a choice by time", async (context) => {
  const program = `
    app = Pf2c::Middleware.new(->(_env) { [200, {}, Array.new(500) { +"" }] })
    Pf2c.start(allocations: true, out: "some.msgpack")
    3000.times { app.call({ "REQUEST_METHOD" => "GET", "PATH_INFO" => "/list" })[2].then { _1.close rescue nil } }`;
  execFileSync(RUBY, ["-I", here("../../lib"), "-rpf2c", "-e", program]);
  const page = await open(context, `${pageOf("some")}#view=flame&metric=objects&unitName=GET /list&latency=0`, LAPTOP);
  assert.match(await text(page, "#empty:visible p"), /^Objects were sampled in only some/);
  assert.equal(await page.locator("#total").count(), 0);
  await page.getByRole("button", { name: "Show all of GET /list" }).click();
  assert.ok((await total(page)) > 500_000);
});

test("a script opens on its flame graph, with the report's errors and idle threads", async (context) => {
  mkdirSync("gems/pipes-1.0/lib", { recursive: true });
  writeFileSync(
    "gems/pipes-1.0/lib/pipes.rb",
    `def listen(input) = Thread.new { input.read }.tap { _1.name = "reader" }`,
  );
  writeFileSync(
    "reader.rb",
    `require_relative "gems/pipes-1.0/lib/pipes"
     input, output = IO.pipe
     reader = listen(input)
     Thread.pass until reader.stop?
     300_000.times { _1.to_s }
     sleep 0.4
     output.close
     reader.join`,
  );
  const flags = ["--quiet", "--time-mode=wall", "--interval-ms=50", "--io", "--allocations", "--out=reader.msgpack"];
  pf2c("record", ...flags, "--", RUBY, "./reader.rb");
  const report = (metric) => JSON.parse(pf2c("report", "--json", `--metric=${metric}`, "reader.msgpack"));
  const page = await open(context, pageOf("reader"));
  assert.ok((await page.locator("#flame").isVisible()) && (await page.locator("#views [value=units]").isHidden()));

  assert.match(pf2c("report", "reader.msgpack"), /of idle threads/);
  await page.getByRole("button", { name: "Hide 1 idle thread" }).click();
  const [[x], { y }] = [await pointInTime(page, 0.5), await page.locator("#lanes").boundingBox()];
  await page.mouse.move(x, y + 30);
  assert.match(await text(page, "#tooltip"), /^reader at [\d.]+ sBlocked100\.0%/);

  await page.selectOption("#metric-menu", "cpu");
  const note = report("cpu").notes.find((each) => each.includes("too few"));
  await page.getByText(note.replace("Note: too", "Too")).waitFor();
  const [, samples] = /with (\d+ samples?)/.exec(note);
  assert.ok((await text(page, "#overview")).includes(`${samples} of cpu, every 50.0 ms`));

  await page.selectOption("#metric-menu", "objects");
  const { tables, notes } = report("objects");
  assert.equal(
    await text(page, ".basis"),
    notes.find((each) => each.includes("is good to")),
  );
  assert.equal(
    await text(page, ".error"),
    `±${Math.round(tables.find(({ name }) => name === "lines").rows[0].error_percent)}%`,
  );
  await page.locator('#overview .entry[title="String"]').click();
  assert.match(await text(page, ".basis"), /^This part rests on [\d,]+ samples/);
  assert.deepEqual(await texts(page, ".error"), []);
});
