// The side panel of the diff view: what grew, shrank, appeared and vanished.

import { element } from "./dom.js";
import { keyed, section, shortList } from "./entries.js";
import { amount, baseName, change, plural, signedAmount } from "./format.js";
import { methodName } from "./names.js";
import { matcher, selecting } from "./scene.js";

/** @typedef {import("./comparison.js").Row} Row */

const MOST_ROWS = 50;
const NOTABLE_SPEED = 0.03;
const VERDICTS = { grew: "Grew", appeared: "Appeared", shrank: "Shrank", vanished: "Vanished" };

/** @param {import("./scene.js").Scene} scene @param {import("./scene.js").Update} update */
export function changeSections(scene, update) {
  const { diff, metric } = scene;
  if (!diff) return [element("section", "", element("p", "muted", `The base profile has no metric "${metric.name}".`))];

  /** @param {Row} row */
  const entry = (row) => {
    const { before, after } = row[row.headline];
    const frame = diff.frameOf(row);
    const where = row.sharesName ? ` ${baseName(row.path)}:${row.line || 1}` : "";
    const select = () => frame && update(selecting(frame.id));
    const button = element(
      "button",
      { className: "entry", title: row.name, disabled: !frame, onclick: select },
      element("span", `number wide ${after > before ? "worse" : "better"}`, signedAmount(after - before, metric.unit)),
      methodName(row.name),
      element(
        "span",
        "where",
        `${row.headline} ${amount(before, metric.unit)} → ${amount(after, metric.unit)}${where}`,
      ),
    );
    return keyed(`${row.name}${where}`, button);
  };

  const { before, after, speed, rows } = diff.table;
  const finds = matcher(scene.state.search);
  const real = rows.filter((row) => row[row.headline].verdict !== "same");
  const listed = real.filter((row) => !row.inherited && (finds(row.name) || finds(row.path)));
  listed.sort((a, b) => Math.abs(b[b.headline].change) - Math.abs(a[a.headline].change));
  const sections = Object.entries(VERDICTS).map(([verdict, title]) => {
    const own = listed.filter((row) => row[row.headline].verdict === verdict);
    const entries = shortList({ scene, update }, { name: verdict, rows: own, most: MOST_ROWS }, entry);
    return own.length > 0 && section(title, "", ...entries);
  });

  const totals = ` ${metric.name}, from ${amount(before, metric.unit)} to ${amount(after, metric.unit)}`;
  const rest =
    real.length === 0
      ? "No method changed by more than the noise."
      : `Within the noise: ${plural(rows.length - real.length, "method")}.`;
  return [
    element("section", "headline", element("p", "muted", element("strong", "", change(before, after)), totals)),
    ...sections,
    element(
      "section",
      "",
      listed.length === 0 &&
        real.length > 0 &&
        scene.state.search !== "" &&
        element("p", "muted", "No method that changed matches the search."),
      element("p", "muted", rest),
      Math.abs(speed - 1) >= NOTABLE_SPEED &&
        element(
          "p",
          "muted",
          `The typical method changed by ${change(1, speed)}. The verdicts allow for a machine whose speed drifts.`,
        ),
    ),
  ];
}
