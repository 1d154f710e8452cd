// Everything that the page shows follows from the data and the view's state. Each part is worked out when it is asked
// for, and kept until what it was made from changes.

import { matchedWeight, methodCosts } from "./aggregate.js";
import { Box } from "./boxes.js";
import { foldGems, foldWeights } from "./folding.js";
import { Threads } from "./lanes.js";
import { Memo } from "./memo.js";
import { pairsText } from "./profile.js";
import { writeState } from "./state.js";
import { labelSetsWith, weigh } from "./weights.js";

/** @typedef {import("./state.js").State} State */
/** @typedef {(changes: Partial<State>, gesture?: unknown) => void} Update Back undoes as one the changes in a row that have the same gesture. */

export class Scene {
  #memo = new Memo();
  /** Whether a part of the URL was left out, as it came from another recording. */
  hasForeignLink = false;
  /** Null until they come. @type {import("./answers.js").Answers | null} */
  answers = null;
  answersError = "";

  /** @param {import("./profile.js").Profile} profile @param {import("./comparison.js").Comparison | null} comparison @param {State} state */
  constructor(profile, comparison, state) {
    this.profile = profile;
    this.comparison = comparison;
    this.state = state;
    this.firstView = firstViewOf(profile);
  }

  get view() {
    const { state } = this;
    // A link that chooses something but names no view is of the flame graph.
    const isBlank = this.#memo.get("blank", [state], () => writeState({ ...state, theme: "", opened: [] }) === "#");
    const view = state.view || (isBlank ? this.firstView : "flame");
    const isLacking = view === "diff" ? !this.comparison : view === "units" && this.profile.units.names.length === 0;
    return isLacking ? "flame" : view;
  }

  /** The diff and the units are about whole profiles, so the page's filters do not apply to them. */
  get isWhole() {
    return this.view === "diff" || this.view === "units";
  }

  get hasFlame() {
    return this.view === "flame" || this.view === "diff";
  }

  get metric() {
    return this.profile.metric(this.view === "units" ? "" : this.state.metric);
  }

  get threads() {
    return this.#memo.get("threads", [this.profile], () => new Threads(this.profile));
  }

  get lanes() {
    const { showIdle, allCounters, unfolded } = this.state;
    return this.#memo.get("lanes", [this.threads, showIdle, allCounters, unfolded], () =>
      this.threads.lanes({ hideIdle: !showIdle, allCounters, unfolded }),
    );
  }

  get hasIdle() {
    return this.threads.idle.size > 0 || this.profile.hasIdleStacks;
  }

  /** As in the text report: only from wall time, and not from threads, units or a label that were asked for. */
  get hidesIdle() {
    const { showIdle, label, threads } = this.state;
    const isAskedFor = label !== null || this.cohorts !== null || threads.some((key) => !key.startsWith("p"));
    return this.hasIdle && !showIdle && !isAskedFor && this.metric.name === "wall";
  }

  get chosenThreads() {
    const { threads, hidesIdle, chosenUnit } = this;
    const keys = this.state.threads;
    return this.#memo.get("chosen", [threads, keys, hidesIdle, chosenUnit], () =>
      threads.select(chosenUnit && keys.length === 0 ? [`t${chosenUnit.thread}`] : keys, hidesIdle),
    );
  }

  /** In a growing profile, slower ones can take its place among those that are kept apart. */
  get chosenUnit() {
    const { units } = this.profile;
    const { unit } = this.state;
    return this.#memo.get("unit", [units, unit], () => units.find(unit[0], unit[1]));
  }

  /** By cohort, 1 for the chosen units; null if there is no such filter. */
  get cohorts() {
    const { units } = this.profile;
    const { unitName, latency, unit } = this.state;
    return this.#memo.get("cohorts", [units, unitName, latency, unit], () => {
      if (unit.length > 0) return units.chooseOne(this.chosenUnit);
      const [above, upTo] = latency;
      return unitName || latency.length > 0 ? units.choose({ name: unitName || null, above, upTo }) : null;
    });
  }

  /** Where only some units were sampled, that slowed them, and each stands for many. So a choice by time is biased. */
  get isUnweighable() {
    const { latency, unit } = this.state;
    return this.metric.clustered && !this.isWhole && (latency.length > 0 || unit.length > 0);
  }

  /** The time that the timeline marks: the range, or else the chosen unit's. */
  get span() {
    const unit = this.chosenUnit;
    return this.state.range ?? (unit ? { from: unit.start, to: unit.start + unit.duration } : null);
  }

  /** Whether the figures are of a part of the profile. */
  get isFiltered() {
    const { threads, label, hidden, range } = this.state;
    return threads.length > 0 || hidden.length > 0 || Boolean(label || range || this.chosenClass || this.cohorts);
  }

  /** The report's error figures, which hold only for the whole profile. */
  get trust() {
    return this.isFiltered ? undefined : this.answers?.trust[this.metric.id];
  }

  /** The holders of the chosen units' waits. Only wall time has waits. @param {number[] | null} nodes */
  waitsUnder(nodes) {
    const hasWaits = !this.isWhole && this.metric.name === "wall";
    return (hasWaits && this.answers?.waits.find({ cohorts: this.cohorts, nodes })) || [];
  }

  get waits() {
    const { answers, cohorts, metric, isWhole } = this;
    return this.#memo.get("waits", [answers, cohorts, metric, isWhole], () => this.waitsUnder(null));
  }

  /** @returns {import("./weights.js").Fiber | null} */
  get chosenFiber() {
    const key = this.state.threads.find((each) => each.startsWith("f"));
    return this.#memo.get("fiber", [key], () => {
      const [thread, id] = key?.slice(1).split("-").map(Number) ?? [];
      return key ? { thread, id } : null;
    });
  }

  get labelSets() {
    const { label } = this.state;
    return this.#memo.get("labelSets", [this.profile, label], () => label && labelSetsWith(this.profile, label));
  }

  get classes() {
    return this.profile.classesOf(this.metric.id);
  }

  get classTitle() {
    return this.metric.group === "I/O" ? "Calls" : "Classes";
  }

  /** A class that this metric lacks is no filter, so a change of metric never leads to an empty page. */
  get chosenClass() {
    const { className } = this.state;
    return className ? (this.classes.find((id) => this.profile.header.strings[id] === className) ?? null) : null;
  }

  /** All of it but the range. @returns {import("./weights.js").Filter} */
  get filter() {
    const { chosenThreads: threads, labelSets, chosenClass: className, hidesIdle: hideIdle, profile } = this;
    const cohorts = this.isUnweighable
      ? this.#memo.get("none", [profile], () => profile.units.chooseOne(undefined))
      : this.cohorts;
    const [metric, hiddenActivities] = [this.metric.id, this.state.hidden];
    const filter = {
      metric,
      threads,
      fiber: this.chosenFiber,
      labelSets,
      cohorts,
      className,
      hiddenActivities,
      hideIdle,
    };
    return this.#memo.get("filter", Object.values(filter), () => filter);
  }

  /** The rows of those that the threads, the units, the label and the range select. */
  get markers() {
    const { threads, chosenThreads, chosenFiber, labelSets, cohorts } = this;
    const { range } = this.state;
    const { thread, fiber, cohort } = this.profile.markers;
    /** One that is too short to tell its fiber might be of any. @param {number} row */
    const isOfFiber = (row) =>
      thread[row] !== chosenFiber?.thread ||
      fiber[row] === chosenFiber.id ||
      (fiber[row] === 0 && this.profile.header.resolution > 0);
    return this.#memo.get("markers", [threads, chosenThreads, chosenFiber, labelSets, cohorts, range], () =>
      threads
        .markersIn(
          threads.shown.filter((id) => chosenThreads[id]),
          range ?? { from: -Infinity, to: Infinity },
          labelSets,
        )
        .filter((row) => isOfFiber(row) && cohorts?.[cohort[row]] !== 0),
    );
  }

  /** Those that have the chosen name and match the search, in the chosen order. */
  get listedMarkers() {
    const { profile, markers } = this;
    const { marker, search, byStart } = this.state;
    return this.#memo.get("listedMarkers", [markers, marker, search, byStart], () => {
      const { name, data, start, duration } = profile.markers;
      const { strings } = profile.header;
      const finds = matcher(search);
      /** @param {number} row */
      const wanted = (row) =>
        (marker === "" || strings[name[row]] === marker) &&
        (search === "" || finds(strings[name[row]]) || finds(pairsText(profile, data[row])));
      return markers.filter(wanted).sort((a, b) => (byStart ? 0 : duration[b] - duration[a]) || start[a] - start[b]);
    });
  }

  get window() {
    const { from, to } = this.profile.header;
    return this.state.window ?? this.#memo.get("whole", [from, to], () => ({ from, to: Math.max(to, from + 1) }));
  }

  /** @returns {import("./weights.js").Weights} */
  get weights() {
    const { profile, filter } = this;
    const { range, hideNative } = this.state;
    const { metric } = filter;
    if (this.view === "diff") {
      return this.#memo.get("weights", [profile, metric, this.diff, "diff"], (spent) =>
        weigh(profile, { metric, hideNative: true, methodOf: this.diff?.frameOfNode }, spent),
      );
    }
    if (this.view === "units") {
      return this.#memo.get("weights", [profile, metric, "units", null], (spent) => {
        const hideIdle = this.metric.name === "wall";
        return weigh(profile, { metric, hideIdle, threads: this.threads.select([], hideIdle) }, spent);
      });
    }
    return this.#memo.get("weights", [profile, filter, range, hideNative], (spent) =>
      weigh(profile, { ...filter, range, hideNative }, spent),
    );
  }

  get methods() {
    return this.#memo.get("methods", [this.weights], () => methodCosts(this.weights));
  }

  /** Those that weigh something and match the search. */
  get listedMethods() {
    const { methods, matches } = this;
    return this.#memo.get("listedMethods", [methods, matches], () =>
      methods.filter(({ frame, total }) => total > 0 && matches?.[frame.id] !== 0),
    );
  }

  /** The frame that this one is summed under. In a diff a stored block, such as a task, stands alone. @param {number} id */
  methodOf(id) {
    const frame = this.profile.frames[id];
    const row = this.diff?.rowOf(frame);
    return (row && this.diff?.frameOf(row)?.id) ?? frame.method;
  }

  /** Null outside the diff view, and for a metric that the base lacks. */
  get diff() {
    const { comparison, metric } = this;
    return this.view === "diff"
      ? this.#memo.get("diff", [comparison, metric], () => comparison?.by(metric.name) ?? null)
      : null;
  }

  get root() {
    const { weights, diff, profile } = this;
    const { inverted } = this.state;
    const shownAs =
      this.state.foldGems && this.view !== "diff"
        ? this.#memo.get("folds", [profile], () => foldGems(profile))
        : undefined;
    return this.#memo.get("root", [weights, inverted, shownAs], () =>
      Box.root(weights, inverted, diff?.frameOfNode, shownAs && foldWeights(weights, shownAs)),
    );
  }

  get zoomed() {
    return this.root.follow(this.state.zoom);
  }

  get selectedBox() {
    const box = this.root.follow(this.state.box);
    return box.parent && box.depth === this.state.box.length ? box : null;
  }

  get selectedMethod() {
    const { method } = this.state;
    const { frames } = this.profile;
    return method !== null && frames[method] ? frames[this.methodOf(method)] : undefined;
  }

  /** By frame, 1 for those that the search finds; null when nothing is searched for. */
  get matches() {
    const { search } = this.state;
    return this.#memo.get("matches", [this.profile, search], () => {
      if (search === "") return null;
      const finds = matcher(search);
      return Uint8Array.from(this.profile.frames, (frame) =>
        Number([frame.name, frame.path, frame.library].some(finds)),
      );
    });
  }

  get matched() {
    const { weights, matches } = this;
    return this.#memo.get("matched", [weights, matches], () => (matches ? matchedWeight(weights, matches) : 0));
  }
}

/** A profile that was asked for by a metric of memory or I/O is not about latency. @param {import("./profile.js").Profile} profile @returns {string} */
export function firstViewOf(profile) {
  return profile.units.names.length > 0 && !profile.metric("").counted ? "units" : "flame";
}

/** Text in any case, or a /regexp/. One that is not valid yet, as while it is typed, is text. @param {string} search @returns {(text: string) => boolean} */
export function matcher(search) {
  const [, source, flags] = /^\/(.+)\/(i?)$/.exec(search) ?? [];
  const lowered = search.toLowerCase();
  const asText = (/** @type {string} */ text) => text.toLowerCase().includes(lowered);
  try {
    const pattern = source ? new RegExp(source, flags) : null;
    return pattern ? (text) => pattern.test(text) : asText;
  } catch {
    return asText;
  }
}

/** The changes that select a method from a list, at a given line or at its hottest. @param {number} method @param {State["line"]} line @returns {Partial<State>} */
export function selecting(method, line = null) {
  return { method, line, box: [] };
}
