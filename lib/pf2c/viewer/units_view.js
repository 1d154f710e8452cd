// The first view of a service's profile: what `pf2c why` says, with a link from each cause and finding to its line.

import { element, fill, part, withBar } from "./dom.js";
import { keyed, section, shortList } from "./entries.js";
import { BLAME, count, milliseconds, place, plural, shortPath } from "./format.js";
import { Memo } from "./memo.js";
import { distinctName } from "./names.js";
import { NO_SELECTION, NO_UNITS, opening, selectingSite } from "./opening.js";
import { matcher } from "./scene.js";

/** @typedef {import("./dom.js").Child} Child */

const MOST_NAMES = 5;
const MOST_FINDINGS = 3;
const MOST_EXPLANATIONS = 4;
/** As in ext/pf2c/reader/why/screen.c. */
const LEAST_SHARE_OF_REST = 0.03;
/** @type {Record<string, string>} */
const OTHER_METRICS = { ...BLAME, exceptions: "Where exceptions were raised." };

export class UnitsView {
  #memo = new Memo();

  /** @param {import("./scene.js").Scene} scene @param {import("./scene.js").Update} update */
  constructor(scene, update) {
    this.scene = scene;
    this.update = update;
  }

  render() {
    const { view, profile, answers, answersError, state } = this.scene;
    if (view !== "units") return;
    const { unitName, search, opened } = state;
    this.#memo.get("all", [profile, answers, answersError, unitName, search, opened], () =>
      fill(part("units"), this.#names(), ...this.#answers(), this.#metrics()),
    );
    for (const link of part("units").querySelectorAll("button")) {
      if (link.dataset.line) link.ariaCurrent = String(link.dataset.line === state.line?.join());
    }
  }

  #names() {
    const { profile, state } = this.scene;
    const { names, otherNames } = profile.units;
    const finds = matcher(state.search);
    const rows = names.filter(({ name }) => finds(name));
    const titles = ["Count", "p50", "p95", "p99"].map((title) => element("span", "number", title));
    const entries = shortList(this, { name: "names", rows, most: MOST_NAMES }, (row, shown) => {
      const isChosen = row.name === state.unitName;
      const onclick = () => this.update({ ...NO_UNITS, ...NO_SELECTION, unitName: isChosen ? "" : row.name });
      const title = `${row.name}\n${milliseconds(row.total)} in all`;
      const button = element(
        "button",
        { className: "entry unit-name", title, ariaPressed: String(isChosen), onclick },
        element("span", "number", count(row.count)),
        ...[row.p50, row.p95, row.p99].map((time) => element("span", "number", milliseconds(time))),
        distinctName(
          row.name,
          shown.map(({ name }) => name),
        ),
      );
      return keyed(row.name, button);
    });
    return element(
      "section",
      "",
      element("div", "entry unit-name muted", ...titles, element("span", "", "Unit")),
      ...entries,
      rows.length === 0 && element("p", "muted", `No unit's name matches “${state.search}”.`),
      otherNames > 0 && element("p", "muted", `The page leaves out ${plural(otherNames, "lighter name")}.`),
    );
  }

  /** @returns {Child[]} */
  #answers() {
    const { answers, answersError, state } = this.scene;
    if (answersError) return [element("p", "notice", `The causes could not be worked out: ${answersError}`)];
    if (!answers) return [element("p", "muted", "Working out the causes…")];

    const { findings, explanations, notes } = answers.why;
    const rows = explanations.filter(({ unit }) => !state.unitName || unit === state.unitName);
    const causes = section(
      "Where the time goes",
      "",
      ...shortList(this, { name: "causes", rows, most: MOST_EXPLANATIONS }, (row) => this.#explanation(row)),
      rows.length === 0 &&
        element("p", "muted", "Only the names with the most time are explained. The flame graph shows this one."),
    );
    const faults =
      findings.length > 0 &&
      section(
        "Findings",
        state.unitName ? "in the whole profile" : "the costliest first",
        ...shortList(this, { name: "findings", rows: findings, most: MOST_FINDINGS }, (row) => this.#finding(row)),
      );
    return [
      ...notes.map(({ text }) => element("p", "notice", `Note: ${text}`)),
      ...(state.unitName ? [causes, faults] : [faults, causes]),
    ];
  }

  /** @param {import("./answers.js").Finding} finding */
  #finding({ kind, title, text, action, node, unit }) {
    const key = `${kind} ${unit} ${node}`;
    const link = this.#link(key, node, element("strong", "", title));
    return keyed(key, element("div", "finding", link, element("p", "", `${text}.`), element("p", "advice", action)));
  }

  /** @param {import("./answers.js").Explanation} explanation */
  #explanation({ kind, unit, text, causes, setup, time_ms: whole, rest_ms: rest }) {
    /** @param {number} time @param {string} words */
    const cells = (time, words) => [
      withBar(element("span", "number barred", milliseconds(time * 1000)), Math.max(0, time), whole),
      element("span", "words", words),
    ];
    const rows = causes.flatMap((cause) => {
      const key = `${kind} ${unit} ${cause.kind} ${cause.subject} ${cause.node}`;
      // Where a thread happens to wait for the GVL says little, once its holder is known.
      const node = cause.kind === "gvl" && cause.holders.length > 0 ? 0 : cause.node;
      const holders = cause.holders.map((holder) =>
        this.#link(
          `${key} ${holder.unit} ${holder.node}`,
          holder.node,
          element("span", "number"),
          element("span", "words held", holder.text),
        ),
      );
      return [this.#link(key, node, ...cells(cause.time_ms, cause.text)), ...holders];
    });
    const steps = setup.map(({ name, count: times, time_ms: time, file, line }) => {
      const where = place(shortPath({ path: file ?? "", hiddenFolders: 0 }), line ?? 0);
      const words = times > 1 ? `${name}, ${count(times)} times` : name;
      return element("div", "cause", ...cells(time, words), element("span", "site", where));
    });
    const hasRest = causes.length > 0 && Math.abs(rest) > whole * LEAST_SHARE_OF_REST;
    const block = element(
      "div",
      "explanation",
      element("h4", "", causes.length > 0 ? `${text}:` : `${text}, with too few samples to name a cause.`),
      ...rows,
      hasRest && element("div", "cause muted", ...cells(rest, "in all the rest")),
      steps.length > 0 &&
        element("h4", "", setup[0].name.startsWith("initializer") ? "By initializer:" : "By let and hook:"),
      ...steps,
    );
    return keyed(`${kind} ${unit}`, block);
  }

  /** A row that opens its site's source, if it has one. @param {string} key @param {number} node @param {Child[]} cells */
  #link(key, node, ...cells) {
    const [site, changes] = [this.scene.answers?.placeOf(node), selectingSite(this.scene, node)];
    if (!site || !changes) return element("div", "cause", ...cells);
    const where = element(
      "span",
      { className: "site", title: site.frame.path },
      place(shortPath(site.frame), site.line),
    );
    const button = element("button", { className: "cause", onclick: () => this.update(changes) }, ...cells, where);
    button.dataset.line = changes.line?.join() ?? "";
    return keyed(key, button);
  }

  #metrics() {
    const { scene, update } = this;
    const metrics = scene.profile.metricsInOrder.filter(
      ({ name, samples }) => Object.hasOwn(OTHER_METRICS, name) && samples > 0,
    );
    const rows = metrics.map(({ name }) =>
      element(
        "button",
        { className: "cause", onclick: () => update(opening(scene, { metric: name })) },
        element("span", "site", name),
        element("span", "words", OTHER_METRICS[name]),
      ),
    );
    return rows.length > 0 && section("More flame graphs", "", ...rows);
  }
}
