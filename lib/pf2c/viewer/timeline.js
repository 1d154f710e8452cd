// The timeline: choosing a range of time and threads, and what the pointer is over.

import { drag, element, find, handleKey, part, reveal, swatch } from "./dom.js";
import { TITLES, amount, duration, moment, percent, plural } from "./format.js";
import { Memo } from "./memo.js";
import { ACTIVITIES, pairsText } from "./profile.js";
import { ARROW_WIDTH, LANE_HEIGHT, NAME_WIDTH, RIGHT_MARGIN, TimelinePainter } from "./timeline_paint.js";
import { figures, hideTooltip, showTooltip } from "./tooltip.js";

/**
 * @typedef {import("./lanes.js").Lane} Lane
 * @typedef {import("./weights.js").Span} Span
 */

/** In pixels: a shorter drag is a click, and a press this near an edge of the range takes hold of it. */
const GRIP = 4;
const KEY_STEPS = 40;
const MOST_MARKERS = 5;

export class Timeline {
  #memo = new Memo();
  #tracks = part("tracks");
  #scroller = part("lanes");
  #painter = new TimelinePainter(find("ruler", HTMLCanvasElement), find("lanes-canvas", HTMLCanvasElement));

  /** @param {import("./scene.js").Scene} scene @param {import("./scene.js").Update} update */
  constructor(scene, update) {
    this.scene = scene;
    this.update = update;
    this.#scroller.addEventListener("scroll", () => this.#paint());
    this.#tracks.addEventListener("keydown", (event) => this.#pressKey(event));
    for (const canvas of this.#tracks.querySelectorAll("canvas")) {
      canvas.addEventListener("pointerdown", (event) => this.#pressPointer(event));
      canvas.addEventListener("pointermove", (event) => this.#hover(event));
      canvas.addEventListener("pointerleave", hideTooltip);
    }
  }

  /** @param {import("./palette.js").Palette} palette */
  render(palette) {
    this.palette = palette;
    part("timeline").hidden = part("timeline-handle").hidden = this.scene.isWhole;
    if (this.scene.isWhole) return;

    part("lanes-height").style.height = `${this.scene.lanes.length * LANE_HEIGHT}px`;
    const { threads, unit } = this.scene.state;
    const range = this.scene.span;
    this.#memo.get("chosen lane", [threads, unit], () => {
      const { lanes, chosenThreads } = this.scene;
      const own = lanes.findIndex((lane) => lane.key === threads.at(-1));
      /** A fiber has no lane of its own, and nor has a folded thread. @param {Lane} lane */
      const holdsChosen = (lane) => lane.kind === "threads" && lane.threads.some((thread) => chosenThreads[thread]);
      const row = own < 0 && threads.length + unit.length > 0 ? lanes.findIndex(holdsChosen) : own;
      if (row >= 0) reveal(this.#scroller, row * LANE_HEIGHT, LANE_HEIGHT);
    });
    this.#memo.get("unfolded", [this.scene.state.unfolded], () => {
      const row = this.scene.lanes.findIndex((lane) => lane.isInner);
      if (row > 0) this.#scroller.scrollTop = (row - 1) * LANE_HEIGHT;
    });
    Object.assign(part("range-clip").style, { left: `${NAME_WIDTH}px`, width: `${this.#width}px` });
    part("range").hidden = !range;
    if (range) {
      const [left, right] = [range.from, range.to].map((time) =>
        Math.max(-1, Math.min(this.#width + 1, this.#x(time))),
      );
      Object.assign(part("range").style, { left: `${left}px`, width: `${right - left}px` });
    }
    this.#paint();
  }

  /** Gives the keys to the timeline, with a range for them to move. */
  focus() {
    const { from, to } = this.scene.window;
    if (!this.scene.state.range) this.#choose([from, from + (to - from) / 4]);
    this.#tracks.focus();
  }

  get #width() {
    return Math.max(1, this.#scroller.clientWidth - NAME_WIDTH - RIGHT_MARGIN);
  }

  /** @param {number} time */
  #x(time) {
    const { from, to } = this.scene.window;
    return ((time - from) / (to - from)) * this.#width;
  }

  /** @param {number} x */
  #time(x) {
    const { from, to } = this.scene.window;
    return from + ((to - from) * x) / this.#width;
  }

  /** @param {MouseEvent} event */
  #xOf(event) {
    return event.clientX - this.#tracks.getBoundingClientRect().left - NAME_WIDTH;
  }

  /** @param {MouseEvent} event @returns {Lane | undefined} */
  #laneAt(event) {
    const y = event.clientY - this.#scroller.getBoundingClientRect().top;
    return y < 0 ? undefined : this.scene.lanes[Math.floor((y + this.#scroller.scrollTop) / LANE_HEIGHT)];
  }

  /** The edge of the range that stays put when the one at `x` is dragged. @param {number} x */
  #otherEdge(x) {
    const { range } = this.scene.state;
    if (range && Math.abs(this.#x(range.from) - x) <= GRIP) return range.to;
    return range && Math.abs(this.#x(range.to) - x) <= GRIP ? range.from : undefined;
  }

  #paint() {
    if (this.palette && !this.scene.isWhole) this.#painter.paint(this.scene, this.palette, this.#scroller, this.#width);
  }

  /** @param {number[]} edges @param {unknown} [gesture] */
  #choose(edges, gesture = this) {
    const { window } = this.scene;
    const [from, to] = edges
      .map((time) => Math.round(Math.max(window.from, Math.min(window.to, time))))
      .sort((a, b) => a - b);
    if (from < to) this.update({ range: { from, to } }, gesture);
  }

  /** @param {PointerEvent} press */
  #pressPointer(press) {
    if (press.button !== 0) return;
    const x = this.#xOf(press);
    if (x < 0 && x >= -ARROW_WIDTH && this.#laneAt(press)?.key.startsWith("s"))
      return this.update({ unfolded: !this.scene.state.unfolded });
    if (x < 0) return this.#chooseLane(this.#laneAt(press), press.shiftKey || press.ctrlKey || press.metaKey);

    const anchor = this.#otherEdge(x) ?? this.#time(x);
    let moved = false;
    hideTooltip();
    drag(
      press,
      (event) => {
        moved ||= Math.abs(this.#xOf(event) - x) > GRIP;
        if (moved) this.#choose([anchor, this.#time(this.#xOf(event))], press);
      },
      () => moved || this.update({ range: null }),
    );
  }

  /** @param {Lane | undefined} lane @param {boolean} adding */
  #chooseLane(lane, adding) {
    if (!lane) return this.update({ threads: [] });
    if (!lane.key) return;
    const keys = this.scene.state.threads;
    const others = keys.filter((key) => key !== lane.key);
    if (adding) this.update({ threads: others.length < keys.length ? others : [...keys, lane.key] });
    else this.update({ threads: keys.length === 1 && others.length === 0 ? [] : [lane.key] });
  }

  /** @param {KeyboardEvent} event */
  #pressKey(event) {
    /** @param {number} direction */
    const shift = (direction) => {
      const { window, state } = this.scene;
      if (!state.range) return this.focus();
      const { from, to } = state.range;
      const step = (direction * (window.to - window.from)) / KEY_STEPS;
      if (event.shiftKey) return to + step > from ? this.#choose([from, to + step]) : undefined;
      const moved = Math.max(window.from - from, Math.min(window.to - to, step));
      this.#choose([from + moved, to + moved]);
    };
    /** @param {number} direction */
    const nextLane = (direction) => {
      const lanes = this.scene.lanes.filter((lane) => lane.key);
      const position = lanes.findIndex((lane) => lane.key === this.scene.state.threads[0]) + direction;
      const lane = lanes[Math.min(position, lanes.length - 1)];
      this.update({ threads: lane ? [lane.key] : [] }, this);
    };
    handleKey(event, {
      ArrowLeft: () => shift(-1),
      ArrowRight: () => shift(1),
      ArrowUp: () => nextLane(-1),
      ArrowDown: () => nextLane(1),
    });
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    if (event.buttons) return;
    const [x, lane] = [this.#xOf(event), this.#laneAt(event)];
    const cursor = x < 0 ? "pointer" : this.#otherEdge(x) === undefined ? "crosshair" : "ew-resize";
    /** @type {HTMLElement} */ (event.currentTarget).style.cursor = cursor;
    if (!lane || x > this.#width) return hideTooltip();

    const title = element("strong", "", lane.name);
    if (x < 0) return showTooltip(event, title, element("div", "muted", this.#identify(lane)));
    const span = { from: this.#time(x - 1.5), to: this.#time(x + 1.5) };
    const time = element("span", "muted", ` at ${moment(this.#time(x), (span.to - span.from) / 3)}`);
    showTooltip(
      event,
      title,
      time,
      figures(lane.counters?.map((counter) => reading(counter, this.#time(x))) ?? this.#happenings(lane, span)),
    );
  }

  /** @param {Lane} lane */
  #identify(lane) {
    const { processes, threads } = this.scene.profile.header;
    const { pid, command, host } = processes[lane.process];
    if (lane.kind === "process")
      return [command, host, plural(lane.threads.length, "thread")].filter(Boolean).join(" · ");
    return lane.key.startsWith("t") ? `tid ${threads[lane.threads[0]].tid} · pid ${pid}` : `pid ${pid}`;
  }

  /** @param {Lane} lane @param {Span} span */
  #happenings(lane, span) {
    const { profile, threads, labelSets } = this.scene;
    const levels = threads.occupancy(lane.threads, span, 1, labelSets).map(([level]) => level);
    const whole = Math.max(
      1,
      levels.reduce((sum, level) => sum + level),
    );
    const states = ACTIVITIES.flatMap((name, activity) =>
      levels[activity] > 1e-4
        ? [[element("span", "", swatch(name), TITLES[name]), "", percent(levels[activity], whole)]]
        : [],
    );

    const { name, data, category, duration: length } = profile.markers;
    const rows = threads.markersIn(lane.threads, span, labelSets).sort((a, b) => length[b] - length[a]);
    /** @type {import("./dom.js").Child[][]} */
    const markers = rows.slice(0, MOST_MARKERS).map((row) => {
      const details = data[row] > 0 && element("span", "muted", ` ${pairsText(profile, data[row])}`);
      const title = element("span", "", swatch(category[row]), profile.header.strings[name[row]], details);
      return [title, "", length[row] > 0 && duration(length[row])];
    });
    if (rows.length > MOST_MARKERS) markers.push([plural(rows.length - MOST_MARKERS, "more marker"), "", ""]);
    return [...states, ...markers];
  }
}

/** @param {import("./profile.js").Counter} counter @param {number} time */
function reading({ name, readings, peak, unit }, time) {
  const { value } = readings.findLast((each) => each.time <= time) ?? readings[0];
  return [name, amount(value, unit), `peak ${amount(peak, unit)}`];
}
