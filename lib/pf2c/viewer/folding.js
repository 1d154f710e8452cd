// A flame graph without the insides of libraries: under a framework, the application starts a hundred frames down.

/** @typedef {{ shownAs: Uint32Array, self: Float64Array, blocked: Float64Array }} Folding By node. */

const LIBRARIES = new Set(["gem", "stdlib"]);
const ALWAYS_SHOWN = new Set(["application", "gc", "gvl-wait", "other"]);

/**
 * By node, itself or else the nearest node above it that is shown. Of a library, only the method that the application
 * calls is shown.
 * @param {import("./profile.js").Profile} profile
 */
export function foldGems({ stacks: { count, parent, frame }, frames }) {
  const shownAs = new Uint32Array(count);
  for (let node = 1; node < count; node++) {
    const above = parent[node];
    const [own, callers] = [frames[frame[node]].category, frames[frame[above]].category];
    const shown =
      above === 0 ||
      ALWAYS_SHOWN.has(own) ||
      callers === "application" ||
      (own === "native" && shownAs[above] === above && !LIBRARIES.has(callers));
    shownAs[node] = shown ? node : shownAs[above];
  }
  return shownAs;
}

/** What a shown node stands for, besides its own self. @param {import("./weights.js").Weights} weights @param {Uint32Array} shownAs @param {number} node */
export function foldedInto({ profile: { hostOf, stacks }, self }, shownAs, node) {
  let sum = 0;
  for (let at = node + 1; at < stacks.end[node]; at = shownAs[at] === node ? at + 1 : stacks.end[at]) {
    if (shownAs[at] === node && hostOf[at] !== hostOf[node]) sum += self[at];
  }
  return sum;
}

/** What is folded away becomes the self of what is shown. @param {import("./weights.js").Weights} weights @param {Uint32Array} shownAs @returns {Folding} */
export function foldWeights(weights, shownAs) {
  const [self, blocked] = [new Float64Array(shownAs.length), new Float64Array(shownAs.length)];
  shownAs.forEach((shown, node) => {
    self[shown] += weights.self[node];
    blocked[shown] += weights.blocked[node];
  });
  return { shownAs, self, blocked };
}
