// Draws the timeline: a ruler with the sum of all chosen threads, and under it the lanes that are in sight.

import { fitText, prepareCanvas } from "./dom.js";
import { amount, moment, tickStep } from "./format.js";
import { Memo } from "./memo.js";
import { sharedStart } from "./names.js";
import { ACTIVITIES } from "./profile.js";
import { weighOverTime } from "./weights.js";

/**
 * @typedef {import("./lanes.js").Lane} Lane
 * @typedef {import("./scene.js").Scene} Scene
 * @typedef {import("./palette.js").Palette} Palette
 * @typedef {{ context: CanvasRenderingContext2D, scene: Scene, palette: Palette, width: number }} Sheet
 */

export const NAME_WIDTH = 190;
export const RIGHT_MARGIN = 12;
export const LANE_HEIGHT = 20;
/** At the end of the name of the short-lived threads, the arrow that unfolds them. */
export const ARROW_WIDTH = 22;
const INDENT = 12;
const KEPT_START = 8;
const AXIS_HEIGHT = 18;
const SUM_HEIGHT = 30;
const METRIC_HEIGHT = 44;
const METRIC_BAR_WIDTH = 3;
const LEAST_TICK_GAP = 90;
/** From the bottom up. */
const MARKER_LAYERS = ["mark", "io", "gc"];

/** From the bottom up. A sum over threads leaves out the blocked ones, which would drown the rest. */
const STACKED = ["running", "without-gvl", "gc", "gvl-wait", "blocked"];
const SUMMED = STACKED.slice(0, -1);

export class TimelinePainter {
  #memo = new Memo();

  /** @param {HTMLCanvasElement} ruler @param {HTMLCanvasElement} lanes */
  constructor(ruler, lanes) {
    this.ruler = ruler;
    this.lanes = lanes;
  }

  /** @param {Scene} scene @param {Palette} palette @param {HTMLElement} scroller @param {number} width Of the plots. */
  paint(scene, palette, { clientWidth, clientHeight, scrollTop }, width) {
    const { lanes, window, labelSets, chosenThreads, state } = scene;
    const inputs = [lanes, window, labelSets, chosenThreads, state.hidden, palette, width, devicePixelRatio];
    this.#memo.get("ruler", [...inputs, scene.filter], () => {
      const counted = scene.metric.counted;
      const height = counted ? METRIC_HEIGHT : scene.threads.shown.length > 1 ? SUM_HEIGHT : 0;
      const sheet = { context: prepareCanvas(this.ruler, clientWidth, AXIS_HEIGHT + height), scene, palette, width };
      paintAxis(sheet);
      if (height === 0) return;
      (counted ? paintMetric : paintSum)(sheet);
      sheet.context.fillStyle = palette.colour("rule");
      sheet.context.fillRect(0, AXIS_HEIGHT + height - 1, clientWidth, 1);
    });
    this.#memo.get("lanes", [...inputs, clientHeight, scrollTop], () => {
      const sheet = { context: prepareCanvas(this.lanes, clientWidth, clientHeight), scene, palette, width };
      const last = Math.min(lanes.length, Math.ceil((scrollTop + clientHeight) / LANE_HEIGHT));
      for (let row = Math.floor(scrollTop / LANE_HEIGHT); row < last; row++) {
        paintLane(sheet, lanes[row], row * LANE_HEIGHT - Math.round(scrollTop));
      }
    });
  }
}

/** @param {Sheet} sheet @param {number} time */
function xOf({ scene, width }, time) {
  const { from, to } = scene.window;
  return NAME_WIDTH + Math.max(0, Math.min(1, (time - from) / (to - from))) * width;
}

/** @param {Sheet} sheet */
function paintAxis(sheet) {
  const { context, scene, palette, width } = sheet;
  const { from, to } = scene.window;
  const step = tickStep(((to - from) * LEAST_TICK_GAP) / width);
  const first = Math.ceil(from / step);
  context.font = `10.5px ${palette.font}`;
  for (let tick = 0; tick <= width / LEAST_TICK_GAP && (first + tick) * step <= to; tick++) {
    const x = Math.round(xOf(sheet, (first + tick) * step));
    const text = moment((first + tick) * step, step);
    context.fillStyle = palette.colour("rule");
    context.fillRect(x, 2, 1, AXIS_HEIGHT + METRIC_HEIGHT);
    context.fillStyle = palette.colour("muted");
    if (x + context.measureText(text).width < NAME_WIDTH + width) context.fillText(text, x + 5, AXIS_HEIGHT / 2);
  }
}

/** @param {Sheet} sheet */
function paintSum(sheet) {
  const { context, scene, palette } = sheet;
  const threads = scene.threads.shown.filter((thread) => scene.chosenThreads[thread]);
  paintActivity(sheet, threads, SUMMED, AXIS_HEIGHT, SUM_HEIGHT - 2);
  context.font = `600 12px ${palette.font}`;
  context.fillStyle = palette.colour("text");
  const name =
    threads.length === scene.threads.shown.length
      ? "All threads"
      : `${threads.length} of ${scene.threads.shown.length} threads`;
  context.fillText(name, 14, AXIS_HEIGHT + SUM_HEIGHT / 2);
}

/** A live metric as a level, and any other as bars. @param {Sheet} sheet */
function paintMetric({ context, scene, palette, width }) {
  const { profile, filter, window, metric } = scene;
  const parts = weighOverTime(profile, filter, window, Math.ceil(metric.live ? width : width / METRIC_BAR_WIDTH));
  const peak = Math.max(0, ...parts);
  const step = width / parts.length;
  context.fillStyle = palette.tint("counter");
  context.beginPath();
  parts.forEach((weight, x) => {
    const rise = weight > 0 ? Math.max(1, (weight / peak) * (METRIC_HEIGHT - 4)) : 0;
    context.rect(NAME_WIDTH + x * step, AXIS_HEIGHT + METRIC_HEIGHT - 1 - rise, step, rise);
  });
  context.fill();

  const rate = (parts.reduce((sum, weight) => sum + weight) * 1e6) / (window.to - window.from);
  const note = metric.live ? `peak ${amount(peak, metric.unit)}` : `${amount(rate, metric.unit)} a second`;
  context.font = `600 12px ${palette.font}`;
  context.fillStyle = palette.colour("text");
  context.fillText(metric.name, 14, AXIS_HEIGHT + METRIC_HEIGHT / 2 - 8);
  context.font = `11.5px ${palette.font}`;
  context.fillStyle = palette.colour("muted");
  context.fillText(note, 14, AXIS_HEIGHT + METRIC_HEIGHT / 2 + 8);
}

/** @param {Sheet} sheet @param {Lane} lane @param {number} y */
function paintLane(sheet, lane, y) {
  const { context, scene, palette, width } = sheet;
  const picked = scene.state.threads.includes(lane.key);
  context.globalAlpha = 1;
  if (picked || lane.kind === "process") {
    context.fillStyle = palette.colour(picked ? "accent-wash" : "raised");
    context.fillRect(0, y, NAME_WIDTH + width + RIGHT_MARGIN, LANE_HEIGHT);
  }
  context.globalAlpha = lane.threads.some((thread) => scene.chosenThreads[thread]) ? 1 : 0.35;

  const isInProcess = lane.kind !== "process" && scene.profile.header.processes.length > 1;
  const indent = 14 + (isInProcess ? INDENT : 0) + (lane.isInner ? INDENT : 0);
  const highest = lane.counters?.[0];
  const name = highest ? `${lane.name} · ${amount(highest.peak, highest.unit)}` : lane.name;
  context.font = `${lane.kind === "process" ? 600 : 400} 11.5px ${palette.font}`;
  context.fillStyle = palette.colour(highest ? "muted" : "text");
  const folds = lane.key.startsWith("s");
  const middle = y + LANE_HEIGHT / 2 + 0.5;
  const others = scene.lanes.map((each) => each.name);
  const own = name.slice(sharedStart(name, others));
  const wordings = own === name ? [name] : [name, `${name.slice(0, KEPT_START)}…${own}`, `…${own}`];
  context.fillText(fitText(context, wordings, NAME_WIDTH - indent - (folds ? ARROW_WIDTH : 8)), indent, middle);
  if (folds) context.fillText(scene.state.unfolded ? "▾" : "▸", NAME_WIDTH - ARROW_WIDTH + 6, middle);

  if (highest)
    return lane.counters?.forEach((counter) => paintCounter(sheet, counter, highest.peak, y + 3, LANE_HEIGHT - 5));
  if (lane.kind === "process") return paintActivity(sheet, lane.threads, SUMMED, y + 3, LANE_HEIGHT - 5);
  paintLives(sheet, lane, y + LANE_HEIGHT - 2);
  paintActivity(sheet, lane.threads, STACKED, y + 5, LANE_HEIGHT - 6);
  paintMarkers(sheet, lane, y + 1);
}

/** @param {Sheet} sheet @param {Lane} lane @param {number} y */
function paintLives(sheet, lane, y) {
  sheet.context.fillStyle = sheet.palette.colour("rule");
  for (const thread of lane.threads) {
    const { start, end } = sheet.scene.profile.header.threads[thread];
    sheet.context.fillRect(xOf(sheet, start), y, xOf(sheet, end) - xOf(sheet, start), 1);
  }
}

/** One thread fills the height; a sum of threads is scaled to its peak. @param {Sheet} sheet @param {number[]} threads @param {string[]} names @param {number} y @param {number} height */
function paintActivity({ context, scene, palette, width }, threads, names, y, height) {
  const occupancy = scene.threads.occupancy(threads, scene.window, width, scene.labelSets);
  const shown = names.filter((name) => !scene.state.hidden.includes(ACTIVITIES.indexOf(name)));
  const layers = shown.map((name) => occupancy[ACTIVITIES.indexOf(name)]);
  const sums = new Float64Array(width).map((_, x) => layers.reduce((sum, levels) => sum + levels[x], 0));
  const full = names === SUMMED ? Math.max(1, Math.min(threads.length, Math.max(...sums))) : 1;

  const stacked = new Float64Array(width);
  layers.forEach((levels, layer) => {
    context.fillStyle = palette.tint(shown[layer]);
    context.beginPath();
    context.moveTo(NAME_WIDTH, y + height);
    for (let x = 0; x < width; x++) {
      const bottom = y + height - stacked[x];
      const rise = (levels[x] / Math.max(full, sums[x])) * height;
      stacked[x] += rise;
      if (rise > 0.02) context.rect(NAME_WIDTH + x, bottom - rise, 1, rise);
    }
    context.fill();
  });
}

/** @param {Sheet} sheet @param {Lane} lane @param {number} y */
function paintMarkers(sheet, lane, y) {
  const { context, scene, palette } = sheet;
  const { start, duration, category } = scene.profile.markers;
  // A request in the queue is not on its thread yet.
  const rows = scene.threads
    .markersIn(lane.threads, scene.window, scene.labelSets)
    .filter((row) => category[row] !== "queue");
  for (const layer of MARKER_LAYERS) {
    context.fillStyle = palette.tint(layer, layer === "gc" ? -3 : 0);
    let covered = { from: 0, to: 0 };
    for (const row of rows) {
      if ((MARKER_LAYERS.includes(category[row]) ? category[row] : "mark") !== layer) continue;
      const from = Math.floor(xOf(sheet, start[row]));
      const to = Math.max(from + 1, Math.round(xOf(sheet, start[row] + duration[row])));
      if (from >= covered.from && to <= covered.to) continue;
      covered = { from, to };
      context.fillRect(from, y, to - from, 3);
    }
  }
}

/** @param {Sheet} sheet @param {import("./profile.js").Counter} counter @param {number} peak @param {number} y @param {number} height */
function paintCounter(sheet, { readings, process }, peak, y, height) {
  const { context, scene, palette } = sheet;
  const yOf = (/** @type {number} */ value) => y + height * (1 - Math.max(0, value) / Math.max(1, peak));
  const end = xOf(sheet, scene.profile.header.processes[process].end);
  const line = new Path2D();
  readings.forEach(({ time, value }, position) => {
    line.lineTo(xOf(sheet, time), yOf(value));
    line.lineTo(position + 1 < readings.length ? xOf(sheet, readings[position + 1].time) : end, yOf(value));
  });
  context.strokeStyle = context.fillStyle = palette.tint("counter");
  context.stroke(line);
  line.lineTo(end, y + height);
  line.lineTo(xOf(sheet, readings[0].time), y + height);
  context.save();
  context.globalAlpha *= 0.16;
  context.fill(line);
  context.restore();
}
