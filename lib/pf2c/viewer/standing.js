// What the page says of its data: whether it is fresh, and whether it is whole.

import { duration, plural } from "./format.js";

/**
 * @typedef {{ kind: "saved" | "live" | "stale" | "ended" | "partial" | "killed", label: string, detail: string }} Standing
 *   The label is a word or two, and empty if there is nothing to say. The detail is sentences.
 * @typedef {object} Facts
 * @property {import("./feed.js").Status | null} status The last that came.
 * @property {number} unfinished How many of the data's processes have a recording that was not ended.
 * @property {number} restMs Between two updates.
 * @property {Date | null} freshAt When the data was last known to be the newest.
 * @property {string} trouble Why the server is not answering now; empty if it is.
 */

const NOTABLE_REST_MS = 3000;

/** @param {Facts} facts @returns {Standing} */
export function standingOf({ status, unfinished, restMs, freshAt, trouble }) {
  if (!status || !freshAt) return { kind: "stale", label: "Waiting", detail: `${trouble} Still trying.` };
  const { progress, signal } = status;
  if (progress === "running") {
    if (trouble) {
      const detail = `${trouble} This is the profile as of ${freshAt.toLocaleTimeString()}. Still trying.`;
      return { kind: "stale", label: "Not updating", detail };
    }
    const pace = restMs > NOTABLE_REST_MS ? ` It is large, so it is updated every ${duration(restMs * 1000)}.` : "";
    return { kind: "live", label: "Live", detail: `The program is running, and this is its profile so far.${pace}` };
  }
  if (unfinished > 0 && signal) {
    const detail = `The program was killed by SIG${signal}, so the end of its profile is missing.`;
    return { kind: "killed", label: "Killed", detail };
  }
  if (unfinished > 0) {
    const detail =
      `The recording of ${plural(unfinished, "process", "processes")} was not ended, so the rest of it is missing. ` +
      "A process was killed, could not write, or is still running.";
    return { kind: "partial", label: "Partial", detail };
  }
  if (progress === "saved") return { kind: "saved", label: "", detail: "" };
  const how = signal ? `was ended by SIG${signal}` : "has ended";
  return { kind: "ended", label: "Ended", detail: `The program ${how}, and this is its whole profile.` };
}
