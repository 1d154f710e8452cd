// The filters in force, each with a button that removes it, and why a view is empty.

import { element, fill, part } from "./dom.js";
import { TITLES, latencyText, milliseconds, moment, plural } from "./format.js";
import { Memo } from "./memo.js";
import { NO_UNITS } from "./opening.js";
import { ACTIVITIES } from "./profile.js";

/**
 * @typedef {import("./scene.js").Scene} Scene
 * @typedef {{ text: string, undo: Partial<import("./state.js").State> }} Filter
 */

const MOST_THREADS_NAMED = 3;
const FOREIGN_LINK = "This link is of another recording, so what it selected is left out.";

export class Filters {
  #memo = new Memo();

  /** @param {Scene} scene @param {import("./scene.js").Update} update */
  constructor(scene, update) {
    this.scene = scene;
    this.update = update;
  }

  render() {
    const { scene, update } = this;
    const filters = filtersInForce(scene);
    const texts = JSON.stringify(filters);
    part("chips").hidden = filters.length === 0 && !scene.hasForeignLink;
    this.#memo.get("chips", [texts, scene.hasForeignLink], () => {
      const chips = filters.map(({ text, undo }) =>
        element(
          "button",
          { className: "chip", title: text, ariaLabel: `Remove the filter: ${text}`, onclick: () => update(undo) },
          text,
        ),
      );
      fill(part("chips"), ...chips, scene.hasForeignLink && element("span", "muted", FOREIGN_LINK));
    });

    const empty = whyEmpty(scene, filters);
    part("empty").hidden = !empty;
    this.#memo.get("empty", [texts, empty?.text], () =>
      fill(
        part("empty"),
        element("p", "", empty?.text),
        empty?.undo && element("button", { onclick: () => update(empty.undo) }, empty.action),
      ),
    );
  }
}

/** Those that narrow the present view. @param {Scene} scene @returns {Filter[]} */
function filtersInForce(scene) {
  const { threads, label, className, hidden, range, marker, search, unitName } = scene.state;
  const searched = search !== "" && { text: `search “${search}”`, undo: { search: "" } };
  if (scene.view === "diff") return searched ? [searched] : [];
  if (scene.view === "units")
    return [...(unitName ? [{ text: unitName, undo: NO_UNITS }] : []), ...(searched ? [searched] : [])];

  const step = range ? (range.to - range.from) / 100 : 0;
  return [
    scene.cohorts && { text: describeUnits(scene), undo: { ...NO_UNITS, window: null } },
    threads.length > 0 && { text: describeThreads(scene), undo: { threads: [] } },
    range && { text: `${moment(range.from, step)} – ${moment(range.to, step)}`, undo: { range: null, window: null } },
    label && { text: `${label.key} = ${label.value}`, undo: { label: null } },
    scene.chosenClass !== null && { text: `only ${className}`, undo: { className: "" } },
    hidden.length > 0 && {
      text: `without ${hidden.map((activity) => TITLES[ACTIVITIES[activity]]).join(", ")}`,
      undo: { hidden: [] },
    },
    scene.view === "markers" && marker !== "" && { text: `marker ${marker}`, undo: { marker: "" } },
    searched,
  ].flatMap((filter) => (filter ? [filter] : []));
}

/** @param {Scene} scene */
function describeUnits({ state: { unitName, latency, unit }, chosenUnit }) {
  if (chosenUnit) return `one ${chosenUnit.name.name} of ${milliseconds(chosenUnit.time)}`;
  if (unit.length > 0) return "a unit that is no longer among the slowest";
  return [unitName || "units", latency.length > 0 && latencyText(latency)].filter(Boolean).join(" ");
}

/** @param {Scene} scene */
function describeThreads({ state, profile: { header } }) {
  if (state.threads.length > MOST_THREADS_NAMED) return plural(state.threads.length, "track");
  const names = state.threads.map((key) => {
    const id = Number.parseInt(key.slice(1), 10);
    const [name, pid] = [header.threads[id]?.name ?? "unknown", header.processes[id]?.pid ?? "unknown"];
    return {
      t: name.startsWith("thread ") ? name : `thread ${name}`,
      f: `a fiber of ${name}`,
      p: `pid ${pid}`,
      s: `short-lived threads of ${pid}`,
    }[key[0]];
  });
  return names.join(", ");
}

/** @param {Scene} scene */
function unweighable({ chosenUnit, state }) {
  const unitName = chosenUnit?.name.name ?? state.unitName;
  return {
    text:
      "Objects were sampled in only some of the requests, so those of a choice by time are not known. " +
      "Record with allocation_interval: 500 to sample all.",
    action: unitName ? `Show all of ${unitName}` : "Show all",
    undo: { ...NO_UNITS, unitName, window: null },
  };
}

/** Null if the view has something to show. @param {Scene} scene @param {Filter[]} filters */
function whyEmpty(scene, filters) {
  const { view, profile, metric } = scene;
  /** @param {string} what @param {Filter[]} causes */
  const filtered = (what, causes) => ({
    text: `No ${what} are left after ${causes.length > 1 ? "these filters" : "this filter"}: ${causes.map(({ text }) => text).join("; ")}.`,
    action: causes.length > 1 ? "Remove them" : "Remove it",
    undo: Object.assign({}, ...causes.map(({ undo }) => undo)),
  });
  /** @param {string} text */
  const plain = (text) => ({ text, action: "", undo: null });
  /** @param {string[]} fields */
  const without = (...fields) => filters.filter(({ undo }) => !fields.some((field) => field in undo));
  const idle = scene.hidesIdle && view !== "diff" ? [{ text: "hiding idle threads", undo: { showIdle: true } }] : [];
  /** @param {Filter[]} chosen */
  const orIdle = (chosen) => (chosen.length > 0 ? chosen : idle);

  if (view === "units") return null;
  if (view === "markers") {
    if (scene.listedMarkers.length > 0) return null;
    const causes = orIdle(without("hidden", "className"));
    const isFiltered = causes.length > 0 && profile.markers.start.length > 0;
    return isFiltered ? filtered("markers", causes) : plain("This profile has no markers.");
  }
  if (scene.isUnweighable) return unweighable(scene);
  if (scene.weights.sum > 0)
    return view === "table" && scene.listedMethods.length === 0 ? filtered("methods", filters) : null;
  const causes = orIdle(without("search"));
  if (causes.length > 0 && metric.samples > 0) return filtered("samples", causes);
  return plain(profile.header.samples === 0 ? "This profile has no samples." : `No sample has any ${metric.name}.`);
}
