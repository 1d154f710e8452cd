// The flame graph: its pointer, its keys and its zoom. The root is at the top.

import { callingLine, hotCall } from "./aggregate.js";
import { layOut } from "./boxes.js";
import { find, handleKey, part, reveal } from "./dom.js";
import { boxesAmong, findBoxes, zoomFor } from "./finding.js";
import { ROW_HEIGHT, paintFlame } from "./flame_paint.js";
import { describeCell } from "./flame_tooltip.js";
import { count } from "./format.js";
import { Memo } from "./memo.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/**
 * @typedef {import("./boxes.js").Box} Box
 * @typedef {import("./boxes.js").Cell} Cell
 * @typedef {import("./scene.js").Scene} Scene
 */

const LEAST_WIDTH = 1;
const ZOOM_MS = 180;
/** A row is in the trunk while one box fills this much of it. */
const TRUNK_SHARE = 0.9;
const ROWS_OF_CONTEXT = 4;

export class Flame {
  #scroller = part("flame");
  #canvas = find("flame-canvas", HTMLCanvasElement);
  #memo = new Memo();
  /** @type {Cell[][]} */
  #rows = [];
  /** @type {Cell | undefined} */
  #hovered;
  #viewport = { offset: 0, total: 1 };
  #animation = 0;
  /** @type {Box | undefined} */
  #zoomed;
  /** The position of the match that was last gone to. */
  #match = -1;

  /** @param {Scene} scene @param {import("./scene.js").Update} update */
  constructor(scene, update) {
    this.scene = scene;
    this.update = update;
    this.#scroller.addEventListener("scroll", () => this.#paint());
    this.#scroller.addEventListener("keydown", (event) => this.#press(event));
    this.#canvas.addEventListener("pointermove", (event) => this.#hover(this.#cellAt(event), event));
    this.#canvas.addEventListener("pointerleave", (event) => this.#hover(undefined, event));
    this.#canvas.addEventListener("click", (event) => update(this.#selecting(this.#cellAt(event)?.box)));
    this.#canvas.addEventListener("dblclick", (event) => this.#zoomTo(this.#cellAt(event)));
  }

  /** @param {import("./palette.js").Palette} palette */
  render(palette) {
    this.palette = palette;
    const { search, inverted, foldGems } = this.scene.state;
    this.#memo.get("match", [search, inverted, foldGems, this.scene.view, ...choicesOf(this.scene.state)], () => {
      this.#match = -1;
      part("match-place").textContent = "";
    });
    if (this.#scroller.hidden) return this.#memo.forget("sight");

    const { zoomed, state } = this.scene;
    const width = this.#scroller.clientWidth;
    this.#rows = this.#memo.get("rows", [zoomed, width], () =>
      zoomed.total > 0 ? layOut(zoomed, (zoomed.total * LEAST_WIDTH) / width) : [],
    );
    part("flame-height").style.height = `${Math.max(this.#rows.length * ROW_HEIGHT, this.#scroller.clientHeight)}px`;
    if (zoomed !== this.#zoomed) this.#moveTo(zoomed);
    this.#memo.get("sight", [state.method, state.box, inverted, foldGems], () => this.#revealSelection());
    this.#memo.get("search", [search], () => this.#revealAny((frame) => this.scene.matches?.[frame] === 1));
    this.#paint();
  }

  /** Selects the next match of the search, or with -1 the one before, and zooms if it cannot be seen. @param {number} direction */
  step(direction) {
    const { root, matches, zoomed } = this.scene;
    if (!matches) return;
    const found = this.#memo.get("found", [root, matches], () => findBoxes(root, (frame) => matches[frame] === 1));
    if (found.length === 0) return;
    const from = this.#match < 0 && direction < 0 ? 0 : this.#match;
    this.#match = (from + direction + found.length) % found.length;
    part("match-place").textContent = `${count(this.#match + 1)} of ${count(found.length)}`;
    const box = found[this.#match]();
    this.update({ ...this.#selecting(box), zoom: zoomFor(box, zoomed).path }, found);
  }

  /** A run of narrow boxes opens as their caller, or if that is open already, as the heaviest of them. @param {Cell | undefined} cell */
  #zoomTo(cell) {
    const caller = cell?.first?.parent;
    const box = cell?.box ?? (caller === this.scene.zoomed ? cell?.first : caller);
    this.update({ zoom: box?.path ?? [] });
  }

  #revealSelection() {
    const { selectedBox, selectedMethod } = this.scene;
    if (selectedBox) this.#reveal(selectedBox);
    else if (selectedMethod) this.#revealAny((frame) => this.scene.methodOf(frame) === selectedMethod.id);
  }

  /** The heaviest of them. @param {(frame: number) => boolean} wanted */
  #revealAny(wanted) {
    const [box] = boxesAmong(this.#rows, wanted);
    if (box) this.#reveal(box);
  }

  /** A box that is out of sight comes with the rows around it. @param {Box} box */
  #reveal({ depth }) {
    const { scrollTop, clientHeight } = this.#scroller;
    const top = depth * ROW_HEIGHT;
    const isNear = top > scrollTop - 2 * ROW_HEIGHT && top < scrollTop + clientHeight + ROW_HEIGHT;
    if (isNear) reveal(this.#scroller, top, ROW_HEIGHT);
    else this.#scroller.scrollTop = top - clientHeight / 2;
  }

  /** @param {Box} zoomed */
  #moveTo(zoomed) {
    const sameGraph = this.#zoomed?.graph === zoomed.graph;
    const [from, began] = [this.#viewport, performance.now()];
    const { inverted, folding } = this.#zoomed?.graph ?? {};
    const reshaped = inverted !== zoomed.graph.inverted || Boolean(folding) !== Boolean(zoomed.graph.folding);
    if (reshaped || sameGraph) this.#scrollToBranches(zoomed);
    this.#zoomed = zoomed;
    cancelAnimationFrame(this.#animation);
    if (!sameGraph || matchMedia("(prefers-reduced-motion: reduce)").matches) {
      this.#viewport = zoomed;
      return;
    }
    const advance = () => {
      const left = Math.max(0, 1 - (performance.now() - began) / ZOOM_MS) ** 3;
      this.#viewport = {
        offset: zoomed.offset + (from.offset - zoomed.offset) * left,
        total: zoomed.total + (from.total - zoomed.total) * left,
      };
      this.#paint();
      if (left > 0) this.#animation = requestAnimationFrame(advance);
    };
    this.#animation = requestAnimationFrame(advance);
  }

  /** A framework's stacks can share a screenful of frames, which tell nothing. @param {Box} zoomed */
  #scrollToBranches(zoomed) {
    const branching = this.#rows.findIndex((row) => row[0].total < zoomed.total * TRUNK_SHARE);
    const trunkEnd = branching < 0 ? this.#rows.length : branching;
    const long = (trunkEnd - zoomed.depth) * ROW_HEIGHT > this.#scroller.clientHeight / 2;
    this.#scroller.scrollTop = ((long && !zoomed.parent ? trunkEnd : zoomed.depth) - ROWS_OF_CONTEXT) * ROW_HEIGHT;
  }

  #paint() {
    if (!this.palette || this.#scroller.hidden) return;
    const { clientWidth: width, clientHeight: height, scrollTop } = this.#scroller;
    const sight = { width, height, scrollTop, viewport: this.#viewport, hovered: this.#hovered?.box };
    paintFlame(this.#canvas, this.#rows, this.scene, this.palette, sight);
  }

  /** @param {MouseEvent} event */
  #cellAt(event) {
    const { offset, total } = this.#viewport;
    const at = offset + (event.offsetX / this.#scroller.clientWidth) * total;
    const row = this.#rows[Math.floor((event.offsetY + this.#scroller.scrollTop) / ROW_HEIGHT)];
    return row?.find((cell) => at >= cell.offset && at < cell.offset + cell.total);
  }

  /** @param {Cell | undefined} cell @param {MouseEvent} event */
  #hover(cell, event) {
    if (cell) showTooltip(event, ...this.#memo.get("tooltip", [cell], () => describeCell(cell, this.scene)));
    else hideTooltip();
    if (cell === this.#hovered) return;
    this.#hovered = cell;
    this.#canvas.style.cursor = cell?.box ? "pointer" : "";
    this.#paint();
  }

  /** @param {Box | null | undefined} box @returns {Partial<import("./state.js").State>} */
  #selecting(box) {
    if (!box?.parent) return { box: [], method: null, line: null };

    // A C method has no lines of its own, and a block has only some of its method's: show the one in this box.
    const { weights, profile, metric } = this.scene;
    const { opaque } = profile.frames[box.frame];
    const method = this.scene.methodOf(box.frame);
    const place =
      opaque && !box.graph.inverted
        ? hotCall(weights, box.nodes, metric.name === "wall")
        : (opaque || method !== box.frame) && callingLine(weights, box.nodes, box.amounts);
    return { box: box.path, method, line: place ? [place.frame.id, place.line] : null };
  }

  /** @param {Box | null | undefined} box */
  #select(box) {
    this.update(this.#selecting(box), this);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { zoomed, selectedBox } = this.scene;
    const box = selectedBox ?? zoomed;
    const row = (this.#rows[box.depth] ?? []).flatMap((cell) => (cell.box ? [cell.box] : []));
    const below = box.depth < zoomed.depth ? this.#rows[box.depth + 1][0].box : box.children[0];
    handleKey(event, {
      ArrowUp: () => this.#select(box.parent),
      ArrowDown: () => this.#select(below ?? box),
      ArrowLeft: () => this.#select(row[row.indexOf(box) - 1] ?? box),
      ArrowRight: () => this.#select(row[row.indexOf(box) + 1] ?? box),
      Enter: () => this.update({ zoom: box.path }),
      Backspace: () => this.update({ zoom: zoomed.parent?.path ?? [] }),
    });
  }
}

/** What the user has chosen to weigh. Unlike the weights, it holds while a profile grows. @param {import("./state.js").State} state */
function choicesOf(state) {
  const { metric, threads, label, unitName, latency, unit, className, hidden, showIdle, range, hideNative } = state;
  return [metric, threads, label, unitName, latency, unit, className, hidden, showIdle, range, hideNative];
}
