// The changes of state that open some units, one unit, or a line that the answers name.

import { selecting } from "./scene.js";

/**
 * @typedef {import("./scene.js").Scene} Scene
 * @typedef {Partial<import("./state.js").State>} Changes
 */

/** The timeline zooms to a span that would be a smaller share of it than this. */
const LEAST_SHARE = 0.03;

/** @type {Changes} */
export const NO_SELECTION = { marker: "", search: "", zoom: [], box: [], method: null, line: null };
/** @type {Changes} */
export const NO_UNITS = { unitName: "", latency: [], unit: [] };
/** @type {Changes} */
const NO_FILTERS = { ...NO_UNITS, threads: [], label: null, className: "", hidden: [], range: null, window: null };

/** A window of the timeline in which the span can be seen. @param {Scene} scene @param {import("./weights.js").Span} span */
export function windowFor({ profile, window, state }, { from, to }) {
  const length = to - from;
  const isInSight = from >= window.from && to <= window.to && length >= (window.to - window.from) * LEAST_SHARE;
  return isInSight ? state.window : { from: Math.max(profile.header.from, from - length), to: to + length };
}

/** A flame graph with no filter but the one given. Under a framework it starts at the application. @param {Scene} scene @param {Changes} filter @returns {Changes} */
export function opening({ profile }, filter) {
  return { ...NO_FILTERS, ...NO_SELECTION, view: "flame", metric: "", foldGems: profile.hasGems, ...filter };
}

/** @param {Scene} scene @param {import("./units.js").Unit} unit @returns {Changes} */
export function choosingUnit(scene, { thread, start, duration }) {
  const window = windowFor(scene, { from: start, to: start + Math.max(1, duration) });
  return { ...NO_UNITS, unit: [thread, start], threads: [], range: null, window };
}

/** Null for a site that has no line. @param {Scene} scene @param {number} node The payload's. */
export function selectingSite({ answers }, node) {
  const place = answers?.placeOf(node);
  return place ? selecting(place.method.id, place.frame.opaque ? null : [place.frame.id, place.line]) : null;
}
