// The side panel for the selected method: its costs, its callers and callees, and its source.

import { hotLine, neighbours } from "./aggregate.js";
import { element, fill, part, swatch } from "./dom.js";
import { entry, section } from "./entries.js";
import { TITLES, amount, change, origin, percent, plural } from "./format.js";
import { Memo } from "./memo.js";
import { selecting } from "./scene.js";
import { SourceView } from "./source_view.js";

/** @typedef {import("./profile.js").Frame} Frame */

const MOST_NEIGHBOURS = 50;

export class Details {
  #memo = new Memo();

  /** @param {import("./scene.js").Scene} scene @param {import("./scene.js").Update} update @param {import("./feed.js").Feed} feed */
  constructor(scene, update, feed) {
    this.scene = scene;
    this.update = update;
    this.source = new SourceView(scene, feed);
  }

  render() {
    const { selectedMethod: method, weights, state } = this.scene;
    part("details").hidden = !method;
    if (!method) return this.source.forget();

    this.#memo.get("method", [method, weights], () => {
      const { callers, callees } = neighbours(weights, method);
      fill(part("method"), ...this.#heading(method));
      fill(part("neighbours"), this.#list("Callers", callers), this.#list("Callees", callees));
    });
    this.#memo.get("source", [method, weights, state.line, this.source.visits], () =>
      this.source.show(method, this.#place(method)),
    );
  }

  /** @param {Frame} method */
  #place(method) {
    const { state, profile, weights } = this.scene;
    const frame = state.line && profile.frames.at(state.line[0]);
    if (state.line && frame) return { frame, line: state.line[1] };
    return hotLine(weights, method) ?? (method.opaque ? undefined : { frame: method, line: method.line });
  }

  /** @param {Frame} method */
  #heading(method) {
    const { methods, weights, metric, diff } = this.scene;
    const { self, total } = methods[method.id];
    /** @param {string} name @param {number} weight @param {string} note */
    const cost = (name, weight, note) =>
      element(
        "span",
        "",
        element("span", "muted", `${name} `),
        element("strong", "", amount(weight, metric.unit)),
        ` (${note})`,
      );
    const onclick = () => this.update({ method: null, line: null, box: [] });
    const compared = diff?.rowOf(method)?.total;
    return [
      element("button", { className: "icon", title: "Back to the overview (Esc)", ariaLabel: "Close", onclick }, "✕"),
      element("h2", "", method.name),
      element(
        "p",
        { className: "where", title: method.library || method.path },
        swatch(method.category),
        [TITLES[method.category], origin(method)].filter(Boolean).join(" · "),
      ),
      element(
        "p",
        "costs",
        method.category !== "native" && cost("Self", self, percent(self, weights.sum)),
        cost("Total", total, percent(total, weights.sum)),
        compared && cost("Total before", compared.before, change(compared.before, compared.after)),
      ),
    ];
  }

  /** @param {string} title @param {import("./aggregate.js").Share[]} shares */
  #list(title, shares) {
    const entries = shares
      .slice(0, MOST_NEIGHBOURS)
      .map((share) => entry(this.scene, share, shares[0].weight, () => this.update(selecting(share.frame.id))));
    const rest = shares.length - entries.length;
    const note = shares.length === 0 ? "None" : rest > 0 && plural(rest, "lighter one");
    return section(title, "", element("div", "scroller", ...entries, note && element("p", "muted", note)));
  }
}
