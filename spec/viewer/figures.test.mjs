// The page's sums, without a browser. viewer_spec.rb runs this among the files of ShopProfile and LeakProfile.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import * as aggregate from "../../lib/pf2c/viewer/aggregate.js";
import { Box, layOut } from "../../lib/pf2c/viewer/boxes.js";
import { amount, moment, shortPath } from "../../lib/pf2c/viewer/format.js";
import { labelWeights } from "../../lib/pf2c/viewer/groups.js";
import { keyOfMarker, stackOf } from "../../lib/pf2c/viewer/markers.js";
import { Payload } from "../../lib/pf2c/viewer/payload.js";
import { Profile } from "../../lib/pf2c/viewer/profile.js";
import { Scene } from "../../lib/pf2c/viewer/scene.js";
import { readState, writeState } from "../../lib/pf2c/viewer/state.js";
import { tokens } from "../../lib/pf2c/viewer/syntax.js";
import { weighOverTime } from "../../lib/pf2c/viewer/weights.js";
import { RUBY, payloadIn, pf2c } from "./support.mjs";

const SECOND = 1e6;
const MIB = 2 ** 20;

const embedded = (html, name) => new Profile(payloadIn(html, name));
const profileOf = (file) => embedded(pf2c("report", "--format=html", file), "profile");

const shop = profileOf("after.msgpack");
const leak = profileOf("leak.msgpack");
const method = (name) => shop.frames.find((frame) => frame.name === name);
const sceneOf = (changes, profile = shop) => new Scene(profile, null, { ...readState(""), ...changes });
const seconds = (shares) => shares.map(({ frame, weight }) => [frame.name, weight / SECOND]);

function collapsed(box, profile) {
  const path = box.path.map((frame) => profile.frames[frame].name).join(";");
  return [
    ...(box.self > 0 ? [`${path} ${box.self}`] : []),
    ...box.children.flatMap((each) => collapsed(each, profile)),
  ];
}

function assertSameStacks(scene, ...words) {
  const expected = pf2c("report", "--format", "collapsed", ...words)
    .split("\n")
    .filter(Boolean);
  assert.notEqual(expected.length, 0);
  assert.deepEqual(collapsed(scene.root, scene.profile).sort(), expected.sort());
}

test("every stack weighs what it does in the C reports, under each filter", () => {
  const range = { from: 1_234_567, to: 6_003_001 };
  const cases = [
    [{}, []],
    [{ metric: "cpu" }, ["--metric", "cpu"]],
    [{ range }, ["--from", `${range.from}us`, "--to", `${range.to}us`]],
    [{ hideNative: true }, ["--no-native"]],
    [{ threads: ["p0"] }, ["--pid", "101"]],
    [{ threads: ["t0", "t2"] }, ["--thread", "101", "--thread", "103"]],
    [{ label: { key: "route", value: "/cart" } }, ["--label", "route=/cart"]],
  ];
  for (const [changes, words] of cases) assertSameStacks(sceneOf(changes), ...words, "after.msgpack");
});

test("so does every stack of a real recording, in a range that cuts samples", () => {
  const program = "2.times.map { Thread.new { 40.times { 20_000.times { _1.to_s }; sleep 0.002 } } }.each(&:join)";
  pf2c("record", "--quiet", "--time-mode=wall", "--interval-ms=1", "--out=real.msgpack", "--", RUBY, "-e", program);
  const scene = sceneOf({ metric: "cpu", range: { from: 1001, to: 70_003 } }, profileOf("real.msgpack"));
  assertSameStacks(scene, "--metric=cpu", "--from=1001us", "--to=70003us", "real.msgpack");
});

test("so does every stack of what a real recording left alive", () => {
  const program = "kept = []; 30.times { kept << Array.new(2000) { 'x' * 2000 }.first(200); sleep 0.002 }";
  pf2c("record", "--quiet", "--retained", "--malloc", "--out=live.msgpack", "--", RUBY, "-e", program);
  const profile = profileOf("live.msgpack");
  const to = Math.round(profile.header.to * 0.8);
  assertSameStacks(sceneOf({ metric: "live-bytes" }, profile), "--metric=live-bytes", "live.msgpack");
  const scene = sceneOf({ metric: "live-bytes", range: { from: 1001, to } }, profile);
  assertSameStacks(scene, "--metric=live-bytes", "--from=1001us", `--to=${to}us`, "live.msgpack");
});

test("so does every stack when samples are merged, as those of a base are", () => {
  const base = embedded(pf2c("report", "--format=html", "--base=before.msgpack", "after.msgpack"), "base");
  assert.ok(base.slices.count < base.entryNodes.length && base.entryNodes.length < base.header.samples);
  assertSameStacks(sceneOf({}, base), "before.msgpack");
});

test("a live metric counts what a range allocated and did not free, as the C reports do", () => {
  // A free that falls exactly on the end of a range is outside it.
  for (const to of [700_000, 700_001, 5_500_000]) {
    const scene = sceneOf({ metric: "live-bytes", range: { from: 150_000, to } }, leak);
    assertSameStacks(scene, "--metric=live-bytes", "--from=150ms", `--to=${to}us`, "leak.msgpack");
  }
  const base = embedded(pf2c("report", "--format=html", "--base=leak.msgpack", "leak.msgpack"), "base");
  for (const profile of [leak, base]) {
    const totals = ["retained-objects", "objects", "live-bytes", "io-time"].map(
      (metric) => sceneOf({ metric }, profile).weights.sum,
    );
    assert.deepEqual(totals, [1000, 11_000, 40_000 + 2 * MIB, 300_000]);
  }
});

test("a live metric rises and falls over time, and any other is what happened then", () => {
  const over = (metric) => [...weighOverTime(leak, sceneOf({ metric }, leak).filter, { from: 2e6, to: 4e6 }, 4)];
  assert.deepEqual(over("retained-objects"), [1300, 300, 1400, 400]);
  assert.deepEqual(over("objects"), [1100, 0, 1100, 0]);
});

test("weights are summed by label and class, and a class that the metric lacks is no filter", () => {
  const { weights } = sceneOf({ metric: "objects", range: { from: 0, to: 3 * SECOND } }, leak);
  assert.deepEqual(Object.fromEntries(labelWeights(weights).get("route")), { "/even": 2200, "/odd": 1100 });
  const classes = [...weights.byClass].map(([id, weight]) => [leak.header.strings[id], weight]);
  assert.deepEqual(Object.fromEntries(classes), { String: 300, Array: 3000 });
  const strings = (metric) => sceneOf({ metric, className: "String" }, leak).weights.sum;
  assert.deepEqual(["objects", "live-bytes", "cpu"].map(strings), [1000, 40_000, SECOND]);
});

test("markers are listed under the filters, the longest first, and have their stacks", () => {
  const starts = (changes) => sceneOf(changes, leak).listedMarkers.map((row) => leak.markers.start[row] / SECOND);
  const range = { from: 0.5 * SECOND, to: 3 * SECOND };
  assert.deepEqual(starts({ range }), [1, 2, 1.37, 2.37]);
  assert.deepEqual(starts({ range, byStart: true }), [1, 1.37, 2, 2.37]);
  assert.deepEqual(starts({ range, marker: "request" }), [1, 2]);
  assert.deepEqual(starts({ range, search: "from PAGES", label: { key: "route", value: "/odd" } }), [1.37]);
  assert.deepEqual([stackOf(leak, 0), stackOf(leak, 1)], [[], ["Page#load  app.rb:5", "App#call  app.rb:1"]]);
});

test("a marker selects its own fiber, and the waits of fibers leave a thread's track its height", () => {
  const program = `
    require "pf2c"
    def charge = sleep(0.04)
    def count = sleep(0.02)
    Pf2c.start(out: "fibers.msgpack", time_mode: :wall, interval_ms: 1)
    Scheduler.run { %w[charge count].each { |name| Fiber.schedule { Pf2c.mark(name) { send(name) } } } }
    Pf2c.stop`;
  const [lib, scheduler] = ["../../lib", "../fixtures/scheduler"].map((path) =>
    fileURLToPath(new URL(path, import.meta.url)),
  );
  execFileSync(RUBY, ["-I", lib, "-r", scheduler, "-e", program]);
  const profile = profileOf("fibers.msgpack");
  const { name, start, duration } = profile.markers;
  const row = name.findIndex((id) => profile.header.strings[id] === "charge");
  const range = { from: start[row], to: start[row] + duration[row] };
  const scene = sceneOf(
    readState(writeState({ ...readState(""), range, threads: [keyOfMarker(profile, row)] })),
    profile,
  );
  const total = (label) => scene.methods[profile.frames.find((frame) => frame.name === label).id]?.total ?? 0;
  assert.ok(total("Object#charge") > 10_000);
  assert.equal(total("Object#count"), 0);
  assert.ok(!scene.markers.some((each) => profile.header.strings[name[each]] === "count"));

  const height = scene.threads.occupancy([0], range, 1, null).reduce((sum, [level]) => sum + level, 0);
  assert.ok(height > 0.5 && height < 1.2, String(height));
});

test("counters share a track for each unit, or have one each", () => {
  const names = (allCounters) => sceneOf({ allCounters }, leak).lanes.map((lane) => lane.name);
  assert.deepEqual(names(false), ["main", "rss", "heap slots"]);
  assert.deepEqual(names(true), ["main", "rss", "profiler memory", "heap slots"]);
});

test("a new filter starts from nothing, though it reuses the arrays", () => {
  const scene = sceneOf({});
  assert.equal(scene.weights.sum, 16.05 * SECOND);
  scene.state = { ...scene.state, threads: ["s0", "p1"], hidden: [3] };
  assert.equal(scene.weights.sum, 5.55 * SECOND);
  assert.equal(scene.methods[method("Kernel#sleep").id].blocked, 0.5 * SECOND);
});

test("a recursive method counts once, and native time is its caller's self", () => {
  const { methods, weights } = sceneOf({ metric: "cpu" });
  const costs = (name) => [methods[method(name).id].self / SECOND, methods[method(name).id].total / SECOND];
  assert.deepEqual(costs("Shop#price"), [2.5, 2.5]);
  assert.deepEqual(costs("String#gsub"), [1, 1.5]);
  assert.deepEqual(costs("onig_search"), [0, 0.5]);
  assert.deepEqual(costs("[no Ruby frames]"), [0.05, 0.05]);

  const { callers, callees } = aggregate.neighbours(weights, method("Shop#price"));
  assert.deepEqual(seconds(callers), [["Shop#serve", 2.5]]);
  assert.deepEqual(seconds(callees), []);
});

test("each method leads to its hot line", () => {
  const { weights } = sceneOf({ metric: "cpu" });
  const lines = {
    "Shop#price": 10,
    "Shop#serve": 3,
    "String#gsub": 15,
    onig_search: 15,
    "[gc mark]": 15,
    "Array#each": 9,
  };
  for (const [name, line] of Object.entries(lines))
    assert.equal(aggregate.hotLine(weights, method(name)).line, line, name);
  assert.equal(aggregate.hotLine(weights, method("[no Ruby frames]")), undefined);
  assert.deepEqual(seconds(aggregate.hottestLines(weights, 2)), [
    ["Shop#price", 2.5],
    ["Shop#render", 1.5],
  ]);

  const costs = aggregate.lineCosts(weights, method("Shop#price").file);
  assert.deepEqual(
    [9, 10, 15].map((line) => [costs.get(line).own / SECOND, costs.get(line).total / SECOND]),
    [
      [0, 2.5],
      [2.5, 2.5],
      [1.5, 1.5],
    ],
  );
});

test("a search counts a sample once, and takes a broken regexp as text", () => {
  const matched = (search) => sceneOf({ metric: "cpu", search }).matched / SECOND;
  assert.deepEqual(["shop#", "/price|each/", "libonig", "/(/"].map(matched), [4.5, 2.5, 0.5, 0]);
});

test("an inverted graph starts from what was running", () => {
  const top = (changes) => sceneOf({ metric: "cpu", inverted: true, ...changes }).root;
  const path = ["Shop#price", "Array#each", "Shop#price", "Shop#serve"].map((name) => method(name).id);
  assert.deepEqual([top({}).follow(path).depth, top({}).follow(path).total], [4, 2.5 * SECOND]);
  assert.equal(top({}).child(method("String#gsub").id).total, 0.5 * SECOND);
  assert.equal(top({ hideNative: true }).child(method("String#gsub").id).total, SECOND);
});

test("folding gems keeps the application, and the first method of each library that it calls", () => {
  const categories = { "Shop#serve": "gem", "Shop#render": "stdlib" };
  const profile = profileOf("after.msgpack");
  for (const frame of profile.frames) frame.category = categories[frame.name] ?? frame.category;
  const stacks = collapsed(sceneOf({ metric: "cpu", foldGems: true }, profile).root, profile);
  assert.deepEqual(
    stacks.filter((stack) => stack.startsWith("Shop#serve")),
    ["Shop#serve 1000000", "Shop#serve;Shop#price;Array#each;Shop#price 2500000", "Shop#serve;[gc mark] 500000"],
  );
  const inverted = sceneOf({ metric: "cpu", foldGems: true, inverted: true }, profile).root;
  assert.equal(inverted.follow(["[gc mark]", "Shop#serve"].map((name) => method(name).id)).depth, 2);
  assert.equal(inverted.child(method("Shop#serve").id).total, SECOND);
});

test("boxes that are too narrow are drawn as one", () => {
  const [, row] = layOut(Box.root(sceneOf({ metric: "cpu" }).weights, false), SECOND);
  assert.deepEqual(
    row.map(({ offset, total, merged }) => [offset / SECOND, total / SECOND, merged]),
    [
      [0, 4, 0],
      [4, 1.05, 3],
    ],
  );
});

test("idle time is left out as in the text report, unless it is asked for", () => {
  const pool = profileOf("pool.msgpack");
  const shown = (changes) => sceneOf(changes, pool).weights.sum / SECOND;
  const names = (changes) => sceneOf(changes, pool).lanes.map((lane) => lane.name);
  assert.match(pf2c("report", "pool.msgpack"), /leave out 19,000 ms of idle threads/);
  assert.deepEqual([{}, { showIdle: true }, { threads: ["t1"] }, { threads: ["p0"] }].map(shown), [11, 30, 10, 11]);
  assert.deepEqual(names({}), ["main", "worker", "rss"]);
  assert.deepEqual(names({ showIdle: true }), ["main", "reaper", "worker", "rss"]);
});

test("short-lived threads share a lane", () => {
  const lanes = sceneOf({}).lanes.filter((lane) => lane.process === 0);
  assert.deepEqual(
    lanes.map((lane) => lane.name),
    ["pid 101", "main", "5 short-lived threads", "rss"],
  );
  assert.equal(sceneOf({ threads: ["s0"] }).weights.sum, 0.05 * SECOND);
});

test("in a crowd, threads that lived longer are folded too", () => {
  const names = (crowd) => {
    const { threads } = shop.header;
    const more = Array.from({ length: crowd }, (_, n) => ({
      ...threads[1],
      serial: 10 + n,
      start: 0,
      end: 4 * SECOND,
    }));
    const header = { ...shop.header, threads: [...threads, ...more] };
    return sceneOf({}, { ...shop, header }).lanes.map((lane) => lane.name);
  };
  assert.ok(names(40).includes("5 short-lived threads"));
  assert.ok(names(60).includes("65 short-lived threads"));
});

test("a lane holds the share of each activity", () => {
  const levels = sceneOf({}).threads.occupancy([6], { from: 0, to: 200_000 }, 2, null);
  const rounded = levels.map((each) => [...each].map((level) => Math.abs(Math.round(level * 100))));
  assert.deepEqual(rounded, [
    [90, 0],
    [0, 0],
    [0, 10],
    [0, 10],
    [10, 0],
  ]);
});

test("numbers over 28 bits are read exactly", () => {
  const header = new TextEncoder().encode('{"parts":[["wide",7],["steps",2]]}\n');
  const payload = new Payload(Uint8Array.of(...header, 5, 0x81, 0x80, 0x80, 0x80, 0x80, 0x20, 9, 4));
  assert.deepEqual([...payload.column("wide")], [5, 2 ** 40 + 1]);
  assert.deepEqual([...payload.relativeColumn("steps", payload.column("wide"))], [0, 2 ** 40 + 3]);
  assert.throws(() => new Payload(Uint8Array.of(...header, 5)), /cut short/);
});

test("the state survives the URL, and nonsense in it is ignored", () => {
  const state = {
    ...readState(""),
    view: "table",
    threads: ["p1", "s0"],
    label: { key: "a=b&", value: "c + d%" },
    range: { from: -5, to: 9 },
    search: "#a&b",
    zoom: [3, 0],
    method: 0,
    line: [2, 0],
    inverted: true,
  };
  assert.deepEqual(readState(writeState(state)), state);
  assert.equal(writeState(readState("#view=x&range=9_1&zoom=a&method=1.5&line=3&theme=red&threads=%")), "#");
});

test("figures, paths and source read well", () => {
  assert.deepEqual(
    [999, 1500, 100e6, 7200e6].map((each) => amount(each, "microseconds")),
    ["999 µs", "1.50 ms", "100 s", "2.00 h"],
  );
  assert.deepEqual([moment(1.5e6, 5e5), moment(59.99e6, 1e6), moment(3725e6, 5e6)], ["1.5 s", "1:00", "1:02:05"]);
  assert.match(shortPath(shop.frames.find((frame) => frame.category === "gem")), /^odd-1\.0\/<\/script>/);
  const kinds = tokens('if A::B.end "#x" # y')
    .filter(({ kind }) => kind)
    .map(({ kind, text }) => `${kind} ${text}`);
  assert.deepEqual(kinds, ["keyword if", "constant A", "constant B", 'string "#x"', "comment # y"]);
});

test("a flame graph has a box for a block, and the table folds it into its method", () => {
  const program = "def nap = 2.times { sleep 0.02 }; nap";
  pf2c("record", "--quiet", "--time-mode", "wall", "-o", "blocks.msgpack", "--", RUBY, "-e", program);
  const scene = sceneOf({}, profileOf("blocks.msgpack"));
  assert.match(
    collapsed(scene.root, scene.profile).join("\n"),
    /Object#nap;Integer#times;block in Object#nap;Kernel#sleep/,
  );
  const rows = scene.methods.filter(({ frame, total }) => total > 0 && frame.name.includes("nap"));
  assert.deepEqual(
    rows.map(({ frame }) => frame.name),
    ["Object#nap"],
  );
});
