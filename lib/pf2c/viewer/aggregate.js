// Sums by method and by line. A sample counts once in a total, however often a recursive method is on its stack: a
// scan remembers where the last counted subtree of each group ends, and skips the nodes before that.

import { NO_FRAMES } from "./stacks.js";

/**
 * @typedef {import("./weights.js").Weights} Weights
 * @typedef {import("./profile.js").Frame} Frame
 * @typedef {{ frame: Frame, self: number, total: number, blocked: number }} MethodCost
 * @typedef {{ frame: Frame, line: number, own: number, total: number }} LineCost
 * @typedef {{ frame: Frame, weight: number, site?: Place }} Share
 * @typedef {{ frame: Frame, line: number }} Place
 */

/** By frame. Time in native frames is the self of the method that called them. @param {Weights} weights @returns {MethodCost[]} */
export function methodCosts({ profile, self, total, blocked, methodOf: frame }) {
  const { count, end } = profile.stacks;
  const [selves, totals, waits] = Array.from({ length: 3 }, () => new Float64Array(profile.frames.length));
  const countedUntil = new Uint32Array(profile.frames.length);
  for (let node = 1; node < count; node++) {
    if (total[node] === 0) continue;
    const host = frame[profile.hostOf[node]];
    selves[host] += self[node];
    waits[host] += blocked[node];
    if (node < countedUntil[frame[node]]) continue;
    totals[frame[node]] += total[node];
    countedUntil[frame[node]] = end[node];
  }
  totals[NO_FRAMES] = selves[NO_FRAMES];
  return profile.frames.map((each, id) => ({ frame: each, self: selves[id], total: totals[id], blocked: waits[id] }));
}

/** The lines of one file. What has no known line, as in JIT code, is put at its method's first. @param {Weights} weights @param {number} file */
export function lineCosts({ profile, total, own }, file) {
  const { count, frame, line, end } = profile.stacks;
  const inFile = Uint8Array.from(profile.frames, (each) => Number(each.file === file));
  /** @type {Map<number, LineCost & { countedUntil: number }>} */
  const lines = new Map();
  for (let node = 1; node < count; node++) {
    if (!inFile[frame[node]] || total[node] === 0) continue;
    const number = line[node] || profile.frames[frame[node]].line;
    let cost = lines.get(number);
    if (!cost) {
      cost = { frame: profile.frames[frame[node]], line: number, own: 0, total: 0, countedUntil: 0 };
      lines.set(number, cost);
    }
    cost.own += own[node];
    if (node < cost.countedUntil) continue;
    cost.total += total[node];
    cost.countedUntil = end[node];
  }
  return lines;
}

/** @param {Weights} weights @param {number} limit @returns {(Place & { weight: number })[]} */
export function hottestLines({ profile, own }, limit) {
  const { count, frame, line } = profile.stacks;
  const byFrame = new Float64Array(profile.frames.length);
  for (let node = 1; node < count; node++) byFrame[frame[node]] += own[node];

  // A line weighs no more than its method, so only the heaviest methods need their lines told apart.
  const methods = profile.frames.filter((each) => !each.opaque && byFrame[each.id] > 0);
  methods.sort((a, b) => byFrame[b.id] - byFrame[a.id]);
  for (let taken = limit * 4; ; taken *= 4) {
    const wanted = new Uint8Array(profile.frames.length);
    for (const each of methods.slice(0, taken)) wanted[each.id] = 1;
    const stats = new PlaceStats(profile.frames);
    for (let node = 1; node < count; node++) {
      if (wanted[frame[node]] && own[node] > 0) stats.add(frame[node], line[node], own[node]);
    }
    const lines = stats.heaviestFirst().slice(0, limit);
    if (taken >= methods.length || (lines[limit - 1]?.weight ?? 0) >= byFrame[methods[taken].id]) return lines;
  }
}

/** Each with all that it called outside the application, the heaviest first. @param {Weights} weights */
export function applicationLines({ profile, self }) {
  const { sites, stacks } = profile;
  const stats = new PlaceStats(profile.frames);
  for (let node = 1; node < stacks.count; node++) {
    if (self[node] > 0 && sites[node] > 0) stats.add(stacks.frame[sites[node]], stacks.line[sites[node]], self[node]);
  }
  return stats.heaviestFirst();
}

/** A node's self, with the native frames that ran for it. @param {Weights} weights @param {number} node */
export function selfOf({ profile: { hostOf, stacks }, self }, node) {
  let sum = 0;
  for (let at = node; at < stacks.end[node]; at = hostOf[at] === node ? at + 1 : stacks.end[at]) {
    if (hostOf[at] === node) sum += self[at];
  }
  return sum;
}

/**
 * As in `pf2c report --method`, a sample counts for the line that called the method's outermost frame, and for the callee
 * of its innermost. The native functions in a method's self are listed apart.
 * @param {Weights} weights @param {Frame} method @returns {{ callers: Share[], callees: Share[], natives: Share[], atRoot: number }}
 */
export function neighbours({ profile, self, total, methodOf }, method) {
  const { frames, hostOf } = profile;
  const { count, parent, end, line } = profile.stacks;
  /** @type {Map<string, Share>} */
  const callers = new Map();
  const [callees, natives] = [new Float64Array(frames.length), new Float64Array(frames.length)];
  const calleeOf = new Uint32Array(count);
  let atRoot = 0;
  for (let outer = 1; outer < count; outer = methodOf[outer] === method.id ? end[outer] : outer + 1) {
    if (methodOf[outer] !== method.id || total[outer] === 0) continue;
    if (parent[outer] > 0) {
      const [frame, at] = [frames[methodOf[parent[outer]]], siteOf(profile, parent[outer])];
      const key = `${frame.id} ${methodOf[at]} ${line[at]}`;
      const site = at > 0 ? { frame: frames[methodOf[at]], line: line[at] } : undefined;
      callers.set(key, { frame, site, weight: (callers.get(key)?.weight ?? 0) + total[outer] });
    } else {
      atRoot += total[outer];
    }
    for (let node = outer; node < end[outer]; node++) {
      const above = calleeOf[parent[node]];
      calleeOf[node] = methodOf[node] === method.id || above === method.id ? methodOf[node] : above;
      if (calleeOf[node] === method.id) continue;
      (methodOf[hostOf[node]] === method.id ? natives : callees)[calleeOf[node]] += self[node];
    }
  }
  /** @param {Share[]} shares */
  const ranked = (shares) => shares.sort((a, b) => b.weight - a.weight);
  /** @param {Float64Array} sums */
  const listed = (sums) =>
    ranked(frames.filter(({ id }) => sums[id] > 0).map((frame) => ({ frame, weight: sums[frame.id] })));
  return { callers: ranked([...callers.values()]), callees: listed(callees), natives: listed(natives), atRoot };
}

/**
 * The line to show for a method. For an opaque one, see `hotCall`. For any other it is the line
 * with the most cost of its own, unless the method spends nearly all its time in Ruby callees: then the heaviest call.
 * @param {Weights} weights @param {Frame} method @param {boolean} [isWall]
 * @returns {Place | undefined}
 */
export function hotLine(weights, method, isWall = false) {
  const { profile, total, own, methodOf: frame } = weights;
  const { count, line, end } = profile.stacks;
  const nodes = [];
  for (let node = 1; node < count; node++) if (frame[node] === method.id && total[node] > 0) nodes.push(node);
  if (method.opaque) return hotCall(weights, nodes, isWall);

  const [byOwn, byCall] = [new PlaceStats(profile.frames), new PlaceStats(profile.frames)];
  /** @type {number[]} */
  const enclosing = [];
  for (const node of nodes) {
    while (enclosing.length > 0 && end[enclosing[enclosing.length - 1]] <= node) enclosing.pop();
    const outer = enclosing.at(-1);
    // The time in a block belongs to the block's lines, and not to the `each` above them.
    if (outer !== undefined) byCall.add(method.id, line[outer], -total[node]);
    byCall.add(method.id, line[node], total[node]);
    byOwn.add(method.id, line[node], own[node]);
    enclosing.push(node);
  }
  const [[working], [calling]] = [byOwn.heaviestFirst(), byCall.heaviestFirst()];
  return working && working.weight * 4 >= calling.weight ? working : calling;
}

/**
 * The line that holds most of the self of these opaque nodes, or of their total if they have none. In wall time they are
 * mostly waits, which say nothing at a line of a library: so it is then the application's line, as in the text report.
 * @param {Weights} weights @param {number[]} nodes @param {boolean} isWall
 */
export function hotCall(weights, nodes, isWall) {
  const { profile, total } = weights;
  const selves = nodes.map((node) => selfOf(weights, node));
  const sites = isWall ? nodes.map((node) => profile.sites[node] || node) : nodes;
  return callingLine(weights, sites, selves.some(Boolean) ? selves : nodes.map((node) => total[node]));
}

/** The nearest line with source that leads to most of these nodes. @param {Weights} weights @param {number[]} nodes @param {number[]} amounts @returns {Place | undefined} */
export function callingLine({ profile }, nodes, amounts) {
  const { frame, line } = profile.stacks;
  const stats = new PlaceStats(profile.frames);
  nodes.forEach((node, position) => {
    const site = siteOf(profile, node);
    if (site > 0) stats.add(frame[site], line[site], amounts[position]);
  });
  return stats.heaviestFirst()[0];
}

/** The innermost node of a stack that has source, or 0. @param {import("./profile.js").Profile} profile @param {number} node */
function siteOf({ stacks, isOpaque }, node) {
  while (node > 0 && isOpaque[node]) node = stacks.parent[node];
  return node;
}

/** The weight of the samples with a matching frame anywhere on their stack. @param {Weights} weights @param {Uint8Array} matches */
export function matchedWeight({ profile, total }, matches) {
  const { count, ownFrame: frame, end } = profile.stacks;
  let sum = 0;
  for (let node = 1; node < count; node = matches[frame[node]] ? end[node] : node + 1) {
    if (matches[frame[node]]) sum += total[node];
  }
  return sum;
}

/** Self weight by category, with the time that threads were blocked apart. @param {MethodCost[]} methods */
export function categoryWeights(methods) {
  /** @type {Map<string, number>} */
  const sums = new Map();
  for (const { frame, self, total, blocked } of methods) {
    if (total > 0) sums.set(frame.category, (sums.get(frame.category) ?? 0) + self - blocked);
    if (blocked > 0) sums.set("blocked", (sums.get("blocked") ?? 0) + blocked);
  }
  return sums;
}

class PlaceStats {
  /** @type {Map<number, Place & { weight: number }>} */
  #places = new Map();

  /** @param {Frame[]} frames */
  constructor(frames) {
    this.frames = frames;
  }

  /** @param {number} frame @param {number} line @param {number} weight */
  add(frame, line, weight) {
    const key = line * this.frames.length + frame;
    const place = this.#places.get(key);
    if (place) place.weight += weight;
    else this.#places.set(key, { frame: this.frames[frame], line, weight });
  }

  heaviestFirst() {
    return [...this.#places.values()].sort((a, b) => b.weight - a.weight);
  }
}
