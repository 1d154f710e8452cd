// The side panel's lists of who held what the selected samples waited for.

import { element, withBar } from "./dom.js";
import { keyed, section, shortList } from "./entries.js";
import { baseName, duration, percent, place, plural } from "./format.js";
import { opening, selectingSite } from "./opening.js";

/**
 * @typedef {import("./scene.js").Scene} Scene
 * @typedef {import("./scene.js").Update} Update
 */

/** @type {Record<string, string>} */
const AWAITED = { gvl: "the GVL", lock: "a lock", pool: "a connection" };
/** In the words of ext/pf2c/reader/why/phrases.c. @type {Record<string, string>} */
const DOING = {
  code: "running",
  no_core: "running",
  sql: "running a query in",
  http: "waiting on an outside call in",
  gc: "collecting garbage in",
  gvl: "waiting for the GVL in",
  lock: "waiting for a lock in",
  pool: "waiting for a connection in",
};
const MOST_HOLDERS = 3;
const LEAST_SHARE = 0.1;

/**
 * A section for each kind of wait that is long enough.
 * @param {Scene} scene @param {Update} update @param {import("./waits.js").Wait[]} waits @param {number} least
 */
export function holderSections(scene, update, waits, least) {
  const { threads, label, range, hidden } = scene.state;
  const hasOtherFilters = threads.length > 0 || hidden.length > 0 || Boolean(label || range);
  return waits
    .filter(({ time, holders }) => time >= least && holders.length > 0)
    .map(({ kind, time, holders, isExact, unknown }) => {
      const isWider = hasOtherFilters || !isExact;
      const notable = holders.filter((holder) => holder.time >= time * LEAST_SHARE).length;
      const list = { name: `${kind}holders`, rows: holders, most: Math.max(1, Math.min(notable, MOST_HOLDERS)) };
      return section(
        `Waiting for ${AWAITED[kind]}`,
        isWider ? "" : element("span", "figure", duration(time)),
        ...shortList({ scene, update }, list, (holder) => holderEntry(scene, update, holder, { time, isWider })),
        unknown * 10 > time && element("p", "muted", `For ${percent(unknown, time)} of it no holder is known.`),
        isWider && element("p", "muted", "These are shares of such waits outside the selection too."),
      );
    });
}

/** It leads to the holder's own samples, among which its line has its figures. @param {Scene} scene @param {Update} update @param {import("./waits.js").Holder} holder @param {{ time: number, isWider: boolean }} wait */
function holderEntry(scene, update, { unit, threads, site, doing, time, example }, wait) {
  const { header, units } = scene.profile;
  const node = site || example.node;
  const at = scene.answers?.placeOf(node);
  const thread = header.threads[threads[0]].name.replace(/^(thread )?/, "thread ");
  const who = unit ?? (threads.length > 1 ? plural(threads.length, "thread") : thread);
  // A percentage is of the wait, and beside those of the selection it is easily misread.
  const figure = wait.isWider ? percent(time, wait.time) : duration(time);
  const method = at && (doing === "no_core" ? `${at.method.name}, short of CPU` : at.method.name);
  const onclick = () => {
    const isNamed = unit !== null && units.names.some(({ name }) => name === unit);
    const filter = isNamed ? { unitName: unit } : { threads: threads.map((id) => `t${id}`) };
    update(opening(scene, { ...filter, metric: scene.state.metric, ...selectingSite(scene, node) }));
  };
  const button = element(
    "button",
    { className: "cause holder", onclick },
    withBar(element("span", "number barred", figure), time, wait.time),
    element(
      "span",
      "words",
      `held by ${who}`,
      at && `, ${DOING[doing] ?? "waiting in"} ${method} `,
      at && element("span", "site", place(baseName(at.frame.path), at.line)),
    ),
  );
  return keyed(`${who} ${node} ${doing}`, button);
}
