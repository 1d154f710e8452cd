// The boxes of a flame graph. A box is one method under one path of methods: all the nodes that differ only in their
// lines. Its children are worked out when they are first asked for, so a redraw pays only for what is wide enough to see.

/**
 * @typedef {import("./weights.js").Weights} Weights
 * @typedef {import("./folding.js").Folding} Folding
 * @typedef {{ weights: Weights, inverted: boolean, frameOfNode: Uint32Array, folding?: Folding }} Graph
 */

const ROOT_FRAME = -1;

export class Box {
  depth = 0;
  total = 0;
  self = 0;
  blocked = 0;
  /** The weight to its left, in the whole graph. */
  offset = 0;
  /** @type {number[]} */
  nodes = [];
  /** What each of the nodes adds to the total. @type {number[]} */
  amounts = [];
  /** @type {Box[] | undefined} */
  #children;

  /** @param {Graph} graph @param {Box | null} parent @param {number} frame */
  constructor(graph, parent, frame) {
    this.graph = graph;
    this.parent = parent;
    this.frame = frame;
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** An inverted graph starts from the methods that were running, and goes on to their callers. @param {Weights} weights @param {boolean} inverted @param {Folding} [folding] */
  static root(weights, inverted, frameOfNode = weights.profile.stacks.ownFrame, folding) {
    const root = new Box({ weights, inverted, frameOfNode, folding }, null, ROOT_FRAME);
    root.total = weights.sum;
    root.nodes = [0];
    return root;
  }

  /** The heaviest first. */
  get children() {
    return (this.#children ??= this.#findChildren());
  }

  /** The frames from the root to here, which name this box in any graph of the same profile. */
  get path() {
    const frames = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) frames.push(box.frame);
    return frames.reverse();
  }

  /** @param {number} frame */
  child(frame) {
    return this.children.find((each) => each.frame === frame);
  }

  /** The box at that path, or the last one on the way that exists. @param {number[]} path */
  follow(path) {
    let box = /** @type {Box} */ (this);
    for (const frame of path) {
      const child = box.child(frame);
      if (!child) break;
      box = child;
    }
    return box;
  }

  #findChildren() {
    const { self, blocked } = this.graph.folding ?? this.graph.weights;
    const frame = this.graph.frameOfNode;
    const showsSelf = !this.graph.inverted || !this.parent;
    /** @type {Map<number, Box>} */
    const byFrame = new Map();
    this.#eachStep((node, amount) => {
      let child = byFrame.get(frame[node]);
      if (!child) byFrame.set(frame[node], (child = new Box(this.graph, this, frame[node])));
      child.nodes.push(node);
      child.amounts.push(amount);
      child.total += amount;
      if (showsSelf) child.self += self[node];
      if (showsSelf) child.blocked += blocked[node];
    });

    const children = [...byFrame.values()].sort((a, b) => b.total - a.total || a.frame - b.frame);
    let offset = this.offset;
    for (const child of children) {
      child.offset = offset;
      offset += child.total;
    }
    return children;
  }

  /** @param {(node: number, amount: number) => void} visit */
  #eachStep(visit) {
    const { total, profile } = this.graph.weights;
    const { self } = this.graph.folding ?? this.graph.weights;
    const shownAs = this.graph.folding?.shownAs;
    const { count, parent, end } = profile.stacks;
    if (!this.graph.inverted) {
      for (const node of this.nodes) {
        for (let child = node + 1; child < end[node];) {
          const passedThrough = shownAs && shownAs[child] !== child && total[child] > 0;
          if (!passedThrough && total[child] > 0) visit(child, total[child]);
          child = passedThrough ? child + 1 : end[child];
        }
      }
    } else if (this.parent) {
      this.nodes.forEach((node, position) => {
        if (parent[node] > 0) visit(shownAs?.[parent[node]] ?? parent[node], this.amounts[position]);
      });
    } else {
      for (let node = 1; node < count; node++) if (self[node] > 0) visit(node, self[node]);
    }
  }
}

/**
 * @typedef {{ offset: number, total: number, box: Box | null, merged: number, first?: Box }} Cell
 *   A box, or a run of `merged` siblings that are each too narrow to draw, from the `first`.
 */

/** The cells of each row, left to right, for a graph zoomed to `zoomed`. @param {Box} zoomed @param {number} leastWeight */
export function layOut(zoomed, leastWeight) {
  /** @param {Box} box @returns {Cell} */
  const cellOf = (box) => ({ offset: box.offset, total: box.total, box, merged: 0 });
  /** @type {Cell[][]} */
  const rows = [];
  for (let box = /** @type {Box | null} */ (zoomed); box; box = box.parent) rows.push([cellOf(box)]);
  rows.reverse();

  for (;;) {
    /** @type {Cell[]} */
    const row = [];
    for (const { box } of rows[rows.length - 1]) {
      const children = box?.children ?? [];
      let next = 0;
      for (; next < children.length && children[next].total >= leastWeight; next++) row.push(cellOf(children[next]));
      if (next === children.length) continue;
      const [first, last] = [children[next], children[children.length - 1]];
      const total = last.offset + last.total - first.offset;
      if (total >= leastWeight / 2)
        row.push({ offset: first.offset, total, box: null, merged: children.length - next, first });
    }
    if (row.length === 0) return rows;
    rows.push(row);
  }
}
