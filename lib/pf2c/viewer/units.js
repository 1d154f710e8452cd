// The requests, jobs, tests and marks of a profile, as ext/pf2c/reader/export/viewer_units.h describes them. A cohort
// is the units of one name in one bin of time, or one slow unit alone. Cohort 0 is what is in no unit.

/**
 * @typedef {{ id: number, name: string, count: number, unfinished: number, total: number, p50: number, p95: number, p99: number, longest: number }} UnitName
 * @typedef {{ cohort: number, name: UnitName, thread: number, start: number, duration: number, queued: number, time: number, labels: number, unfinished: boolean }} Unit
 *   Its `time` is what its caller waited, with the server's queue before `start`. Units are ranked by that.
 * @typedef {{ above: number, upTo: number, count: number }} Bin
 * @typedef {object} Choice Of units. What is left out holds for all.
 * @property {string | null} [name]
 * @property {number} [above] Only those that are slower, as with --slower-than. A bin that this cuts is left out.
 * @property {number} [upTo] Likewise.
 */

export class Units {
  #payload;
  #nameOf;
  #binOf;
  #countOf;
  #edges;
  /** @type {import("./payload.js").Column | undefined} */
  #ofSlice;

  /** @param {import("./payload.js").Payload} payload */
  constructor(payload) {
    this.#payload = payload;
    this.#nameOf = payload.column("cohort.name");
    this.#binOf = payload.column("cohort.bin");
    this.#countOf = payload.column("cohort.count");
    this.#edges = payload.column("bin.edge");
    /** The most time first. */
    this.names = readNames(payload);
    /** How many more there are. Their units count only in a choice that has no name. */
    this.otherNames = payload.header.unitNames - this.names.length;
    /** The slowest of each name, the slowest first: all of them, unless there are thousands. */
    this.listed = readListed(payload, (cohort) => this.names[this.#nameOf[cohort]]);
  }

  /** By slice, its cohort. */
  get ofSlice() {
    return (this.#ofSlice ??= this.#payload.column("slice.cohort"));
  }

  /** By cohort, 1 for those that are chosen. @param {Choice} choice */
  choose({ name = null, above = 0, upTo = Infinity }) {
    const id = this.names.findIndex((each) => each.name === name);
    return Uint8Array.from(this.#binOf, (bin, cohort) => {
      const isNamed = name === null || this.#nameOf[cohort] === id;
      return Number(cohort > 0 && isNamed && this.#edges[bin] >= above && this.#edges[bin + 1] <= upTo);
    });
  }

  /** Among those that are listed. @param {number} thread @param {number} start */
  find(thread, start) {
    return this.listed.find((unit) => unit.thread === thread && unit.start === start);
  }

  /** The same as `choose`, for one unit or none. @param {Unit | undefined} unit */
  chooseOne(unit) {
    return Uint8Array.from(this.#binOf, (_, cohort) => Number(cohort === unit?.cohort));
  }

  /** How many units there are in the cohorts. @param {Uint8Array} cohorts */
  count(cohorts) {
    return cohorts.reduce((sum, isChosen, cohort) => sum + isChosen * this.#countOf[cohort], 0);
  }

  /** From the quickest unit's bin to the slowest's, with the empty ones between. @param {string | null} name @returns {Bin[]} */
  histogram(name) {
    const bins = Array.from(this.#edges.subarray(1), (upTo, bin) => ({ above: this.#edges[bin], upTo, count: 0 }));
    this.choose({ name }).forEach((isChosen, cohort) => {
      if (isChosen) bins[this.#binOf[cohort]].count += this.#countOf[cohort];
    });
    const isUsed = (/** @type {Bin} */ bin) => bin.count > 0;
    return bins.slice(bins.findIndex(isUsed), bins.findLastIndex(isUsed) + 1);
  }
}

/** @param {import("./payload.js").Payload} payload @returns {UnitName[]} */
function readNames(payload) {
  const rows = payload.rows("unitName", ["name", "count", "unfinished", "total", "p50", "p95", "p99", "longest"]);
  return rows.map((row, id) => ({ ...row, id, name: payload.header.strings[row.name] }));
}

/** @param {import("./payload.js").Payload} payload @param {(cohort: number) => UnitName} nameOf @returns {Unit[]} */
function readListed(payload, nameOf) {
  const starts = payload.signedColumn("unit.start");
  return payload
    .rows("unit", ["cohort", "thread", "duration", "queued", "time", "labels", "unfinished"])
    .map((row, id) => ({ ...row, name: nameOf(row.cohort), start: starts[id], unfinished: row.unfinished > 0 }))
    .sort((a, b) => b.time - a.time);
}
