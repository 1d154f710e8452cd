// The side panel while no method is selected: where to look first, and how far to trust the profile.

import { hottestLines } from "./aggregate.js";
import { changeSections } from "./changes.js";
import { element, fill, part } from "./dom.js";
import { entry, section } from "./entries.js";
import { amount, baseName, duration, percent, place, plural } from "./format.js";
import { classSection, labelSection, markerSection } from "./groups.js";
import { Memo } from "./memo.js";
import { BLOCKED } from "./profile.js";
import { selecting } from "./scene.js";

const MOST_METHODS = 10;
const MOST_LINES = 8;
const LOST_FRAME = "[lost]";
const LOST_PREFIX = "lost_us.";

export class Overview {
  #memo = new Memo();

  /** @param {import("./scene.js").Scene} scene @param {import("./scene.js").Update} update */
  constructor(scene, update) {
    this.scene = scene;
    this.update = update;
  }

  render() {
    const { scene, update } = this;
    part("overview").hidden = Boolean(scene.selectedMethod);
    if (scene.selectedMethod) return;
    const { view, state } = scene;
    this.#memo.get(
      "sections",
      [scene.weights, view, view === "diff" && state.search, state.labelKey, state.marker, state.opened],
      () => fill(part("overview"), ...(scene.view === "diff" ? changeSections(scene, update) : this.#sections())),
    );
  }

  /** A server's wall time is mostly waits, which hide the rest. */
  #blockedHint() {
    const { methods, weights, state } = this.scene;
    const blocked = methods.reduce((sum, method) => sum + method.blocked, 0);
    if (blocked * 2 <= weights.sum || this.scene.metric.counted) return null;
    const onclick = () => this.update({ hidden: [...state.hidden, BLOCKED] });
    const button = element("button", { onclick }, "Leave that out");
    return element("p", "muted hint", `Threads were blocked for ${percent(blocked, weights.sum)} of it.`, button);
  }

  #idleHint() {
    if (!this.scene.hidesIdle) return null;
    const button = element("button", { onclick: () => this.update({ showIdle: true }) }, "Put that in");
    return element("p", "muted hint", "The time in which libraries had nothing to do is left out.", button);
  }

  #sections() {
    const { scene, update } = this;
    const { weights, metric, profile } = scene;
    const methods = scene.methods.filter(({ self }) => self > 0).sort((a, b) => b.self - a.self);
    const methodEntries = methods
      .slice(0, MOST_METHODS)
      .map(({ frame, self }) =>
        entry(scene, { frame, weight: self }, methods[0].self, () => update(selecting(frame.id))),
      );
    const lines = hottestLines(weights, MOST_LINES);
    const lineEntries = lines.map(({ frame, line, weight }) =>
      entry(scene, { frame, weight, where: place(baseName(frame.path), line) }, lines[0].weight, () =>
        update(selecting(frame.id, [frame.id, line])),
      ),
    );
    const total = element(
      "strong",
      { id: "total", title: `${weights.sum} ${metric.unit}` },
      amount(weights.sum, metric.unit),
    );
    const notices = profile.header.notices.map((notice) => element("p", "notice", notice));
    const counted = metric.counted;
    const methodList =
      methods.length > 0 && section(counted ? "Top methods" : "Hottest methods", "self", ...methodEntries);
    const lineList =
      lines.length > 0 &&
      section(
        counted ? "Top lines" : "Hottest lines",
        counted ? "with C calls" : "with C calls and GC",
        ...lineEntries,
      );
    return [
      element("section", "headline", element("p", "muted", total, ` ${metric.meaning}`)),
      metric.live && scene.state.range && element("p", "muted", "Allocated in the range, and not freed by its end."),
      this.#idleHint(),
      this.#blockedHint(),
      notices.length > 0 && section("Notices", "", ...notices),
      scene.view === "markers" && markerSection(scene, update),
      labelSection(scene, update),
      ...(counted ? [lineList, classSection(scene, update), methodList] : [methodList, lineList]),
      section("Recording", "", ...describeRecording(scene).map((line) => element("p", "muted", line))),
    ];
  }
}

/** @param {import("./scene.js").Scene} scene */
function describeRecording({ profile, metric, methods }) {
  const { processes, stats, resolution, filtered, origin, unfinished } = profile.header;
  const distinct = (/** @type {string[]} */ values) => [...new Set(values)].filter(Boolean).join(", ");
  /** @type {Map<string, number>} */
  const sums = new Map();
  for (const { name, value } of stats) sums.set(name, (sums.get(name) ?? 0) + value);
  const lost = methods.find(({ frame }) => frame.name === LOST_FRAME)?.total ?? 0;
  const reasons = [...sums.keys()]
    .filter((name) => name.startsWith(LOST_PREFIX) && !metric.counted)
    .map((name) => name.slice(LOST_PREFIX.length).replaceAll("_", " "));
  const cost = (sums.get("sampling_us") ?? 0) + (sums.get("background_us") ?? 0);
  const interval = distinct(processes.map((process) => (process.interval > 0 ? duration(process.interval) : "")));
  const began = new Date(origin / 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

  return [
    distinct(processes.map((process) => process.ruby)),
    `${plural(metric.samples, "sample")}${interval && `, every ${interval}`}${origin > 0 ? `, from ${began}` : ""}`,
    resolution > 0 &&
      `Samples are merged into steps of ${duration(resolution)}. Totals are exact; the ends of a range are good to one step.`,
    filtered && "This is a part of the recording: it was filtered before it came here.",
    lost > 0 && `${amount(lost, metric.unit)} lost${reasons.length > 0 ? `: ${reasons.join(", ")}` : ""}`,
    unfinished > 0 && "The recording was not ended: a process was killed, could not write, or is still running.",
    cost > 0 && `The profiler itself used ${duration(cost)} of CPU`,
  ].filter(Boolean);
}
