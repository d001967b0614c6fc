import { useLayoutEffect, useState } from "preact/hooks";

/**
 * A value that components share.
 * @template T
 */
export class Store {
  /** @type {Set<(value: T) => void>} */
  #listeners = new Set();

  /** @param {T} value */
  constructor(value) {
    this.value = value;
  }

  /** @param {T} value */
  set(value) {
    this.value = value;
    for (const listener of this.#listeners) listener(value);
  }

  /** A hook: returns the value, and renders the caller again when it changes. */
  use() {
    const [, setSeen] = useState(this.value);
    useLayoutEffect(() => {
      this.#listeners.add(setSeen);
      setSeen(this.value);
      return () => this.#listeners.delete(setSeen);
    }, []);
    return this.value;
  }
}

/**
 * A choice that the browser remembers, where it allows storage.
 * @extends {Store<string>}
 */
export class Preference extends Store {
  /**
   * @param {string} name
   * @param {string[]} choices the first is the default
   */
  constructor(name, choices) {
    super(choices[0]);
    this.key = `nsqadmin.${name}`;
    try {
      this.value = choices.find((choice) => choice === localStorage.getItem(this.key)) ?? this.value;
    } catch {
      // Storage is blocked: keep the default.
    }
  }

  /** @param {string} value */
  set(value) {
    super.set(value);
    try {
      localStorage.setItem(this.key, value);
    } catch {
      // Storage is blocked: the choice lasts until the page is closed.
    }
  }
}

export const theme = new Preference("theme", ["auto", "light", "dark"]);
