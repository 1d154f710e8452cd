// The lists in the side panel.

import { element, withBar } from "./dom.js";
import { amount, baseName, percent, plural } from "./format.js";
import { cutBefore, methodName } from "./names.js";

const MORE_ROWS = 100;

/** @param {string} title @param {string | Node} note @param {import("./dom.js").Child[]} children */
export function section(title, note, ...children) {
  return element("section", "", element("h3", "", title, element("span", "", note)), ...children);
}

/** The focus stays with the key when a list is redrawn. @template {HTMLElement} Type @param {string} key @param {Type} node */
export function keyed(key, node) {
  node.dataset.key = key;
  return node;
}

/**
 * The first rows of a list, and a button that shows more.
 * @template Row
 * @param {{ scene: import("./scene.js").Scene, update: import("./scene.js").Update }} view
 * @param {{ name: string, rows: Row[], most: number, other?: string }} list Its name is a word in lower case, for the URL.
 * @param {(row: Row, shown: Row[]) => HTMLElement} makeEntry
 */
export function shortList({ scene, update }, { name, rows, most, other = "lighter one" }, makeEntry) {
  const others = () => scene.state.opened.filter((each) => each !== name);
  const shown = rows.slice(0, most + (scene.state.opened.length - others().length) * MORE_ROWS);
  /** @param {Row} row */
  const listed = (row) => {
    const node = makeEntry(row, shown);
    return keyed(`${name} ${node.dataset.key}`, node);
  };
  /** @param {string} role @param {string} text @param {() => string[]} opened @param {() => string} heir */
  const button = (role, text, opened, heir) => {
    const onclick = () => {
      keyed(heir(), node);
      update({ opened: opened() });
    };
    const node = keyed(`${name}-${role}`, element("button", { className: "more", onclick }, text));
    return node;
  };
  const rest = rows.length - shown.length;
  return [
    ...shown.map(listed),
    rest > 0 &&
      button(
        "more",
        plural(rest, other),
        () => [...scene.state.opened, name],
        () => listed(rows[shown.length]).dataset.key ?? "",
      ),
    shown.length > most && button("fewer", "Fewer", others, () => `${name}-more`),
  ];
}

/** @param {number | undefined} error In percent. */
export function errorMark(error) {
  const title = "The sampling error of this figure, 19 times in 20";
  return error !== undefined && element("span", { className: "error muted", title }, `±${Math.round(error)}%`);
}

/** Its category, unless its thread was mostly blocked in it. @param {import("./aggregate.js").MethodCost} cost */
export function kindOfMethod({ frame, self, blocked }) {
  return blocked * 2 > self ? "blocked" : frame.category;
}

/**
 * A method with its share of the time, or its amount of anything else.
 * @param {import("./scene.js").Scene} scene
 * @param {{ frame: import("./profile.js").Frame, weight: number, where?: string, error?: number }} row Its error is in percent of its weight.
 * @param {number} longest The weight that fills the bar.
 * @param {() => void} onclick
 */
export function entry(scene, { frame, weight, where, error }, longest, onclick) {
  const [share, size] = [percent(weight, scene.weights.sum), amount(weight, scene.metric.unit)];
  const counted = scene.metric.counted;
  const text = where ?? baseName(frame.name.endsWith(">") ? frame.path : frame.library);
  const button = element(
    "button",
    { className: "entry", title: `${frame.name}\n${counted ? share : size}`, onclick },
    withBar(element("span", `number barred${counted ? " wide" : ""}`, counted ? size : share), weight, longest),
    errorMark(error),
    methodName(frame.name, kindOfMethod(scene.methods[frame.id])),
    text && cutBefore(text, Math.max(0, text.lastIndexOf(":")), "where"),
  );
  return keyed(`${frame.id} ${text}`, button);
}
