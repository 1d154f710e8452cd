// The tree of stacks, with its nodes renumbered in depth-first order. The subtree of node N is then the run from N up to
// end[N], so every sum over the tree is one scan of flat arrays. Node 0 is the root, and has no frame.

/** The frame of the samples that have no stack. */
export const NO_FRAMES = 0;

export class Stacks {
  /** @param {import("./payload.js").Payload} payload @param {{ method: number }[]} described By frame. */
  constructor(payload, described) {
    const parentGaps = payload.column("node.parentGap");
    const stored = parentGaps.length;
    const frames = payload.column("node.frame", stored);
    const lines = payload.column("node.line", stored);

    const sizes = new Uint32Array(stored).fill(1);
    for (let id = stored - 1; id > 0; id--) sizes[id - parentGaps[id]] += sizes[id];

    // One more node, the last, stands for the empty stack, so that the root has no weight of its own.
    const count = stored + 1;
    const [parent, frame, line, end] = Array.from({ length: 4 }, () => new Uint32Array(count));
    const nodeOf = new Uint32Array(stored);

    // While its children are placed, a node's end is where the next one goes.
    end[0] = 1;
    for (let id = 1; id < stored; id++) {
      const above = nodeOf[id - parentGaps[id]];
      const node = end[above];
      end[above] += sizes[id];
      nodeOf[id] = node;
      parent[node] = above;
      frame[node] = frames[id];
      line[node] = lines[id];
      end[node] = node + 1;
    }
    nodeOf[0] = stored;
    end[0] = end[stored] = count;

    this.count = count;
    this.parent = parent;
    /** By node, with a block as its method, which is how tables count it. */
    this.frame = frame.map((id) => described[id].method);
    /** By node, as stacks show it. */
    this.ownFrame = frame;
    this.line = line;
    this.end = end;
    /** The node for each of the payload's ids. */
    this.nodeOf = nodeOf;
  }
}
