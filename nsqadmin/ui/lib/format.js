// Figures as people read them. A figure that is not known is a dash.

export const UNKNOWN = "–";

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number | undefined} n */
export const count = (n) => (n === undefined ? UNKNOWN : whole.format(n));

/** @param {number} n */
export const compact = (n) => short.format(n);

/**
 * @param {number} n
 * @param {string} noun singular
 */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number | undefined} perSecond */
export function rate(perSecond) {
  if (perSecond === undefined) return UNKNOWN;
  if (perSecond === 0) return "0";
  if (perSecond < 9.95) return `${perSecond.toFixed(1)}/s`;
  return `${perSecond < 100_000 ? count(Math.round(perSecond)) : compact(perSecond)}/s`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.001) return `${Math.round(seconds * 1e6)} µs`;
  if (seconds < 1) return `${Math.floor(seconds * 1000)} ms`;
  if (seconds < 10) return `${Math.floor(seconds * 10) / 10} s`;
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 172_800) return `${Math.floor(seconds / 3600)} h`;
  return `${count(Math.floor(seconds / 86_400))} days`;
}

/** @param {number | undefined} ns */
export const nanos = (ns) => (ns ? duration(ns / 1e9) : UNKNOWN);

/** @param {number} unixSeconds */
export const since = (unixSeconds) => duration(Math.max(1, Math.floor(Date.now() / 1000 - unixSeconds)));

/** @param {number | undefined} n */
export function bytes(n) {
  if (n === undefined) return UNKNOWN;
  const power = Math.min(4, Math.floor(Math.log2(n || 1) / 10));
  return power ? `${(n / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB` : `${n} B`;
}

/**
 * The first few names, and how many more there are.
 * @param {string[]} names
 */
export const some = (names, shown = 3) => names.slice(0, shown).join(", ") + (names.length > shown ? ` and ${count(names.length - shown)} more` : "");

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number | undefined} value
 */
export const sum = (items, value) => items.reduce((total, item) => total + (value(item) ?? 0), 0);
