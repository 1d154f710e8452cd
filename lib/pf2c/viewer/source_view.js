// A source file with the cost of each line.

import { lineCosts } from "./aggregate.js";
import { element, fill, part, withBar } from "./dom.js";
import { amount, baseName, percent, place, shortPath } from "./format.js";
import { cutBefore } from "./names.js";
import { tokens } from "./syntax.js";
import { VirtualList } from "./virtual_list.js";

/**
 * @typedef {import("./aggregate.js").Place} Place
 * @typedef {import("./feed.js").Source} Source
 */

const ROW_HEIGHT = 19;

const REASONS = {
  missing: "The file is not on this machine.",
  changed: "The file has changed since it was profiled.",
  unrecorded: "The profile has no digest of this file.",
  unreachable: "The server has stopped.",
  withheld: "The source was left out.",
};

export class SourceView {
  #list = new VirtualList(part("source"), ROW_HEIGHT);
  #request = 0;
  #centredOn = "";
  /** Changes whenever the view is closed, which loses its scroll position. */
  visits = 0;

  /** @param {import("./scene.js").Scene} scene @param {import("./feed.js").Feed} feed */
  constructor(scene, feed) {
    this.scene = scene;
    this.feed = feed;
  }

  forget() {
    this.#centredOn = "";
    this.#request++;
    this.visits++;
  }

  /** @param {import("./profile.js").Frame} method @param {Place | undefined} target */
  async show(method, target) {
    const request = ++this.#request;
    if (!target) {
      fill(part("source-head"), element("p", "", "No line of Ruby leads here."));
      return this.#list.show(0, () => element("div", ""));
    }
    const source = await this.feed.source(this.scene.profile, target.frame.file);
    if (request !== this.#request) return;

    const { weights, state } = this.scene;
    const current = target.line || target.frame.line;
    const costs = lineCosts(weights, target.frame.file);
    // Without the text, the lines that have a cost are still worth listing.
    const numbers = source.status === "found" ? null : [...costs.keys()].sort((a, b) => a - b);
    const heaviest = { own: 0, total: 0 };
    for (const cost of costs.values()) {
      Object.assign(heaviest, { own: Math.max(heaviest.own, cost.own), total: Math.max(heaviest.total, cost.total) });
    }
    fill(part("source-head"), ...heading(method, target, source));
    this.#list.show(numbers?.length ?? source.lines.length, (position) => {
      const number = numbers?.[position] ?? position + 1;
      const cost = costs.get(number);
      const text = numbers ? [cost?.frame.name] : highlight(source.lines[position]);
      return element(
        "div",
        { className: "line", ariaCurrent: String(number === current) },
        this.#figure(cost?.own, heaviest.own),
        this.#figure(cost?.total, heaviest.total * 2),
        element("span", "number line-number", number > 0 ? String(number) : "?"),
        element("code", "", ...text),
      );
    });

    // New figures for the same selection must not move the text under the reader.
    const selection = `${method.id} ${state.line} ${target.frame.file}`;
    if (selection !== this.#centredOn) this.#list.centre(numbers?.indexOf(current) ?? current - 1);
    this.#centredOn = selection;
  }

  /** @param {number | undefined} weight @param {number} hottest */
  #figure(weight, hottest) {
    if (!weight) return element("span", "number");
    const { weights, metric } = this.scene;
    const cell = element(
      "span",
      { className: "number", title: amount(weight, metric.unit) },
      percent(weight, weights.sum),
    );
    return withBar(cell, weight, hottest);
  }
}

/** @param {import("./profile.js").Frame} method @param {Place} target @param {Source} source */
function heading(method, { frame, line }, source) {
  const path = shortPath(frame);
  const file = baseName(path);
  const where = place(file, line || frame.line);
  return [
    source.status !== "found" && element("p", "", REASONS[source.status]),
    line === 0 && element("p", "", "In an unknown line, shown at the def."),
    element(
      "span",
      { className: "number", title: "In the line itself, and in the C methods and GC that it called" },
      "Own",
    ),
    element("span", { className: "number", title: "In the line and in everything that it called" }, "Total"),
    element(
      "span",
      { className: "where", title: frame.path },
      method.opaque && element("span", "", "From "),
      element("span", "folders", path.slice(0, -file.length)),
      cutBefore(where, Math.max(0, where.lastIndexOf(":"))),
    ),
  ];
}

/** @param {string} line */
function highlight(line) {
  return tokens(line).map(({ kind, text }) => (kind ? element("span", kind, text) : text));
}
