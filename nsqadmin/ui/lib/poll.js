/** @import {Overview, Scope} from "./types.js" */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { explain, request } from "./api.js";
import { record } from "./history.js";
import { Store } from "./store.js";

const INTERVAL_MS = 2000;
const FIRST_INTERVAL_MS = 700; // rates need a second sample

/** Whether pages refresh by themselves. */
export const live = new Store(true);

const changes = new Store(0);

/** Makes every page and dialog load again now, after something was changed. */
export const reload = () => changes.set(changes.value + 1);

/**
 * @template T
 * @typedef {{data?: T, error?: string}} Polled after an error, data is the last that did load
 */

/**
 * A hook that calls load again and again, one call at a time, while the tab is in view.
 * While pages are frozen, it loads only at first and after a change.
 * The caller must be keyed by whatever load depends on.
 * @template T
 * @param {(signal: AbortSignal) => Promise<T>} load
 * @returns {Polled<T>}
 */
export function usePoll(load, { interval = INTERVAL_MS, freezes = true } = {}) {
  const [state, setState] = useState(/** @type {Polled<T>} */ ({}));
  const repeat = live.use() || !freezes;
  const change = changes.use();
  const shownChange = useRef(-1);
  useLayoutEffect(() => {
    if (!repeat && shownChange.current === change) return;
    const control = new AbortController();
    let timer = 0;
    /** @param {number} wait */
    const poll = async (wait) => {
      const result = await load(control.signal).then(
        (data) => ({ data, error: undefined }),
        (error) => ({ error: explain(error) }),
      );
      if (control.signal.aborted) return;
      shownChange.current = change;
      setState((old) => ({ ...old, ...result }));
      if (repeat) timer = setTimeout(whenInView, wait);
    };
    const whenInView = () => {
      if (document.hidden) document.addEventListener("visibilitychange", whenInView, { once: true, signal: control.signal });
      else poll(interval);
    };
    poll(interval === INTERVAL_MS ? FIRST_INTERVAL_MS : interval);
    return () => {
      control.abort();
      clearTimeout(timer);
    };
  }, [repeat, change]);
  return state;
}

/**
 * A hook that polls the state of a scope and records each answer as a sample.
 * @param {Scope & {node_topics?: boolean}} scope
 */
export function useOverview(scope) {
  return usePoll(async (signal) => {
    const askedAt = Date.now() / 1000; // a slow node delays the answer, not the others' figures
    /** @type {Overview} */
    const overview = await request("GET", "/overview", { query: scope, signal });
    record(overview, scope, askedAt);
    return overview;
  });
}

/**
 * A hook for the figures on which a decision rests: they stay fresh even over a frozen page.
 * @param {Scope} scope
 * @returns {Polled<Overview>}
 */
export const useFreshOverview = (scope) => usePoll((signal) => request("GET", "/overview", { query: scope, signal }), { freezes: false });
