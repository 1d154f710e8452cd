// The side panel beside the units: a histogram of their times, and the slowest of them. Both lead to flame graphs.

import { drag, element, fill, handleKey, part, withBar } from "./dom.js";
import { keyed, section, shortList } from "./entries.js";
import { latencyText, milliseconds, moment, percent, plural, roundDuration } from "./format.js";
import { Memo } from "./memo.js";
import { distinctName } from "./names.js";
import { choosingUnit, opening } from "./opening.js";

const MOST_UNITS = 10;
const MOST_TICKS = 5;
const TENTH_OF_A_SECOND = 100_000;

export class Histogram {
  #memo = new Memo();
  #plot = part("bins");
  /** @type {import("./units.js").Bin[]} */
  #bins = [];
  /** The first and the last bin under the pointer or the keys. @type {[number, number] | null} */
  #marked = null;
  #isDragging = false;

  /** @param {import("./scene.js").Scene} scene @param {import("./scene.js").Update} update */
  constructor(scene, update) {
    this.scene = scene;
    this.update = update;
    const plot = this.#plot;
    plot.addEventListener("pointermove", (event) => this.#isDragging || this.#markTail(this.#binAt(event)));
    plot.addEventListener("pointerleave", () => this.#isDragging || this.#rest());
    plot.addEventListener("pointerdown", (event) => this.#pressPointer(event));
    plot.addEventListener("focus", () => this.#marked || this.#rest());
    plot.addEventListener("blur", () => this.#mark(null));
    plot.addEventListener("keydown", (event) => {
      const first = this.#marked?.[0] ?? 0;
      handleKey(event, {
        ArrowLeft: () => this.#markTail(first - 1),
        ArrowRight: () => this.#markTail(first + 1),
        Home: () => this.#markTail(0),
        End: () => this.#markTail(Infinity),
        Enter: () => this.#open(),
      });
    });
  }

  render() {
    const { view, selectedMethod, profile, state } = this.scene;
    part("latency").hidden = view !== "units" || Boolean(selectedMethod);
    if (part("latency").hidden || this.#isDragging) return;
    this.#memo.get("bins", [profile, state.unitName], () => {
      const above = this.#marked && this.#bins[this.#marked[0]].above;
      const bins = (this.#bins = profile.units.histogram(state.unitName || null));
      const tallest = Math.max(...bins.map((bin) => bin.count));
      const step = Math.ceil(bins.length / MOST_TICKS);
      const bars = bins.map((bin, at) => {
        const hasTick = at % step === 0 && at + step / 2 <= bins.length;
        const tick = hasTick && element("span", "tick", roundDuration(bin.above));
        return withBar(element("div", bin.count > 0 ? "bin used" : "bin", tick), bin.count, tallest);
      });
      fill(this.#plot, ...bars);
      part("latency-name").textContent = part("latency-name").title = state.unitName || "All units";
      if (above === null) this.#mark(null);
      else this.#markTail(bins.findIndex((bin) => bin.above === above));
    });
  }

  /** The keys start from the slowest twentieth. */
  #rest() {
    if (document.activeElement !== this.#plot) return this.#mark(null);
    const all = this.#countOf(0, Infinity);
    this.#markTail(this.#bins.findLastIndex((_, at) => this.#countOf(at, Infinity) * 20 >= all));
  }

  /** @param {number} first @param {number} last */
  #countOf(first, last) {
    return this.#bins.slice(first, last + 1).reduce((sum, bin) => sum + bin.count, 0);
  }

  /** @param {number} bin */
  #clamp(bin) {
    return Math.max(0, Math.min(this.#bins.length - 1, bin));
  }

  /** @param {PointerEvent} event */
  #binAt({ clientX }) {
    const { left, width } = this.#plot.getBoundingClientRect();
    return this.#clamp(Math.floor(((clientX - left) / width) * this.#bins.length));
  }

  /** @param {number} first */
  #markTail(first) {
    this.#mark(this.#bins.length > 0 ? [this.#clamp(first), this.#bins.length - 1] : null);
  }

  /** A tail has no upper edge, so that it takes in slower units as a profile grows. @param {[number, number]} marked */
  #edgesOf([first, last]) {
    const { above } = this.#bins[first];
    return last === this.#bins.length - 1 ? [above] : [above, this.#bins[last].upTo];
  }

  /** @param {[number, number] | null} marked */
  #mark(marked) {
    this.#marked = marked;
    const [first, last] = marked ?? [0, -1];
    [...this.#plot.children].forEach((bar, at) => bar.classList.toggle("marked", at >= first && at <= last));
    const [some, all] = [this.#countOf(first, last), this.#countOf(0, Infinity)];
    part("latency-text").textContent = marked
      ? `${plural(some, "unit")} ${latencyText(this.#edgesOf(marked))} (${percent(some, all)})`
      : "Drag over the tail for its flame graph.";
  }

  /** @param {PointerEvent} press */
  #pressPointer(press) {
    if (press.button !== 0 || this.#bins.length === 0) return;
    const anchor = this.#binAt(press);
    let moved = false;
    this.#isDragging = true;
    this.#markTail(anchor);
    drag(
      press,
      (event) => {
        const bin = this.#binAt(event);
        moved ||= bin !== anchor;
        if (moved) this.#mark([Math.min(anchor, bin), Math.max(anchor, bin)]);
      },
      () => {
        this.#isDragging = false;
        this.#open();
      },
    );
  }

  #open() {
    if (!this.#marked || this.#countOf(...this.#marked) === 0) return;
    const { unitName } = this.scene.state;
    this.update(opening(this.scene, { unitName, latency: this.#edgesOf(this.#marked) }));
    this.#mark(null);
  }
}

/** @param {import("./scene.js").Scene} scene @param {import("./scene.js").Update} update */
export function slowestSection(scene, update) {
  const { unitName } = scene.state;
  const rows = scene.profile.units.listed.filter(({ name }) => !unitName || name.name === unitName);
  const entries = shortList(
    { scene, update },
    { name: "slowest", rows, most: MOST_UNITS, other: "quicker one" },
    (unit, shown) => {
      const onclick = () => update(opening(scene, choosingUnit(scene, unit)));
      const button = element(
        "button",
        { className: "entry", title: unit.name.name, onclick },
        withBar(element("span", "number wide barred", milliseconds(unit.time)), unit.time, rows[0].time),
        distinctName(
          unit.name.name,
          shown.map(({ name }) => name.name),
        ),
        element("span", "where", unit.unfinished ? "unfinished" : `at ${moment(unit.start, TENTH_OF_A_SECOND)}`),
      );
      return keyed(`${unit.thread} ${unit.start}`, button);
    },
  );
  return section("The slowest", "each opens alone", ...entries, rows.length === 0 && element("p", "muted", "None"));
}
