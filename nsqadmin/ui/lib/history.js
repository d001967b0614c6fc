// Rates and trends, from the samples that this browser has taken.
/** @import {Channel, Overview, Scope, Topic} from "./types.js" */
import { isUp, scopeOf } from "./cluster.js";

const MIN_STEP_SECONDS = 0.5; // a shorter step gives a rate that is mostly noise
const MAX_STEP_SECONDS = 30; // a longer one means that nobody was looking
const RATE_SECONDS = 6;
const FORGET_SECONDS = 15 * 60;
const LIST_POINTS = 45; // for each of thousands of rows
const CHART_POINTS = 450;

/** @typedef {"in" | "out" | "timeouts" | "requeues" | "dropped"} Counter */
/** @typedef {Partial<Record<Counter, number>>} Counters */

/**
 * A sample. The counters hold their rise over the `step` seconds since the sample
 * before; `step` is 0 where the two cannot be compared.
 * @typedef {{time: number, depth: number, step: number} & Record<Counter, number>} Point
 */

export class Series {
  /** @type {Point[]} */
  points = [];
  /** @type {Counters} */
  #counters = {};
  #epoch = 0;
  #capacity = 0;

  /**
   * Adds a sample of cumulative counters. A node that restarts, joins or leaves
   * changes the epoch or lowers the count: that step has no rate, rather than a wild one.
   * @param {number} time seconds
   * @param {{epoch: number, depth: number, counters: Counters}} sample
   */
  add(time, { epoch, depth, counters }, capacity = CHART_POINTS) {
    const elapsed = time - (this.points.at(-1)?.time ?? -Infinity);
    if (elapsed < MIN_STEP_SECONDS) return;
    const comparable = epoch === this.#epoch && elapsed <= MAX_STEP_SECONDS && (counters.in ?? 0) >= (this.#counters.in ?? 0);
    /** @param {Counter} name */
    const rise = (name) => (comparable ? Math.max(0, (counters[name] ?? 0) - (this.#counters[name] ?? 0)) : 0);
    this.points.push({
      time,
      depth,
      step: comparable ? elapsed : 0,
      in: rise("in"),
      out: rise("out"),
      timeouts: rise("timeouts"),
      requeues: rise("requeues"),
      dropped: rise("dropped"),
    });
    this.#counters = counters;
    this.#epoch = epoch;
    this.#capacity = Math.max(this.#capacity, capacity);
    while (this.points.length > this.#capacity || time - this.points[0].time > FORGET_SECONDS) this.points.shift();
  }

  /**
   * The newest points that can be compared with each other, spanning about that long at most.
   * @param {number} seconds
   */
  recent(seconds) {
    let first = this.points.length - 1;
    for (let span = 0; first > 0 && span < seconds && this.points[first].step; first--) span += this.points[first].step;
    return this.points.slice(Math.max(0, first));
  }

  /**
   * A counter's rise per second of late, or undefined before there is one.
   * @param {Counter} name
   */
  rate(name) {
    let [rise, span] = [0, 0];
    const now = this.points.at(-1)?.time ?? 0;
    for (let i = this.points.length - 1; i >= 0 && now - this.points[i].time < RATE_SECONDS; i--) {
      rise += this.points[i][name];
      span += this.points[i].step;
    }
    return span ? rise / span : undefined;
  }
}

/** @type {Map<string, Series>} */
const all = new Map();

/** @param {Scope} scope */
export function seriesOf({ node = "*", topic = "", channel = "" }) {
  const key = `${node} ${topic} ${channel}`;
  let series = all.get(key);
  if (!series) all.set(key, (series = new Series()));
  return series;
}

/** @param {Topic | Channel} queue */
export const historyOf = (queue) => seriesOf(scopeOf(queue));

/** Running totals of the cluster, to which each row adds only the rises that it can vouch for. */
const total = { in: 0, out: 0 };

/**
 * @param {Overview} overview
 * @param {Scope} scope what was asked for
 * @param {number} time seconds
 */
export function record(overview, scope, time) {
  const whole = !scope.topic && !scope.node;

  /**
   * Returns the point that the sample became, if any.
   * @param {Topic | Channel} queue
   * @returns {Point | undefined}
   */
  const sample = (queue) => {
    /** @type {Counters} */
    const counters = { in: queue.message_count, dropped: queue.dropped_count };
    if ("channel_name" in queue) Object.assign(counters, { out: queue.finished, timeouts: queue.timeout_count, requeues: queue.requeue_count });
    const series = historyOf(queue);
    series.add(time, { epoch: queue.epoch, depth: queue.depth, counters }, scope.topic ? CHART_POINTS : LIST_POINTS);
    queue.nodes?.forEach(sample);
    const point = series.points.at(-1);
    return point?.time === time ? point : undefined;
  };

  // A row may have been sampled on another page since the cluster's last sample.
  const elapsed = time - (seriesOf({}).points.at(-1)?.time ?? time);
  /**
   * @param {Point | undefined} point
   * @param {"in" | "out"} name
   */
  const count = (point, name) => {
    if (whole && point?.step) total[name] += (point[name] / point.step) * elapsed;
  };

  let depth = 0;
  for (const topic of overview.topics) {
    depth += topic.depth;
    count(sample(topic), "in");
    for (const channel of topic.channels) {
      depth += channel.depth;
      count(sample(channel), "out");
    }
  }
  if (whole) seriesOf({}).add(time, { epoch: 0, depth, counters: { ...total } });

  for (const node of scope.topic ? [] : overview.nodes.filter(isUp)) {
    const counters = { in: node.message_count, out: node.finished };
    seriesOf({ node: node.name }).add(time, { epoch: node.start_time, depth: node.held ?? 0, counters });
  }

  for (const [key, series] of all) {
    if (time - (series.points.at(-1)?.time ?? 0) > FORGET_SECONDS) all.delete(key);
  }
}
