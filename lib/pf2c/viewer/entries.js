// The lists in the side panel.

import { element, swatch, withBar } from "./dom.js";
import { amount, percent } from "./format.js";

/** @param {string} title @param {string} note @param {import("./dom.js").Child[]} children */
export function section(title, note, ...children) {
  return element("section", "", element("h3", "", title, element("span", "", note)), ...children);
}

/**
 * A method with its share of the selection.
 * @param {import("./scene.js").Scene} scene
 * @param {{ frame: import("./profile.js").Frame, weight: number, where?: string }} row
 * @param {number} longest The weight that fills the bar.
 * @param {() => void} onclick
 */
export function entry(scene, { frame, weight, where }, longest, onclick) {
  return element(
    "button",
    { className: "entry", title: `${frame.name}\n${amount(weight, scene.metric.unit)}`, onclick },
    withBar(element("span", "number barred", percent(weight, scene.weights.sum)), weight, longest),
    element("span", "name", swatch(frame.category), frame.name),
    where && element("span", "where", where),
  );
}
