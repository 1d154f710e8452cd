// Finds boxes in a flame graph, also those that are too narrow to draw.

import { layOut } from "./boxes.js";

/** @typedef {import("./boxes.js").Box} Box */

/** Shares of the graph's width: a box that can be seen, and the least that a zoom gives one that could not. */
const VISIBLE = 1 / 400;
const READABLE = 1 / 10;

/** The wanted boxes among these rows, the heaviest first. @param {import("./boxes.js").Cell[][]} rows @param {(frame: number) => boolean} wanted */
export function boxesAmong(rows, wanted) {
  const boxes = rows.flatMap((row) => row.flatMap(({ box }) => (box?.parent && wanted(box.frame) ? [box] : [])));
  return boxes.sort((a, b) => b.total - a.total);
}

/**
 * The wanted boxes that can be seen, the heaviest first, and then one for each wanted frame that has none. A search
 * can match thousands, so each is only made when it is asked for.
 * @param {Box} root @param {(frame: number) => boolean} wanted @returns {(() => Box)[]}
 */
export function findBoxes(root, wanted) {
  if (root.total === 0) return [];
  const { weights, frameOfNode, folding } = root.graph;
  const { total } = weights;
  const seen = boxesAmong(layOut(root, root.total * VISIBLE), wanted);
  const isSeen = new Set(seen.map((box) => box.frame));
  /** @type {Map<number, number>} */
  const heaviest = new Map();
  for (let node = 1; node < total.length; node++) {
    const frame = frameOfNode[node];
    if (total[node] === 0 || !wanted(frame) || isSeen.has(frame) || (folding && folding.shownAs[node] !== node))
      continue;
    if (total[node] > total[heaviest.get(frame) ?? node] || !heaviest.has(frame)) heaviest.set(frame, node);
  }
  const unseen = [...heaviest.values()].sort((a, b) => total[b] - total[a]);
  return [...seen.map((box) => () => box), ...unseen.map((node) => () => root.follow(pathTo(root.graph, node)))];
}

/** The box to zoom to, for `box` to be seen: the present one, if that will do. @param {Box} box @param {Box} zoomed */
export function zoomFor(box, zoomed) {
  /** @param {Box} inner @param {Box} outer */
  const isIn = (inner, outer) => inner.offset >= outer.offset && inner.offset < outer.offset + outer.total;
  const isOnPath = box.depth < zoomed.depth ? isIn(zoomed, box) : isIn(box, zoomed);
  if (isOnPath && box.total >= zoomed.total * VISIBLE) return zoomed;
  const least = box.total >= box.graph.weights.sum * VISIBLE ? VISIBLE : READABLE;
  let zoom = box;
  while (zoom.parent && box.total >= zoom.parent.total * least) zoom = zoom.parent;
  return zoom;
}

/** @param {import("./boxes.js").Graph} graph @param {number} node */
function pathTo({ weights, inverted, frameOfNode, folding }, node) {
  const { parent, end } = weights.profile.stacks;
  const { self } = folding ?? weights;
  // An inverted graph reaches a node from one under it that was running.
  let from = node;
  if (inverted) for (let each = node; each < end[node]; each++) if (self[each] > self[from]) from = each;
  const frames = [];
  for (let at = from; at > 0 && (!inverted || at >= node); at = parent[at]) {
    if (!folding || folding.shownAs[at] === at) frames.push(frameOfNode[at]);
  }
  return inverted ? frames : frames.reverse();
}
