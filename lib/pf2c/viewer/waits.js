// Who held the GVL, a lock or a pool's connections during the waits. ext/pf2c/reader/answers/waits.h says how the
// waits are put into sets, and the cohorts into parties.

/**
 * @typedef {object} Holder
 * @property {string | null} unit The name of the one that it was in.
 * @property {number[]} threads The one that held longest first. A large profile names only one for a unit.
 * @property {number} site The payload's node of its line in the application; 0 for none, or for many small ones.
 * @property {string} doing The kind of a cause of `pf2c why`: code, sql, http, wait, gc and so on.
 * @property {number} time How long the others waited for it.
 * @property {{ node: number, thread: number, start: number }} example A whole stack that it had, and when.
 * @typedef {object} Wait
 * @property {string} kind gvl, lock or pool.
 * @property {number} time
 * @property {number} unknown The part of it for which no holder is named.
 * @property {boolean} isExact If not, the figures take in other waits of the same line or unit name too.
 * @property {Holder[]} holders The longest first.
 */

export class Waits {
  #profile;
  #causes;
  #partyOf;
  #sets;
  #stacks;
  #charges;

  /** @param {import("./profile.js").Profile} profile @param {import("./payload.js").Payload<{ causes: string[] }>} payload */
  constructor(profile, payload) {
    this.#profile = profile;
    this.#causes = payload.header.causes;
    this.#partyOf = payload.column("cohort.party");
    this.#sets = payload.rows("wait", ["party", "kind", "site", "time"]);
    this.#stacks = payload.rows("waitStack", ["node", "kind", "site"]);
    const starts = payload.signedColumn("holder.start");
    this.#charges = payload
      .rows("holder", ["set", "thread", "unit", "site", "doing", "time", "node"])
      .map((row, id) => ({ ...row, start: starts[id] }))
      .sort((a, b) => b.time - a.time);
  }

  /**
   * The waits of some units, under some stacks: one for each kind, the longest first. No other filter applies.
   * @param {{ cohorts?: Uint8Array | null, nodes?: number[] | null }} [choice] The nodes are the page's, as in a box.
   * @returns {Wait[]}
   */
  find({ cohorts = null, nodes = null } = {}) {
    if (this.#sets.length === 0) return [];
    const parties = sortOut(this.#partyOf, (_, cohort) => cohorts?.[cohort] !== 0);
    const isUnder = this.#subtrees(nodes);
    const lines = sortOut(this.#stacks.map(lineOf), (_, id) => isUnder(this.#stacks[id].node));
    const isChosen = this.#sets.map((set) => parties.chosen.has(set.party) && lines.chosen.has(lineOf(set)));
    const chosen = this.#sets.filter((_, id) => isChosen[id]);

    return [...groupBy(chosen, (set) => set.kind)]
      .map(([kind, sets]) => {
        const charges = this.#charges.filter(({ set }) => isChosen[set] && this.#sets[set].kind === kind);
        const isExact = !sets.some((set) => parties.left.has(set.party) || lines.left.has(lineOf(set)));
        const [time, holders] = [timeOf(sets), this.#holders(charges)];
        return { kind: this.#causes[kind], time, unknown: Math.max(0, time - timeOf(charges)), isExact, holders };
      })
      .sort((a, b) => b.time - a.time);
  }

  /** Whether a node of the payload is one of these, or under one. @param {number[] | null} nodes */
  #subtrees(nodes) {
    const { count, end, nodeOf } = this.#profile.stacks;
    const marks = new Uint8Array(count);
    for (const node of nodes ?? [0]) marks.fill(1, node, end[node]);
    return (/** @type {number} */ id) => marks[nodeOf[id]] === 1;
  }

  /** Threads that did the same at one line are one holder. @param {Record<"thread" | "unit" | "site" | "doing" | "time" | "node" | "start", number>[]} charges */
  #holders(charges) {
    const { strings } = this.#profile.header;
    return [...groupBy(charges, ({ unit, site, doing }) => `${unit} ${site} ${doing}`).values()]
      .map((own) => {
        const { unit, site, doing, node, thread, start } = own[0];
        const byThread = [...groupBy(own, (charge) => charge.thread)];
        return {
          unit: unit ? strings[unit] : null,
          threads: byThread.sort(([, a], [, b]) => timeOf(b) - timeOf(a)).map(([id]) => id),
          site,
          doing: this.#causes[doing],
          time: timeOf(own),
          example: { node, thread, start },
        };
      })
      .sort((a, b) => b.time - a.time);
  }
}

/** @template Row, Key @param {Row[]} rows @param {(row: Row) => Key} keyOf */
function groupBy(rows, keyOf) {
  /** @type {Map<Key, Row[]>} */
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.get(key)?.push(row)) groups.set(key, [row]);
  }
  return groups;
}

/** @param {{ kind: number, site: number }} wait */
function lineOf({ kind, site }) {
  return `${kind} ${site}`;
}

/** @param {{ time: number }[]} rows */
function timeOf(rows) {
  return rows.reduce((sum, row) => sum + row.time, 0);
}

/** The keys of the rows that pass, and of those that do not. A key may be in both. @template T @param {ArrayLike<T>} keys @param {(key: T, row: number) => boolean} passes */
function sortOut(keys, passes) {
  const [chosen, left] = [new Set(), new Set()];
  for (let row = 0; row < keys.length; row++) (passes(keys[row], row) ? chosen : left).add(keys[row]);
  return { chosen, left };
}
