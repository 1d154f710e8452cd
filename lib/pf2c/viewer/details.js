// The side panel for the selected method: its costs, its callers and callees, and its source.

import { hotLine, neighbours } from "./aggregate.js";
import { element, fill, part, swatch } from "./dom.js";
import { entry, section, shortList } from "./entries.js";
import { TITLES, amount, baseName, change, origin, percent, place } from "./format.js";
import { holderSections } from "./holders.js";
import { Memo } from "./memo.js";
import { selecting } from "./scene.js";
import { SourceView } from "./source_view.js";

/** @typedef {import("./profile.js").Frame} Frame */

const MOST_NEIGHBOURS = 4;
/** Holders take room from the source, so they are shown only for what is largely a wait. */
const LEAST_SHARE_OF_WAIT = 0.25;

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

    const { callers, callees, natives, atRoot } = this.#memo.get("neighbours", [method, weights], () =>
      neighbours(weights, method),
    );
    this.#memo.get("method", [method, weights], () => fill(part("method"), ...this.#heading(method)));
    this.#memo.get("lists", [callers, state.opened], () =>
      fill(
        part("neighbours"),
        this.#list("callers", "Callers", callers, atRoot),
        this.#list("callees", "Callees", callees),
        natives.length > 0 && this.#list("natives", "Native code in its self", natives),
      ),
    );
    this.#memo.get("holders", [method, weights, this.scene.waits, this.scene.hasFlame, state.box, state.opened], () =>
      fill(part("holders"), ...this.#holders(method)),
    );
    this.#memo.get("scroll", [method.id], () => part("neighbours").scrollTo(0, 0));
    this.#memo.get("source", [method, weights, state.line, this.source.visits], () =>
      this.source.show(method, this.#place(method)),
    );
  }

  /** Those of the selected box, or else of all of the method. @param {Frame} method */
  #holders(method) {
    const { scene, update } = this;
    if (scene.waits.length === 0) return [];
    const { methodOf, total } = scene.weights;
    const box = scene.hasFlame && !scene.state.inverted ? scene.selectedBox : null;
    const nodes = box ? box.nodes : [];
    for (let node = 1; !box && node < total.length; node++) {
      if (methodOf[node] === method.id && total[node] > 0) nodes.push(node);
    }
    const whole = (box ?? scene.methods[method.id]).total;
    return holderSections(scene, update, scene.waitsUnder(nodes), whole * LEAST_SHARE_OF_WAIT);
  }

  /** @param {Frame} method */
  #place(method) {
    const { state, profile, weights, metric } = this.scene;
    const frame = state.line && profile.frames.at(state.line[0]);
    if (state.line && frame) return { frame, line: state.line[1] };
    return (
      hotLine(weights, method, metric.name === "wall") ??
      (method.opaque ? undefined : { frame: method, line: method.line })
    );
  }

  /** @param {Frame} method */
  #heading(method) {
    const { methods, weights, metric, diff } = this.scene;
    const compared = diff?.rowOf(method)?.total;
    const { self } = methods[method.id];
    const total = compared?.after ?? methods[method.id].total;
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

  /** @param {string} name @param {string} title @param {import("./aggregate.js").Share[]} rows @param {number} [atRoot] What has no caller. */
  #list(name, title, rows, atRoot = 0) {
    const entries = shortList(this, { name, rows, most: MOST_NEIGHBOURS }, ({ frame, weight, site }) => {
      const where = site && place(baseName(site.frame.path), site.line);
      const select = () => this.update(selecting(frame.id, site ? [site.frame.id, site.line] : null));
      return entry(this.scene, { frame, weight, where }, rows[0].weight, select);
    });
    const root =
      atRoot > 0 && element("p", "muted", `${percent(atRoot, this.scene.weights.sum)} (the root of the stack)`);
    return section(title, "", ...entries, root || (rows.length === 0 && element("p", "muted", "None")));
  }
}
