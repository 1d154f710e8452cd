// The page's units, holders and error figures, held to the text reports. viewer_spec.rb runs this among the files of
// ShopProfile and LeakProfile.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Answers } from "../../lib/pf2c/viewer/answers.js";
import { Payload } from "../../lib/pf2c/viewer/payload.js";
import { BLOCKED, Profile } from "../../lib/pf2c/viewer/profile.js";
import { pointsOfError } from "../../lib/pf2c/viewer/trust.js";
import { Units } from "../../lib/pf2c/viewer/units.js";
import { RUBY, payloadIn, pf2c } from "./support.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const json = (...words) => JSON.parse(pf2c(...words, "--json"));
const sum = (values) => values.reduce((all, value) => all + value, 0);
const record = (file, ...words) => pf2c("record", "--quiet", `--out=${file}`, ...words);

function load(...words) {
  const html = pf2c("report", "--format=html", ...words);
  const [data, answers] = ["profile", "answers"].map((name) => payloadIn(html, name));
  const profile = new Profile(data);
  return { profile, units: new Units(new Payload(data)), answers: new Answers(profile, answers) };
}

/** The weights of the slices that pass, as the collapsed format has them. */
function stacksOf(profile, metric, passes) {
  const { stacks, slices, frames, entryNodes } = profile;
  const weights = profile.entryWeights(profile.metric(metric).id);
  const sums = {};
  for (let slice = 0; slice < slices.count; slice++) {
    for (let entry = slices.firstEntry[slice]; passes(slice) && entry < slices.firstEntry[slice + 1]; entry++) {
      const names = [];
      for (let node = stacks.nodeOf[entryNodes[entry]]; node > 0; node = stacks.parent[node])
        names.unshift(frames[stacks.ownFrame[node]].name);
      if (weights[entry] > 0) sums[names.join(";")] = (sums[names.join(";")] ?? 0) + weights[entry];
    }
  }
  return sums;
}

function collapsed(...words) {
  const rows = [...pf2c("report", "--format=collapsed", ...words).matchAll(/^(.*) (\d+)$/gm)];
  assert.notEqual(rows.length, 0);
  return Object.fromEntries(rows.map(([, stack, weight]) => [stack, Number(weight)]));
}

execFileSync(RUBY, ["-I", here("../../lib"), here("busy_service.rb")]);
const { profile, units, answers } = load("service.msgpack");
const why = json("why", "--limit=10", "service.msgpack");
const stacksIn = (cohorts, metric = "wall") => stacksOf(profile, metric, (slice) => cohorts[units.ofSlice[slice]]);
const lineOf = (text) =>
  readFileSync(here("busy_service.rb"), "utf8")
    .split("\n")
    .findIndex((line) => line.includes(text)) + 1;

test("units have the counts and percentiles of pf2c why", () => {
  assert.deepEqual(
    units.names.map(({ name, count, total, p50, p95, p99 }) => [
      name,
      count,
      ...[total, p50, p95, p99].map((us) => us / 1e3),
    ]),
    why.units.map((row) => [row.unit, row.count, row.total_ms, row.p50_ms, row.p95_ms, row.p99_ms]),
  );
  assert.deepEqual([units.names.length, units.otherNames], [4, 0]);
});

test("a histogram has every unit in the bin of its time, and the slowest are listed", () => {
  for (const { name, count, longest } of units.names) {
    const bins = units.histogram(name);
    assert.equal(sum(bins.map((bin) => bin.count)), count);
    assert.ok(bins.at(-1).above < longest && longest <= bins.at(-1).upTo);
    assert.equal(units.listed.find((unit) => unit.name.name === name).time, longest);
  }
  const carts = units.listed.filter((unit) => unit.name.name === "cart");
  for (const { above, upTo, count } of units.histogram("cart"))
    assert.equal(carts.filter(({ time }) => above < time && time <= upTo).length, count);
  assert.ok(units.listed.length <= 71 + 5000 / 4);
  assert.deepEqual(units.histogram("absent"), []);
});

test("a tail has exactly the samples of --slower-than", () => {
  const { p50 } = units.names.find(({ name }) => name === "ping");
  const middle = units.histogram("ping").find(({ upTo }) => upTo >= p50).above;
  for (const [above, metric] of [
    [middle, "wall"],
    [25_000, "wall"],
    [25_000, "gvl-delay"],
    [middle, "exceptions"],
  ]) {
    const expected = collapsed(`--metric=${metric}`, `--slower-than=${above}us`, "service.msgpack");
    assert.deepEqual(stacksIn(units.choose({ above }), metric), expected);
  }
  const ofCarts = collapsed("--slower-than=5ms", "--thread=cart", "service.msgpack");
  assert.deepEqual(stacksIn(units.choose({ name: "cart", above: 5000 })), ofCarts);
});

test("so has the slowest unit alone", () => {
  const [slowest, next] = units.listed;
  const cohorts = units.chooseOne(slowest);
  assert.equal(units.count(cohorts), 1);
  assert.deepEqual(stacksIn(cohorts), collapsed(`--slower-than=${next.time}us`, "service.msgpack"));
});

test("explanations and findings are those of pf2c why, and lead to their lines", () => {
  const unlinked = (value) =>
    JSON.parse(JSON.stringify(value, (key, each) => (["node", "title", "thread_id"].includes(key) ? undefined : each)));
  assert.deepEqual(unlinked(answers.why), why);
  const causes = answers.why.explanations.flatMap((explanation) => explanation.causes);
  const sites = [...answers.why.findings, ...causes, ...causes.flatMap((cause) => cause.holders)];
  assert.ok(answers.why.findings.length > 0 && answers.why.findings.every((finding) => finding.title));
  for (const { node, file, line } of sites.filter((site) => site.file)) {
    const place = answers.placeOf(node);
    assert.deepEqual([place.frame.path, place.line], [file, line]);
  }
});

test("a wait for a lock leads to the unit, thread and line that held it", () => {
  const { stacks, frames, header } = profile;
  const nodes = [...stacks.frame.keys()].filter((node) => frames[stacks.frame[node]].name === "Object#add_to_cart");
  const cohorts = units.choose({ name: "cart", above: 5000 });
  const { holders, isExact, time, unknown } = answers.waits
    .find({ cohorts, nodes })
    .find(({ kind }) => kind === "lock");
  const { unit, threads, site, example } = holders.find(({ doing }) => doing === "wait");
  assert.deepEqual([unit, header.threads[threads[0]].name, isExact], ["export", "export", true]);
  assert.deepEqual(
    [answers.placeOf(site).line, answers.placeOf(example.node).frame.name],
    [lineOf("def upload"), "Kernel#sleep"],
  );
  assert.ok(Math.abs(sum(holders.map((holder) => holder.time)) + unknown - time) < time / 100);
  assert.deepEqual(answers.waits.find({ cohorts: units.choose({ name: "report" }), nodes }), []);
});

test("a filter keeps the holders that it leaves out", () => {
  const { holders } = load("--thread=cart", "service.msgpack")
    .answers.waits.find()
    .find(({ kind }) => kind === "lock");
  assert.ok(holders.some(({ unit }) => unit === "export"));
});

test("the holders of the GVL are charged what gvl-delay charges them", () => {
  const { time, holders } = answers.waits.find().find(({ kind }) => kind === "gvl");
  const isNear = (value, expected) => Math.abs(value - expected) < time / 20;
  assert.ok(isNear(time, sum(Object.values(collapsed("--metric=gvl-delay", "service.msgpack")))));
  const ofReports = sum(Object.values(stacksIn(units.choose({ name: "report" }), "gvl-delay")));
  assert.ok(isNear(sum(holders.filter(({ unit }) => unit === "report").map((holder) => holder.time)), ofReports));
  assert.deepEqual(
    stacksOf(profile, "lock-delay", () => true),
    collapsed("--metric=lock-delay", "service.msgpack"),
  );
});

test("a profile with no units and no wall time has empty answers", () => {
  record("empty.msgpack", "--", RUBY, "-e", "");
  const empty = load("empty.msgpack");
  assert.deepEqual([empty.units.names, empty.units.histogram(null), empty.answers.waits.find()], [[], [], []]);
});

test("the note on too few samples is the report's, for the whole and for a part", () => {
  const part = ["--metric=cpu", "--to=400ms", "after.msgpack"];
  const [note] = json("report", ...part).notes.filter((each) => each.includes("too few"));
  const few = load(...part);
  const metric = few.profile.metric("cpu");
  assert.deepEqual(few.answers.trust[metric.id].warnings, [note.replace("Note: too", "Too")]);
  const total = sum(Object.values(collapsed(...part)));
  assert.ok(note.includes(`off by ${pointsOfError(few.profile, metric, total, metric.samples)} points`));
  assert.equal(pointsOfError(few.profile, metric, 1_000_000, 1), 0);
});

writeFileSync(
  "reader.rb",
  `class Maker
     class_eval "def make = 300_000.times { _1.to_s }", __FILE__, __LINE__
   end
   input, output = IO.pipe
   reader = Thread.new(input, &:read).tap { _1.name = "reader" }
   Thread.pass until reader.stop?
   sleep 0.1
   output.close
   reader.join
   Maker.new.make`,
);
record("reader.msgpack", "--time-mode=wall", "--io", "--allocations", "--", RUBY, "./reader.rb");
const reading = load("reader.msgpack");

test("sampled objects have the report's errors, and do not come by the timer", () => {
  const { tables, notes } = json("report", "--metric=objects", "reader.msgpack");
  const [line] = tables.find(({ name }) => name === "lines").rows;
  const metric = reading.profile.metric("objects");
  const trust = reading.answers.trust[metric.id];
  assert.ok(line.error_percent > 0 && notes.includes(trust.basis));
  assert.equal(trust.errorOfLine(line.file, line.line), line.error_percent);
  assert.match(trust.basis, new RegExp(`from ${metric.samples} samples. The total is good to ±\\d+%`));
  const timed = reading.profile.metrics.filter(({ byTimer }) => byTimer).map(({ name }) => name);
  assert.deepEqual(timed, ["cpu", "wall"]);
});

test("a slow read adds nothing to its thread's track, which is idle if the report says so", () => {
  const { slices, header } = reading.profile;
  const thread = header.threads.findIndex(({ name }) => name === "reader");
  const own = [...slices.thread.keys()].filter((slice) => slices.thread[slice] === thread);
  assert.ok(own.some((slice) => slices.className[slice] > 0 && slices.duration[slice] > 50_000));
  const busyWith = (isBlocked) =>
    sum(own.filter((slice) => (slices.activity[slice] === BLOCKED) === isBlocked).map((slice) => slices.busy[slice]));
  assert.ok(own.every((slice) => slices.className[slice] === 0 || slices.busy[slice] === 0));
  assert.ok(busyWith(true) > 50_000);
  assert.equal(header.threads[thread].idle, pf2c("report", "reader.msgpack").includes("of idle threads"));
});

test("code that the main script evals under its own name has its source", () => {
  const { file } = reading.profile.frames.find(({ name }) => name === "Maker#make");
  assert.equal(new TextDecoder().decode(reading.profile.embeddedSource(file)), readFileSync("reader.rb", "utf8"));
});
