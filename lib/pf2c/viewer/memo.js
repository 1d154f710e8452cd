/** Remembers, under each name, the last value and what it was made from. */
export class Memo {
  /** @type {Map<string, { inputs: unknown[], value: unknown }>} */
  #last = new Map();

  /** @template T @param {string} name @param {unknown[]} inputs Compared by identity. @param {(previous?: T) => T} make */
  get(name, inputs, make) {
    let last = this.#last.get(name);
    if (!last?.inputs.every((input, position) => input === inputs[position])) {
      last = { inputs, value: make(/** @type {T | undefined} */ (last?.value)) };
      this.#last.set(name, last);
    }
    return /** @type {T} */ (last.value);
  }

  /** @param {string} name */
  forget(name) {
    this.#last.delete(name);
  }
}
