// How the page follows a server that stalls or fails. viewer_spec.rb runs this among the files of ShopProfile.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";

import { ServerFeed } from "../../lib/pf2c/viewer/feed.js";
import { Following } from "../../lib/pf2c/viewer/following.js";
import { standingOf } from "../../lib/pf2c/viewer/standing.js";
import { serve } from "./support.mjs";

/** Limits that no test reaches, unless it lowers them. */
const NEVER_MS = 600_000;

const real = await serve("after.msgpack");
const bytesOf = async (route) => Buffer.from(await (await fetch(real.url + route)).arrayBuffer());
const BODIES = { data: await bytesOf("data"), answers: await bytesOf("answers/0") };
await real.stop();

/** Follows a server whose `status` the test changes, and whose `faults` stand in for the replies of their routes. */
async function follow(context, { progress = "running", faults = {}, timeoutMs = NEVER_MS, staleMs = NEVER_MS } = {}) {
  const status = { progress, signal: null, version: 1, compared: false, costMs: 0 };
  const events = new EventEmitter();
  const server = createServer((request, response) => {
    const route = request.url.split("/")[1];
    events.emit(route);
    if (faults[route]) faults[route](response);
    else response.end(BODIES[route] ?? JSON.stringify(status));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const [shown, told] = [[], []];
  const keepIn = (list) => (value) => void events.emit("change", list.push(value));
  const feed = new ServerFeed(`http://127.0.0.1:${server.address().port}/`, timeoutMs);
  const timing = { pollMs: 2, staleMs, longestRetryMs: 8 };
  const following = new Following(feed, { show: keepIn(shown), tell: keepIn(told) }, timing);
  context.after(() => {
    following.stop();
    server.close().closeAllConnections();
  });
  const until = async (holds) => {
    while (!holds()) await once(events, "change");
  };
  const says = (kind) => until(() => told.at(-1)?.kind === kind);
  return { status, faults, events, shown, told, until, says, done: following.run() };
}

const stall = () => {};
const drop = (response) => response.destroy();
const refuse = (code) => (response) => response.writeHead(code).end("Out of memory\n");

test("a saved profile is shown before its answers, and is then left alone", async (context) => {
  const { shown, told, done } = await follow(context, { progress: "saved" });
  await done;
  assert.deepEqual(
    shown.map(({ answers }) => answers?.why.explanations[0].kind),
    [undefined, "program"],
  );
  assert.deepEqual(told, [{ kind: "saved", label: "", detail: "" }]);
});

test("the data is called stale while a reply is late, and live again when it comes", async (context) => {
  const { status, faults, told, says } = await follow(context, { staleMs: 20 });
  await says("live");
  const held = new Promise((resolve) => (faults.status = resolve));
  const response = await held;
  await says("stale");
  assert.match(told.at(-1).detail, /^The server is slow to answer\. This is the profile as of \d/);
  delete faults.status;
  response.end(JSON.stringify(status));
  await says("live");
});

test("a request that hangs, even within its body, is given up and made again", async (context) => {
  const { status, faults, events, shown, until, says } = await follow(context, { timeoutMs: 50 });
  await until(() => shown.at(-1)?.answers);
  for (const [route, fault] of [
    ["status", stall],
    ["data", (response) => response.write("{")],
  ]) {
    const { profile } = shown.at(-1);
    faults[route] = fault;
    status.version++;
    await once(events, route);
    await says("stale");
    delete faults[route];
    await until(() => shown.at(-1).profile !== profile);
    await says("live");
  }
});

test("failures never end the following, and later data comes with its answers", async (context) => {
  const { status, faults, events, shown, told, until, says } = await follow(context);
  await until(() => shown.length === 2);
  for (const [fault, reason] of [
    [drop, /does not answer/],
    [refuse(500), /says: Out of memory/],
  ]) {
    faults.status = fault;
    for (let failures = 0; failures < 8; failures++) await once(events, "status");
    assert.match(told.at(-1).detail, reason);
  }
  delete faults.status;
  Object.assign(status, { version: 2, progress: "ended" });
  await says("ended");
  assert.deepEqual(
    shown.map(({ answers }) => answers !== null),
    [false, true, true],
  );
});

test("a server that is not there yet is waited for, but one that refuses the data is not", async (context) => {
  const { faults, says, done } = await follow(context, { faults: { status: drop, data: refuse(500) } });
  await says("stale");
  delete faults.status;
  await assert.rejects(done, { message: "Out of memory" });
});

test("answers that are outdated are asked for again, and a failure to find them is told", async (context) => {
  const { faults, events, shown, done } = await follow(context, {
    progress: "saved",
    faults: { answers: (response) => response.writeHead(204).end() },
  });
  await once(events, "answers");
  faults.answers = refuse(500);
  await done;
  assert.deepEqual(
    shown.map(({ answersError }) => answersError),
    ["", "Out of memory"],
  );
});

test("a costly profile is fetched seldom and says so, but its end is fetched at once", async (context) => {
  const { status, events, shown, told, until, says } = await follow(context);
  await until(() => shown.length === 2);
  Object.assign(status, { version: 2, costMs: NEVER_MS });
  await until(() => /It is large/.test(told.at(-1).detail));
  status.version++;
  for (let polls = 0; polls < 3; polls++) await once(events, "status");
  assert.deepEqual([shown.length, told.at(-1).kind], [3, "live"]);
  status.progress = "ended";
  await says("ended");
  assert.equal(shown.length, 4);
});

test("a profile that lacks its end says so, and names the signal", () => {
  const standing = (progress, signal, unfinished) =>
    standingOf({ status: { progress, signal }, unfinished, restMs: 0, freshAt: new Date(), trouble: "" });
  const cases = [
    ["running", null, 1],
    ["ended", "KILL", 1],
    ["ended", null, 1],
    ["saved", null, 1],
    ["ended", "TERM", 0],
  ];
  assert.deepEqual(
    cases.map((each) => standing(...each).label),
    ["Live", "Killed", "Partial", "Partial", "Ended"],
  );
  assert.match(standing("ended", "KILL", 1).detail, /killed by SIGKILL, so the end of its profile is missing/);
});
