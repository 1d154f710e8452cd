// What the buttons and the keys do.

import { drag, find, handleKey, part } from "./dom.js";
import { hideTooltip } from "./tooltip.js";

/** @typedef {ReturnType<typeof makeCommands>} Commands */

/** @param {import("./scene.js").Scene} scene @param {import("./scene.js").Update} update */
export function makeCommands(scene, update) {
  return {
    /** @param {string} view */
    showView(view) {
      if (view === "diff" && !scene.comparison) return;
      update({ view });
      requestAnimationFrame(() => focusView(scene));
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
    zoomToRange: () => update({ window: scene.state.range }),
    toggleTheme: () => update({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }),
    showHelp: () => find("help", HTMLDialogElement).showModal(),
    stepBack() {
      const { method, search, zoom } = scene.state;
      if (method !== null) update({ method: null, line: null, box: [] });
      else if (search !== "") update({ search: "" });
      else if (zoom.length > 0) update({ zoom: [] });
      else update({ range: null, window: null });
      focusView(scene);
    },
  };
}

/** @param {import("./scene.js").Scene} scene */
export function focusView(scene) {
  part(scene.hasFlame ? "flame" : scene.view).focus();
}

/** @param {import("./scene.js").Scene} scene @param {import("./scene.js").Update} update @param {Commands} commands @param {() => void} focusTimeline */
export function bindKeys(scene, update, commands, focusTimeline) {
  const search = find("search", HTMLInputElement);
  search.addEventListener("keydown", (event) => {
    event.stopPropagation();
    handleKey(event, {
      Enter: () => focusView(scene),
      Escape() {
        update({ search: "" });
        focusView(scene);
      },
    });
  });
  document.addEventListener("keydown", hideTooltip, { capture: true });
  document.addEventListener("keydown", (event) => {
    if (find("help", HTMLDialogElement).open || event.target instanceof HTMLSelectElement) return;
    handleKey(event, {
      1: () => commands.showView("flame"),
      2: () => commands.showView("table"),
      3: () => commands.showView("markers"),
      4: () => commands.showView("diff"),
      "/": () => search.select(),
      "?": commands.showHelp,
      c: commands.toggleCounters,
      g: commands.toggleGems,
      h: commands.toggleIdle,
      i: commands.invert,
      m: commands.nextMetric,
      n: commands.toggleNative,
      r: focusTimeline,
      t: commands.toggleTheme,
      z: commands.zoomToRange,
      Escape: commands.stepBack,
    });
  });
}

/** Lets the rules between the panes be dragged. */
export function bindHandles() {
  /** @param {string} handle @param {string} pane @param {(event: PointerEvent) => number} size */
  const bind = (handle, pane, size) =>
    part(handle).addEventListener("pointerdown", (press) => {
      press.preventDefault();
      drag(press, (event) => part(pane).style.setProperty("--size", `${size(event)}px`));
    });
  bind("panel-handle", "panel", (event) => Math.max(260, innerWidth - Math.max(420, event.clientX)));
  bind("timeline-handle", "lanes", (event) =>
    Math.max(0, Math.min(event.clientY, innerHeight - 160) - part("lanes").getBoundingClientRect().top),
  );
}
