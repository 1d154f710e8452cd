// The browser's history: each change of the state is a step that Back undoes.

import { readState, writeState } from "./state.js";

/** @typedef {import("./state.js").State} State */

/** Browsers refuse a page that writes its URL at every move of a drag. */
const REST_MS = 120;
/** These name frames by number, and a number means another frame in every recording. */
const NO_FRAMES = { zoom: [], box: [], method: null, line: null };
const NO_MOMENTS = { threads: [], unit: [], range: null, window: null };

export class History {
  #timer = 0;
  /** @type {string | null} */
  #unwritten = null;
  /** @type {unknown} */
  #gesture;

  /** @param {import("./scene.js").Scene} scene */
  constructor(scene) {
    this.scene = scene;
  }

  /** Gives the scene the state in the URL, less what belongs to another recording. */
  read() {
    [this.#unwritten, this.#gesture] = [null, undefined];
    const state = readState(location.hash);
    const isOwn = state.check === checkOf(state, this.scene.profile);
    this.scene.state = isOwn ? state : { ...state, ...NO_FRAMES, ...(state.check && NO_MOMENTS) };
    this.scene.hasForeignLink = writeState(this.scene.state) !== writeState(state);
  }

  /** @param {unknown} [gesture] Changes in a row with the same one are a single step. */
  write(gesture) {
    const { state, profile } = this.scene;
    const fragment = writeState({ ...state, check: checkOf(state, profile) });
    clearTimeout(this.#timer);
    if (gesture !== undefined && gesture === this.#gesture) {
      this.#unwritten = fragment;
      this.#timer = window.setTimeout(() => this.#finishStep(), REST_MS);
      return;
    }
    this.#finishStep();
    if (fragment === (location.hash || "#")) return;
    this.#gesture = gesture;
    history.pushState(null, "", fragment);
  }

  #finishStep() {
    if (this.#unwritten !== null) history.replaceState(null, "", this.#unwritten);
    this.#unwritten = null;
  }
}

/**
 * A digest of what the state's numbers stand for, or "" if it has none. It holds while a profile grows.
 * @param {State} state @param {import("./profile.js").Profile} profile
 */
function checkOf({ zoom, box, method, line, threads, unit, range, window }, { frames, header }) {
  const ids = [...zoom, ...box, method, line?.[0]].filter((id) => typeof id === "number");
  if (ids.length === 0 && threads.length === 0 && unit.length === 0 && !range && !window) return "";
  const owners = threads.map((key) => {
    const id = Number.parseInt(key.slice(1), 10);
    return "ps".includes(key[0]) ? header.processes[id]?.pid : header.threads[id]?.tid;
  });
  const text = [header.origin, owners, ids.map((id) => [frames[id]?.name, frames[id]?.line])].join();
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = (hash * 31 + text.charCodeAt(i)) >>> 0;
  return hash.toString(36);
}
