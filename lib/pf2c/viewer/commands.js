// What the buttons and the keys do.

import { find, handleKey, part } from "./dom.js";
import { bindArrows, focusPanel, focusView } from "./focus.js";
import { NO_UNITS } from "./opening.js";
import { hideTooltip } from "./tooltip.js";

/** @typedef {ReturnType<typeof makeCommands>} Commands */

/** @param {import("./scene.js").Scene} scene @param {import("./scene.js").Update} update @param {(direction: number) => void} step Moves on in the present view. */
export function makeCommands(scene, update, step) {
  return {
    /** @param {number} direction */
    goToMatch(direction) {
      if (scene.state.search !== "") step(direction);
    },
    /** @param {string} view */
    showView(view) {
      if (view === "diff" && !scene.comparison) return;
      update({ view });
      requestAnimationFrame(() => focusView(scene));
    },
    goToHistogram() {
      update({ view: "units", method: null, line: null, box: [] });
      requestAnimationFrame(() => part("bins").focus());
    },
    invert: () => update({ inverted: !scene.state.inverted, zoom: [], box: [] }),
    nextMetric() {
      // A wall profile opens on wall time, and CPU time is the next thing to see.
      const inOrder = scene.profile.metricsInOrder;
      const metrics = inOrder.toSorted((a, b) => Number(b.name === "wall") - Number(a.name === "wall"));
      update({ metric: metrics[(metrics.indexOf(scene.metric) + 1) % metrics.length].name });
    },
    toggleNative: () => update({ hideNative: !scene.state.hideNative }),
    toggleGems: () => update({ foldGems: !scene.state.foldGems, zoom: [], box: [] }),
    toggleIdle: () => update({ showIdle: !scene.state.showIdle }),
    toggleCounters: () => update({ allCounters: !scene.state.allCounters }),
    toggleFolded: () => update({ unfolded: !scene.state.unfolded }),
    zoomToRange: () => update({ window: scene.state.range }),
    toggleTheme: () => update({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }),
    showHelp: () => find("help", HTMLDialogElement).showModal(),
    stepBack() {
      const { method, search, zoom, marker, range, window, threads, unit } = scene.state;
      if (method !== null) return update({ method: null, line: null, box: [] });
      if (search !== "") update({ search: "" });
      else if (scene.view === "units") update(NO_UNITS);
      else if (scene.view === "markers" && marker !== "") update({ marker: "" });
      else if (zoom.length > 0) update({ zoom: [] });
      else if (range || (window && unit.length === 0)) update({ range: null, window: null });
      else if (threads.length > 0) update({ threads: [] });
      else update({ ...NO_UNITS, window: null });
      focusView(scene);
    },
  };
}

/** @param {import("./scene.js").Scene} scene @param {import("./scene.js").Update} update @param {Commands} commands @param {() => void} focusTimeline */
export function bindKeys(scene, update, commands, focusTimeline) {
  const search = find("search", HTMLInputElement);
  search.addEventListener("keydown", (event) => {
    event.stopPropagation();
    handleKey(event, {
      Enter() {
        commands.goToMatch(event.shiftKey ? -1 : 1);
        focusView(scene);
      },
      Escape() {
        update({ search: "" });
        focusView(scene);
      },
    });
  });
  for (const id of ["units", "overview", "holders", "neighbours"]) bindArrows(part(id));
  document.addEventListener("keydown", hideTooltip, { capture: true });
  document.addEventListener("keydown", (event) => {
    if (find("help", HTMLDialogElement).open || event.target instanceof HTMLSelectElement) return;
    handleKey(event, {
      0: () => commands.showView("units"),
      1: () => commands.showView("flame"),
      2: () => commands.showView("table"),
      3: () => commands.showView("markers"),
      4: () => commands.showView("diff"),
      "/": () => search.select(),
      "?": commands.showHelp,
      c: commands.toggleCounters,
      f: () => commands.goToMatch(1),
      F: () => commands.goToMatch(-1),
      g: commands.toggleGems,
      h: commands.toggleIdle,
      i: commands.invert,
      l: commands.goToHistogram,
      m: commands.nextMetric,
      n: commands.toggleNative,
      r: () => scene.isWhole || focusTimeline(),
      s: () => focusPanel(scene),
      t: commands.toggleTheme,
      u: commands.toggleFolded,
      z: commands.zoomToRange,
      Escape: commands.stepBack,
    });
  });
}
