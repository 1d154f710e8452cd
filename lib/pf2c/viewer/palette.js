// The style sheet's colours, for drawing on a canvas. A tint is "lightness chroma hue" in OKLCH.

export class Palette {
  #style = getComputedStyle(document.documentElement);
  /** @type {Map<string, string>} */
  #colours = new Map();
  font = this.#style.fontFamily;

  /** @param {string} name A custom property, without its dashes. */
  colour(name) {
    return this.#cached(name, () => this.#style.getPropertyValue(`--${name}`));
  }

  /** @param {string} name @param {number} [variant] From -1 to 1: neighbours of one kind differ a little. */
  tint(name, variant = 0) {
    return this.#cached(`${name} ${variant}`, () => {
      const [lightness, chroma, hue] = this.colour(name).trim().split(/\s+/).map(Number);
      return `oklch(${lightness + variant * 0.028} ${chroma} ${hue + variant * 9})`;
    });
  }

  /** The tint, faded towards the neutral one. @param {string} name @param {number} strength From 0 to 1. */
  faded(name, strength) {
    const share = Math.round(strength * 10) / 10;
    return this.#cached(`${name} faded ${share}`, () => {
      const [lightness, chroma, hue] = this.colour(name).trim().split(/\s+/).map(Number);
      const neutral = Number.parseFloat(this.colour("neutral"));
      return `oklch(${neutral + (lightness - neutral) * share} ${chroma * share} ${hue})`;
    });
  }

  /** @param {string} key @param {() => string} make */
  #cached(key, make) {
    const colour = this.#colours.get(key) ?? make();
    this.#colours.set(key, colour);
    return colour;
  }
}

/** One of nine variants, always the same for a name. @param {string} name */
export function variantOf(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) >>> 0;
  return (hash % 9) / 4 - 1;
}
