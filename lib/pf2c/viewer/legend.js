// What the flame graph's colours stand for, and the share of each.

import { categoryWeights } from "./aggregate.js";
import { element, fill, part, swatch } from "./dom.js";
import { TITLES, percent } from "./format.js";
import { Memo } from "./memo.js";

const KINDS = ["application", "gem", "stdlib", "c-method", "native", "gc", "gvl-wait", "blocked", "other"];

export class Legend {
  #memo = new Memo();

  /** @param {import("./scene.js").Scene} scene */
  constructor(scene) {
    this.scene = scene;
  }

  render() {
    const { view, weights } = this.scene;
    part("legend").hidden = view === "markers" || view === "units";
    this.#memo.get("items", [weights], () =>
      fill(part("legend"), ...(view === "diff" ? changes() : shares(this.scene))),
    );
  }
}

/** @param {string} kind @param {string} title @param {string} [note] */
function item(kind, title, note) {
  return element("span", "", swatch(kind), title, note && element("span", "muted", ` ${note}`));
}

/** Native frames have no share, since their time is their caller's self. @param {import("./scene.js").Scene} scene */
function shares({ methods, weights }) {
  const sums = categoryWeights(methods);
  const present = KINDS.filter((kind) => sums.has(kind));
  return present.map((kind) =>
    item(kind, TITLES[kind], kind === "native" ? "" : percent(sums.get(kind) ?? 0, weights.sum)),
  );
}

function changes() {
  const note = element("span", "muted", "Widths are those of the later profile.");
  return [item("worse", "Grew"), item("better", "Shrank"), item("neutral", "Within the noise"), note];
}
