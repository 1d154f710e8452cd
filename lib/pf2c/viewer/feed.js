// Where the data comes from: the page itself, or the `pf2c serve` that sent the page.

/**
 * @typedef {{ status: import("./payload.js").SourceStatus, lines: string[] }} Source
 * @typedef {"saved" | "running" | "ended"} Progress
 * @typedef {{ profile: Uint8Array, base: Uint8Array | null, diff: Uint8Array | null }} Data
 * @typedef {EmbeddedFeed | ServerFeed} Feed
 */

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
  /** @type {Map<number, Source>} */
  #sources = new Map();

  /** @returns {Promise<{ progress: Progress, data: Data | null }>} */
  async poll() {
    const [profile, base, diff] = await Promise.all(["profile", "base", "diff"].map(unpack));
    return { progress: "saved", data: profile && { profile, base, diff } };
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

class ServerFeed {
  #version = -1;
  /** @type {Uint8Array | null} */
  #base = null;
  /** @type {Map<number, Source>} */
  #sources = new Map();

  /** No data comes while there is nothing new. @returns {Promise<{ progress: Progress, data: Data | null }>} */
  async poll() {
    const { progress, version, compared } = await (await get("status")).json();
    if (version === this.#version) return { progress, data: null };
    const [profile, diff] = [await getBytes("data"), compared ? await getBytes("diff") : null];
    if (compared) this.#base ??= await getBytes("base");
    this.#version = version;
    return { progress, data: { profile, base: this.#base, diff } };
  }

  /** @param {import("./profile.js").Profile} _profile @param {number} file @returns {Promise<Source>} */
  async source(_profile, file) {
    const known = this.#sources.get(file);
    if (known) return known;
    const response = await fetch(`source/${file}`).catch(() => null);
    if (!response?.ok)
      return {
        status: /** @type {Source["status"]} */ (response?.headers.get("pf2c-source") ?? "unreachable"),
        lines: [],
      };
    const source = foundSource(new Uint8Array(await response.arrayBuffer()));
    this.#sources.set(file, source);
    return source;
  }
}

/** @param {string} route */
async function get(route) {
  const response = await fetch(route);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @param {string} route */
async function getBytes(route) {
  return new Uint8Array(await (await get(route)).arrayBuffer());
}
