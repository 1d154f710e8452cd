import { element, reveal } from "./dom.js";

const SPARE_ROWS = 8;

/** Rows of one height, of which only those in sight exist. */
export class VirtualList {
  #rows = element("div", "virtual-rows");
  #content = element("div", "virtual-content", this.#rows);
  #count = 0;
  #first = -1;
  #last = -1;
  /** Null in a list whose rows cannot be selected. @type {number | null} */
  #selected = null;
  /** @type {(position: number) => HTMLElement} */
  #makeRow = () => element("div", "");

  /** @param {HTMLElement} scroller @param {number} rowHeight */
  constructor(scroller, rowHeight) {
    this.scroller = scroller;
    this.rowHeight = rowHeight;
    scroller.style.setProperty("--row", `${rowHeight}px`);
    scroller.append(this.#content);
    scroller.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(scroller);
  }

  /** @param {number} count @param {(position: number) => HTMLElement} makeRow */
  show(count, makeRow) {
    this.#count = count;
    this.#makeRow = makeRow;
    this.#content.style.height = `${count * this.rowHeight}px`;
    this.#first = -1;
    this.#draw();
  }

  /** Marks a row, or with -1 none, as the one that the keys of the grid around the list are on. @param {number} position */
  select(position) {
    this.#selected = position;
    this.#markSelected();
  }

  /** The keys that move in the list. @param {(rows: number) => void} step */
  keys(step) {
    const page = Math.max(1, Math.floor(this.scroller.clientHeight / this.rowHeight) - 1);
    const moves = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity };
    return Object.fromEntries(Object.entries(moves).map(([key, rows]) => [key, () => step(rows)]));
  }

  /** @param {number} position */
  reveal(position) {
    reveal(this.scroller, position * this.rowHeight, this.rowHeight);
    this.#draw();
  }

  /** @param {number} position */
  centre(position) {
    this.scroller.scrollTo(0, (position + 0.5) * this.rowHeight - this.scroller.clientHeight / 2);
    this.#draw();
  }

  #draw() {
    const { scrollTop, clientHeight } = this.scroller;
    const last = Math.min(this.#count, Math.ceil((scrollTop + clientHeight) / this.rowHeight) + SPARE_ROWS);
    const first = Math.max(0, Math.min(last, Math.floor(scrollTop / this.rowHeight)) - SPARE_ROWS);
    if (first === this.#first && last === this.#last) return;
    [this.#first, this.#last] = [first, last];
    this.#rows.style.translate = `0 ${first * this.rowHeight}px`;
    this.#rows.replaceChildren(...Array.from({ length: last - first }, (_, offset) => this.#makeRow(first + offset)));
    this.#markSelected();
  }

  #markSelected() {
    if (this.#selected === null) return;
    const id = `${this.scroller.id}-selected`;
    [...this.#rows.children].forEach((row, offset) => {
      const isSelected = this.#first + offset === this.#selected;
      Object.assign(row, { ariaSelected: String(isSelected), id: isSelected ? id : "" });
    });
    this.scroller.parentElement?.setAttribute("aria-activedescendant", this.#selected < 0 ? "" : id);
  }
}
