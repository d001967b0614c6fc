// Says in words what is wrong with a topic or a channel.
/** @import {Channel, Topic} from "./types.js" */
/** @import {Counter, Point, Series} from "./history.js" */
import { bytes, duration, plural, rate, sum } from "./format.js";

/** @typedef {{level: "bad" | "warn" | "info", text: string}} Trouble */

const WINDOW_SECONDS = 30; // how far back a trend looks
const MIN_TREND_SECONDS = 4;
const MIN_STALL_SECONDS = 20;
const MIN_TREND_MESSAGES = 10;
const MIN_TREND_SHARE = 0.05; // of the traffic; less is jitter
const MIN_FAILURES = 3;
const MIN_FAILURE_SHARE = 0.05; // of the deliveries that ended

/** @param {Trouble[]} troubles worst first */
export const severity = (troubles) => ({ bad: 3, warn: 2, info: 1, none: 0 })[troubles[0]?.level ?? "none"];

/** @param {Trouble[]} troubles worst first */
export const needsAttention = (troubles) => severity(troubles) >= 2;

/**
 * @param {Topic | Channel} queue
 * @param {Series} series
 * @returns {Trouble[]} worst first
 */
export function troublesOf(queue, series) {
  const points = series.recent(WINDOW_SECONDS);
  const troubles = "channel_name" in queue ? channelTroubles(queue, points) : topicTroubles(queue);
  if (queue.paused) troubles.push({ level: "warn", text: "Paused" });
  if (rise(points, "dropped")) troubles.push({ level: "warn", text: "Dropping messages" });
  if (queue.depth) troubles.push(...trend(queue.depth, points));
  return troubles.sort((a, b) => severity([b]) - severity([a]));
}

/** @param {Topic} topic */
function topicTroubles(topic) {
  /** @type {Trouble[]} */
  const troubles = [];
  if (topic.damaged_bytes) troubles.push({ level: "bad", text: `${bytes(topic.damaged_bytes)} damaged on disk` });
  if (topic.depth && !topic.channels.length) troubles.push({ level: "warn", text: "Backlog with no channel" });
  return troubles;
}

/**
 * @param {Channel} channel
 * @param {Point[]} points
 */
function channelTroubles(channel, points) {
  /** @type {Trouble[]} */
  const troubles = [];
  const [finished, timeouts, requeues] = [rise(points, "out"), rise(points, "timeouts"), rise(points, "requeues")];
  if (channel.depth && !channel.client_count) {
    troubles.push({ level: "bad", text: "Backlog with no consumer" });
  } else if (channel.unattended_nodes) {
    troubles.push({ level: "bad", text: `No consumer on ${plural(channel.unattended_nodes, "node")}` });
  } else if (!channel.paused && !finished && span(points) >= MIN_STALL_SECONDS && points.every((point) => point.depth)) {
    troubles.push({ level: "bad", text: "Consumers finish nothing" });
  }

  const ended = finished + timeouts + requeues;
  for (const [failures, what] of /** @type {const} */ ([[timeouts, "time out"], [requeues, "requeued"]])) {
    if (failures >= MIN_FAILURES && failures >= ended * MIN_FAILURE_SHARE) {
      troubles.push({ level: "warn", text: `${Math.round((100 * failures) / ended)}% ${what}` });
    }
  }
  if (channel.dead_count) troubles.push({ level: "warn", text: plural(channel.dead_count, "dead message") });
  return troubles;
}

/**
 * A backlog grows or drains if it moved the same way in both halves of the window:
 * one burst is not a trend.
 * @param {number} depth
 * @param {Point[]} points
 * @returns {Trouble[]}
 */
function trend(depth, points) {
  if (points.length < 3 || span(points) < MIN_TREND_SECONDS) return [];
  const [first, middle, last] = [0, points.length >> 1, points.length - 1].map((i) => points[i].depth);
  const change = last - first;
  if (Math.abs(change) < Math.max(MIN_TREND_MESSAGES, rise(points, "in") * MIN_TREND_SHARE)) return [];
  const perSecond = change / span(points);
  if (first < middle && middle < last) return [{ level: "warn", text: `Growing by ${rate(perSecond)}` }];
  if (first > middle && middle > last) return [{ level: "info", text: `Drains in ${duration(Math.ceil(depth / -perSecond))}` }];
  return [];
}

/** @param {Point[]} points */
const span = (points) => sum(points.slice(1), (point) => point.step);

/**
 * @param {Point[]} points
 * @param {Counter} name
 */
const rise = (points, name) => sum(points.slice(1), (point) => point[name]);
