// What the tooltip says of a box. A plain Total or Self is the method's, as in the side panel and the reports.

import { selfOf } from "./aggregate.js";
import { element, swatch } from "./dom.js";
import { kindOf } from "./flame_paint.js";
import { foldedInto } from "./folding.js";
import { amount, change, origin, percent, plural, signedAmount } from "./format.js";
import { figures } from "./tooltip.js";

/** @param {import("./boxes.js").Cell} cell @param {import("./scene.js").Scene} scene */
export function describeCell({ box, total, merged }, scene) {
  const { weights, metric, diff } = scene;
  /** @param {string} name @param {number} weight */
  const row = (name, weight) => (weight > 0 ? [[name, amount(weight, metric.unit), percent(weight, weights.sum)]] : []);
  if (!box)
    return [element("strong", "", `${plural(merged, "method")}, too narrow to draw`), figures(row("Total", total))];

  const frame = box.parent && scene.profile.frames[box.frame];
  const method = frame && scene.methods[scene.methodOf(frame.id)];
  const { inverted, folding } = box.graph;
  /** @param {(node: number) => number} weightOf */
  const sum = (weightOf) => (frame && !inverted ? box.nodes.reduce((all, node) => all + weightOf(node), 0) : 0);
  const self = sum((node) => selfOf(weights, node));
  const isPart = method && (method.total !== total || method.self !== self);
  const here = isPart ? " here" : "";
  const rows = [
    ...row(`Total${here}`, total),
    ...row(`Self${here}`, self),
    ...row("In folded gems", folding ? sum((node) => foldedInto(weights, folding.shownAs, node)) : 0),
    ...row(`Blocked${here}`, box.blocked),
  ];
  if (diff) {
    const before = diff.before(box);
    rows.push(
      ["Before", amount(before, metric.unit), ""],
      ["Change", signedAmount(total - before, metric.unit), change(before, total)],
    );
  }
  return [
    element("strong", "", swatch(kindOf(box, scene)), frame?.name ?? "All"),
    frame && element("div", "muted", origin(frame)),
    figures(rows),
    isPart && element("div", "muted whole", `All of ${method.frame.name}`),
    isPart && figures([...row("Total", method.total), ...row("Self", method.self)]),
  ];
}
