// The state of the view, and its form in the URL's fragment. What is at its default is left out of the URL, and what
// cannot be read from it falls back to the default.

/**
 * @typedef {import("./weights.js").Span} Span
 * @typedef {object} State
 * @property {string} view Empty for the one that the profile opens on.
 * @property {string} metric
 * @property {string[]} threads Keys of lanes, or of a fiber: f, its thread, a dash and its number.
 * @property {import("./profile.js").Label | null} label
 * @property {string} unitName Only the units of this name count.
 * @property {number[]} latency Only the units that are slower than the first time, and up to the second if there is one.
 * @property {number[]} unit The thread and the start of the only one that counts.
 * @property {string} labelKey The one whose values the side panel lists.
 * @property {string} className
 * @property {string} marker The name of those to list.
 * @property {boolean} byStart Markers are otherwise listed longest first.
 * @property {boolean} allCounters Each on a track of its own.
 * @property {boolean} unfolded Short-lived threads have a track each.
 * @property {string[]} opened The name of a list in the side panel, once for each time that it was made longer.
 * @property {number[]} hidden Activities.
 * @property {boolean} showIdle
 * @property {Span | null} range The time that is selected.
 * @property {Span | null} window The time that the timeline shows.
 * @property {boolean} inverted
 * @property {boolean} hideNative
 * @property {boolean} foldGems
 * @property {string} search
 * @property {number[]} zoom The path of a box.
 * @property {number[]} box
 * @property {number | null} method A frame.
 * @property {[frame: number, line: number] | null} line The line to show, where it is not the method's hottest.
 * @property {string} sort A column, after "-" for ascending.
 * @property {string} theme
 * @property {string} check Tells whether a URL is of this recording; see history.js.
 */

/** @template T @typedef {{ initial: T, write(value: NonNullable<T>): string, read(text: string): T }} Field */

/** @param {string} text */
function integers(text) {
  const numbers = text.split("_").map(Number);
  return text !== "" && numbers.every(Number.isSafeInteger) ? numbers : [];
}

/** @param {string} initial @param {string[]} [others] The values that it may have; any, if left out. @returns {Field<string>} */
const word = (initial, others) => ({
  initial,
  write: (value) => value,
  read: (text) => (!others || others.includes(text) ? text : initial),
});

/** @type {Field<boolean>} */
const flag = { initial: false, write: () => "1", read: (text) => text === "1" };

/** @type {Field<number[]>} */
const numbers = { initial: [], write: (values) => values.join("_"), read: integers };

/** @type {Field<Span | null>} */
const span = {
  initial: null,
  write: ({ from, to }) => `${from}_${to}`,
  read(text) {
    const [from, to] = integers(text);
    return from < to ? { from, to } : null;
  },
};

/** @type {{ [Name in keyof State]: Field<State[Name]> }} */
const FIELDS = {
  view: word("", ["units", "flame", "table", "markers", "diff"]),
  metric: word(""),
  threads: { initial: [], write: (keys) => keys.join("_"), read: (text) => text.match(/[pts]\d+|f\d+-\d+/g) ?? [] },
  label: {
    initial: null,
    write: ({ key, value }) => `${encodeURIComponent(key)}=${encodeURIComponent(value)}`,
    read: (text) => [...new URLSearchParams(text)].map(([key, value]) => ({ key, value }))[0] ?? null,
  },
  unitName: word(""),
  latency: numbers,
  unit: numbers,
  labelKey: word(""),
  className: word(""),
  marker: word(""),
  byStart: flag,
  allCounters: flag,
  unfolded: flag,
  opened: { initial: [], write: (names) => names.join("_"), read: (text) => text.match(/[a-z]+/g) ?? [] },
  hidden: numbers,
  showIdle: flag,
  range: span,
  window: span,
  inverted: flag,
  hideNative: flag,
  foldGems: flag,
  search: word(""),
  zoom: numbers,
  box: numbers,
  method: { initial: null, write: String, read: (text) => integers(text)[0] ?? null },
  line: {
    initial: null,
    write: (place) => place.join("_"),
    read(text) {
      const [frame, line] = integers(text);
      return line === undefined ? null : [frame, line];
    },
  },
  sort: word("self"),
  theme: word("", ["light", "dark"]),
  check: word(""),
};

const FIELD_LIST = /** @type {[keyof State, Field<unknown>][]} */ (Object.entries(FIELDS));

/** @param {string} fragment */
export function readState(fragment) {
  const parameters = new URLSearchParams(fragment.replace(/^#/, ""));
  const values = FIELD_LIST.map(([name, field]) => {
    const text = parameters.get(name);
    return [name, text === null ? field.initial : field.read(text)];
  });
  return /** @type {State} */ (Object.fromEntries(values));
}

/** @param {State} state */
export function writeState(state) {
  const parameters = new URLSearchParams();
  for (const [name, field] of FIELD_LIST) {
    const value = state[name];
    const text = value === null || value === field.initial ? "" : field.write(value);
    if (text !== "") parameters.set(name, text);
  }
  return `#${parameters}`;
}
