// What ext/pf2c/reader/answers/answers.h has worked out about one profile. It may come after the first paint.

import { Payload } from "./payload.js";
import { readTrust } from "./trust.js";
import { Waits } from "./waits.js";

/**
 * The JSON of `pf2c why`, which docs/reference/why.md describes, so its times are in milliseconds.
 * @typedef {{ method: string | null, file: string | null, line: number | null, node: number }} Site
 *   Its node is the payload's, for `placeOf`.
 * @typedef {Site & { unit: string | null, thread: string | null, thread_id?: number, threads?: number, time_ms: number, doing: string, subject: string | null, text: string }} CauseHolder
 * @typedef {Site & { kind: string, subject: string | null, time_ms: number, noise_ms: number, text: string, holders: CauseHolder[] }} Cause
 * @typedef {{ name: string, count: number, time_ms: number, file: string | null, line: number | null }} Setup
 * @typedef {{ kind: string, unit: string | null, count: number, time_ms: number, typical_ms?: number, outliers: number, rest_ms: number, text: string, causes: Cause[], setup: Setup[] }} Explanation
 * @typedef {Site & { kind: string, title: string, unit: string | null, cost_ms: number, text: string, action: string, figures: Record<string, number | string> }} Finding
 * @typedef {{ explanations: Explanation[], findings: Finding[], notes: { kind: string, text: string }[] }} Why
 */

export class Answers {
  /** @param {import("./profile.js").Profile} profile @param {Uint8Array} bytes */
  constructor(profile, bytes) {
    /** @type {Payload<{ causes: string[] }>} */
    const payload = new Payload(bytes);
    this.profile = profile;
    /** @type {Why} */
    this.why = payload.json("why");
    /** By metric. */
    this.trust = profile.header.metrics.map(({ id }) => readTrust(profile, id, payload.json(`report.${id}`)));
    this.waits = new Waits(profile, payload);
  }

  /** The line of a site or a holder, or null if it has none. @param {number} node The payload's. */
  placeOf(node) {
    if (node === 0) return null;
    const { stacks, frames } = this.profile;
    const own = stacks.nodeOf[node];
    const frame = frames[stacks.ownFrame[own]];
    return { method: frames[frame.method], frame, line: stacks.line[own] || frame.line };
  }
}
