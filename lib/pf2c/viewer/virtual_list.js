import { element, reveal } from "./dom.js";

const SPARE_ROWS = 8;

/** Rows of one height, of which only those in sight exist. */
export class VirtualList {
  #rows = element("div", "virtual-rows");
  #content = element("div", "virtual-content", this.#rows);
  #count = 0;
  #first = -1;
  #last = -1;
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
  }
}
