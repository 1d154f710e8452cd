// What each stack weighs under the view's filters. This is the only pass over the samples that a redraw makes, and it
// follows the rules of ext/pf2c/profile/select.c.

import { BLOCKED } from "./profile.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {{ from: number, to: number }} Span
 * @typedef {object} Filter
 * @property {number} metric
 * @property {Span | null} [range]
 * @property {Uint8Array | null} [threads] By thread: 1 keeps it.
 * @property {Uint8Array | null} [labelSets]
 * @property {number[]} [hiddenActivities]
 * @property {boolean} [hideNative] Cuts the native frames off every stack.
 * @typedef {{ profile: Profile, sum: number, self: Float64Array, total: Float64Array, blocked: Float64Array, own: Float64Array }} Weights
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
  sumSlices(profile, filter, activeById, blockedById);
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
  return { profile, sum: total[0], self, total, blocked, own };
}

/** The label sets whose innermost value for the key is the value. @param {Profile} profile @param {import("./profile.js").Label} label */
export function labelSetsWith(profile, label) {
  const chosen = new Uint8Array(profile.labelSets.length);
  profile.labelSets.forEach(({ parent, key, value }, id) => {
    if (id > 0) chosen[id] = key === label.key ? Number(value === label.value) : chosen[parent];
  });
  return chosen;
}

/** @param {Profile} profile @param {Filter} filter @param {Float64Array} active @param {Float64Array} blocked */
function sumSlices(profile, { metric, range, threads, labelSets, hiddenActivities = [] }, active, blocked) {
  const { count, start, duration, thread, labels, activity, firstEntry } = profile.slices;
  const nodes = profile.entryNodes;
  const weights = profile.entryWeights(metric);
  const hidden = hiddenActivities.reduce((mask, each) => mask | (1 << each), 0);

  for (let slice = 0; slice < count; slice++) {
    if (threads?.[thread[slice]] === 0 || labelSets?.[labels[slice]] === 0 || (hidden >> activity[slice]) & 1) continue;
    const length = duration[slice];
    const from = range ? range.from - start[slice] : 0;
    const to = range ? range.to - start[slice] : Infinity;
    if (to <= 0 || (length === 0 ? from > 0 : from >= length)) continue;

    const sums = activity[slice] === BLOCKED ? blocked : active;
    const last = firstEntry[slice + 1];
    if (from <= 0 && to >= length) {
      for (let entry = firstEntry[slice]; entry < last; entry++) sums[nodes[entry]] += weights[entry];
    } else {
      for (let entry = firstEntry[slice]; entry < last; entry++) {
        sums[nodes[entry]] += weightUpTo(weights[entry], to, length) - weightUpTo(weights[entry], from, length);
      }
    }
  }
}

/** Each end of a cut is rounded on its own, so neighbouring ranges add up to the whole. @param {number} weight @param {number} time @param {number} length */
function weightUpTo(weight, time, length) {
  return time >= length ? weight : Math.floor((weight * Math.max(time, 0)) / length);
}
