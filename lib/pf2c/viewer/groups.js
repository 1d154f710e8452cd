// The side panel's lists of labels, classes and markers. A click on a row counts only that one, and another undoes it.

import { element, withBar } from "./dom.js";
import { errorMark, keyed, section, shortList } from "./entries.js";
import { amount, count, duration, percent, plural } from "./format.js";
import { distinctName } from "./names.js";
import { labelsOf } from "./profile.js";

/**
 * @typedef {import("./scene.js").Scene} Scene
 * @typedef {import("./scene.js").Update} Update
 * @typedef {{ name: string, weight: number, figure: string, note: string, error?: number, chosen: boolean, choose(): void }} Row
 */

const MOST_ROWS = 6;
const MOST_KEYS = 4;
const MOST_MARKER_NAMES = 12;

/** By key and then by value, the keys with most values first. @param {import("./weights.js").Weights} weights */
export function labelWeights({ profile, byLabelSet }) {
  /** @type {Map<string, Map<string, number>>} */
  const keys = new Map();
  byLabelSet.forEach((weight, set) => {
    if (weight === 0) return;
    for (const [key, value] of labelsOf(profile, set)) {
      const values = keys.get(key) ?? new Map();
      keys.set(key, values.set(value, (values.get(value) ?? 0) + weight));
    }
  });
  return new Map([...keys].sort(([, a], [, b]) => b.size - a.size));
}

/** @param {Scene} scene @param {Update} update @param {{ name: string, rows: Row[], most: number }} group */
function list(scene, update, group) {
  const [heaviest] = group.rows.sort((a, b) => b.weight - a.weight);
  return shortList({ scene, update }, group, ({ name, weight, figure, note, error, chosen, choose }, shown) => {
    const button = element(
      "button",
      { className: "entry", title: name, ariaPressed: String(chosen), onclick: choose },
      withBar(element("span", "number wide barred", figure), weight, heaviest.weight),
      errorMark(error),
      distinctName(
        name,
        shown.map((row) => row.name),
      ),
      element("span", "where", note),
    );
    return keyed(name, button);
  });
}

/** @param {Scene} scene @param {number} weight */
function share({ metric, weights }, weight) {
  return { weight, figure: amount(weight, metric.unit), note: percent(weight, weights.sum) };
}

/** @param {Scene} scene @param {Update} update */
export function labelSection(scene, update) {
  const { label, labelKey } = scene.state;
  const byKey = labelWeights(scene.weights);
  const keys = [...byKey.keys()];
  if (keys.length === 0) return null;
  const key = [labelKey, label?.key].find((each) => each && byKey.has(each)) ?? keys[0];
  const rows = [...(byKey.get(key) ?? [])].map(([value, weight]) => {
    const chosen = label?.key === key && label.value === value;
    const choose = () => update({ label: chosen ? null : { key, value }, labelKey: key });
    return { name: value, ...share(scene, weight), chosen, choose };
  });
  const switches = [...new Set([...keys.slice(0, MOST_KEYS), key])].sort().map((each) => {
    const properties = { ariaPressed: String(each === key), onclick: () => update({ labelKey: each }) };
    return element("button", properties, each);
  });
  return section(
    "Labels",
    element("span", "segments", ...switches),
    ...list(scene, update, { name: "labels", rows, most: MOST_ROWS }),
  );
}

/** @param {Scene} scene @param {Update} update */
export function classSection(scene, update) {
  const { strings } = scene.profile.header;
  const { trust } = scene;
  const rows = [...scene.weights.byClass].map(([id, weight]) => {
    const chosen = id === scene.chosenClass;
    const choose = () => update({ className: chosen ? "" : strings[id] });
    return { name: strings[id], ...share(scene, weight), error: trust?.errorOfClass(strings[id]), chosen, choose };
  });
  return (
    rows.length > 0 && section(scene.classTitle, "", ...list(scene, update, { name: "classes", rows, most: MOST_ROWS }))
  );
}

/** @param {Scene} scene @param {Update} update */
export function markerSection(scene, update) {
  const { profile, markers, state } = scene;
  /** @type {Map<number, { times: number, weight: number }>} */
  const totals = new Map();
  for (const row of markers) {
    const total = totals.get(profile.markers.name[row]) ?? { times: 0, weight: 0 };
    total.times++;
    total.weight += profile.markers.duration[row];
    totals.set(profile.markers.name[row], total);
  }
  const rows = [...totals].map(([id, { times, weight }]) => {
    const name = profile.header.strings[id];
    const chosen = name === state.marker;
    const choose = () => update({ marker: chosen ? "" : name });
    const note = weight > 0 && times > 1 ? `${count(times)} × ${duration(weight / times)}` : plural(times, "time");
    return { name, weight, figure: weight > 0 ? duration(weight) : "", note, chosen, choose };
  });
  return (
    rows.length > 0 &&
    section("Markers", "count × mean", ...list(scene, update, { name: "markers", rows, most: MOST_MARKER_NAMES }))
  );
}
