// Long names in little room. What a name shares with its neighbours gives way, and the part that differs stays.

import { element, swatch } from "./dom.js";
import { nameParts } from "./format.js";

const SHORT_OWNER = 4;

/** How much of its start a name shares with another, up to the word in which they differ. @param {string} name @param {string[]} others */
export function sharedStart(name, others) {
  let longest = 0;
  for (const other of others) {
    if (other === name || !other.startsWith(name.slice(0, longest + 1))) continue;
    while (longest < name.length && name[longest] === other[longest]) longest++;
  }
  const shared = name.slice(0, Math.min(longest, name.length - 1));
  return /^.*[ /:#.=_-]/s.exec(shared)?.[0].length ?? 0;
}

/** Text that is cut short before `at`, rather than at its end. @param {string} text @param {number} at @param {string} [className] */
export function cutBefore(text, at, className = "") {
  return element(
    "span",
    `cut ${className}`,
    element("span", "", text.slice(0, at)),
    element("span", "", text.slice(at)),
  );
}

/** @param {string} name @param {string[]} others */
export function distinctName(name, others) {
  return cutBefore(name, sharedStart(name, others));
}

/** The namespace goes first, and then the class. @param {string} name @param {string} [kind] */
export function methodName(name, kind) {
  const [block] = /^(block (\(\d+ levels\) )?in )?/.exec(name) ?? [""];
  const { scope, owner, method } = nameParts(name.slice(block.length));
  return element(
    "span",
    "method",
    kind && swatch(kind),
    block + scope && element("span", "scope", block + scope),
    owner && element("span", owner.length > SHORT_OWNER ? "owner" : "owner short", owner),
    element("span", "name", method),
  );
}
