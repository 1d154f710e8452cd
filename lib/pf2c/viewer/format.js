// Numbers and paths as people read them.

const TIME_UNITS = /** @type {const} */ ([
  [3600e6, "h"],
  [60e6, "min"],
  [1e6, "s"],
  [1e3, "ms"],
  [1, "µs"],
]);
const BYTE_UNITS = /** @type {const} */ ([
  [1e12, "TB"],
  [1e9, "GB"],
  [1e6, "MB"],
  [1e3, "kB"],
  [1, "B"],
]);

/** @param {number} value @param {string} unit */
export function amount(value, unit) {
  const scales = unit === "microseconds" ? TIME_UNITS : unit === "bytes" ? BYTE_UNITS : null;
  if (!scales || value === 0) return count(value);
  // Minutes and hours start at two of them, so that a round number of seconds stays one.
  const [size, name] =
    scales.find(([each]) => Math.abs(value) >= (each % 60e6 === 0 ? 2 * each : each)) ?? scales[scales.length - 1];
  const scaled = value / size;
  return `${size === 1 || Math.abs(scaled) >= 100 ? scaled.toFixed(0) : scaled.toPrecision(3)} ${name}`;
}

/** @param {number} microseconds */
export function duration(microseconds) {
  return amount(microseconds, "microseconds");
}

/** A time as `pf2c why` gives it. @param {number} microseconds */
export function milliseconds(microseconds) {
  const size = Math.round(Math.abs(microseconds));
  const sign = microseconds < 0 ? "-" : "";
  if (size > 0 && size < 100) return `${sign}${size} µs`;
  const digits = size === 0 ? 0 : Number(size < 9950) + Number(size < 995);
  const scaled = Math.floor((size / 1000) * 10 ** digits + 0.5) / 10 ** digits;
  return `${sign}${digits > 0 ? scaled.toFixed(digits) : count(scaled)} ms`;
}

/** An edge of a histogram's bin, which is a round number. @param {number} microseconds */
export function roundDuration(microseconds) {
  if (microseconds >= 1e6) return `${(microseconds / 1e6).toLocaleString("en")} s`;
  return microseconds >= 1000 ? `${microseconds / 1000} ms` : `${microseconds} µs`;
}

/** @param {number[]} edges The lower, and the upper if there is one. */
export function latencyText(edges) {
  const [above, upTo] = edges.map(roundDuration);
  return upTo ? `between ${above} and ${upTo}` : `slower than ${above}`;
}

/** @param {number} value */
export function count(value) {
  return Math.round(value).toLocaleString("en");
}

/** @param {number} number @param {string} one @param {string} [many] */
export function plural(number, one, many = `${one}s`) {
  return `${count(number)} ${number === 1 ? one : many}`;
}

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  const share = whole > 0 ? (100 * part) / whole : 0;
  if (share === 0) return "0%";
  return share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`;
}

/** @param {number} value @param {string} unit */
export function signedAmount(value, unit) {
  return `${value < 0 ? "−" : "+"}${amount(Math.abs(value), unit)}`;
}

/** @param {number} before @param {number} after */
export function change(before, after) {
  if (before === 0) return "new";
  return `${after < before ? "−" : "+"}${((100 * Math.abs(after - before)) / before).toFixed(1)}%`;
}

/** A moment on the time axis, with the digits that tell apart moments `step` from each other. @param {number} time @param {number} step */
export function moment(time, step) {
  const digits = Math.min(6, Math.max(0, Math.ceil(-Math.log10(step / 1e6) - 1e-9)));
  const seconds = Number((time / 1e6).toFixed(digits));
  if (seconds < 60) return `${seconds.toFixed(digits)} s`;
  const minutes = Math.floor(seconds / 60);
  const rest = (seconds % 60).toFixed(digits).padStart(digits > 0 ? digits + 3 : 2, "0");
  return minutes < 60
    ? `${minutes}:${rest}`
    : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

/** The least round distance between the axis's ticks that is at least `least`. @param {number} least */
export function tickStep(least) {
  const clockSteps = [15, 30, 60, 120, 300, 600, 900, 1800, 3600].map((seconds) => seconds * 1e6);
  if (least > 10e6) return clockSteps.find((step) => step >= least) ?? Math.ceil(least / 3600e6) * 3600e6;
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return ([1, 2, 5].find((step) => step * power >= least) ?? 10) * power;
}

/** A path from its gem, or from the standard library; else its last three parts. @param {{ path: string, hiddenFolders: number }} frame */
export function shortPath({ path, hiddenFolders }) {
  return path
    .split("/")
    .slice(hiddenFolders || -3)
    .join("/");
}

/** @param {string} path @param {number} line */
export function place(path, line) {
  return path && line > 0 ? `${path}:${line}` : path;
}

/** Where a frame's code is: its file, and for a native one its library. @param {import("./profile.js").Frame} frame */
export function origin(frame) {
  return [place(shortPath(frame), frame.line), baseName(frame.library)].filter(Boolean).join(" in ");
}

/** "A::B::C#d" as "A::B::", "C" and "#d"; any other name is all in the last. @param {string} name */
export function nameParts(name) {
  const [, scope = "", owner = "", method = name] = /^((?:\w+::)*)(\w+)([#.].+)$/.exec(name) ?? [];
  return { scope, owner, method };
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** By metric, for those that charge a stack with what it did to others. @type {Record<string, string>} */
export const BLAME = {
  "gvl-delay": "How long others waited for the GVL, charged to the code that held it.",
  "lock-delay": "How long others waited for a lock or a pool, charged to the code that held it.",
};

/** Names of categories and activities. @type {Record<string, string>} */
export const TITLES = {
  application: "Application",
  gem: "Gem",
  stdlib: "Stdlib",
  "c-method": "C method",
  native: "Native",
  gc: "GC",
  "gvl-wait": "GVL wait",
  blocked: "Blocked",
  other: "Other",
  running: "Running",
  "without-gvl": "Without GVL",
};
