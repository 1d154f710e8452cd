// The side panel while no method is selected: where to look first, and how far to trust the profile.

import { applicationLines, hottestLines } from "./aggregate.js";
import { changeSections } from "./changes.js";
import { element, fill, part } from "./dom.js";
import { entry, section, shortList } from "./entries.js";
import { BLAME, amount, baseName, duration, milliseconds, percent, place, plural } from "./format.js";
import { classSection, labelSection, markerSection } from "./groups.js";
import { holderSections } from "./holders.js";
import { slowestSection } from "./latency.js";
import { Memo } from "./memo.js";
import { BLOCKED } from "./profile.js";
import { selecting } from "./scene.js";
import { pointsOfError } from "./trust.js";

const MOST_METHODS = 10;
const MOST_LINES = 8;
const MOST_OWN_LINES = 5;
const LEAST_SHARE_OF_WAIT = 0.05;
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
    const choices = [view === "diff" && state.search, state.labelKey, state.marker, state.unitName, state.opened];
    this.#memo.get("sections", [scene.weights, scene.answers, view, ...choices], () => {
      const sections =
        view === "diff" ? changeSections(scene, update) : view === "units" ? this.#besideUnits() : this.#sections();
      fill(part("overview"), ...sections);
    });
    this.#memo.get("scroll", [view === "units", state.unitName, state.latency.join(), state.unit.join()], () =>
      part("overview").scrollTo(0, 0),
    );
  }

  #besideUnits() {
    return [noticeSection(this.scene), slowestSection(this.scene, this.update), recordingSection(this.scene)];
  }

  /** What the chosen units waited for, and the application's lines that had their time: the larger part first. */
  #causes() {
    const { scene, update } = this;
    const rows = applicationLines(scene.weights);
    const entries = shortList(this, { name: "lines", rows, most: MOST_OWN_LINES }, (row) =>
      this.#lineEntry(row, rows[0].weight),
    );
    const holders = holderSections(scene, update, scene.waits, scene.weights.sum * LEAST_SHARE_OF_WAIT);
    const lines = rows.length > 0 && section("Application lines", "with libraries", ...entries);
    const waited = scene.waits.reduce((sum, { time }) => sum + time, 0);
    return waited * 2 > scene.weights.sum ? [...holders, lines] : [lines, ...holders];
  }

  /** @param {import("./aggregate.js").Place & { weight: number }} row @param {number} longest */
  #lineEntry({ frame, line, weight }, longest) {
    const error = this.scene.trust?.errorOfLine(frame.path, line);
    const select = () => this.update(selecting(frame.id, [frame.id, line]));
    return entry(this.scene, { frame, weight, error, where: place(baseName(frame.path), line) }, longest, select);
  }

  /** A server's wall time is mostly waits, which hide the rest. */
  #blockedHint() {
    const { methods, weights, state } = this.scene;
    const blocked = methods.reduce((sum, method) => sum + method.blocked, 0);
    if (blocked * 2 <= weights.sum || this.scene.metric.name !== "wall" || this.scene.cohorts) return null;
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
    const { weights, metric, cohorts } = scene;
    if (scene.isUnweighable) return [noticeSection(scene), recordingSection(scene)];
    const methods = scene.methods.filter(({ self }) => self > 0).sort((a, b) => b.self - a.self);
    const methodEntries = methods
      .slice(0, MOST_METHODS)
      .map(({ frame, self }) =>
        entry(scene, { frame, weight: self }, methods[0].self, () => update(selecting(frame.id))),
      );
    const lines = hottestLines(weights, MOST_LINES);
    const lineEntries = lines.map((row) => this.#lineEntry(row, lines[0].weight));
    const total = element(
      "strong",
      { id: "total", title: `${weights.sum} ${metric.unit}` },
      amount(weights.sum, metric.unit),
    );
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
      Object.hasOwn(BLAME, metric.name) && element("p", "muted", BLAME[metric.name]),
      describeUnits(scene),
      ...describeErrors(scene),
      metric.live && scene.state.range && element("p", "muted", "Allocated in the range, and not freed by its end."),
      this.#idleHint(),
      this.#blockedHint(),
      noticeSection(scene),
      ...(cohorts ? this.#causes() : []),
      scene.view === "markers" && markerSection(scene, update),
      labelSection(scene, update),
      ...(counted ? [lineList, classSection(scene, update), methodList] : [methodList, lineList]),
      ...(cohorts ? [] : holderSections(scene, update, scene.waits, weights.sum * LEAST_SHARE_OF_WAIT)),
      recordingSection(scene),
    ];
  }
}

/** @param {import("./scene.js").Scene} scene */
function describeUnits({ cohorts, chosenUnit, profile, state }) {
  if (!cohorts) return null;
  const queue = chosenUnit?.queued
    ? ` Before that it spent ${milliseconds(chosenUnit.queued)} in the server's queue.`
    : "";
  const unfinished = chosenUnit?.unfinished ? " It had not ended." : "";
  const count = profile.units.count(cohorts);
  // The page cannot tell which units of a cohort these filters leave.
  const isBound = count > 1 && (state.threads.length > 0 || Boolean(state.label || state.range));
  return element("p", "muted", `In ${isBound ? "at most " : ""}${plural(count, "unit")}.${queue}${unfinished}`);
}

/** The report's words for the whole profile, and the same rule for a part. @param {import("./scene.js").Scene} scene */
function describeErrors({ trust, isFiltered, profile, metric, weights }) {
  const isCounted = profile.header.resolution === 0;
  const samples = isCounted ? plural(weights.samples, "sample") : "so few samples";
  const points = pointsOfError(profile, metric, weights.sum, weights.samples);
  const warnings = [...(trust?.warnings ?? [])];
  if (points > 0 && !warnings.some((warning) => warning.startsWith("Too few")))
    warnings.push(`Too few to trust: with ${samples}, a share can be off by ${points} points.`);
  const basis = isFiltered ? metric.counted && isCounted && `This part rests on ${samples}.` : trust?.basis;
  return [basis && element("p", "muted basis", basis), ...warnings.map((text) => element("p", "notice warning", text))];
}

/** @param {import("./scene.js").Scene} scene */
function noticeSection({ profile: { header } }) {
  return (
    header.notices.length > 0 && section("Notices", "", ...header.notices.map((text) => element("p", "notice", text)))
  );
}

/** @param {import("./scene.js").Scene} scene */
function recordingSection(scene) {
  return section("Recording", "", ...describeRecording(scene).map((line) => element("p", "muted", line)));
}

/** @param {import("./scene.js").Scene} scene */
function describeRecording({ profile, metric, methods }) {
  const { processes, stats, resolution, filtered, origin } = profile.header;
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
    `${plural(metric.samples, "sample")} of ${metric.name}${metric.byTimer && interval ? `, every ${interval}` : ""}${origin > 0 ? `, from ${began}` : ""}`,
    resolution > 0 &&
      `Samples are merged into steps of ${duration(resolution)}. Totals are exact; the ends of a range are good to one step.`,
    filtered && "This is a part of the recording: it was filtered before it came here.",
    lost > 0 && `${amount(lost, metric.unit)} lost${reasons.length > 0 ? `: ${reasons.join(", ")}` : ""}`,
    cost > 0 && `The profiler itself used ${duration(cost)} of CPU`,
  ].filter(Boolean);
}
