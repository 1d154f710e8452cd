// Reads what ext/pf2c/reader/export/viewer.c writes: a line of JSON, then the parts that it lists.

/**
 * @typedef {{ id: number, name: string, unit: string, relative: boolean, live: boolean, byTimer: boolean, clustered: boolean, samples: number, order: number, counted: boolean, group: string, meaning: string }} Metric
 *   A counted metric counts events, such as allocations, rather than time. Only the samples of one that is `byTimer`
 *   come at the process's interval. A `clustered` one was sampled in only some units. The meaning is what follows a total.
 * @typedef {{ pid: number, interval: number, start: number, end: number, command: string, host: string, ruby: string }} Process
 * @typedef {{ process: number, serial: number, tid: number, start: number, end: number, selected: boolean, idle: boolean, name: string }} Thread
 * @typedef {"found" | "missing" | "changed" | "unrecorded" | "withheld" | "unreachable"} SourceStatus
 * @typedef {object} Header
 * @property {number} origin Microseconds since the epoch. Every other time is relative to it.
 * @property {number} from
 * @property {number} to
 * @property {number} resolution 0 when each sample is kept apart.
 * @property {number} samples Of all metrics together.
 * @property {boolean} filtered
 * @property {number} unfinished How many processes have a recording that was not ended.
 * @property {number} unitNames
 * @property {number} metric
 * @property {Metric[]} metrics
 * @property {Process[]} processes
 * @property {Thread[]} threads
 * @property {string[]} notices
 * @property {{ name: string, value: number }[]} stats
 * @property {string[]} strings
 * @property {Record<number, SourceStatus>} sources
 * @typedef {Uint32Array | Float64Array} Column
 */

const NEWLINE = 10;
const MORE = 0x80;

/** @template [Head=Header] */
export class Payload {
  /** @type {Map<string, Uint8Array>} */
  #parts = new Map();

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    let offset = bytes.indexOf(NEWLINE) + 1;
    /** @type {Head & { parts: [string, number][] }} */
    this.header = JSON.parse(new TextDecoder().decode(bytes.subarray(0, offset)));
    for (const [name, size] of this.header.parts) {
      this.#parts.set(name, bytes.subarray(offset, offset + size));
      offset += size;
    }
    if (offset !== bytes.length) throw new Error("the profile's data is cut short");
  }

  /** A part that is absent is empty. @param {string} name */
  bytes(name) {
    return this.#parts.get(name) ?? new Uint8Array(0);
  }

  /** @param {string} name */
  json(name) {
    return JSON.parse(new TextDecoder().decode(this.bytes(name)));
  }

  /** A small table, from the parts "TABLE.COLUMN". @template {string} Name @param {string} table @param {Name[]} names */
  rows(table, names) {
    const columns = names.map((name) => this.column(`${table}.${name}`));
    return Array.from(columns[0], (_, id) => {
      const row = /** @type {Record<Name, number>} */ ({});
      names.forEach((name, at) => (row[name] = columns[at][id]));
      return row;
    });
  }

  /** @param {string} name @param {number} [count] Saves a pass. @returns {Column} */
  column(name, count) {
    const bytes = this.bytes(name);
    count ??= countVarints(bytes);
    return decodeNarrow(bytes, count) ?? decodeWide(bytes, count);
  }

  /** @param {string} name */
  signedColumn(name) {
    const bytes = this.bytes(name);
    const values = decodeWide(bytes, countVarints(bytes));
    for (let i = 0; i < values.length; i++) values[i] = values[i] % 2 === 0 ? values[i] / 2 : -(values[i] + 1) / 2;
    return values;
  }

  /** A column of signed differences from another. @param {string} name @param {Column} from @returns {Column} */
  relativeColumn(name, from) {
    const values = this.column(name, from.length);
    if (values instanceof Float64Array || from instanceof Float64Array) {
      return this.signedColumn(name).map((difference, row) => from[row] + difference);
    }
    for (let i = 0; i < values.length; i++) values[i] = from[i] + ((values[i] >>> 1) ^ -(values[i] & 1));
    return values;
  }

  /** A column of signed steps, summed up. @param {string} name */
  steppedColumn(name) {
    const values = this.signedColumn(name);
    for (let i = 1; i < values.length; i++) values[i] += values[i - 1];
    return values;
  }
}

/** @param {Uint8Array} bytes */
function countVarints(bytes) {
  let count = bytes.length;
  for (let i = 0; i < bytes.length; i++) count -= bytes[i] >> 7;
  return count;
}

/** Integer arithmetic and half the memory, or null if a value takes over 28 bits. @param {Uint8Array} bytes @param {number} count */
function decodeNarrow(bytes, count) {
  const values = new Uint32Array(count);
  for (let i = 0, at = 0; i < count; i++) {
    let byte = bytes[at++];
    let value = byte & ~MORE;
    for (let shift = 7; byte >= MORE; shift += 7) {
      if (shift === 28) return null;
      byte = bytes[at++];
      value |= (byte & ~MORE) << shift;
    }
    values[i] = value;
  }
  return values;
}

/** @param {Uint8Array} bytes @param {number} count */
function decodeWide(bytes, count) {
  const values = new Float64Array(count);
  for (let i = 0, at = 0; i < count; i++) {
    let byte = bytes[at++];
    let value = byte & ~MORE;
    for (let scale = MORE; byte >= MORE; scale *= MORE) {
      byte = bytes[at++];
      value += (byte & ~MORE) * scale;
    }
    values[i] = value;
  }
  return values;
}
