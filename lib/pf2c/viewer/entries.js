// The lists in the side panel.

import { element, swatch, withBar } from "./dom.js";
import { amount, baseName, nameParts, percent } from "./format.js";

/** @param {string} title @param {string | Node} note @param {import("./dom.js").Child[]} children */
export function section(title, note, ...children) {
  return element("section", "", element("h3", "", title, element("span", "", note)), ...children);
}

/** When room is short, the namespace goes first. @param {string} name @param {string} [kind] */
export function methodName(name, kind) {
  const { scope, owner, method } = nameParts(name);
  return element(
    "span",
    "method",
    kind && swatch(kind),
    scope && element("span", "scope", scope),
    element("span", "name", owner + method),
  );
}

/** Its category, unless its thread was mostly blocked in it. @param {import("./aggregate.js").MethodCost} cost */
export function kindOfMethod({ frame, self, blocked }) {
  return blocked * 2 > self ? "blocked" : frame.category;
}

/**
 * A method with its share of the time, or its amount of anything else.
 * @param {import("./scene.js").Scene} scene
 * @param {{ frame: import("./profile.js").Frame, weight: number, where?: string }} row
 * @param {number} longest The weight that fills the bar.
 * @param {() => void} onclick
 */
export function entry(scene, { frame, weight, where }, longest, onclick) {
  const [share, size] = [percent(weight, scene.weights.sum), amount(weight, scene.metric.unit)];
  const counted = scene.metric.counted;
  return element(
    "button",
    { className: "entry", title: `${frame.name}\n${counted ? share : size}`, onclick },
    withBar(element("span", `number barred${counted ? " wide" : ""}`, counted ? size : share), weight, longest),
    methodName(frame.name, kindOfMethod(scene.methods[frame.id])),
    element("span", "where", where ?? baseName(frame.name.endsWith(">") ? frame.path : frame.library)),
  );
}
