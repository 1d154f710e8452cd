// What each stack weighs under the view's filters. A dragged range makes no other pass over the samples. It follows
// the rules of ext/pf2c/core/profile/select.c.

import { BLOCKED } from "./profile.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {{ from: number, to: number }} Span
 * @typedef {{ thread: number, id: number }} Fiber
 * @typedef {object} Filter
 * @property {number} metric
 * @property {Span | null} [range]
 * @property {Uint8Array | null} [threads] By thread: 1 keeps it.
 * @property {Fiber | null} [fiber] Of its thread, only this one is kept.
 * @property {Uint8Array | null} [labelSets]
 * @property {Uint8Array | null} [cohorts] By cohort of units: 1 keeps it.
 * @property {number | null} [className] A string of the header.
 * @property {number[]} [hiddenActivities]
 * @property {boolean} [hideIdle] Leaves out the idle stacks.
 * @property {boolean} [hideNative] Cuts the native frames off every stack.
 * @property {Uint32Array} [methodOf] By node, the frame that it is summed under, if not its method's.
 * @typedef {{ byLabelSet: Float64Array, byClass: Map<number, number>, samples: number }} Groups Samples that were merged count as one.
 * @typedef {{ profile: Profile, sum: number, self: Float64Array, total: Float64Array, blocked: Float64Array, own: Float64Array, methodOf: Uint32Array } & Groups} Weights
 *   The arrays are by node; `blocked` is the part of `self` in which the thread was blocked, and `own` is
 *   `self` and the time in the opaque frames (C methods, GC) that the node called.
 */

/**
 * A drag weighs at every frame, and in a large profile new arrays would cost more than the sums.
 * @param {Profile} profile @param {Filter} filter
 * @param {Weights} [spent] Earlier weights, which nothing reads any more: their arrays are used again.
 * @returns {Weights}
 */
export function weigh(profile, filter, spent) {
  const { count, parent, nodeOf } = profile.stacks;
  const [self, total, blocked, own] =
    spent?.profile === profile
      ? [spent.self, spent.total, spent.blocked, spent.own].map((each) => each.fill(0))
      : Array.from({ length: 4 }, () => new Float64Array(count));

  // Until they get their own values, these two hold the sums by the payload's ids.
  const [activeById, blockedById] = [total, own];
  const groups = sumSlices(profile, filter, activeById, blockedById);
  for (let id = 0; id < nodeOf.length; id++) {
    if (activeById[id] === 0 && blockedById[id] === 0) continue;
    const node = filter.hideNative ? profile.hostOf[nodeOf[id]] : nodeOf[id];
    self[node] += activeById[id] + blockedById[id];
    if (blockedById[id] > 0) blocked[node] += blockedById[id];
  }

  const { isOpaque } = profile;
  total.set(self);
  own.set(self);
  for (let node = count - 1; node > 0; node--) {
    total[parent[node]] += total[node];
    if (isOpaque[node]) own[parent[node]] += own[node];
  }
  const { methodOf = profile.stacks.frame } = filter;
  return { profile, sum: total[0], self, total, blocked, own, methodOf, ...groups };
}

/** The label sets whose innermost value for the key is the value. @param {Profile} profile @param {import("./profile.js").Label} label */
export function labelSetsWith(profile, label) {
  const chosen = new Uint8Array(profile.labelSets.length);
  profile.labelSets.forEach(({ parent, key, value }, id) => {
    if (id > 0) chosen[id] = key === label.key ? Number(value === label.value) : chosen[parent];
  });
  return chosen;
}

/** Whether a slice passes the filters that have nothing to do with time. @param {Profile} profile @param {Filter} filter */
function sliceFilter({ slices, units }, { threads, fiber, labelSets, cohorts, className, hiddenActivities = [] }) {
  const hidden = hiddenActivities.reduce((mask, each) => mask | (1 << each), 0);
  return (/** @type {number} */ slice) =>
    threads?.[slices.thread[slice]] !== 0 &&
    (slices.thread[slice] !== fiber?.thread || slices.fiber[slice] === fiber.id) &&
    labelSets?.[slices.labels[slice]] !== 0 &&
    (!cohorts || cohorts[units.ofSlice[slice]] === 1) &&
    (!className || slices.className[slice] === className) &&
    ((hidden >> slices.activity[slice]) & 1) === 0;
}

/** @param {Profile} profile @param {Filter} filter @param {Float64Array} active @param {Float64Array} blocked @returns {Groups} */
function sumSlices(profile, filter, active, blocked) {
  const { count, start, duration, labels, className, activity, life, firstEntry } = profile.slices;
  const { range, metric } = filter;
  const nodes = profile.entryNodes;
  const weights = profile.entryWeights(metric);
  const passes = sliceFilter(profile, filter);
  const isHidden = filter.hideIdle ? profile.isIdle : null;
  const { live } = profile.metrics[metric];
  // The collection at the end of a recording may fall just outside it.
  const liveAt = range && range.to < profile.header.to ? range.to : Infinity;
  const byLabelSet = new Float64Array(profile.labelSets.length);
  const byClass = new Map();
  let samples = 0;

  for (let slice = 0; slice < count; slice++) {
    const length = duration[slice];
    const from = range ? range.from - start[slice] : 0;
    const to = range ? range.to - start[slice] : Infinity;
    if (to <= 0 || (length === 0 ? from > 0 : from >= length) || !passes(slice)) continue;
    if (live && life[slice] > 0 && start[slice] + life[slice] <= liveAt) continue;

    const sums = activity[slice] === BLOCKED ? blocked : active;
    const whole = from <= 0 && to >= length;
    let sum = 0;
    for (let entry = firstEntry[slice], last = firstEntry[slice + 1]; entry < last; entry++) {
      if (isHidden?.[nodes[entry]]) continue;
      const all = weights[entry];
      const weight = whole ? all : weightUpTo(all, to, length) - weightUpTo(all, from, length);
      sums[nodes[entry]] += weight;
      sum += weight;
      if (weight > 0) samples++;
    }
    byLabelSet[labels[slice]] += sum;
    if (className[slice] > 0 && sum > 0) byClass.set(className[slice], (byClass.get(className[slice]) ?? 0) + sum);
  }
  return { byLabelSet, byClass, samples };
}

/**
 * The metric in each of `width` equal parts of the window: what is alive at its end, or else what happened in it.
 * @param {Profile} profile @param {Filter} filter Its range is left aside. @param {Span} window @param {number} width
 */
export function weighOverTime(profile, filter, window, width) {
  const { count, start, duration, life, firstEntry } = profile.slices;
  const weights = profile.entryWeights(filter.metric);
  const passes = sliceFilter(profile, filter);
  const { live } = profile.metrics[filter.metric];
  const parts = new Float64Array(width);
  const partAt = (/** @type {number} */ time) => Math.floor(((time - window.from) * width) / (window.to - window.from));

  for (let slice = 0; slice < count; slice++) {
    if (!passes(slice)) continue;
    let sum = 0;
    for (let entry = firstEntry[slice]; entry < firstEntry[slice + 1]; entry++) sum += weights[entry];
    const first = partAt(start[slice]);
    if (sum === 0 || first >= width) continue;
    if (live) {
      parts[Math.max(0, first)] += sum;
      const freed = life[slice] > 0 ? Math.max(0, partAt(start[slice] + life[slice] - 1)) : width;
      if (freed < width) parts[freed] -= sum;
    } else {
      const last = partAt(start[slice] + duration[slice]);
      for (let x = Math.max(0, first); x <= Math.min(last, width - 1); x++) parts[x] += sum / (last - first + 1);
    }
  }
  if (live) for (let x = 1; x < width; x++) parts[x] += parts[x - 1];
  return parts;
}

/** Each end of a cut is rounded on its own, so neighbouring ranges add up to the whole. @param {number} weight @param {number} time @param {number} length */
function weightUpTo(weight, time, length) {
  return time >= length ? weight : Math.floor((weight * Math.max(time, 0)) / length);
}
