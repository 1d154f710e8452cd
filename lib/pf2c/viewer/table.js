// The sortable table of methods.

import { element, fill, handleKey, part, withBar } from "./dom.js";
import { kindOfMethod } from "./entries.js";
import { focusPanel } from "./focus.js";
import { amount, origin, percent, place } from "./format.js";
import { Memo } from "./memo.js";
import { methodName } from "./names.js";
import { selecting } from "./scene.js";
import { VirtualList } from "./virtual_list.js";

/** @typedef {import("./aggregate.js").MethodCost} MethodCost */

const ROW_HEIGHT = 24;
const alphabetical = new Intl.Collator("en").compare;

/** @type {Record<string, { title: string, numeric: boolean, compare(a: MethodCost, b: MethodCost): number }>} */
const COLUMNS = {
  self: { title: "Self", numeric: true, compare: (a, b) => a.self - b.self || a.total - b.total },
  total: { title: "Total", numeric: true, compare: (a, b) => a.total - b.total || a.self - b.self },
  name: { title: "Method", numeric: false, compare: (a, b) => alphabetical(a.frame.name, b.frame.name) },
  file: {
    title: "File",
    numeric: false,
    compare: (a, b) => alphabetical(a.frame.path, b.frame.path) || a.frame.line - b.frame.line,
  },
};

export class Table {
  #memo = new Memo();
  #list = new VirtualList(part("table-body"), ROW_HEIGHT);
  /** @type {MethodCost[]} */
  #rows = [];
  #headers = Object.entries(COLUMNS).map(([key, { title, numeric }]) => {
    const button = element("button", { onclick: () => this.#sortBy(key) }, title);
    return { key, cell: element("div", { role: "columnheader", className: numeric ? "number" : "" }, button) };
  });

  /** @param {import("./scene.js").Scene} scene @param {import("./scene.js").Update} update */
  constructor(scene, update) {
    this.scene = scene;
    this.update = update;
    fill(part("table-head"), ...this.#headers.map(({ cell }) => cell));
    part("table").addEventListener("keydown", (event) => {
      if (event.target instanceof HTMLButtonElement) return;
      handleKey(event, { ...this.#list.keys((rows) => this.step(rows)), Enter: () => focusPanel(scene) });
    });
  }

  render() {
    if (this.scene.view !== "table") return this.#memo.forget("place");

    const { listedMethods, selectedMethod, state } = this.scene;
    const ascending = state.sort.startsWith("-");
    const sorted = this.#headers.find(({ key }) => key === state.sort.replace("-", "")) ?? this.#headers[0];
    for (const { cell } of this.#headers) cell.ariaSort = null;
    sorted.cell.ariaSort = ascending ? "ascending" : "descending";

    this.#rows = this.#memo.get("rows", [listedMethods, state.sort], () => {
      const { compare } = COLUMNS[sorted.key];
      return listedMethods.toSorted(ascending ? compare : (a, b) => compare(b, a));
    });
    part("table").ariaRowCount = String(this.#rows.length + 1);
    this.#memo.get("list", [this.#rows], () => this.#list.show(this.#rows.length, (row) => this.#row(row)));
    const current = this.#current;
    this.#list.select(current);
    this.#memo.get("place", [selectedMethod?.id], () => current >= 0 && this.#list.reveal(current));
    this.#memo.get("order", [state.sort, state.search], () => this.#list.centre(Math.max(0, current)));
  }

  get #current() {
    const { selectedMethod } = this.scene;
    return this.#rows.findIndex(({ frame }) => frame.id === selectedMethod?.id);
  }

  /** Numbers start with the largest, and names with the first. @param {string} key */
  #sortBy(key) {
    const [first, second] = COLUMNS[key].numeric ? [key, `-${key}`] : [`-${key}`, key];
    this.update({ sort: this.scene.state.sort === first ? second : first });
  }

  /** @param {number} rows */
  step(rows) {
    if (this.#rows.length === 0) return;
    const position = Math.max(0, Math.min(this.#rows.length - 1, this.#current + rows));
    this.update(selecting(this.#rows[position].frame.id), this);
    this.#list.reveal(position);
  }

  /** @param {number} position */
  #row(position) {
    const { frame, self, total } = this.#rows[position];
    const { weights, metric } = this.scene;
    /** @param {string} className @param {import("./dom.js").Child[]} children */
    const cell = (className, ...children) => element("div", { role: "gridcell", className }, ...children);
    /** @param {number} weight */
    const figure = (weight) =>
      withBar(
        cell("number barred", amount(weight, metric.unit), element("span", "muted", percent(weight, weights.sum))),
        weight,
        weights.sum,
      );
    const properties = {
      className: "table-row",
      role: "row",
      title: `${frame.name}\n${place(frame.path, frame.line)}`,
      ariaRowIndex: String(position + 2),
      onclick: () => this.update(selecting(frame.id)),
    };
    const names = [cell("", methodName(frame.name, kindOfMethod(this.#rows[position]))), cell("where", origin(frame))];
    return element("div", properties, frame.category === "native" ? cell("") : figure(self), figure(total), ...names);
  }
}
