// Where the data comes from: the page itself, or the `pf2c serve` that sent the page.

/**
 * @typedef {{ status: import("./payload.js").SourceStatus, lines: string[] }} Source
 * @typedef {"saved" | "running" | "ended"} Progress
 * @typedef {{ profile: Uint8Array, base: Uint8Array | null, diff: Uint8Array | null }} Data
 * @typedef {{ progress: Progress, signal: string | null, costMs: number }} Status
 *   The signal is the one that ended the command. The cost is the server's CPU time for an update.
 * @typedef {Status & { data: Data | null, isBehind: boolean }} Polled It is behind if there is newer data than it gave.
 * @typedef {{ bytes?: Uint8Array | null, error?: string }} AnswersReply It has neither if the profile has grown since.
 * @typedef {EmbeddedFeed | ServerFeed} Feed
 */

const TIMEOUT_MS = 5000;
const MOST_TIMEOUT_DOUBLINGS = 6;

/** The server has answered, with an error. */
export class Refusal extends Error {
  /** @param {Response} response @param {string} text */
  constructor(response, text) {
    super(text.trim());
    this.response = response;
  }
}

/** @returns {Feed} */
export function openFeed() {
  return document.getElementById("data-profile") ? new EmbeddedFeed() : new ServerFeed();
}

/** @param {Uint8Array} bytes @returns {Source} */
function foundSource(bytes) {
  const lines = new TextDecoder().decode(bytes).split(/\r?\n/);
  return { status: "found", lines: lines.at(-1) === "" ? lines.slice(0, -1) : lines };
}

class EmbeddedFeed {
  isRemote = false;
  /** @type {Map<number, Source>} */
  #sources = new Map();

  /** @returns {Promise<Polled>} */
  async poll() {
    const [profile, base, diff] = await Promise.all(["profile", "base", "diff"].map(unpack));
    return { progress: "saved", signal: null, costMs: 0, isBehind: false, data: profile && { profile, base, diff } };
  }

  /** @returns {Promise<AnswersReply>} */
  answers() {
    return unpack("answers").then(
      (bytes) => (bytes ? { bytes } : { error: "This file is cut short." }),
      (error) => ({ error: String(error) }),
    );
  }

  /** @param {import("./profile.js").Profile} profile @param {number} file */
  async source(profile, file) {
    const status = profile.header.sources[file] ?? "withheld";
    const source =
      this.#sources.get(file) ??
      (status === "found" ? foundSource(profile.embeddedSource(file)) : { status, lines: [] });
    this.#sources.set(file, source);
    return source;
  }
}

/** Gzipped, then cut into pieces, each in Base64. @param {string} name */
async function unpack(name) {
  const holder = document.getElementById(`data-${name}`);
  if (!holder) return null;
  const packed = new ReadableStream({
    start(stream) {
      for (const piece of holder.querySelectorAll("data")) stream.enqueue(fromBase64(piece.value));
      stream.close();
    },
  });
  holder.remove();
  return new Uint8Array(await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
}

/** @param {string} text @returns {Uint8Array<ArrayBuffer>} */
function fromBase64(text) {
  if ("fromBase64" in Uint8Array && typeof Uint8Array.fromBase64 === "function") return Uint8Array.fromBase64(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

export class ServerFeed {
  isRemote = true;
  #url;
  #timeoutMs;
  /** A request that has timed out gets longer the next time, in case the server is only slow. */
  #doublings = 0;
  #costMs = 0;
  #version = -1;
  /** @type {Uint8Array | null} */
  #base = null;
  /** @type {Map<number, Source>} */
  #sources = new Map();

  constructor(url = location.href, timeoutMs = TIMEOUT_MS) {
    this.#url = url;
    this.#timeoutMs = timeoutMs;
  }

  /** No data comes while there is nothing new. @returns {Promise<Polled>} */
  async poll(wantsData = true) {
    const { version, compared, ...status } = JSON.parse(new TextDecoder().decode(await this.#get("status")));
    this.#costMs = status.costMs;
    const isNew = version !== this.#version;
    const data = isNew && wantsData ? await this.#getData(compared) : null;
    if (data) {
      this.#version = version;
      this.#doublings = Math.max(0, this.#doublings - 1);
    }
    return { ...status, data, isBehind: isNew && !data };
  }

  /** Those of the last data. @returns {Promise<AnswersReply>} */
  async answers() {
    try {
      const bytes = await this.#get(`answers/${this.#version}`);
      return bytes.length > 0 ? { bytes } : {};
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { error: error.message };
    }
  }

  /** @param {import("./profile.js").Profile} _profile @param {number} file @returns {Promise<Source>} */
  async source(_profile, file) {
    try {
      const source = this.#sources.get(file) ?? foundSource(await this.#get(`source/${file}`));
      this.#sources.set(file, source);
      return source;
    } catch (error) {
      const status = error instanceof Refusal ? error.response.headers.get("pf2c-source") : null;
      return { status: /** @type {Source["status"]} */ (status ?? "unreachable"), lines: [] };
    }
  }

  /** @param {boolean} compared @returns {Promise<Data>} */
  async #getData(compared) {
    const [profile, diff] = [await this.#get("data"), compared ? await this.#get("diff") : null];
    if (compared) this.#base ??= await this.#get("base");
    return { profile, base: this.#base, diff };
  }

  /** The time limit covers the body too. @param {string} route */
  async #get(route) {
    const signal = AbortSignal.timeout(this.#timeoutMs * 2 ** this.#doublings + 2 * this.#costMs);
    try {
      const response = await fetch(new URL(route, this.#url), { signal });
      if (!response.ok) throw new Refusal(response, await response.text());
      return new Uint8Array(await response.arrayBuffer());
    } catch (error) {
      if (signal.aborted) this.#doublings = Math.min(this.#doublings + 1, MOST_TIMEOUT_DOUBLINGS);
      throw error;
    }
  }
}
