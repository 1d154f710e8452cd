// Loads the profile and its answers, and follows them while the program runs. A server that fails is tried for good.

import { Answers } from "./answers.js";
import { Comparison } from "./comparison.js";
import { Refusal } from "./feed.js";
import { Profile } from "./profile.js";
import { standingOf } from "./standing.js";

/**
 * @typedef {{ profile: Profile, comparison: Comparison | null, answers: Answers | null, answersError: string }} Loaded
 *   With neither answers nor an error, they are on their way.
 * @typedef {object} Listener
 * @property {(loaded: Loaded) => void | Promise<void>} show Answers are asked for once the first call has settled.
 * @property {(standing: import("./standing.js").Standing) => void} tell Called when it changes.
 */

const TIMING = { pollMs: 500, staleMs: 1500, longestRetryMs: 4000 };
/** A large profile is asked for less often, so that following it takes a small share of the program's machine. */
const REST_PER_WORK = 4;

export class Following {
  #feed;
  #listener;
  #timing;
  /** @type {import("./standing.js").Facts} */
  #facts = { status: null, unfinished: 0, restMs: 0, freshAt: null, trouble: "" };
  #told = "";
  #updateDue = 0;
  #isStopped = false;
  /** @type {Profile | null} */
  #base = null;
  /** The newest, whether or not it is shown yet. @type {Loaded | null} */
  #loaded = null;

  /** @param {import("./feed.js").Feed} feed @param {Listener} listener */
  constructor(feed, listener, timing = TIMING) {
    this.#feed = feed;
    this.#listener = listener;
    this.#timing = timing;
  }

  /** Ends when a saved profile is all there. It fails if the server refuses the first data, or any cannot be read. */
  async run() {
    const { pollMs, longestRetryMs } = this.#timing;
    // Following goes on after the end, since a daemon may outlive the command.
    for (let waitMs = pollMs; !this.#isStopped;) {
      const hasAnswered = await this.#update();
      if (this.#facts.status?.progress === "saved" && !this.#lacksAnswers) return;
      waitMs = hasAnswered ? pollMs : Math.min(2 * waitMs, longestRetryMs);
      await new Promise((resolve) => setTimeout(resolve, waitMs));
      while (globalThis.document?.hidden)
        await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
  }

  stop() {
    this.#isStopped = true;
  }

  get #lacksAnswers() {
    return !this.#loaded?.answers && !this.#loaded?.answersError;
  }

  /** Gives whether the server answered. */
  async #update() {
    const polled = await this.#ask(() => this.#feed.poll(performance.now() >= this.#updateDue));
    if (!polled) return false;
    const { data, isBehind, ...status } = polled;
    // The end is not announced on data from before it.
    if (isBehind && status.progress !== this.#facts.status?.progress) {
      this.#updateDue = 0;
      return true;
    }
    const isFirst = !this.#loaded;
    if (data) this.#decode(data, status.costMs);
    const fresh = { status, ...(isBehind ? {} : { freshAt: new Date() }), trouble: "" };
    if (isFirst && this.#loaded) {
      await this.#listener.show(this.#loaded);
      this.#learn(fresh);
    }
    // Later data waits for its answers, or they would flicker at each update.
    const lackedAnswers = this.#lacksAnswers;
    const hasAnswered = !lackedAnswers || isBehind || (await this.#addAnswers());
    if (this.#loaded && ((data && !isFirst) || lackedAnswers !== this.#lacksAnswers))
      await this.#listener.show(this.#loaded);
    this.#learn({ ...fresh, trouble: hasAnswered ? "" : this.#facts.trouble });
    return hasAnswered;
  }

  /** @param {import("./feed.js").Data} data @param {number} costMs The server's. */
  #decode(data, costMs) {
    const began = performance.now();
    const profile = new Profile(data.profile);
    this.#base ??= data.base && new Profile(data.base);
    const comparison = this.#base && data.diff && new Comparison(this.#base, profile, data.diff);
    this.#loaded = { profile, comparison, answers: null, answersError: "" };
    const restMs = (costMs + performance.now() - began) * REST_PER_WORK;
    this.#updateDue = performance.now() + restMs;
    Object.assign(this.#facts, { restMs, unfinished: profile.header.unfinished });
  }

  async #addAnswers() {
    const loaded = /** @type {Loaded} */ (this.#loaded);
    const reply = await this.#ask(() => this.#feed.answers());
    if (reply?.bytes) this.#loaded = { ...loaded, answers: new Answers(loaded.profile, reply.bytes) };
    else if (reply?.error) this.#loaded = { ...loaded, answersError: reply.error };
    return reply !== null;
  }

  /** Null if it fails. The data is called stale as soon as the reply is late. @template T @param {() => Promise<T>} request */
  async #ask(request) {
    const late = () => this.#loaded && this.#learn({ trouble: "The server is slow to answer." });
    const timer = setTimeout(late, this.#timing.staleMs + 2 * (this.#facts.status?.costMs ?? 0));
    try {
      return await request();
    } catch (error) {
      if (!this.#loaded && (error instanceof Refusal || !this.#feed.isRemote)) throw error;
      const trouble = error instanceof Refusal ? `The server says: ${error.message}` : "The server does not answer.";
      this.#learn({ trouble });
      return null;
    } finally {
      clearTimeout(timer);
    }
  }

  /** @param {Partial<import("./standing.js").Facts>} facts */
  #learn(facts) {
    const standing = standingOf(Object.assign(this.#facts, facts));
    if (JSON.stringify(standing) !== this.#told) this.#listener.tell(standing);
    this.#told = JSON.stringify(standing);
  }
}
