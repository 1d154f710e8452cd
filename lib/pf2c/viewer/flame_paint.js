// Draws the rows of a flame graph that are in sight.

import { fitText, prepareCanvas } from "./dom.js";
import { amount, nameParts, percent } from "./format.js";
import { variantOf } from "./palette.js";

/**
 * @typedef {import("./boxes.js").Box} Box
 * @typedef {import("./scene.js").Scene} Scene
 * @typedef {import("./palette.js").Palette} Palette
 * @typedef {object} Sight
 * @property {number} width
 * @property {number} height
 * @property {number} scrollTop
 * @property {{ offset: number, total: number }} viewport The weights that the width stands for.
 * @property {Box | null | undefined} hovered
 */

export const ROW_HEIGHT = 20;
const BOX_HEIGHT = ROW_HEIGHT - 1;
const PADDING = 5;
const LEAST_LABELLED = 34;

/** What a box is coloured as: its category, unless its thread was mostly blocked right there. @param {Box} box @param {Scene} scene */
export function kindOf(box, scene) {
  if (!box.parent) return "neutral";
  return box.blocked * 2 > box.total ? "blocked" : scene.profile.frames[box.frame].category;
}

/** @param {HTMLCanvasElement} canvas @param {import("./boxes.js").Cell[][]} rows @param {Scene} scene @param {Palette} palette @param {Sight} sight */
export function paintFlame(canvas, rows, scene, palette, { width, height, scrollTop, viewport, hovered }) {
  const context = prepareCanvas(canvas, width, height);
  const { zoomed, selectedBox, selectedMethod, matches } = scene;
  const scale = width / viewport.total;
  const snap = (/** @type {number} */ x) =>
    Math.round(Math.max(0, Math.min(width, x)) * devicePixelRatio) / devicePixelRatio;
  context.font = `11.5px ${palette.font}`;

  const last = Math.min(rows.length, Math.ceil((scrollTop + height) / ROW_HEIGHT));
  for (let depth = Math.floor(scrollTop / ROW_HEIGHT); depth < last; depth++) {
    const y = depth * ROW_HEIGHT - Math.round(scrollTop);
    context.globalAlpha = depth < zoomed.depth ? 0.5 : 1;
    for (const { offset, total, box } of rows[depth]) {
      const x = snap((offset - viewport.offset) * scale);
      const room = snap((offset + total - viewport.offset) * scale) - x;
      const drawn = room > 2.5 ? room - 1 : room;
      if (room === 0) continue;

      context.fillStyle = box ? colourOf(box, scene, palette) : palette.tint("neutral");
      context.beginPath();
      context.roundRect(x, y, drawn, BOX_HEIGHT, drawn > 6 ? 2.5 : 0);
      context.fill();
      if (!box) continue;

      const selected = selectedBox
        ? box === selectedBox
        : box.parent && selectedMethod && scene.methodOf(box.frame) === selectedMethod.id;
      if (selected || box === hovered) {
        context.strokeStyle = palette.colour("text");
        const line = (context.lineWidth = selected && drawn > 6 ? 2 : 1);
        context.beginPath();
        context.roundRect(x + line / 2, y + line / 2, drawn - line, BOX_HEIGHT - line, 2);
        context.stroke();
      }
      if (drawn < LEAST_LABELLED) continue;
      context.fillStyle = palette.colour(matches && !matches[box.frame] ? "muted" : "box-text");
      label(context, box, scene, x + PADDING, y + ROW_HEIGHT / 2, drawn - 2 * PADDING);
    }
  }
}

/** @param {Box} box @param {Scene} scene @param {Palette} palette */
function colourOf(box, scene, palette) {
  const { matches, diff } = scene;
  if (matches?.[box.frame]) return palette.tint("match");
  if (diff) {
    const shift = matches ? 0 : diff.shift(box);
    return palette.faded(shift > 0 ? "worse" : "better", Math.abs(shift));
  }
  const kind = kindOf(box, scene);
  if (!box.parent) return palette.tint(kind);
  return matches ? palette.faded(kind, 0.3) : palette.tint(kind, variantOf(scene.profile.frames[box.frame].name));
}

/** @param {CanvasRenderingContext2D} context @param {Box} box @param {Scene} scene @param {number} x @param {number} y @param {number} width */
function label(context, box, scene, x, y, width) {
  const name = box.parent ? scene.profile.frames[box.frame].name : "All";
  const { owner, method } = nameParts(name);
  const shown = fitText(context, [name, owner + method, owner ? method.slice(1) : method], width);
  context.fillText(shown, x, y);
  if (shown !== name) return;

  const figure = box.parent ? percent(box.total, scene.weights.sum) : amount(box.total, scene.metric.unit);
  const figureWidth = context.measureText(figure).width;
  if (context.measureText(name).width + figureWidth + 3 * PADDING > width) return;
  const alpha = context.globalAlpha;
  context.globalAlpha = alpha * 0.62;
  context.fillText(figure, x + width - figureWidth, y);
  context.globalAlpha = alpha;
}
