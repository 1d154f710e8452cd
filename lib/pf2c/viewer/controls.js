// The bars around the views: what the profile is, the switches, and the search.

import { element, fill, find, part, swatch } from "./dom.js";
import { TITLES, amount, duration, moment, percent, plural } from "./format.js";
import { Memo } from "./memo.js";
import { ACTIVITIES } from "./profile.js";

/** More metrics than this go in a menu. CPU and wall time then keep their buttons, if there are both. */
const MOST_METRIC_BUTTONS = 3;
/** By view, where the search is not for methods. @type {Record<string, string>} */
const OTHER_SEARCHES = { units: "Search the names of units", markers: "Search markers and their details" };

export class Controls {
  #memo = new Memo();
  #search = find("search", HTMLInputElement);
  #threads = find("threads", HTMLSelectElement);
  #labels = find("labels", HTMLSelectElement);
  #classes = find("classes", HTMLSelectElement);
  #metricMenu = find("metric-menu", HTMLSelectElement);
  #tabs = [...part("views").querySelectorAll("button")];

  /** @param {import("./scene.js").Scene} scene @param {import("./scene.js").Update} update @param {import("./commands.js").Commands} commands */
  constructor(scene, update, commands) {
    this.scene = scene;
    this.update = update;
    for (const tab of this.#tabs) tab.onclick = () => commands.showView(tab.value);
    part("invert").onclick = commands.invert;
    part("native").onclick = commands.toggleNative;
    part("gems").onclick = commands.toggleGems;
    part("reset-zoom").onclick = () => update({ zoom: [] });
    part("idle").onclick = commands.toggleIdle;
    part("counters").onclick = commands.toggleCounters;
    part("unfold").onclick = commands.toggleFolded;
    part("next-match").onclick = () => commands.goToMatch(1);
    part("last-match").onclick = () => commands.goToMatch(-1);
    part("zoom-range").onclick = commands.zoomToRange;
    part("clear-range").onclick = () => update({ range: null, window: null });
    part("theme").onclick = commands.toggleTheme;
    part("help-button").onclick = commands.showHelp;
    // Back undoes all that was typed in one visit to the field.
    let visit = {};
    this.#search.onblur = () => (visit = {});
    this.#search.oninput = () => update({ search: this.#search.value }, visit);
    this.#threads.onchange = () => update({ threads: this.#threads.value ? [this.#threads.value] : [] });
    this.#metricMenu.onchange = () => update({ metric: this.#metricMenu.value });
    this.#classes.onchange = () => update({ className: this.#classes.value });
    this.#labels.onchange = () => update({ label: this.#labels.value ? JSON.parse(this.#labels.value) : null });
  }

  render() {
    const { profile, lanes } = this.scene;
    this.#memo.get("facts", [profile], () => this.#renderFacts());
    this.#memo.get("thread options", [lanes.map((lane) => lane.key + lane.name).join()], () => this.#listThreads());
    this.#memo.get("label options", [profile.labelSets.length], () => this.#listLabels());
    this.#memo.get("class options", [this.scene.classes.join(), this.scene.classTitle], () => this.#listClasses());
    this.#memo.get("metrics", [profile.header.metrics.length], () => this.#listMetrics());
    this.#memo.get("activities", [this.scene.threads.activities.size], () => this.#listActivities());
    this.#renderFilters();
    this.#renderRange();
    this.#renderStage();
  }

  #renderFacts() {
    const { processes, from, to } = this.scene.profile.header;
    const command = processes.toSorted((a, b) => a.start - b.start)[0]?.command ?? "";
    const facts = [duration(to - from), processes.length > 1 && plural(processes.length, "process", "processes")];
    document.title = command ? `${command} · pf2c` : "pf2c";
    part("title").textContent = part("title").title = command;
    part("facts").textContent = [...facts, plural(this.scene.threads.shown.length, "thread")]
      .filter(Boolean)
      .join(" · ");
  }

  #listThreads() {
    const { lanes, profile } = this.scene;
    const indent = profile.header.processes.length > 1 ? "\u2003" : "";
    const options = lanes.flatMap(({ kind, key, name }) =>
      key ? [new Option(kind === "process" ? name : indent + name, key)] : [],
    );
    fill(
      this.#threads,
      new Option("All threads", ""),
      element("option", { value: "several", hidden: true }, "Chosen threads"),
      element("option", { value: "fiber", hidden: true }, "The marker's fiber"),
    );
    for (const option of options) this.#threads.append(option);
  }

  #listLabels() {
    const { labelSets, slices, markers } = this.scene.profile;
    // Markers keep their data in label sets too, and those are no use as a filter.
    const used = new Set(slices.labels);
    for (const set of markers.labels) used.add(set);
    for (let id = labelSets.length - 1; id > 0; id--) if (used.has(id)) used.add(labelSets[id].parent);
    used.delete(0);
    const options = new Map(
      [...used]
        .map((id) => labelSets[id])
        .map(({ key, value }) => [JSON.stringify({ key, value }), `${key} = ${value}`]),
    );
    fill(this.#labels, new Option("All labels", ""));
    for (const [value, text] of [...options].sort()) this.#labels.append(new Option(text, value));
  }

  #listClasses() {
    const { classes, classTitle, profile } = this.scene;
    fill(this.#classes, new Option(`All ${classTitle.toLowerCase()}`, ""));
    for (const name of classes.map((id) => profile.header.strings[id]).sort())
      this.#classes.append(new Option(name, name));
  }

  #listMetrics() {
    const metrics = this.scene.profile.metricsInOrder;
    this.#metricMenu.hidden = metrics.length <= MOST_METRIC_BUTTONS;
    const nearest = this.#metricMenu.hidden ? metrics : metrics.filter(({ name }) => name === "cpu" || name === "wall");
    part("metrics").hidden = !this.#metricMenu.hidden && nearest.length < 2;
    const buttons = nearest.map(({ name }) =>
      element("button", { value: name, title: "m", onclick: () => this.update({ metric: name }) }, name),
    );
    fill(part("metrics"), ...buttons);
    const groups = [...new Set(metrics.map(({ group }) => group))].map((label) => {
      const options = metrics.filter((each) => each.group === label).map(({ name }) => new Option(name, name));
      return element("optgroup", { label }, ...options);
    });
    fill(this.#metricMenu, ...groups);
  }

  #listActivities() {
    const { scene, update } = this;
    const activities = [...scene.threads.activities].sort().map((activity) => {
      const onclick = () => {
        const others = scene.state.hidden.filter((each) => each !== activity);
        update({ hidden: others.length < scene.state.hidden.length ? others : [...others, activity] });
      };
      const properties = { value: String(activity), title: "Count this state, or leave it out", onclick };
      return element("button", properties, swatch(ACTIVITIES[activity]), TITLES[ACTIVITIES[activity]]);
    });
    fill(part("activities"), ...activities);
  }

  #renderFilters() {
    const { state, metric, isWhole, threads, classes, chosenClass } = this.scene;
    this.#metricMenu.value = metric.name;
    for (const button of part("metrics").querySelectorAll("button"))
      button.ariaPressed = String(button.value === metric.name);
    for (const button of part("activities").querySelectorAll("button")) {
      button.ariaPressed = String(!state.hidden.includes(Number(button.value)));
    }

    this.#threads.value = state.threads.join();
    if (this.#threads.selectedIndex < 0) this.#threads.value = this.scene.chosenFiber ? "fiber" : "several";
    this.#labels.value = state.label ? JSON.stringify(state.label) : "";
    this.#classes.value = chosenClass ? state.className : "";
    for (const select of [this.#threads, this.#labels, this.#classes]) {
      select.classList.toggle("active", select.selectedIndex !== 0);
      select.hidden = isWhole;
    }
    this.#threads.hidden ||= threads.shown.length < 2 && state.threads.length === 0;
    this.#labels.hidden ||= this.#labels.length < 2 && !state.label;
    this.#classes.hidden ||= classes.length < 2 && !chosenClass;

    part("counters").hidden = !state.allCounters && this.scene.lanes.every((lane) => (lane.counters?.length ?? 0) < 2);
    part("counters").ariaPressed = String(state.allCounters);
    part("unfold").hidden = !this.scene.lanes.some((lane) => lane.key.startsWith("s"));
    part("unfold").ariaPressed = String(state.unfolded);
    part("idle").hidden = !this.scene.hasIdle;
    part("idle").textContent =
      `Hide ${threads.idle.size > 0 ? plural(threads.idle.size, "idle thread") : "idle waits"}`;
    part("idle").ariaPressed = String(!state.showIdle);
  }

  #renderRange() {
    const { range, window } = this.scene.state;
    const { resolution } = this.scene.profile.header;
    const step = range ? (range.to - range.from) / 100 : 0;
    const text = range
      ? `${moment(range.from, step)} – ${moment(range.to, step)} (${duration(range.to - range.from)})`
      : "Drag to select a range";
    part("range-text").textContent = resolution > 0 ? `${text} · resolution ${duration(resolution)}` : text;
    part("zoom-range").hidden = !range || (range.from === window?.from && range.to === window.to);
    part("clear-range").hidden = !range && !window;
  }

  #renderStage() {
    const { state, view, comparison, weights, matches, matched, metric, profile } = this.scene;
    /** @type {Record<string, boolean>} */
    const isLacking = {
      units: profile.units.names.length === 0,
      markers: profile.markers.start.length === 0,
      diff: !comparison,
    };
    for (const tab of this.#tabs) {
      tab.ariaCurrent = String(tab.value === view);
      tab.hidden = isLacking[tab.value] ?? false;
    }
    part("invert").hidden = !this.scene.hasFlame;
    part("invert").ariaPressed = String(state.inverted);
    part("native").hidden = !profile.hasNative || this.scene.isWhole || view === "markers";
    part("native").ariaPressed = String(state.hideNative);
    part("gems").hidden = view !== "flame" || !(profile.hasGems || state.foldGems);
    part("gems").ariaPressed = String(state.foldGems);
    part("reset-zoom").hidden = !this.scene.hasFlame || state.zoom.length === 0;
    if (this.#search.value !== state.search) this.#search.value = state.search;
    this.#search.placeholder = OTHER_SEARCHES[view] ?? "Search methods and files";
    const share = matched > 0 ? `${percent(matched, weights.sum)} · ${amount(matched, metric.unit)}` : "No match";
    part("matched").textContent = matches && !OTHER_SEARCHES[view] ? share : "";
    part("match-steps").hidden = !this.scene.hasFlame || matched === 0;
  }
}
