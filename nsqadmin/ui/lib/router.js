/** @import {Scope} from "./types.js" */
import { settings } from "./settings.js";
import { Store } from "./store.js";

export const address = new Store(new URL(location.href));

addEventListener("popstate", () => address.set(new URL(location.href)));

// Links between pages keep the document, and with it the samples taken so far.
addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  if (!link || link.target || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  navigate(link.href);
});

/** @param {string} href */
export function navigate(href) {
  const from = location.pathname;
  history.pushState(null, "", href);
  address.set(new URL(location.href));
  if (location.pathname !== from) {
    scrollTo(0, 0);
    document.querySelector("main")?.focus({ preventScroll: true });
  }
}

/**
 * A hook for a parameter of the page's address, so that a view can be shared as a link.
 * @param {string} name
 * @returns {[string, (value: string) => void]}
 */
export function useParam(name, fallback = "") {
  const value = address.use().searchParams.get(name) ?? fallback;
  return [value, (next) => setParam(name, next === fallback ? "" : next)];
}

/**
 * @param {string} name
 * @param {string} value "" removes the parameter
 */
export function setParam(name, value) {
  const url = new URL(location.href);
  if (value) url.searchParams.set(name, value);
  else url.searchParams.delete(name);
  history.replaceState(null, "", url);
  address.set(url);
}

// "." and ".." are valid names, but a browser resolves them in a path, escaped or not:
// deleting the channel "." would delete its topic. They travel as "~." and "~..".

/** @param {string} name */
const toSegment = (name) => (/^\.\.?$/.test(name) ? `~${name}` : encodeURIComponent(name).replaceAll("%3A", ":"));

/** @param {string} segment */
function fromSegment(segment) {
  try {
    return decodeURIComponent(segment).replace(/^~(\.\.?)$/, "$1");
  } catch {
    return segment; // not UTF-8, and so the name of nothing
  }
}

/**
 * The path of a topic, channel or node, below the base path or below /api.
 * @param {Scope} scope
 */
export function pathOf({ topic, channel, node }) {
  if (!topic) return `/nodes/${toSegment(node ?? "")}`;
  return `/topics/${toSegment(topic)}${channel ? `/${toSegment(channel)}` : ""}`;
}

/** @param {Scope | string} to a scope, or a path below the base path */
export const hrefOf = (to) => settings.basePath + (typeof to === "string" ? to : pathOf(to));

/** @param {URL} url */
export const segmentsOf = (url) => url.pathname.slice(settings.basePath.length).split("/").filter(Boolean).map(fromSegment);
