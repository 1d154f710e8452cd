// The flame graph: its pointer, its keys and its zoom. The root is at the top.

import { callingLine } from "./aggregate.js";
import { layOut } from "./boxes.js";
import { element, find, handleKey, part, reveal, swatch } from "./dom.js";
import { ROW_HEIGHT, kindOf, paintFlame } from "./flame_paint.js";
import { amount, change, origin, percent, plural, signedAmount } from "./format.js";
import { Memo } from "./memo.js";
import { figures, hideTooltip, showTooltip } from "./tooltip.js";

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

  /** @param {Scene} scene @param {import("./scene.js").Update} update */
  constructor(scene, update) {
    this.scene = scene;
    this.update = update;
    this.#scroller.addEventListener("scroll", () => this.#paint());
    this.#scroller.addEventListener("keydown", (event) => this.#press(event));
    this.#canvas.addEventListener("pointermove", (event) => this.#hover(this.#cellAt(event), event));
    this.#canvas.addEventListener("pointerleave", (event) => this.#hover(undefined, event));
    this.#canvas.addEventListener("click", (event) => this.#select(this.#cellAt(event)?.box));
    this.#canvas.addEventListener("dblclick", (event) => update({ zoom: this.#cellAt(event)?.box?.path ?? [] }));
  }

  /** @param {import("./palette.js").Palette} palette */
  render(palette) {
    this.palette = palette;
    this.#scroller.hidden = !this.scene.hasFlame;
    if (this.#scroller.hidden) return;

    const { zoomed } = this.scene;
    const width = this.#scroller.clientWidth;
    this.#rows = this.#memo.get("rows", [zoomed, width], () =>
      zoomed.total > 0 ? layOut(zoomed, (zoomed.total * LEAST_WIDTH) / width) : [],
    );
    part("flame-height").style.height = `${Math.max(this.#rows.length * ROW_HEIGHT, this.#scroller.clientHeight)}px`;
    if (zoomed !== this.#zoomed) this.#moveTo(zoomed);
    this.#paint();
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
    if (cell) showTooltip(event, ...describe(cell, this.scene));
    else hideTooltip();
    if (cell === this.#hovered) return;
    this.#hovered = cell;
    this.#canvas.style.cursor = cell?.box ? "pointer" : "";
    this.#paint();
  }

  /** @param {Box | null | undefined} box */
  #select(box) {
    if (!box?.parent) return this.update({ box: [], method: null, line: null });

    // A C method has no lines of its own: show the one that called it from this box.
    const { weights, profile } = this.scene;
    const { opaque, method } = profile.frames[box.frame];
    const caller = opaque || method !== box.frame ? callingLine(weights, box.nodes, box.amounts) : undefined;
    this.update({ box: box.path, method, line: caller ? [caller.frame.id, caller.line] : null });
    reveal(this.#scroller, box.depth * ROW_HEIGHT, ROW_HEIGHT);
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

/** @param {Cell} cell @param {Scene} scene */
function describe({ box, total, merged }, scene) {
  const { unit } = scene.metric;
  /** @param {string} name @param {number} weight */
  const row = (name, weight) => [name, amount(weight, unit), percent(weight, scene.weights.sum)];
  if (!box)
    return [element("strong", "", `${plural(merged, "method")}, too narrow to draw`), figures([row("Total", total)])];

  const frame = box.parent && scene.profile.frames[box.frame];
  const rows = [row("Total", total)];
  if (box.self > 0) rows.push(row("Self", box.self));
  if (box.blocked > 0) rows.push(row("Blocked", box.blocked));
  if (scene.diff) {
    const before = scene.diff.before(box);
    rows.push(
      ["Before", amount(before, unit), ""],
      ["Change", signedAmount(total - before, unit), change(before, total)],
    );
  }
  return [
    element("strong", "", swatch(kindOf(box, scene)), frame?.name ?? "All"),
    frame && element("div", "muted", origin(frame)),
    figures(rows),
  ];
}
