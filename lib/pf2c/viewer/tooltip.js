import { element, fill, part } from "./dom.js";

const GAP = 14;

/** @param {MouseEvent} event @param {import("./dom.js").Child[]} children */
export function showTooltip(event, ...children) {
  const tooltip = part("tooltip");
  fill(tooltip, ...children);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = Math.max(0, Math.min(event.clientX + GAP, innerWidth - width - GAP));
  const below = event.clientY + GAP;
  tooltip.style.translate = `${left}px ${below + height < innerHeight ? below : event.clientY - GAP - height}px`;
}

export function hideTooltip() {
  part("tooltip").hidden = true;
}

/** A small table of names and figures. @param {import("./dom.js").Child[][]} rows Three cells each. */
export function figures(rows) {
  return element("div", "figures", ...rows.flat().map((cell) => element("span", "", cell)));
}
